"""Many small duals of the kind in `smo`, each on some of the same points.

Solved one by one they would spend their time being set up. Here they share one matrix in float32,
and one call takes the steps of them all. The few that need more are handed back.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.kernels.smo import COEF, RESIDUAL, optimise_each
from leastloss.solvers.similarity import Points
from leastloss.solvers.smo import PATIENCE, WHOLE, Dual, Limits, intercepts, set_bounds


class SharedMatrix:
    def __init__(self, points: Points) -> None:
        self._points = points.astype(np.float32)
        self._matrix = self._points.matrix(self._points)

    @staticmethod
    def suits(points: Points, largest_problem: int, limits: Limits) -> bool:
        has_room = 4 * len(points) ** 2 <= limits.cache_bytes
        return has_room and largest_problem <= WHOLE and points.suit_float32

    def solve_paths(
        self,
        members: Ints,
        ends: Ints,
        y: Floats,
        weights: Floats,
        Cs: Sequence[float],
        limits: Limits,
    ) -> list[list[Dual] | None]:
        """Problem p has the points `members[ends[p]:ends[p + 1]]`. None means unsolved."""
        state, starts = np.zeros((4, len(y))), ends[:-1]
        state[RESIDUAL] = y
        budgets = np.minimum(PATIENCE * np.diff(ends), min(limits.steps, Limits.steps))
        roundings, spans = self._points.roundings()[members], list(pairwise(ends.tolist()))
        is_solved, duals = np.full(len(starts), True), []
        for C in Cs:
            set_bounds(state, C * weights * y)
            steps, gaps = optimise_each(self._matrix, members, ends, state, limits.tol, budgets)
            coef = state[COEF].copy()
            noises = np.sqrt(np.add.reduceat(coef**2 * roundings, starts))
            is_solved &= np.maximum(gaps, noises) <= limits.tol
            figures = (found.tolist() for found in (intercepts(state, starts), steps, gaps))
            duals.append(map(Dual, [coef[start:end] for start, end in spans], *figures))
        paths = zip(is_solved, *duals, strict=True)
        return [path if solved else None for solved, *path in paths]
