"""The columns that can matter to a quantile fit with an L1 penalty.

With x the coefficients and then the residuals, that fit is the linear programme

    minimise Σ above·u + below·v  where  A(u − v) = b,  u, v ≥ 0.

A coefficient is zero at the optimum if its constraint in the dual, −below ≤ A'λ ≤ above, has room
to spare there. The dual has one unknown λ for each row. So with more columns than rows, it is far
quicker to solve than the problem that `interior_point` takes, which has one for each column.
"""

import numpy as np

from leastloss import progress
from leastloss.arrays import Floats, Mask
from leastloss.solvers.factor import factor_root, factor_scatter
from leastloss.solvers.linear import Problem
from leastloss.solvers.robust import typical_size
from leastloss.solvers.whitened import times_weights

_GAP, _MOST_STEPS = 1e-10, 100
_ROOM = 0.01  # of the penalty. Leaving out the columns with more costs at most the gap over this
_SIGNS = np.array([[1.0], [-1.0]])  # of u and v


def useful_columns(problem: Problem, q: float, penalty: float) -> Mask:
    about = problem.moments
    # No residuals could pull a coefficient harder than this.
    useful = max(q, 1 - q) * np.sqrt(about.squares[: problem.d] / about.weight) > penalty
    if problem.is_wide and useful.any():
        block = problem.rows.gather()
        X, y = block.X[:, useful], block.y[:, 0]
        shares = times_weights(block, np.full(len(y), 1 / about.weight))
        costs = np.hstack([np.full((2, X.shape[1]), penalty), np.outer([q, 1 - q], shares)])
        A, x = np.hstack([X, np.eye(len(y))]), np.concatenate([np.zeros(X.shape[1]), y])
        if problem.has_intercept:  # differences from one row are free of it
            middle = np.argsort(y)[len(y) // 2]
            A, x[-len(y) :] = np.delete(A - A[middle], middle, axis=0), y - y[middle]
        useful[useful] = _room(A, costs, x)[: X.shape[1]] < _ROOM * penalty
    return useful


def _room(A: Floats, costs: Floats, feasible: Floats) -> Floats:
    """In each of the dual's constraints at its optimum, or zeros if that is not found."""
    b, spread, room = A @ feasible, typical_size(feasible), costs
    x = np.maximum(_SIGNS * feasible, 0) + spread / costs.size / costs  # u and v
    for n_iter in range(1, _MOST_STEPS + 1):
        progress.report("Choosing columns", n_iter)
        defect = b - A @ (x[0] - x[1])
        is_feasible = np.abs(defect).max(initial=0) <= _GAP * np.abs(b).max(initial=0)
        if is_feasible and np.vdot(x, room) <= _GAP * min(np.vdot(x, costs), spread):
            return room.min(axis=0)
        x, room = _step(A, defect, x, room)
    return np.zeros(A.shape[1])


def _step(A: Floats, defect: Floats, x: Floats, room: Floats) -> tuple[Floats, Floats]:
    """Mehrotra's predictor and corrector, toward x·room = μ."""
    ratios = x / room
    scaled = A * np.sqrt(ratios.sum(axis=0))
    factor = factor_scatter(scaled @ scaled.T, np.zeros(len(A)))
    if factor.rank < len(A):
        factor = factor_root(scaled.T, np.zeros(len(A)))

    def toward(products: Floats | float) -> tuple[Floats, Floats]:
        wanted = products / room - x
        used = _SIGNS * (factor.solve(defect - A @ (wanted[0] - wanted[1])) @ A)
        return wanted + ratios * used, -used

    def moved(values: Floats, step: Floats) -> Floats:
        return values + step / max(-(step / values).min() / 0.999, 1)

    dx, d_room = toward(0.0)
    mean = np.vdot(x, room) / x.size
    shrink = np.vdot(moved(x, dx), moved(room, d_room)) / x.size / mean
    dx, d_room = toward(min(shrink, 1) ** 3 * mean - dx * d_room)
    return moved(x, dx), moved(room, d_room)
