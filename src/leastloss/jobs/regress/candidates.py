"""The models that `regress` compares, how each is fitted, and how one is chosen."""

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
from leastloss.solvers.losses import Absolute, Squared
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
        X, unseen = design.matrix(train.columns), design.matrix(test.columns)
        for ridge, group in groupby(
            sorted(c for c in candidates if c.tame == tame), lambda c: c.ridge
        ):
            alike = list(group)
            models, _ = fit(train, design, X, ridge, [candidate.log for candidate in alike])
            predictions |= {c: m.from_features(unseen) for c, m in zip(alike, models, strict=True)}
    return np.array([predictions[candidate] for candidate in candidates])


def fit(
    task: Task, design: Design, X: Floats, ridge: bool, logs: list[bool], **settings: Any
) -> tuple[list[Fitted], Any]:
    """A model for each form of the target, and the estimator that found the last of them."""
    squared = isinstance(task.loss, Squared)
    if len(logs) > 1 and not squared:  # only least squares takes several targets
        fits = [fit(task, design, X, ridge, [log], **settings) for log in logs]
        return [models[0] for models, _ in fits], fits[-1][1]

    Y = np.column_stack([np.log(task.y) if log else task.y for log in logs])
    steps = np.array([term.step if ridge else 1.0 for term in design.terms])
    estimator = Ridge("auto") if ridge else regressor_for(task.loss)
    estimator.set_params(fit_intercept=design.intercept, **settings)
    groups = {"groups": task.clusters} if settings.get("cov_type") == "cluster" else {}
    estimator.fit(
        with_a_column(X / steps if ridge else X), Y if squared else Y[:, 0], task.weights, **groups
    )

    coefs = np.atleast_2d(estimator.coef_)[:, : len(steps)] / steps
    models = []
    for log, coef, intercept in zip(logs, coefs, np.ravel(estimator.intercept_), strict=True):
        model = Fitted(design, coef, float(intercept), log)
        if log and squared:  # a quantile of the log needs no correction
            # A ratio of means: one row far above its fit can double Duan's mean of ratios.
            ratio = task.mean(task.y) / task.mean(model.from_features(X))
            model = replace(model, correction=float(ratio))
        models.append(model)
    return models, estimator


def with_a_column(X: Floats) -> Floats:
    """An estimator wants a column. One of zeros leaves it only the intercept to fit."""
    return X if X.shape[1] else np.zeros((len(X), 1))
