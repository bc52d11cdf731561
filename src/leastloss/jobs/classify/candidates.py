"""The models that `classify` compares, and how each is fitted."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.errors import InputError
from leastloss.estimators.linear_svc import LinearSVC
from leastloss.estimators.logistic import LogisticRegression
from leastloss.jobs.classify.labels import MOST_CLASSES
from leastloss.jobs.classify.model import Gaussian, Linear
from leastloss.jobs.classify.scaled import Scaled
from leastloss.jobs.classify.task import Task
from leastloss.rows.abandon import give_up_if_abandoned
from leastloss.rows.base import Block, Rows
from leastloss.solvers import pairwise
from leastloss.solvers.moments import column_moments
from leastloss.solvers.similarity import Similarity, typical_row
from leastloss.solvers.smo import Limits
from leastloss.views.numbers import number

METHODS = {
    "logistic": "logistic regression",
    "linear-svm": "a linear SVM",
    "rbf-svm": "a Gaussian-kernel SVM",
}
"""In order of preference."""

_KERNEL_WORK = 5e11  # rows² × the cost of one value of the kernel: some tens of seconds at most
_GOLDEN = (5**0.5 - 1) / 2  # whose multiples fall evenly between whole numbers, in no period
_ABSENT = 5.0  # how far below the lowest score a class stands that training lacked


@dataclass(frozen=True, order=True)
class Candidate:
    """Neighbours in this order share their features, their kernel and a warm start along C."""

    tame: bool
    method: str
    width: float = 0.0  # the kernel's σ, as a share of the rows' spread about their mean
    C: float = np.inf

    def describe(self) -> str:
        settings = [f"C = {number(self.C)}"] * (np.inf > self.C)
        settings += [f"width {number(self.width)}"] * (self.width > 0)
        settings += ["tamed features"] * self.tame
        return METHODS[self.method] + (f" ({', '.join(settings)})" if settings else "")


def scores_of_each(candidates: Sequence[Candidate], train: Task, test: Task, n_rows: int) -> Floats:
    """(candidates, test rows, classes). See `fit_path` for `n_rows`."""
    present = np.flatnonzero(train.totals)
    found = np.zeros((len(candidates), len(test), train.n_classes), np.float32)
    if len(present) < 2:
        return found
    for tame, alike in groupby(sorted(candidates), lambda candidate: candidate.tame):
        scaled = Scaled.of(train, train.design(tame))
        unseen = scaled.design.matrix(test.columns)
        if not np.isfinite(unseen).all():
            raise InputError("A term is not finite on some held-out rows.")
        for _, group in groupby(alike, lambda candidate: replace(candidate, C=0)):
            path = list(group)
            for candidate, scorer in zip(path, fit_path(path, scaled, n_rows), strict=True):
                give_up_if_abandoned()
                scores, place = scorer.scores(unseen).clip(-1e9, 1e9), candidates.index(candidate)
                found[place] = scores.min(axis=1, keepdims=True) - _ABSENT
                found[place][:, present] = scores
    return found


def fit_path(path: Sequence[Candidate], scaled: Scaled, n_rows: int) -> Iterator[Linear | Gaussian]:
    """Fit candidates that differ only in C, which ascends, to the classes that are present.

    An SVM's classes weigh alike, or it would ignore a rare one: calibration restores their shares.
    Its rows together weigh `n_rows` however many they are, so that its scores keep their scale from
    a fold to the whole table, and one calibration serves both.
    """
    first, Cs = path[0], [candidate.C for candidate in path]
    design, units, rows = scaled.design, scaled.units, scaled.rows
    totals = _class_totals(rows, weighted=first.method == "logistic")
    if first.method != "logistic":
        each = n_rows / len(totals) / totals
        rows = rows.view(lambda block: replace(block, weights=each[_codes(block)]))
        totals = each * totals
    if not design.terms:
        yield from [Linear(np.empty((len(totals), 0)), np.log(totals))] * len(Cs)
    elif first.method == "rbf-svm":
        yield from _gaussian_path(first, Cs, rows, units)
    else:
        kind = LogisticRegression if first.method == "logistic" else LinearSVC
        estimator = kind(fit_intercept=design.intercept, warm_start=True, tol=1e-6)
        for C in Cs:
            yield as_linear(estimator.set_params(C=C).fit(rows), units)


def _codes(block: Block) -> Ints:
    return block.y[:, 0].astype(np.intp)


def _class_totals(rows: Rows, weighted: bool) -> Floats:
    def of_block(block: Block) -> Floats:
        return np.bincount(_codes(block), block.weights if weighted else None, MOST_CLASSES) * 1.0

    return np.trim_zeros(rows.reduce(of_block), "b")


def as_linear(estimator: LogisticRegression | LinearSVC, units: Floats) -> Linear:
    coef, intercepts = estimator.coef_ / units, estimator.intercept_
    if len(coef) == 1:
        coef, intercepts = np.vstack([0 * coef, coef]), np.append(0.0, intercepts)
    return Linear(coef, intercepts.copy())


def kernel_rows(n_terms: int) -> int:
    """About the most rows that a kernel SVM is fitted to. A sample stands in for more."""
    return int(np.sqrt(_KERNEL_WORK / (n_terms + 20)))


def _thinned(rows: Rows, size: int) -> Block:
    """About `size` rows that weigh as much as all of them. A rare class keeps a larger share."""
    if rows.n_rows <= size:
        return rows.gather()
    counts = _class_totals(rows, weighted=False)
    shares = np.clip(size / (4 * len(counts)) / counts, size / rows.n_rows, 1)

    def some(block: Block) -> Block:
        assert block.weights is not None
        own, draws = shares[_codes(block)], (block.start + np.arange(len(block))) * _GOLDEN % 1
        return replace(block, weights=block.weights / own).select(draws < own)

    return rows.gather(some)


def _gaussian_path(
    candidate: Candidate, Cs: list[float], rows: Rows, units: Floats
) -> Iterator[Gaussian]:
    moments = column_moments(rows)
    spread = moments.squares[: len(units)].sum() / moments.weight or 1.0
    held = _thinned(rows, kernel_rows(len(units)))
    X = held.X
    similarity = Similarity(float(1 / (2 * candidate.width**2 * spread)), typical_row(X))
    assert held.weights is not None
    for fit in pairwise.train(similarity.points(X), _codes(held), held.weights, Cs, Limits()):
        if fit.gap > Limits.tol:
            warnings.warn(
                f"The SVM stopped short of its optimum, at a gap of {fit.gap:.2g}.", stacklevel=2
            )
        m = fit.machine
        yield Gaussian(
            similarity.gamma,
            units,
            similarity.origin,
            X[fit.support],
            m.counts,
            m.coef,
            m.intercepts,
        )
