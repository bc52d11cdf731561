"""A kernel SVM for many classes: one for each pair of classes, which share their support vectors.

Pairs run (0, 1), (0, 2), … (k − 2, k − 1), and a positive decision is for the first of the two.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.rows.abandon import in_parallel
from leastloss.solvers.similarity import Points
from leastloss.solvers.smo import Dual, Limits, solve_path

_SIDE_BY_SIDE = 6000  # rows: larger pairs go one at a time, each with every core and the cache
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
        return self._by_pair(points.expansion).T + self.intercepts

    def slopes(self) -> Floats:
        """(pairs, columns): Σ coef·centre, which is all there is to a linear kernel."""
        return self._by_pair(lambda centres, coef: coef @ centres.array[:, :-1])

    def _by_pair(self, combine: Callable[[Points, Floats], Floats]) -> Floats:
        if len(self.coef) == len(self.intercepts):
            return combine(self.centres, self.coef)
        spans = map(slice, self.counts.cumsum() - self.counts, self.counts.cumsum())
        sums = np.array([combine(self.centres[span], self.coef[:, span]) for span in spans])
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
    members = np.split(order, sizes.cumsum()[:-1])
    first, second = pairs(len(sizes))
    side_by_side = len(sizes) > 2 and np.sort(sizes)[-2:].sum() <= _SIDE_BY_SIDE
    if side_by_side:
        limits = replace(limits, cache_bytes=0)

    def solve_pair(pair: int) -> list[Dual]:
        rows = np.concatenate([members[first[pair]], members[second[pair]]])
        y = np.where(codes[rows] == first[pair], 1.0, -1.0)
        return list(solve_path(points[rows], y, weights[rows], Cs, limits))

    def assemble(duals: Sequence[Dual]) -> Training:
        coef = np.zeros((len(sizes) - 1, len(points)))
        for i, j, dual in zip(first, second, duals, strict=True):
            coef[j - 1, members[i]], coef[i, members[j]] = (
                dual.coef[: sizes[i]],
                dual.coef[sizes[i] :],
            )
        support = order[np.count_nonzero(coef, axis=0)[order] > 0]
        counts = np.bincount(codes[support], minlength=len(sizes))
        intercepts = np.array([dual.intercept for dual in duals])
        machine = Machine(points[support], counts, coef[:, support], intercepts)
        steps = np.array([dual.steps for dual in duals])
        return Training(machine, support, steps, max(dual.gap for dual in duals))

    if side_by_side:
        paths = in_parallel(solve_pair, len(first))
    else:
        paths = [solve_pair(pair) for pair in range(len(first))]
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


def votes(decisions: Floats, n_classes: int) -> Floats:
    """As in LIBSVM, a decision of exactly 0 goes to the second class."""
    won = 1.0 * (decisions > 0)
    return tally(won, 1 - won, n_classes)
