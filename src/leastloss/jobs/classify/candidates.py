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
from leastloss.jobs.classify.task import Task
from leastloss.jobs.population import Population
from leastloss.rows.abandon import give_up_if_abandoned
from leastloss.rows.base import Block, Rows
from leastloss.rows.memory import MemoryRows
from leastloss.solvers import pairwise
from leastloss.solvers.landmarks import train_on_landmarks
from leastloss.solvers.moments import column_moments
from leastloss.solvers.similarity import Similarity, typical_row
from leastloss.solvers.smo import Limits
from leastloss.tables.features import Columns, Design
from leastloss.views.numbers import number

METHODS = {
    "logistic": "logistic regression",
    "linear-svm": "a linear SVM",
    "rbf-svm": "a Gaussian-kernel SVM",
}
"""In order of preference."""

N_LANDMARKS = 300
_LIMITS = Limits(cache_bytes=2**28)
_ABSENT = 5.0  # how far below the lowest score a class stands that training lacked


@dataclass(frozen=True, order=True)
class Candidate:
    """Neighbours in this order share their features, their kernel and a warm start along C."""

    tame: bool
    method: str
    width: float = 0.0  # the kernel's σ, as a share of the rows' spread about their mean
    approximate: bool = False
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
        design = train.design(tame)
        rows, unseen = scaled_rows(train, design), design.matrix(test.columns)
        if not np.isfinite(unseen).all():
            raise InputError("A term is not finite on some held-out rows.")
        for _, group in groupby(alike, lambda candidate: replace(candidate, C=0)):
            path = list(group)
            for candidate, scorer in zip(path, fit_path(path, design, rows, n_rows), strict=True):
                give_up_if_abandoned()
                scores, place = scorer.scores(unseen).clip(-1e9, 1e9), candidates.index(candidate)
                found[place] = scores.min(axis=1, keepdims=True) - _ABSENT
                found[place][:, present] = scores
    return found


def scaled_rows(task: Task, design: Design, population: Population | None = None) -> Rows:
    """Features in their `steps_of`, and classes numbered among those that are present."""
    steps = steps_of(design)

    def scaled(columns: Columns) -> Floats:
        return np.divide(design.matrix(columns), steps, order="C")

    if population:
        return population.rows(scaled)
    y = np.unique(task.y, return_inverse=True)[1].astype(np.float64)
    weights = task.weights / task.weights.mean() if np.ptp(task.weights) else None
    return MemoryRows(scaled(task.columns), y, weights)


def fit_path(
    path: Sequence[Candidate], design: Design, rows: Rows, n_rows: int
) -> Iterator[Linear | Gaussian]:
    """Fit candidates that differ only in C, which ascends, to the classes that are present.

    An SVM's classes weigh alike, or it would ignore a rare one: calibration restores their shares.
    Its rows together weigh `n_rows` however many they are, so that its scores keep their scale from
    a fold to the whole table, and one calibration serves both.
    """
    first, steps, Cs = path[0], steps_of(design), [candidate.C for candidate in path]
    totals = _class_totals(rows, weighted=first.method == "logistic")
    if first.method != "logistic":
        each = n_rows / len(totals) / totals
        rows = rows.view(lambda block: replace(block, weights=each[_codes(block)]))
        totals = each * totals
    if not design.terms:
        yield from [Linear(np.empty((len(totals), 0)), np.log(totals))] * len(Cs)
    elif first.method == "rbf-svm":
        yield from _gaussian_path(first, Cs, rows, len(totals), steps)
    else:
        kind = LogisticRegression if first.method == "logistic" else LinearSVC
        estimator = kind(fit_intercept=design.intercept, warm_start=True, tol=1e-6)
        for C in Cs:
            yield as_linear(estimator.set_params(C=C).fit(rows), steps)


def _codes(block: Block) -> Ints:
    return block.y[:, 0].astype(np.intp)


def _class_totals(rows: Rows, weighted: bool) -> Floats:
    def of_block(block: Block) -> Floats:
        return np.bincount(_codes(block), block.weights if weighted else None, MOST_CLASSES) * 1.0

    return np.trim_zeros(rows.reduce(of_block), "b")


def steps_of(design: Design) -> Floats:
    """The units in which a penalty or a distance treats all terms alike."""
    return np.array([term.step for term in design.terms])


def as_linear(estimator: LogisticRegression | LinearSVC, steps: Floats) -> Linear:
    coef, intercepts = estimator.coef_ / steps, estimator.intercept_
    if len(coef) == 1:
        coef, intercepts = np.vstack([0 * coef, coef]), np.append(0.0, intercepts)
    return Linear(coef, intercepts.copy())


def _gaussian_path(
    candidate: Candidate, Cs: list[float], rows: Rows, n_classes: int, steps: Floats
) -> Iterator[Gaussian]:
    moments = column_moments(rows)
    spread = moments.squares[: len(steps)].sum() / moments.weight or 1.0
    held = rows.sample(N_LANDMARKS, seed=0) if candidate.approximate else rows.gather()
    X = held.X
    similarity = Similarity(float(1 / (2 * candidate.width**2 * spread)), typical_row(X))
    if candidate.approximate:
        fits = [train_on_landmarks(rows, n_classes, similarity, held, C, _LIMITS) for C in Cs]
    else:
        assert held.weights is not None
        fits = pairwise.train(similarity.points(X), _codes(held), held.weights, Cs, Limits())
    for fit in fits:
        if fit.gap > Limits.tol:
            warnings.warn(
                f"The SVM stopped short of its optimum, at a gap of {fit.gap:.2g}.", stacklevel=2
            )
        m = fit.machine
        yield Gaussian(
            similarity.gamma,
            steps,
            similarity.origin,
            X[fit.support],
            m.counts,
            m.coef,
            m.intercepts,
        )
