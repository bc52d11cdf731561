"""Newton steps on the free coefficients of an SVM's dual, for when pairs of them only crawl.

That happens where K is nearly singular, as with a linear kernel on unscaled columns or a large C:
the way down is a long flat valley, which no pair follows. A Newton step runs along it until a
coefficient meets its bound. That one is then held, and the step is taken anew.
"""

import numpy as np

from leastloss.arrays import Floats
from leastloss.kernels.smo import COEF, RESIDUAL, is_free
from leastloss.rows.abandon import give_up_if_abandoned

_MOST_FREE = 512  # the work grows as the cube
_RIDGE = {4: 1e-6, 8: 1e-12}  # of the largest entry, by K's bytes: a few times its rounding


def move_free_coefficients(K: Floats, state: Floats) -> None:
    """Lower the objective, updating the state's coefficients and residuals."""
    free = np.flatnonzero(is_free(state))
    if len(free) < 3:
        return
    disorder = np.abs(state[RESIDUAL, free] - state[RESIDUAL, free].mean())
    free = free[np.argsort(-disorder)[:_MOST_FREE]]
    rows = K[free, : len(K)].astype(np.float64)
    hessian = rows[:, free]
    coef, residual, low, high = state[:, free]
    ridge = _RIDGE[K.itemsize] * np.abs(hessian).max()
    values, vectors = np.linalg.eigh(hessian)
    inverse = _restricted((vectors / (np.abs(values) + ridge)) @ vectors.T, np.ones(len(free)))
    moving = np.full(len(free), True)
    while moving.sum() > 1:
        give_up_if_abandoned()
        pull = residual - residual[moving].mean()
        direction = inverse @ pull
        direction = (direction - direction[moving].mean()) * moving  # rounding must not leak
        slope, bend = direction @ pull, hessian @ direction
        if not slope > 0:
            break
        bounds = np.where(direction > 0, high, low)
        room = np.divide(
            bounds - coef, direction, out=np.full(len(free), np.inf), where=direction != 0
        )
        first = room.argmin()
        blocked = room[first] * (direction @ bend) <= slope
        length = room[first] if blocked else slope / (direction @ bend)
        coef, residual = np.clip(coef + length * direction, low, high), residual - length * bend
        if not blocked:
            break
        coef[first], moving[first] = bounds[first], False
        inverse = _restricted(inverse, 1.0 * (np.arange(len(free)) == first))
    state[RESIDUAL] -= (coef - state[COEF, free]) @ rows
    state[COEF, free] = coef


def _restricted(inverse: Floats, normal: Floats) -> Floats:
    """The inverse Hessian for steps at right angles to `normal`."""
    column = inverse @ normal
    return inverse - np.outer(column, column / (column @ normal or 1.0))
