"""The models that `regress` compares, how each is fitted, and how one is chosen."""

import dataclasses
from dataclasses import dataclass
from itertools import groupby, product
from typing import Any

import numpy as np
from msgspec.structs import replace

from leastloss.arrays import Floats
from leastloss.estimators.by_loss import regressor_for
from leastloss.estimators.ridge import Ridge
from leastloss.jobs.regress.model import Fitted
from leastloss.jobs.regress.task import Task
from leastloss.jobs.validation import within_noise
from leastloss.rows.base import Block, Rows
from leastloss.solvers.losses import Absolute, Loss, Squared
from leastloss.solvers.whitened import times_weights
from leastloss.tables.features import Design

FEWEST_TO_CHOOSE = 20
"""With fewer rows, or fewer than five clusters, validation cannot tell candidates apart."""

_METHODS = {
    "squared": "least squares",
    "absolute": "median regression",
    "quantile": "quantile regression",
    "huber": "Huber regression",
}


@dataclass(frozen=True, order=True)
class Candidate:
    ridge: bool = False
    tame: bool = False
    log: bool = False

    def describe(self, task: Task) -> str:
        words = "ridge" if self.ridge else _METHODS[task.loss.name]
        return words + f" on log({task.name})" * self.log + " with tamed features" * self.tame


def candidates_for(task: Task) -> list[Candidate]:
    """The simplest first: the fewest changes, and ridge last since it has no standard errors."""
    if task.formula:
        return [Candidate(log=task.formula.target.logged is not None)]
    few_clusters = task.clusters is not None and len(np.unique(task.clusters[:, 0])) < 5
    if len(task) < FEWEST_TO_CHOOSE or few_clusters or not (plain := task.design(tame=False)).terms:
        return [Candidate()]
    squared, wide = isinstance(task.loss, Squared), len(plain.terms) >= len(task) - 1
    ridge = {squared} if wide else {False, squared}  # least squares would pass through every row
    tame = {False, task.design(tame=True).notes != plain.notes}
    changes = product(ridge, tame, {False, bool(task.y.min() > 0)})
    return [Candidate(*change) for change in sorted(changes, key=lambda c: (sum(c), c))]


def choose(task: Task, predictions: Floats) -> int:
    """The simplest candidate within noise of the best.

    Squared error rules out those with large misses, but is too noisy to rank the rest.
    """
    errors = task.y - predictions
    errors[np.abs(errors) < 1e-9 * task.y.std()] = 0  # among exact fits, rounding must not decide
    left = np.flatnonzero(within_noise(task.loss(errors), task.weights))
    if isinstance(task.loss, Squared):
        left = left[within_noise(Absolute()(errors[left]), task.weights)]
    return int(left[0])


def predict_with_each(candidates: list[Candidate], train: Task, test: Task) -> Floats:
    """Candidates that differ only in the target share their features and their solver's work."""
    predictions: dict[Candidate, Floats] = {}
    for tame in {candidate.tame for candidate in candidates}:
        design = train.design(tame)
        rows, unseen = train.rows(design), design.matrix(test.columns)
        for ridge, group in groupby(
            sorted(c for c in candidates if c.tame == tame), lambda c: c.ridge
        ):
            alike = list(group)
            models, _ = fit(train.loss, design, rows, ridge, [candidate.log for candidate in alike])
            predictions |= {c: m.from_features(unseen) for c, m in zip(alike, models, strict=True)}
    return np.array([predictions[candidate] for candidate in candidates])


def fit(
    loss: Loss, design: Design, rows: Rows, ridge: bool, logs: list[bool], **settings: Any
) -> tuple[list[Fitted], Any]:
    """A model for each form of the target, and the estimator that found the last of them."""
    squared = isinstance(loss, Squared)
    if len(logs) > 1 and not squared:  # only least squares takes several targets
        fits = [fit(loss, design, rows, ridge, [log], **settings) for log in logs]
        return [models[0] for models, _ in fits], fits[-1][1]

    steps = np.array([term.step if ridge else 1.0 for term in design.terms])

    def as_fitted(block: Block) -> Block:
        y = np.hstack([np.log(block.y) if log else block.y for log in logs])
        return dataclasses.replace(
            block, X=with_a_column(block.X / steps if ridge else block.X), y=y
        )

    estimator = Ridge("auto") if ridge else regressor_for(loss)
    estimator.set_params(fit_intercept=design.intercept, **settings)
    view = rows.view(as_fitted, max(len(steps), 1), len(logs))
    view.names = rows.names
    estimator.fit(view)

    coefs = np.atleast_2d(estimator.coef_)[:, : len(steps)] / steps
    lines = zip(coefs, np.ravel(estimator.intercept_).tolist(), logs, strict=True)
    models = [Fitted(design, *line) for line in lines]
    # A quantile of the log needs no correction.
    return [_as_mean(m, rows) if m.log and squared else m for m in models], estimator


def _as_mean(model: Fitted, rows: Rows) -> Fitted:
    """By a ratio of means: one row far above its fit can double Duan's mean of ratios."""

    def totals(block: Block) -> Floats:
        return times_weights(block, np.array([block.y[:, 0], model.from_features(block.X)])).sum(
            axis=1
        )

    actual, fitted = rows.reduce(totals)
    return replace(model, correction=float(actual / fitted))


def with_a_column(X: Floats) -> Floats:
    """An estimator wants a column. One of zeros leaves it only the intercept to fit."""
    return X if X.shape[1] else np.zeros((len(X), 1))
