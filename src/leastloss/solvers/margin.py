"""A linear SVM on rows in memory, by a primal-dual interior-point method.

    minimise Σ w·loss(u) + ½·penalty·|slopes|²  where  1 − Aθ = u − v,  u, v ≥ 0.

A row of A is z times the sign of its class. Its multiplier a is at most the slope of the loss, by
a slack b. The method follows the path on which b·u = a·v = μ as μ falls to zero, with Mehrotra's
corrector. Its few dozen steps do not depend on how the columns are scaled.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from leastloss.arrays import Floats
from leastloss.kernels.gram import cross_products
from leastloss.rows.abandon import give_up_if_abandoned
from leastloss.rows.memory import MemoryRows
from leastloss.solvers.quasi_newton import inverse, with_ridge

_EXACT = 1e-12
_MOST_STEPS = 100
_INSIDE = 0.995  # the share of the way to the boundary that a step goes


@dataclass(frozen=True)
class Hinge:
    """The loss max(0, r) or its square, of the shortfall r = 1 − margin, and the penalty."""

    squared: bool
    penalty: float
    has_intercept: bool

    def loss(self, weights: Floats, shortfalls: Floats) -> float:
        short = np.maximum(shortfalls, 0)
        return float((weights * short) @ short if self.squared else weights @ short)

    def ridge(self, size: int) -> Floats:
        return self.penalty * (np.arange(size) < size - self.has_intercept)

    def lower_bound(self, by_class: Floats, sizes: Floats) -> float:
        """The dual objective, from Σ w·a·[A, 1, a] over the rows of each class.

        Multipliers are feasible once the classes' totals are equal, so the larger is scaled down.
        The `sizes` of A's columns say how much of each sum is rounding.
        """
        scales = np.ones(2)
        if self.has_intercept:
            totals = np.abs(by_class[:, -3])
            np.divide(totals.min(), totals, out=scales, where=totals > 0)
        sums = scales @ by_class
        pull = np.maximum(np.abs(sums[:-2]) - 1e-14 * sizes * sums[-2], 0)
        pull = pull[: len(pull) - self.has_intercept]
        conjugate = self.squared * (scales**2 @ by_class[:, -1]) / 4
        return float(sums[-2] - conjugate - pull @ pull / (2 * self.penalty))


def widest_margin(A: Floats, w: Floats, hinge: Hinge) -> tuple[Floats, float]:
    """θ, and a lower bound on the objective. The intercept's column, if any, is the last."""
    m, n_slopes = len(A), A.shape[1] - hinge.has_intercept
    if n_slopes <= 1.5 * m:
        return _follow_path(A, w, hinge)
    # The slopes are a combination of the rows, so an orthonormal basis of those is enough.
    basis, triangle = np.linalg.qr(A[:, :n_slopes].T)
    theta, bound = _follow_path(np.hstack([triangle.T, A[:, n_slopes:]]), w, hinge)
    return np.append(basis @ theta[:m], theta[m:]), bound


def _follow_path(A: Floats, w: Floats, hinge: Hinge) -> tuple[Floats, float]:
    (m, k), total = A.shape, w.sum()
    ridge, sizes = hinge.ridge(k), np.abs(A).mean(axis=0)
    classes = np.array([A[:, -1] > 0, A[:, -1] <= 0]) if k else np.eye(2, 1)
    theta, state = np.zeros(k), np.repeat([[1.5], [0.5], [0.5], [0.5]], m, axis=1)  # u, v, b, a
    state[2:] *= 3 if hinge.squared else 1
    best, least, bound = theta, np.inf, 0.0

    for _ in range(_MOST_STEPS):
        give_up_if_abandoned()
        shortfalls, slack = 1 - A @ theta, _slack(w, state)
        if (value := hinge.loss(w, shortfalls) + ridge @ theta**2 / 2) <= least:
            best, least = theta, float(value)
        if slack <= 1e-5 * least:  # until then a bound is of no use
            forces = classes * (w * state[3])
            by_class = np.column_stack([forces @ A, forces.sum(axis=1), forces @ state[3]])
            bound = max(bound, hinge.lower_bound(by_class, sizes))
            if least - bound <= _EXACT * least or slack <= 1e-3 * _EXACT * least:
                break

        # Predict how far the slack could fall, aim for a μ to suit, and correct for the bend.
        toward = _newton(A, w, hinge, state, shortfalls, ridge, ridge * theta)
        trial = toward(np.zeros((2, 1)))[1]
        mu = (_slack(w, state + _reach(state, trial) * trial) / slack) ** 3 * slack / (2 * total)
        move, change = toward(mu - trial[:2] * trial[2:])
        length = _reach(state, change)
        theta, state = theta + length * move, state + length * change
    return best, bound


def _slack(w: Floats, state: Floats) -> float:
    return float(((state[:2] * state[2:]) @ w).sum())


def _reach(state: Floats, change: Floats) -> float:
    """How much of a step keeps everything positive."""
    return _INSIDE / max(-(change / state).min(), _INSIDE)


def _newton(
    A: Floats,
    w: Floats,
    hinge: Hinge,
    state: Floats,
    shortfalls: Floats,
    ridge: Floats,
    pull: Floats,
) -> Callable[[Floats], tuple[Floats, Floats]]:
    """Factor once. Then give the step toward any targets for b·u and a·v."""
    u, v, b, a = state
    bend = 2.0 * hinge.squared  # the loss's second derivative: δb = bend·δu − δa
    stiffness = b + bend * u
    u_per_a, v_per_a = u / stiffness, v / a
    curvature = 1 / (u_per_a + v_per_a)
    rows = MemoryRows(A, weights=w * curvature)
    solve = inverse(with_ridge(rows.reduce(lambda b: cross_products(b.X, b.weights)), ridge))

    def toward(targets: Floats) -> tuple[Floats, Floats]:
        du, dv = (targets[0] - b * u) / stiffness, targets[1] / a - v  # if a stayed put
        residuals = shortfalls - (u + du) + (v + dv)
        move = solve((w * (a + curvature * residuals)) @ A - pull)
        da = curvature * (residuals - A @ move)
        du += u_per_a * da
        return move, np.array([du, dv - v_per_a * da, bend * du - da, da])

    return toward
