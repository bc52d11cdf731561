"""Huber regression with its scale: minimise Σ w·(σ + loss(r, σ) / σ) + penalty·|coef|².

The objective is convex in the coefficients and σ together. While no row crosses the threshold it
is (quadratic in θ) / σ + (linear in θ and σ), whose least value has a closed form. That is the
Newton step here, so the last step, which finds the same outliers as the one before, is exact.
"""

from dataclasses import replace

import numpy as np

from leastloss.arrays import Floats
from leastloss.rows.base import Block, add_each
from leastloss.solvers.factor import factor_scatter
from leastloss.solvers.losses import Huber
from leastloss.solvers.newton import Local, minimise
from leastloss.solvers.robust import RobustFit, Start, typical_size
from leastloss.solvers.whitened import Whitened, times_weights


def huber(design: Whitened, loss: Huber, penalty: float, tol: float, max_iter: int) -> RobustFit:
    """The scale is 0 when so many rows lie on one plane that all the others are outliers."""
    start, weight = Start.of(design), design.basis.moments.weight
    ridge = penalty * design.slopes.T @ design.slopes
    # In the same units as θ, so that the two are compared on equal terms.
    root_weight = np.sqrt(weight)

    def describe(point: Floats, damping: float) -> Local:
        theta, scale = point[:-1], point[-1] / root_weight
        at_scale = replace(loss, scale=scale)
        products, (value, inside, beyond) = design.rows.reduce(
            lambda block: _sums(design, block, theta, at_scale, damping), add_each
        )
        hessian, pull, push = products[:, :-2], products[:, -2], loss.epsilon * products[:, -1]
        push, room = push - ridge @ theta, weight - loss.epsilon**2 * beyond

        factor = factor_scatter(hessian + scale * ridge, np.zeros(design.size))
        to_inliers, to_outliers = factor.solve(pull), factor.solve(push)
        unexplained, room_left = max(inside - pull @ to_inliers, 0), room - push @ to_outliers
        best_scale = np.sqrt(unexplained / room_left) if room_left > 0 else np.inf
        new_scale = np.clip(best_scale, scale / 100, 3 * scale)
        return Local(
            value=weight * scale + value / scale + theta @ ridge @ theta,
            gradient=np.append(
                -2 * (pull / scale + push), (room - inside / scale**2) / root_weight
            ),
            step=np.append(to_inliers + new_scale * to_outliers, (new_scale - scale) * root_weight),
            unit=weight * scale,
            settled=max(scale, new_scale) <= start.exact,
        )

    residuals, _ = design.glimpse(lambda block: design.residuals(block, start.theta))
    first_scale = max(typical_size(residuals), 1e-3 * start.spread)
    found = minimise(describe, np.append(start.theta, first_scale * root_weight), tol, max_iter)
    scale = float(found.point[-1] / root_weight)
    scale = scale if scale > start.exact else 0.0
    return RobustFit(found.point[:-1], scale, start.exact, found.n_iter, found.gap, found.converged)


def _sums(
    design: Whitened, block: Block, theta: Floats, loss: Huber, damping: float
) -> tuple[Floats, Floats]:
    """Z'W·[CZ, inliers' residuals, outliers' signs], and Σw·[loss, inliers' r², is an outlier].

    An outlier has no curvature C of its own. Damping gives it some of the weight, threshold / |r|,
    that reweighted least squares would.
    """
    residuals = design.residuals(block, theta)
    clipped = loss.clipped(residuals)
    beyond = clipped != residuals
    within = np.where(beyond, 0, residuals)
    excess = np.where(beyond, residuals / (damping * loss.epsilon * loss.scale), 0)
    curvature = 1 / (np.abs(excess) + ~beyond)
    products = design.products(block, curvature, np.column_stack([within, excess]))
    parts = loss(residuals), within * within, beyond
    return products, np.array([times_weights(block, part).sum() for part in parts])
