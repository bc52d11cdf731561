"""A linear SVM on rows in memory, by a primal-dual interior-point method.

    minimise Σ w·loss(u) + ½·penalty·|slopes|²  where  1 − Aθ = u − v,  u, v ≥ 0.

A row of A is z times the sign of its class. Its multiplier a is at most the slope of the loss.
"""

from dataclasses import dataclass, replace

import numpy as np

from leastloss.arrays import Floats
from leastloss.solvers.central_path import Costs, follow_path

CLEARANCE = 1 + 1e-11
"""θ is stretched by this. Under a slight penalty, a rounding's shortfall would cost far more."""

_EXACT = 1e-10
_PLAIN = Costs(1, 0), np.array([2, 1, 0.5, 0.5])  # and a start for u, v, b and a
_SQUARED = Costs(0, 0, 2), np.array([0.5, 1, 0, 1])
_STOPS = 1e-12, 1e-15  # on the path, where the true gap is looked at
_ROUNDING = 1e-14  # of a sum over the rows, as a share of its terms' sizes


@dataclass(frozen=True)
class Bounds:
    theta: Floats
    value: float = np.inf  # of the objective at θ
    lower: float = 0.0  # no θ does better

    @property
    def gap(self) -> float:
        return max(1 - self.lower / self.value, 0) if self.value else 0.0

    def __and__(self, other: "Bounds") -> "Bounds":
        better = other if other.value <= self.value else self
        return replace(better, lower=max(self.lower, other.lower))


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
        pull = np.maximum(np.abs(sums[:-2]) - _ROUNDING * sizes * sums[-2], 0)
        pull = pull[: len(pull) - self.has_intercept]
        conjugate = self.squared * (scales**2 @ by_class[:, -1]) / 4
        return float(sums[-2] - conjugate - pull @ pull / (2 * self.penalty))


def widest_margin(A: Floats, w: Floats, hinge: Hinge) -> Bounds:
    """The intercept's column, if any, is the last."""
    m, n_slopes = len(A), A.shape[1] - hinge.has_intercept
    if n_slopes <= 1.5 * m:
        return _by_path(A, w, hinge)
    # The slopes are a combination of the rows, so an orthonormal basis of those is enough.
    basis, triangle = np.linalg.qr(A[:, :n_slopes].T)
    found = _by_path(np.hstack([triangle.T, A[:, n_slopes:]]), w, hinge)
    return replace(found, theta=np.append(basis @ found.theta[:m], found.theta[m:]))


def _by_path(A: Floats, w: Floats, hinge: Hinge) -> Bounds:
    k = A.shape[1]
    ridge, sizes = hinge.ridge(k), w @ np.abs(A) / w.sum()
    classes = np.array([A[:, -1] > 0, A[:, -1] <= 0]) if k else np.eye(2, 1)
    costs, state = _SQUARED if hinge.squared else _PLAIN
    best = Bounds(np.zeros(k))
    theta = best.theta
    for stop in _STOPS:
        end = follow_path(A, 1.0, w, costs, ridge, state, theta, stop)
        theta, state, clear, a = end.theta, end.state, CLEARANCE * end.theta, end.state[3]
        value = hinge.loss(w, 1 - A @ clear) + float(ridge @ clear**2) / 2
        forces = classes * (w * a)
        by_class = np.column_stack([forces @ A, forces.sum(axis=1), forces @ a])
        best &= Bounds(clear, value, hinge.lower_bound(by_class, sizes))
        if best.gap <= _EXACT:
            break
    return best
