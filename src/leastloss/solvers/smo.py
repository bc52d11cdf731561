"""Minimise ½·a'Ka − y'a subject to Σa = 0 and 0 ≤ y·a ≤ C·w: the dual of a kernel SVM.

With residuals r = y − Ka, a is optimal when no coefficient that may rise has a larger residual
than one that may fall. The largest such difference is the gap, which is LIBSVM's measure too.

Everything is one move: fix most coefficients, improve the rest, and update all the residuals.
The rest are either a working set, small enough for its matrix to be at hand, or the rows that
have not settled at a bound (shrinking), which are then a problem of the same kind.

K is computed in float32 for as long as its rounding is below the gap, and in float64 after that.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.kernels.smo import COEF, HIGH, LOW, RESIDUAL, is_free, optimise
from leastloss.rows.abandon import give_up_if_abandoned
from leastloss.solvers.free_newton import move_free_coefficients
from leastloss.solvers.row_cache import RowCache
from leastloss.solvers.similarity import Points

WHOLE = 1536  # rows: up to here the whole matrix is kept at hand
_WORKING_SET = 1024
_SHRINK_BELOW = 0.75  # the share of rows that are unsettled
_WORKING_GOAL, _SHRUNK_GOAL = 0.1, 0.01  # a part is solved to this share of the whole's gap
PATIENCE = 30  # steps for each row, after which pairs are clearly not enough


@dataclass(frozen=True)
class Limits:
    tol: float = 1e-3
    steps: int = 10_000_000
    cache_bytes: float = 200 * 2**20


@dataclass(frozen=True)
class Dual:
    coef: Floats
    intercept: float
    steps: int
    gap: float


def solve_path(
    points: Points, y: Floats, weights: Floats, Cs: Sequence[float], limits: Limits
) -> Iterator[Dual]:
    """The solution for each C, in ascending order. Each starts from the one before."""
    coarse = points.suit_float32
    problem = _Problem(points.astype(np.float32) if coarse else points, limits.cache_bytes)
    state = np.zeros((4, len(y)))
    state[RESIDUAL] = y
    for C in Cs:
        set_bounds(state, C * weights * y)
        steps, gap = problem.solve(state, limits.tol, limits.steps)
        if coarse and problem.points.noise(state[COEF]) > limits.tol:
            coarse, problem = False, _Problem(points, limits.cache_bytes)
            support = np.flatnonzero(state[COEF])
            state[RESIDUAL] = y - points.expansion(points[support], state[COEF, support])
            more, gap = problem.solve(state, limits.tol, limits.steps - steps)
            steps += more
        yield Dual(state[COEF].copy(), float(intercepts(state, [0])[0]), steps, gap)


def set_bounds(state: Floats, reach: Floats) -> None:
    """Each coefficient lies between 0 and its `reach`, which is C·w·y."""
    state[LOW], state[HIGH] = np.minimum(reach, 0), np.maximum(reach, 0)


def intercepts(states: Floats, starts: Ints | list[int]) -> Floats:
    """The free coefficients' mean residual, or else the middle of the range that is optimal."""
    free = is_free(states)
    sums, counts = np.add.reduceat([states[RESIDUAL] * free, free], starts, axis=1)
    if counts.all():
        return sums / counts
    rising, falling = _movable(states)
    middles = (np.maximum.reduceat(rising, starts) + np.minimum.reduceat(falling, starts)) / 2
    return np.divide(sums, counts, out=middles, where=counts > 0)


class _Problem:
    """The dual on some points. A state has their coefficients, residuals and bounds."""

    def __init__(self, points: Points, cache_bytes: float) -> None:
        self.points, self._cache_bytes = points, cache_bytes

    def solve(self, state: Floats, tol: float, most_steps: int) -> tuple[int, float]:
        """Improve the state until the gap is within `tol` or rounding. Returns steps and gap."""
        method = self._solve_whole if len(self.points) <= WHOLE else self._solve_in_parts
        return method(state, tol, most_steps)

    @cached_property
    def _matrix(self) -> Floats:
        return self.points.matrix(self.points)

    def _solve_whole(self, state: Floats, tol: float, most_steps: int) -> tuple[int, float]:
        steps = 0
        while True:
            give_up_if_abandoned()
            budget = min(PATIENCE * len(self.points), most_steps - steps)
            more, gap = optimise(self._matrix, state, tol, budget)
            steps += more
            if gap <= tol or steps == most_steps or gap <= self.points.noise(state[COEF]):
                return steps, gap
            move_free_coefficients(self._matrix, state)

    def _solve_in_parts(self, state: Floats, tol: float, most_steps: int) -> tuple[int, float]:
        points, steps = self.points, 0
        cache = None
        chosen: Ints = np.empty(0, np.intp)

        def improve(which: Ints, goal: float) -> tuple[Ints, Floats, Floats]:
            """Returns the rows that moved, how far, and the part's new residuals."""
            nonlocal steps
            part = state[:, which]
            subproblem = _Problem(points[which], self._cache_bytes)
            steps += subproblem.solve(part, goal, most_steps - steps)[0]
            change = part[COEF] - state[COEF, which]
            state[COEF, which] = part[COEF]
            return which[change != 0], change[change != 0], part[RESIDUAL]

        while True:
            give_up_if_abandoned()
            rising, falling = _movable(state)
            top, bottom = rising.max(), falling.min()
            gap, goal = top - bottom, max(tol, points.noise(state[COEF]))
            if not gap > goal or steps == most_steps:
                return steps, max(gap, 0)
            unsettled = (rising > bottom) | (falling < top)
            if np.count_nonzero(unsettled) < _SHRINK_BELOW * len(points):
                cache = None  # the smaller problem gets the memory
                active, settled = np.flatnonzero(unsettled), np.flatnonzero(~unsettled)
                moved, change, residuals = improve(active, max(goal, _SHRUNK_GOAL * gap))
                state[RESIDUAL, active] = residuals
                state[RESIDUAL, settled] -= points[settled].expansion(points[moved], change)
            else:
                cache = cache or RowCache(points, self._cache_bytes)
                chosen = _working_set(rising, falling, chosen[is_free(state[:, chosen])])
                moved, change, _ = improve(chosen, max(goal, _WORKING_GOAL * gap))
                state[RESIDUAL] -= cache.combine(moved, change)


def _movable(state: Floats) -> tuple[Floats, Floats]:
    """The residuals of the coefficients that may rise, and of those that may fall."""
    coef, residual, low, high = state
    return np.where(coef < high, residual, -np.inf), np.where(coef > low, residual, np.inf)


def _working_set(rising: Floats, falling: Floats, still_free: Ints) -> Ints:
    """Offenders from both sides, the newest first. Keeping free rows prevents zigzags."""
    kept = still_free[: _WORKING_SET // 2]
    count = (_WORKING_SET - len(kept)) // 2
    chosen = np.concatenate([_offenders(-rising, count), _offenders(falling, count), kept])
    return chosen[np.sort(np.unique(chosen, return_index=True)[1])]


def _offenders(merit: Floats, count: int) -> Ints:
    """The very worst tend to be alike, so that one step mends many: half come from further up."""
    reach = max(min(8 * count, len(merit) // 3), count)
    worst = np.argpartition(merit, reach - 1)[:reach]
    spaced = np.linspace(count // 2, reach - 1, count - count // 2).astype(np.intp)
    return worst[np.argsort(merit[worst])][np.append(np.arange(count // 2), spaced)]
