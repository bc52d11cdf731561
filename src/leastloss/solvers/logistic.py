"""Logistic regression: minimise Σ w·(−log p of the row's class) + ½·penalty·|coef|².

A fit to a sample gives the start and the first Hessian, and quasi-Newton steps the rest.

Without a penalty there may be no minimum, and a small gradient does not show that there is one.
A Newton step does. The probabilities that it predicts to first order solve the likelihood's
equations, and are positive if it changes no log odds by as much as 1; by Stiemke's lemma, positive
solutions exist only if the classes are not separated. So the fit goes on until the log odds stand
still, or else until every row is on its own side or the curvature vanishes in some direction.
"""

from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.rows.base import Block, Rows
from leastloss.rows.memory import MemoryRows
from leastloss.solvers.centred import PLAIN_STEPS, Centred, is_very_sparse, survey
from leastloss.solvers.factor import Factor, factor_scatter
from leastloss.solvers.firth import firth
from leastloss.solvers.likelihood import Likelihood
from leastloss.solvers.linear import Problem
from leastloss.solvers.moments import column_moments
from leastloss.solvers.quasi_newton import Descent, descend
from leastloss.solvers.separation import separating_columns

_PLAIN_COPES = 1e7  # ΣX² / penalty, up to which a gap found without the Hessian is believed
_STILL = 1e-6  # a change in log odds: standard errors move by half as much, as a share
_NEARLY_STILL = 1e-3  # enough where there are none
_RUNNING = 0.3  # a separated row's log odds gain about 1 in every step
_WRONG_SIDE = 0.69  # just under log 2, the least that a misplaced row costs for its weight
_LEAST_SAMPLED, _MOST_IN_SAMPLE = 1 << 19, 1 << 23  # numbers
_MOST_PRUNED = 1e8  # rows × unknowns², up to which refits look for the columns that matter


@dataclass(frozen=True)
class LogisticFit:
    coef: Floats  # (classes, columns): the first of two classes has zeros, and more sum to zero
    intercept: Floats
    errors: Floats | None  # of each later class against the first, the intercept's first
    method: Literal["likelihood", "penalised", "firth", "standardised"]
    redundant: Ints
    separating: Ints  # the columns that separate the classes, each alone or all together
    n_iter: int
    gap: float
    converged: bool


def logistic(
    rows: Rows,
    n_classes: int,
    penalty: float,
    has_intercept: bool,
    tol: float,
    max_iter: int,
    start: tuple[Floats, Floats] | None = None,
) -> LogisticFit:
    """y holds class numbers. `start` is the coef and intercept of a fit under a nearby penalty."""
    task = _Task(n_classes, tol, max_iter)
    if penalty and is_very_sparse(rows):
        design = Centred.plain(rows, has_intercept)
        if design.scatter.sum() <= _PLAIN_COPES * penalty:
            brief = replace(task, max_iter=min(max_iter, PLAIN_STEPS))
            if (fit := brief.penalised(design, penalty, start)).converged:
                return fit
            start = fit.coef[n_classes == 2 :], fit.intercept[n_classes == 2 :]
    problem = survey(rows, has_intercept)
    if penalty:
        return task.penalised(Centred.penalised(problem, penalty), penalty, start)

    separating = separating_columns(problem, n_classes)
    if not problem.is_wide and (n_classes == 2 or not len(separating)):
        whole = problem if problem.moments.scatter.ndim == 2 else Problem.of(rows, has_intercept)
        likelihood = task.unpenalised(whole)
        if not len(separating):
            found, is_separated = task.maximise(likelihood)
            if not is_separated:
                return _fit(likelihood, found, "likelihood")
            separating = task.separating_together(problem, likelihood, found.point)
        if n_classes == 2 and likelihood.has_hessian:
            found = firth(likelihood, _row_weight(problem), tol, max_iter)
            return replace(_fit(likelihood, found, "firth"), separating=separating)

    penalty = _row_weight(problem)
    fit = task.penalised(Centred.penalised(problem, penalty, standardise=True), penalty)
    return replace(fit, method="standardised", separating=separating)


def _row_weight(problem: Problem) -> float:
    """Weights count as repeats, but the average row as no less than one."""
    return min(problem.moments.weight / problem.moments.count, 1)


@dataclass(frozen=True)
class _Task:
    n_classes: int
    tol: float
    max_iter: int

    def penalised(
        self, design: Centred, penalty: float, start: tuple[Floats, Floats] | None = None
    ) -> LogisticFit:
        likelihood = Likelihood(design, self.n_classes, penalty * design.ridge)

        def is_done(here: Descent) -> bool:
            # The curvature of one far outlier can make the gap look small while it lasts.
            return here.gap <= self.tol and likelihood.movement(here.point, here.step) <= still

        still = max(_NEARLY_STILL, 1e3 * self.tol**0.5)
        if start:
            theta = design.parameters(*start)
            theta = theta if self.n_classes == 2 else likelihood.contrasts.T @ theta
            point, curvature = theta.ravel(), None
        else:
            point, curvature = _first_guess(likelihood)
        found = descend(likelihood, point, is_done, self.max_iter, likelihood.patience, curvature)
        return _fit(likelihood, found, "penalised")

    def unpenalised(self, problem: Problem) -> Likelihood:
        design = Centred.unpenalised(problem)
        return Likelihood(design, self.n_classes, np.zeros(design.size))

    def maximise(self, likelihood: Likelihood) -> tuple[Descent, bool]:
        """The fit, and whether it was given up because the classes are separated."""
        design, exact = likelihood.design, likelihood.has_hessian
        still = max(_STILL if exact else _NEARLY_STILL, self.tol**0.5)
        movement, early = 0.0, None

        @cache
        def lightest() -> float:
            least = design.rows.view(Block.counted).reduce
            return least(lambda b: 1.0 if b.weights is None else b.weights.min(initial=np.inf), min)

        def has_run_off(here: Descent) -> bool:
            cost = here.value / _WRONG_SIDE
            if cost < design.moments.weight / design.moments.count and cost < lightest():
                return True
            is_level = here.is_newton and here.gap < 1e-6
            return is_level and _factor(here.curvature).rank < likelihood.size

        def is_done(here: Descent) -> bool:
            nonlocal movement, early
            early = here.point if early is None and here.gap <= 1e-8 else early
            if has_run_off(here):
                movement = np.inf
            elif here.gap <= self.tol and (here.is_newton or not exact):
                movement = likelihood.movement(here.point, here.step)
                return movement <= still
            return movement == np.inf

        point, curvature = _first_guess(likelihood)
        # The last pass needs the Hessian. The dearer that is, the longer it is put off.
        patience = likelihood.patience
        newton_below = exact * max(self.tol, 1e-14) / max(30, patience**3)
        found = descend(
            likelihood, point, is_done, self.max_iter, patience, curvature, newton_below
        )
        if not exact and early is not None:
            # One quasi-Newton step proves nothing, but the odds should not have drifted far since.
            movement = max(movement, likelihood.movement(found.point, found.point - early) / 10)
        return found, movement > _RUNNING

    def separating_together(self, problem: Problem, likelihood: Likelihood, point: Floats) -> Ints:
        """The columns with the largest effects in a fit that ran off, as few as still separate."""
        coef = likelihood.design.coefficients(likelihood.scores(point))[0]
        effects = np.ptp(coef, axis=0) * np.sqrt(problem.moments.squares[: problem.d])
        ranked = np.argsort(-effects, kind="stable")[: np.count_nonzero(effects)]
        if problem.moments.count * likelihood.size**2 > _MOST_PRUNED:
            return ranked

        def separate(columns: Ints) -> bool:
            rows = problem.rows.view(lambda b: replace(b, X=b.X.take(columns, 1)), len(columns))
            return self.maximise(self.unpenalised(Problem.of(rows, problem.has_intercept)))[1]

        return ranked[
            : bisect_left(range(len(ranked)), True, 1, key=lambda n: separate(ranked[:n]))
        ]


def _first_guess(likelihood: Likelihood) -> tuple[Floats, Floats | None]:
    """A point, and the curvature there if it is known: from a sample, where rows are many."""
    design, zero = likelihood.design, np.zeros(likelihood.size)
    n, d = design.rows.n_rows, design.rows.n_columns
    size = min(max(n // 20, 100 * likelihood.size), _MOST_IN_SAMPLE // (d + 1))
    is_small = design.is_sparse or n * (d + 10) < _LEAST_SAMPLED
    if is_small or not 20 * likelihood.size <= size <= n // 4:
        return zero, likelihood.first_curvature()

    sample = design.rows.sample(size, seed=0).counted()
    if len(sample) < 20 * likelihood.size:
        return zero, likelihood.first_curvature()
    few = MemoryRows.of(sample)
    about, whole = column_moments(few), design.moments
    share = about.weight / whole.weight
    # A trace of a penalty keeps the fit finite if the sample is separated.
    trace = design.mean_squares * whole.weight / (100 * n)
    of_sample = replace(
        likelihood, design=replace(design, rows=few), ridge=share * likelihood.ridge + trace
    )
    found = descend(
        of_sample,
        zero,
        lambda here: here.gap <= 1e-4,
        30,
        likelihood.patience,
        share * likelihood.first_curvature(),
        1e-4 * likelihood.has_hessian,
    )
    is_typical = np.allclose(about.squares, share * whole.squares, rtol=0.3, atol=0)
    if not is_typical:  # a rare level or an outlier: the fit may be far off for rows not seen
        return zero, likelihood.first_curvature()
    return found.best, found.curvature / share


def _factor(information: Floats) -> Factor:
    return factor_scatter(information, np.zeros(len(information)))


def _fit(
    likelihood: Likelihood, found: Descent, method: Literal["likelihood", "penalised", "firth"]
) -> LogisticFit:
    design, none = likelihood.design, np.empty(0, np.intp)
    coef, intercept = design.coefficients(likelihood.scores(found.best))
    errors, redundant = None, none if method == "penalised" else design.redundant
    if method != "penalised" and likelihood.has_hessian and found.converged:
        errors = _standard_errors(likelihood, found.curvature)
        errors[:, 1 + redundant] = np.nan
    return LogisticFit(
        coef, intercept, errors, method, redundant, none, found.n_iter, found.gap, found.converged
    )


def _standard_errors(likelihood: Likelihood, information: Floats) -> Floats:
    """From the inverse information, with the weights scaled to a mean of 1."""
    design, Q = likelihood.design, likelihood.contrasts
    root = _factor(information * (design.moments.count / design.moments.weight)).whitener.T
    against_first = (Q[1:] - Q[0]) @ root.reshape(len(root), Q.shape[1], design.size)
    coef, intercept = design.coefficients(against_first)
    return np.hypot.reduce(np.concatenate([intercept[..., None], coef], axis=-1), initial=0)
