"""Huber regression with its scale: minimise Σ w·(σ + loss(r, σ) / σ) + penalty·|coef|².

The objective is convex in the coefficients and σ together. While no row crosses the threshold it
is (quadratic in θ) / σ + (linear in θ and σ), whose least value has a closed form. That is the
Newton step here, so the last step, which finds the same outliers as the one before, is exact.
"""

import numpy as np

from leastloss.arrays import Floats
from leastloss.kernels.huber_loss import huber_loss
from leastloss.rows.base import Block, add_each
from leastloss.solvers.factor import factor_scatter
from leastloss.solvers.losses import Huber
from leastloss.solvers.newton import Local, minimise
from leastloss.solvers.robust import START_ROWS, RobustFit, Start, typical_size
from leastloss.solvers.whitened import Whitened


def huber(design: Whitened, loss: Huber, penalty: float, tol: float, max_iter: int) -> RobustFit:
    """The scale is 0 when so many rows lie on one plane that all the others are outliers."""
    start, weight = Start.of(design), design.basis.moments.weight
    penalised = np.sqrt(penalty) * design.slopes[: None if penalty else 0]
    ridge = penalised.T @ penalised
    # In the same units as θ, so that the two are compared on equal terms.
    root_weight = np.sqrt(weight)

    def describe(point: Floats, damping: float) -> Local:
        theta, scale = point[:-1], point[-1] / root_weight
        products, (value, inside, beyond) = _sums(design, theta, loss.epsilon * scale, damping)
        hessian, pull, push = products[:, :-2], products[:, -2], loss.epsilon * products[:, -1]
        push, room = push - ridge @ theta, weight - loss.epsilon**2 * beyond

        factor = factor_scatter(hessian + scale * ridge, np.zeros(design.size))
        to_inliers, to_outliers = factor.solve(pull), factor.solve(push)
        unexplained, room_left = max(inside - pull @ to_inliers, 0), room - push @ to_outliers
        best_scale = np.sqrt(unexplained / room_left) if room_left > 0 else np.inf
        new_scale = min(max(best_scale, scale / 100), 3 * scale)
        return Local(
            value=weight * scale + value / scale + theta @ ridge @ theta,
            gradient=np.append(
                -2 * (pull / scale + push), (room - inside / scale**2) / root_weight
            ),
            step=np.append(to_inliers + new_scale * to_outliers, (new_scale - scale) * root_weight),
            unit=weight * scale,
            settled=max(scale, new_scale) <= start.exact,
        )

    residuals = design.glimpse(lambda block: design.residuals(block, start.theta), START_ROWS)
    first_scale = max(typical_size(residuals), 1e-3 * start.spread)
    found = minimise(describe, np.append(start.theta, first_scale * root_weight), tol, max_iter)
    scale = float(found.point[-1] / root_weight)
    scale = scale if scale > start.exact else 0.0
    return RobustFit(found.point[:-1], scale, start.exact, found.n_iter, found.gap, found.converged)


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
