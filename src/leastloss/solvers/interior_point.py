"""Quantile regression on rows in memory, by the Frisch-Newton interior-point method.

    minimise Σ w·(q·u + (1 − q)·v) + ½·Σ ridge·θ²  where  y − Zθ = u − v,  u, v ≥ 0.

Its dual has a share a in [0, 1] for each row, 1 above the fit and 0 below it, such that
Z'W(a − (1 − q)) = ridge·θ. Without a ridge, a = 1 − q is a feasible start. But shares that must
travel far from very near a bound would cut every step short, so extreme quantiles start further in.
"""

import numpy as np

from leastloss.arrays import Floats, Mask
from leastloss.solvers.central_path import Costs, follow_path, shares_of_gap
from leastloss.solvers.losses import Quantile
from leastloss.solvers.robust import RobustFit, Start

EXACT = 1e-12
_EDGE = 0.01  # the nearest to 0 or 1 that a share starts
_BALANCED = 1e-5  # the most by which the dual's equations may be out, as a share of the rows
_FLOOR = 1e-4  # of a residual that is all rounding: the least gap to ask of each row
_DEPENDENT = 1e-9  # a singular value, as a share of the largest


def interior_point(
    Z: Floats,
    y: Floats,
    w: Floats,
    loss: Quantile,
    start: Start,
    tol: float = EXACT,
    ridge: Floats | float = 0.0,
) -> RobustFit:
    """Z should be roughly orthonormal. Where many fits are best, this is one in their middle."""
    q, total, ridge = loss.quantile, w.sum(), np.full(Z.shape[1], ridge)
    origin = np.where(ridge, 0, start.theta)  # measuring from it keeps digits
    y, theta = y - Z @ origin, start.theta - origin
    r, b = y - Z @ theta, min(max(q, _EDGE), 1 - _EDGE)
    slack = ((w @ loss(r) + ridge @ theta**2) / 10 + total * start.exact) * shares_of_gap(w)
    state = np.maximum(r, 0) + slack / b, np.maximum(-r, 0) + slack / (1 - b), b, 1 - b
    # One huge residual must not excuse a rough fit to the rest.
    ceiling, floor = total * start.spread, _FLOOR * total * start.exact
    end = follow_path(Z, y, w, Costs(q, 1 - q), ridge, state, theta, tol, ceiling, floor)

    theta, exact, (u, v, b, a) = end.theta, start.exact, end.state
    if tol > EXACT:
        exact += 20 * end.gap / total
    else:
        on_fit = np.minimum(a, b) * (end.size / total) > np.maximum(u, v)
        theta = _through(on_fit, Z, y, w, loss, ridge, theta)
    # The gap is a bound only if the dual's equations hold, which a lost pivot could prevent.
    imbalance = (w * (a - (1 - q))) @ Z - ridge * end.theta
    converged = end.gap <= tol * end.size + floor and imbalance @ imbalance <= _BALANCED**2 * total
    return RobustFit(origin + theta, 0.0, exact, end.n_iter, end.gap / end.size, bool(converged))


def _through(
    rows: Mask, Z: Floats, y: Floats, w: Floats, loss: Quantile, ridge: Floats, theta: Floats
) -> Floats:
    """The optimum passes exactly through some rows. Move onto them, if that is no worse."""
    residuals = y - Z @ theta
    move = np.linalg.lstsq(Z[rows], residuals[rows], rcond=_DEPENDENT)[0]
    change = Z @ move
    moved = residuals - change
    # Row by row, so that a huge residual does not hide the others' changes.
    gain = np.where(
        moved * residuals > 0, loss.slope(residuals) * change, loss(residuals) - loss(moved)
    )
    cost = (ridge * move) @ (theta + move / 2)
    return theta + move if w @ gain - cost >= -1e-9 * (w @ np.abs(gain)) else theta
