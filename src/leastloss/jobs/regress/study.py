"""The work of `regress`: validate the candidates on a sample, and fit the best to all rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import polars as pl

from leastloss import progress
from leastloss.arrays import Floats, Mask
from leastloss.errors import InputError
from leastloss.estimators.by_loss import constant_for
from leastloss.estimators.terms import terms_frame
from leastloss.jobs.effects import spreads_of
from leastloss.jobs.population import Census, Population, n_typical
from leastloss.jobs.regress import intervals
from leastloss.jobs.regress.candidates import (
    Candidate,
    candidates_for,
    choose,
    fit,
    predict_with_each,
)
from leastloss.jobs.regress.model import LEVEL, Fitted
from leastloss.jobs.regress.task import Task
from leastloss.jobs.validation import Validation, assign_folds, at_most, cross_validate
from leastloss.jobs.warnings import as_notes
from leastloss.solvers.losses import Huber, Squared
from leastloss.tables.features import Design

MOST_TO_VALIDATE = 50_000
"""Rows. They pin a held-out error down to well under one percent."""


@dataclass(frozen=True)
class Solution:
    """One candidate, fitted to all of a task's rows, or to the population that they stand for."""

    model: Fitted
    estimator: Any
    terms: pl.DataFrame  # the intercept first, if there is one
    spreads: Floats  # of the features
    warnings: list[str]
    census: Census | None

    @classmethod
    def of(
        cls,
        task: Task,
        design: Design,
        candidate: Candidate,
        population: Population | None = None,
        **settings: Any,
    ) -> "Solution":
        clustered = task.clusters is not None and not candidate.ridge
        if not candidate.ridge:
            robust = "hc3" if isinstance(task.loss, Squared) else "robust"
            settings["cov_type"] = "cluster" if clustered else robust
        if population:
            rows, census = population.rows(design.matrix, len(design.terms), clustered=clustered)
        else:
            rows, census = task.rows(design, clustered=clustered), None
        rows.names = design.names or None
        with as_notes() as warnings:
            [model], estimator = fit(
                task.loss, design, rows, candidate.ridge, [candidate.log], **settings
            )
        names = ["intercept"] * design.intercept + design.names
        if candidate.ridge:
            estimates = np.append(model.intercept, model.coef)
            terms = terms_frame(names, estimates, np.full_like(estimates, np.nan), np.nan, LEVEL)
        else:
            terms = estimator.terms(LEVEL).head(len(names)).with_columns(term=pl.Series(names))
        return cls(model, estimator, terms, spreads_of(design, task.columns), warnings, census)


@dataclass(frozen=True)
class Study:
    task: Task
    sample: Task  # the rows that were validated on
    candidates: list[Candidate]
    validation: Validation | None
    why_unvalidated: str | None
    solution: Solution

    @classmethod
    def run(
        cls, task: Task, population: Population | None, rng: np.random.Generator, **settings: Any
    ) -> "Study":
        if task.formula:
            task.design(tame=False)  # a fault in the formula is not a fault of some fold
        sample = task.take(at_most(MOST_TO_VALIDATE, n_typical(task.columns, population), rng))
        candidates = [c for c in candidates_for(sample) if not c.log or task.y.min() > 0]
        sample = _with_huber_scale(sample, candidates[0])
        try:
            validation, why = _validate(sample, candidates, rng), None
        except _TooFewRows as error:
            validation, why = None, str(error)

        progress.report("Fitting")
        chosen = candidates[validation.chosen if validation else 0]
        solution = Solution.of(task, task.design(chosen.tame), chosen, population, **settings)
        if settings.get("solver") == "gradient":
            _require_convergence(solution.estimator)
        if validation:
            held_out = validation.predictions[validation.chosen]
            reach = intervals.reach(sample.y, held_out, chosen.log, LEVEL)
            solution = replace(solution, model=msgspec.structs.replace(solution.model, reach=reach))
        return cls(task, sample, candidates, validation, why, solution)

    @property
    def chosen(self) -> Candidate:
        return self.candidates[self.validation.chosen if self.validation else 0]

    @property
    def is_exact(self) -> bool:
        """Whether the held-out errors are no more than rounding."""
        y, validation = self.sample.y, self.validation
        return bool(validation and np.abs(y - validation.honest).max() < 1e-9 * y.std())

    @cached_property
    def baseline(self) -> Floats:
        """For each row, the best constant of the other folds."""
        assert self.validation
        folds = self.validation.folds
        others = (self.sample.take(folds != fold) for fold in range(folds.max() + 1))
        return np.array([constant_for(t.loss, t.y, t.weights) for t in others])[folds]


class _TooFewRows(Exception):
    pass


def _validate(task: Task, candidates: list[Candidate], rng: np.random.Generator) -> Validation:
    folds = assign_folds(len(task), rng, None if task.clusters is None else task.clusters[:, 0])
    if not folds.any():
        raise InputError("--cluster-by needs at least two clusters.")

    def fit_and_predict(train: Mask, test: Mask) -> Floats:
        try:
            predictions = predict_with_each(candidates, task.take(train), task.take(test))
        except InputError as error:
            if not task.formula:
                raise
            raise _TooFewRows(str(error)) from error
        if not np.isfinite(predictions).all():
            raise _TooFewRows("A term is not finite on some held-out rows.")
        return predictions

    def choose_on(predictions: Floats, rows: Mask) -> int:
        return choose(task.take(rows), predictions)

    with as_notes():  # only the final fit's warnings concern the user
        return cross_validate(folds, fit_and_predict, choose_on if len(candidates) > 1 else None)


def _require_convergence(estimator: Any) -> None:
    """The errors and standard errors are those of the optimum, so nothing short of it will do."""
    if estimator.n_iter_ >= estimator.max_iter:
        remedy = "--solver" if estimator.learning_rate == "auto" else "--learning-rate"
        raise InputError(
            f"Gradient descent had not converged after {estimator.max_iter:,} steps. "
            f"Leave out {remedy}."
        )


def _with_huber_scale(task: Task, simplest: Candidate) -> Task:
    """Huber losses compare only at one scale: that of the simplest candidate's errors."""
    if not isinstance(task.loss, Huber):
        return task
    with as_notes():
        [predictions] = predict_with_each([simplest], task, task)
    errors = task.y - predictions
    loss = task.loss.scaled_to(errors, task.weights)
    # Where most rows, or all, are fitted exactly, that scale would make every loss 0.
    scales = loss.scale, task.mean(np.abs(errors)), task.y.std()
    scale = next(scale for scale in scales if scale >= 1e-9 * task.y.std())
    return replace(task, loss=replace(loss, scale=float(scale)))
