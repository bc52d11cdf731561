"""Quantile regression on rows in memory, by the Frisch-Newton interior-point method.

    minimise Σ w·(q·u + (1 − q)·v)  where  y − Zθ = u − v,  u, v ≥ 0.

Its dual has a share a in [0, 1] for each row, 1 above the fit and 0 below it, such that
Z'W(a − (1 − q)) = 0. So a = 1 − q is a feasible start.
"""

import numpy as np

from leastloss.arrays import Floats, Mask
from leastloss.solvers.central_path import Costs, follow_path, shares_of_gap
from leastloss.solvers.losses import Quantile
from leastloss.solvers.robust import RobustFit, Start

EXACT = 1e-12


def interior_point(
    Z: Floats, y: Floats, w: Floats, loss: Quantile, start: Start, tol: float = EXACT
) -> RobustFit:
    """Z should be roughly orthonormal. Where many fits are best, this is one in their middle."""
    q, total, zeros = loss.quantile, w.sum(), np.zeros(Z.shape[1])
    y = y - Z @ start.theta
    slack = (w @ loss(y) / 10 + total * start.exact) * shares_of_gap(w)
    state = np.maximum(y, 0) + slack / q, np.maximum(-y, 0) + slack / (1 - q), q, 1 - q
    # One huge residual must not excuse a rough fit to the rest.
    ceiling, floor = total * start.spread, 1e-4 * total * start.exact
    end = follow_path(Z, y, w, Costs(q, 1 - q), zeros, state, zeros, tol, ceiling, floor)

    theta, exact, (u, v, b, a) = end.theta, start.exact, end.state
    if tol > EXACT:
        exact += 20 * end.gap / total
    else:
        on_fit = np.minimum(a, b) * (end.size / total) > np.maximum(u, v)
        theta = _through(on_fit, Z, y, w, loss, theta)
    converged = end.gap <= tol * end.size + floor
    return RobustFit(
        start.theta + theta, 0.0, exact, end.n_iter, end.gap / end.size, bool(converged)
    )


def _through(rows: Mask, Z: Floats, y: Floats, w: Floats, loss: Quantile, theta: Floats) -> Floats:
    """The optimum passes exactly through some rows. Move onto them, if that is no worse."""
    residuals = y - Z @ theta
    move = np.linalg.lstsq(Z[rows], residuals[rows], rcond=1e-9)[0]
    change = Z @ move
    moved = residuals - change
    # Row by row, so that a huge residual does not hide the others' changes.
    gain = np.where(
        moved * residuals > 0, loss.slope(residuals) * change, loss(residuals) - loss(moved)
    )
    return theta + move if w @ gain >= -1e-9 * (w @ np.abs(gain)) else theta
