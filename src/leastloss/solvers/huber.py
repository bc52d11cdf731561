"""Huber regression with its scale: minimise Σ w·(σ + loss(r, σ) / σ) + penalty·|coef|².

The objective is convex in the coefficients and σ together. While no row crosses the threshold it
is (quadratic in θ) / σ + (linear in θ and σ), whose least value has a closed form. That is the
Newton step here, so the last step, which finds the same outliers as the one before, is exact.

With many columns a Hessian costs dozens of gradients, so L-BFGS goes nearly all the way first.
Where σ falls to 0 the loss is absolute and both are slow, so the median fit takes over.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from leastloss.arrays import Floats
from leastloss.kernels.huber_loss import huber_loss
from leastloss.rows.base import Block, add_each
from leastloss.solvers.factor import factor_scatter
from leastloss.solvers.losses import Huber, Quantile
from leastloss.solvers.newton import Local, Minimum, minimise
from leastloss.solvers.quantile import quantile
from leastloss.solvers.quasi_newton import Descent, descend
from leastloss.solvers.robust import START_ROWS, RobustFit, Start, typical_size
from leastloss.solvers.whitened import Whitened, times_weights

_MANY = 150  # coordinates
_USUAL_STEPS, _STEPS_FROM_MEDIAN = 15, 5
_COLLAPSED = 0.03  # of the first scale
_TRIAL_SCALE = 5e3  # times rounding: two steps take it to 0, if that is its optimum
_UNMIXED = 1e-9  # a correlation in the ridge that is only rounding, as with wide rows
_NEAR = 5e-15  # a gap from which one Newton step will usually do
_SLIGHT = 1e-6  # damping for a start that is thought to be that near


def huber(design: Whitened, loss: Huber, penalty: float, tol: float, max_iter: int) -> RobustFit:
    """The scale is 0 when so many rows lie on one plane that all the others are outliers."""
    start, n_iter = Start.of(design), 0
    ridge = penalty * design.slopes.T @ design.slopes if penalty else 0.0
    objective = _Objective(design, loss, ridge, start.exact)

    def newton(point: Floats, most: int, damping: float = 1e-2) -> Minimum:
        nonlocal n_iter
        found = minimise(objective.describe, point, tol, min(most, max_iter - n_iter), damping)
        n_iter += found.n_iter
        return found

    @cache
    def median() -> RobustFit:
        return _without_scale(objective, penalty, start)

    residuals = design.glimpse(lambda block: design.residuals(block, start.theta), START_ROWS)
    first = objective.point(start.theta, max(typical_size(residuals), 1e-3 * start.spread))
    if design.size < _MANY:
        found = newton(first, _USUAL_STEPS)
    elif (found := _approach(objective, first)).converged:
        found = newton(found.point, _USUAL_STEPS, _SLIGHT)
    if not found.converged and n_iter < max_iter:
        beside_median = objective.point(median().theta, _TRIAL_SCALE * start.exact)
        tried = newton(beside_median, _STEPS_FROM_MEDIAN, _SLIGHT)
        found = tried if tried.converged else found
    if not found.converged:
        found = newton(found.point, max_iter)
    theta, scale = objective.parts(found.point)
    if scale <= start.exact:
        return replace(median(), n_iter=n_iter, converged=found.converged and median().converged)
    return RobustFit(theta, scale, start.exact, n_iter, found.gap, found.converged)


@dataclass(frozen=True)
class _Objective:
    """Of a point: θ and then σ·√Σw, which is in the units of θ, so that the two can be compared."""

    design: Whitened
    loss: Huber
    ridge: Floats | float  # the penalty is θ'·ridge·θ
    exact: float

    @property
    def weight(self) -> float:
        return self.design.basis.moments.weight

    def point(self, theta: Floats, scale: float) -> Floats:
        return np.concatenate([theta, [scale * self.weight**0.5]])

    def parts(self, point: Floats) -> tuple[Floats, float]:
        return point[:-1], float(point[-1] / self.weight**0.5)

    def describe(self, point: Floats, damping: float) -> Local:
        (theta, scale), weight, epsilon = self.parts(point), self.weight, self.loss.epsilon
        products, (value, inside, beyond) = _sums(self.design, theta, epsilon * scale, damping)
        hessian, pull, held_back = products[:, :-2], products[:, -2], np.dot(self.ridge, theta)
        push, room = epsilon * products[:, -1] - held_back, weight - epsilon**2 * beyond

        factor = factor_scatter(hessian + scale * self.ridge, np.zeros(len(theta)))
        to_inliers, to_outliers = factor.solve(pull), factor.solve(push)
        unexplained, room_left = max(inside - pull @ to_inliers, 0), room - push @ to_outliers
        best_scale = np.sqrt(unexplained / room_left) if room_left > 0 else np.inf
        new_scale = min(max(best_scale, scale / 100), 3 * scale)
        return Local(
            value=weight * scale + value / scale + theta @ held_back,
            gradient=self.point(-2 * (pull / scale + push), (room - inside / scale**2) / weight),
            step=self.point(to_inliers + new_scale * to_outliers, new_scale - scale),
            unit=weight * scale,
            settled=max(scale, new_scale) <= self.exact,
        )

    def first_order(self, point: Floats, _renew: bool) -> tuple[float, Floats, None]:
        (theta, scale), weight, design = self.parts(point), self.weight, self.design
        if not scale > 0:
            return np.inf, np.zeros_like(point), None
        loss, held_back = replace(self.loss, scale=scale), np.dot(self.ridge, theta)

        def of_piece(piece: Block) -> tuple[Floats, Floats, Floats]:
            residuals = design.residuals(piece, theta)
            clipped = loss.clipped(residuals)
            forces = times_weights(piece, clipped)
            return design.sums(piece, clipped), forces @ residuals, forces @ clipped

        pull, work, squares = design.reduce(of_piece, add_each)
        value = weight * scale + (2 * work - squares) / scale + theta @ held_back
        gradient = self.point(2 * (held_back - pull / scale), 1 - squares / scale**2 / weight)
        return value, gradient, None


def _without_scale(objective: _Objective, penalty: float, start: Start) -> RobustFit:
    """At σ = 0 the objective is 4·epsilon times that of a median fit with a ridge."""
    design, share = objective.design, 1 / (2 * objective.loss.epsilon)
    squares = np.diagonal(ridge := np.atleast_2d(objective.ridge))
    if (np.abs(np.triu(ridge, 1)) <= _UNMIXED * np.outer(squares**0.5, squares**0.5)).all():
        return quantile(design, Quantile(0.5), 0.0, start, share * squares)
    # The ridge must be diagonal, so turn to its principal axes. The intercept's axis stays.
    first, turn = int(design.basis.has_intercept), np.eye(design.size)
    _, lengths, axes = np.linalg.svd(design.slopes[:, first:], full_matrices=False)
    turn[first:, first:], squares = axes.T, np.append(np.zeros(first), penalty * lengths**2)
    start = replace(start, theta=start.theta @ turn)
    fit = quantile(design.turned(turn), Quantile(0.5), 0.0, start, share * squares)
    return replace(fit, theta=turn @ fit.theta)


def _approach(objective: _Objective, first: Floats) -> Minimum:
    """By L-BFGS, which gives up if the scale collapses."""
    (theta, scale), least = objective.parts(first), _COLLAPSED * first[-1]

    def is_done(here: Descent) -> bool:
        unit = objective.weight * objective.parts(here.point)[1]
        return bool(here.gap * here.value <= _NEAR * unit or here.point[-1] < least)

    curvature = np.full(len(first), 1 / scale)
    if np.ndim(objective.ridge):
        curvature[:-1] += 2 * np.diagonal(objective.ridge)
    end = descend(objective.first_order, first, is_done, len(theta) // 2, np.inf, curvature)
    return Minimum(end.point, end.n_iter, end.gap, end.converged and end.point[-1] >= least)


def _sums(
    design: Whitened, theta: Floats, threshold: float, damping: float
) -> tuple[Floats, Floats]:
    """Z'W·[CZ, inliers' residuals, outliers' signs], and Σw·[loss, inliers' r², is an outlier]."""

    def of_piece(piece: Block) -> tuple[Floats, Floats]:
        residuals = design.residuals(piece, theta)
        sums, curvature, targets = huber_loss(residuals, piece.weights, threshold, damping)
        return design.products(piece, curvature, targets), sums

    products, sums = design.reduce(of_piece, add_each)
    return design.lifted(products), sums
