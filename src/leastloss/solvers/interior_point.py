"""Quantile regression on rows in memory, by the Frisch-Newton method with Mehrotra's corrector.

    minimise Σ w·(q·u + (1 − q)·v)  where  y − Zθ = u − v,  u, v ≥ 0.

Its dual has a share a in [0, 1] for each row, 1 above the fit and 0 below it, such that
Z'W(a − (1 − q)) = 0. The method follows the path on which a·v = (1 − a)·u = μ as μ falls to zero,
and each Newton step along it is a weighted least-squares fit.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from leastloss.arrays import Floats, Mask
from leastloss.kernels.gram import cross_products
from leastloss.rows.memory import MemoryRows
from leastloss.solvers.factor import factor_scatter
from leastloss.solvers.losses import Quantile
from leastloss.solvers.robust import RobustFit, Start

EXACT = 1e-12
_MOST_STEPS = 200
_INSIDE = 0.9995  # the share of the way to the boundary that a step goes


@dataclass(frozen=True)
class _Point:
    """A point near the path, or a direction from one. b = 1 − a, with its own digits."""

    theta: Floats
    u: Floats
    v: Floats
    a: Floats
    b: Floats

    def gap(self, w: Floats) -> float:
        """The loss here, less the dual's lower bound on it."""
        return float(w @ (self.a * self.v + self.b * self.u))

    def reach(self, step: "_Point") -> tuple[float, float]:
        """How much of a step keeps u and v positive, and how much keeps a and b so."""
        primal = max(-(step.u / self.u).min(), -(step.v / self.v).min(), _INSIDE)
        dual = max(-(step.a / self.a).min(), -(step.b / self.b).min(), _INSIDE)
        return _INSIDE / primal, _INSIDE / dual

    def moved(self, step: "_Point", primal: float, dual: float) -> "_Point":
        theta, shift = self.theta + primal * step.theta, dual * step.a
        u, v = self.u + primal * step.u, self.v + primal * step.v
        return _Point(theta, u, v, self.a + shift, self.b - shift)


def interior_point(
    Z: Floats, y: Floats, w: Floats, loss: Quantile, start: Start, tol: float = EXACT
) -> RobustFit:
    """Z should be roughly orthonormal. Where many fits are best, this is one in their middle."""
    q, total = loss.quantile, w.sum()
    y = y - Z @ start.theta
    # Each row's share of the gap. Light rows that came as near the boundary as heavy ones would
    # cut every step short.
    shares = 1 / (np.sqrt(w) * np.sqrt(w).sum())
    slack = (w @ loss(y) / 10 + total * start.exact) * shares
    u, v = np.maximum(y, 0) + slack / q, np.maximum(-y, 0) + slack / (1 - q)
    here = _Point(np.zeros(Z.shape[1]), u, v, np.full(len(y), 1 - q), np.full(len(y), q))

    for n_iter in range(_MOST_STEPS + 1):
        gap = here.gap(w)
        # One huge residual must not excuse a rough fit to the rest.
        size = min(q * (w @ here.u) + (1 - q) * (w @ here.v), total * start.spread)
        converged = gap <= tol * size + 1e-4 * total * start.exact
        if converged or n_iter == _MOST_STEPS:
            break
        # Predict how far the gap could fall, aim for a μ to suit, and correct for the path's bend.
        toward = _newton(Z, y, w, q, here)
        trial = toward(0.0, 0.0)
        primal, dual = here.reach(trial)
        mu = min(here.moved(trial, primal, dual).gap(w) / gap, 1) ** 3 * gap / 2 * shares
        bend = np.sqrt(primal * dual) * trial.a
        step = toward((mu + bend * trial.u) / here.b, (mu - bend * trial.v) / here.a)
        here = here.moved(step, *here.reach(step))

    theta, exact = here.theta, start.exact
    if tol > EXACT:
        exact += 20 * gap / total
    else:
        on_fit = np.minimum(here.a, here.b) * (size / total) > np.maximum(here.u, here.v)
        theta = _through(on_fit, Z, y, w, loss, theta)
    return RobustFit(start.theta + theta, 0.0, exact, n_iter, float(gap / size), bool(converged))


def _newton(Z: Floats, y: Floats, w: Floats, q: float, here: _Point) -> Callable[..., _Point]:
    """Factor once. Then give the step toward any u and v, as they would be if a stayed put."""
    u_b, v_a = here.u / here.b, here.v / here.a
    curvature = 1 / (u_b + v_a)
    weights, imbalance, residuals = w * curvature, w * (here.a - (1 - q)), y - Z @ here.theta
    factor = factor_scatter(_gram(Z, weights), np.zeros(Z.shape[1]))

    def toward(u: Floats | float, v: Floats | float) -> _Point:
        target = residuals + (v - u)
        theta = factor.solve((weights * target + imbalance) @ Z)
        a = curvature * (target - Z @ theta)
        return _Point(theta, u - here.u + u_b * a, v - here.v - v_a * a, a, -a)

    return toward


def _gram(Z: Floats, weights: Floats) -> Floats:
    return MemoryRows(Z, weights=weights).reduce(
        lambda block: cross_products(block.X, block.weights)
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
