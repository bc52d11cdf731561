"""A kernel SVM for many classes: one for each pair of classes, which share their support vectors.

Pairs run (0, 1), (0, 2), … (k − 2, k − 1), and a positive decision is for the first of the two.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.rows.abandon import in_parallel
from leastloss.solvers.similarity import Points
from leastloss.solvers.smo import Dual, Limits, solve_path
from leastloss.solvers.smo_batch import SharedMatrix

_SIDE_BY_SIDE = 6000  # rows: larger pairs go one at a time, each with every core and the cache
_SHARED_ROWS, _OWN_ROWS = 8192, 400  # in a task, with a shared matrix and without
_PIECE_NUMBERS = 1 << 20


@cache
def pairs(n_classes: int) -> tuple[Ints, Ints]:
    first, second = np.triu_indices(n_classes, 1)
    return first, second


@dataclass(frozen=True)
class Machine:
    """Every pair's decision function, as a sum of K over centres.

    `coef` has a row for each pair. Or, as in LIBSVM, the centres are sorted by class, and `coef`
    has a row for each of the k − 1 classes that a centre's own is set against.
    """

    centres: Points
    counts: Ints  # the centres in each class
    coef: Floats
    intercepts: Floats  # by pair

    def decisions(self, points: Points) -> Floats:
        """(points, pairs)."""
        sums = points.expansions(self.centres, self.coef, self._ends())
        return self._by_pair(sums).T + self.intercepts

    def slopes(self) -> Floats:
        """(pairs, columns): Σ coef·centre, which is all there is to a linear kernel."""
        X, spans = self.centres.array[:, :-1], map(slice, self._ends(), self._ends()[1:])
        return self._by_pair(np.array([self.coef[:, span] @ X[span] for span in spans]))

    def _ends(self) -> Ints:
        """Of the runs of centres in which a row of `coef` has one meaning."""
        is_by_pair = len(self.coef) == len(self.intercepts)
        return np.array([0, len(self.centres)] if is_by_pair else [0, *self.counts.cumsum()])

    def _by_pair(self, sums: Floats) -> Floats:
        """(pairs, …), from sums by run and by row of `coef`."""
        if len(sums) == 1:
            return sums[0]
        first, second = pairs(len(self.counts))
        return sums[first, second - 1] + sums[second, first]


@dataclass(frozen=True)
class Training:
    machine: Machine
    support: Ints  # the centres' numbers among the points
    steps: Ints  # by pair
    gap: float  # the largest


def train(
    points: Points, codes: Ints, weights: Floats, Cs: Sequence[float], limits: Limits
) -> list[Training]:
    """One for each C, in ascending order. Every class from 0 on must have a point."""
    order, sizes = np.argsort(codes, kind="stable"), np.bincount(codes)
    spans = list(map(slice, sizes.cumsum() - sizes, sizes.cumsum()))
    members = [order[span] for span in spans]
    first, second = pairs(len(sizes))
    largest = np.sort(sizes)[-2:].sum()
    side_by_side = len(sizes) > 2 and largest <= _SIDE_BY_SIDE
    is_shared = len(sizes) > 3 and SharedMatrix.suits(points, largest, limits)
    shared = SharedMatrix(points) if is_shared else None
    if side_by_side:
        limits = replace(limits, cache_bytes=0)

    def solve_batch(batch: Ints) -> list[list[Dual]]:
        classes = np.column_stack([first[batch], second[batch]]).ravel()
        rows = np.concatenate([members[c] for c in classes.tolist()])
        y = np.where(np.arange(len(classes)) % 2, -1.0, 1.0).repeat(sizes[classes])
        ends, w = np.append(0, sizes[classes].cumsum()[1::2]), weights[rows]
        paths = shared.solve_paths(rows, ends, y, w, Cs, limits) if shared else [None] * len(batch)
        return [
            path or list(solve_path(points[rows[own]], y[own], w[own], Cs, limits))
            for path, own in zip(paths, map(slice, ends, ends[1:]), strict=True)
        ]

    def assemble(duals: Sequence[Dual]) -> Training:
        coef = np.zeros((len(sizes) - 1, len(points)))
        for i, j, dual in zip(first.tolist(), second.tolist(), duals, strict=True):
            coef[j - 1, spans[i]] = dual.coef[: len(members[i])]
            coef[i, spans[j]] = dual.coef[len(members[i]) :]
        support = order[is_used := coef.any(axis=0)]
        counts = np.bincount(codes[support], minlength=len(sizes))
        intercepts = np.array([dual.intercept for dual in duals])
        machine = Machine(points[support], counts, coef.compress(is_used, axis=1), intercepts)
        steps = np.array([dual.steps for dual in duals])
        return Training(machine, support, steps, max(dual.gap for dual in duals))

    length = (_SHARED_ROWS if shared else _OWN_ROWS) // largest + 1
    batches = np.split(np.arange(len(first)), range(length, len(first), length))
    if side_by_side:
        paths = chain(*in_parallel(lambda index: solve_batch(batches[index]), len(batches)))
    else:
        paths = chain(*map(solve_batch, batches))
    return [assemble(duals) for duals in zip(*paths, strict=True)]


def in_pieces(answer: Callable[[Floats], Floats], X: Floats, n_classes: int) -> Floats:
    """`answer(X)`, taken so few rows at a time that their decisions need little memory."""
    height = max(_PIECE_NUMBERS // (n_classes**2 + X.shape[1]), 64)
    return np.concatenate([answer(X[top : top + height]) for top in range(0, len(X) or 1, height)])


def tally(for_first: Floats, for_second: Floats, n_classes: int, fold: np.ufunc = np.add) -> Floats:
    """(rows, classes): the sum, or the minimum, of what each pair gives to its two classes."""
    totals, start = np.full((n_classes, len(for_first)), 0.0 if fold is np.add else np.inf), 0
    for i in range(n_classes - 1):
        span = slice(start, start := start + n_classes - 1 - i)
        fold(totals[i], fold.reduce(for_first.T[span]), out=totals[i])
        fold(totals[i + 1 :], for_second.T[span], out=totals[i + 1 :])
    return totals.T


def votes(decisions: Floats, n_classes: int) -> Ints:
    """As in LIBSVM, a decision of exactly 0 goes to the second class."""
    won = np.zeros((n_classes, n_classes, len(decisions)), np.int8)
    won[pairs(n_classes)] = decisions.T > 0
    as_first, lost_as_second = (won.sum(axis, np.int32).T for axis in (1, 0))
    return as_first + np.arange(n_classes) - lost_as_second
