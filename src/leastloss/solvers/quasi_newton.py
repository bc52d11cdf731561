"""Newton's method where a Hessian costs many gradients.

A Hessian is kept for as many passes as a new one would cost. Meanwhile, or if it was only an
approximation, the latest changes in the gradient correct it by the L-BFGS update.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.blas import daxpy, ddot

from leastloss.arrays import Floats
from leastloss.rows.abandon import give_up_if_abandoned
from leastloss.solvers.curvature import inverse
from leastloss.solvers.newton import Local, minimise

Objective = Callable[[Floats, bool], tuple[float, Floats, Floats | None]]
"""The value and gradient at a point, and if asked a curvature in a form that `inverse` takes."""

_MEMORY = 30  # changes in the gradient
_FLOOR = 1e-28  # a gap that is all rounding
_ROUNDING = 2e-13  # of the value: twice the rise that `minimise` may accept
_BRISK = 30  # a gap that falls by this factor in a step shows that the Hessian is good still


@dataclass(frozen=True)
class Descent:
    """The last point that was evaluated, and the step that it proposes."""

    point: Floats
    step: Floats
    value: float
    gap: float  # the Newton decrement, as a share of the value
    curvature: Floats
    is_newton: bool  # whether the curvature is the Hessian at this very point
    n_iter: int = 0
    converged: bool = False

    @property
    def best(self) -> Floats:
        return self.point + self.step if self.converged else self.point


def descend(
    objective: Objective,
    point: Floats,
    is_done: Callable[[Descent], bool],
    max_iter: int,
    patience: float,
    curvature: Floats | None = None,
    newton_below: float = 0.0,
) -> Descent:
    """`patience` is a Hessian's cost in passes, and `curvature` a guess to start with.

    Once the gap is under `newton_below`, every pass computes the Hessian.
    """
    secants = None if curvature is None else _Secants(curvature)
    last: Descent | None = None
    last_gradient, age, expected_gap = point, 0, np.inf

    def describe(at: Floats, _damping: float) -> Local:
        nonlocal secants, last, last_gradient, age, expected_gap
        give_up_if_abandoned()
        renew = secants is None or age + 1 >= patience or expected_gap < newton_below
        value, gradient, fresh = objective(at, renew)
        if last and not value - last.value <= _ROUNDING * abs(last.value):
            return Local(value, gradient, gradient, 1.0)  # refused, so it needs no step

        is_newton = fresh is not None and fresh.shape == (len(at), len(at))
        if fresh is not None:
            secants, age = _Secants(fresh, None if is_newton else secants), 0
        assert secants
        if last and not is_newton:
            secants.learn(at - last.point, gradient - last_gradient)
        step, unit = -secants.solve(gradient), abs(value) or 1.0
        gap = max(-float(gradient @ step), 0) / unit
        age += fresh is None and last is not None and gap * _BRISK > last.gap
        expected_gap = gap * min(gap / last.gap, 1) if last and last.gap else gap
        last, last_gradient = Descent(at, step, value, gap, secants.curvature, is_newton), gradient
        return Local(value, gradient, step, unit, is_done(last))

    found = minimise(describe, point, _FLOOR, max_iter)
    assert last
    return replace(last, n_iter=found.n_iter, converged=found.converged)


class _Secants:
    """An inverse curvature, corrected by pairs of a move and the change in the gradient."""

    def __init__(self, curvature: Floats, earlier: "_Secants | None" = None) -> None:
        self.curvature, self._inverse, self._scale = curvature, inverse(curvature), 1.0
        self._pairs: deque[tuple[Floats, Floats, float]]
        self._pairs = earlier._pairs if earlier else deque(maxlen=_MEMORY)

    def learn(self, move: Floats, change: Floats) -> None:
        if (bend := float(move @ change)) > 0 and (size := change @ self._inverse(change)) > 0:
            self._pairs.append((move, change, bend))
            self._scale = float(bend / size)

    def solve(self, vector: Floats) -> Floats:
        """Nocedal's two loops. BLAS updates in place, and is called faster than NumPy."""
        vector, shares = vector.copy(), []
        for move, change, bend in reversed(self._pairs):
            shares.append(ddot(move, vector) / bend)
            vector = daxpy(change, vector, a=-shares[-1])
        vector = self._scale * self._inverse(vector)
        for move, change, bend in self._pairs:
            vector = daxpy(move, vector, a=shares.pop() - ddot(change, vector) / bend)
        return vector
