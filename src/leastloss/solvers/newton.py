"""Damped Newton steps with a line search, for any convex objective.

The caller describes the objective near a point, in one pass over its rows. The steps that it
proposes may be damped: `damping` runs from almost 0, a pure Newton step, to 1, a safe one. It falls
after each step that is taken whole, and rises after each that has to be cut.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from leastloss import progress
from leastloss.arrays import Floats

_LEAST_DAMPING = 1e-9
_ROUNDING = 1e-13  # of a value or a point that is summed over many rows


@dataclass(frozen=True)
class Local:
    value: float
    gradient: Floats
    step: Floats
    unit: float  # the natural size of the objective, which makes the stopping rule free of units
    settled: bool = False  # the caller knows that there is nothing more to gain


@dataclass(frozen=True)
class Minimum:
    point: Floats
    n_iter: int
    gap: float  # the Newton decrement, in the objective's unit: about twice what was left to gain
    converged: bool


def minimise(
    describe: Callable[[Floats, float], Local],
    point: Floats,
    tol: float,
    max_iter: int,
    damping: float = 1e-2,
) -> Minimum:
    here = describe(point, damping)
    for n_iter in range(1, max_iter + 1):
        progress.report("Fitting", n_iter)
        slope = float(here.gradient @ here.step)
        gap = max(-slope, 0) / here.unit
        if here.settled or gap <= tol:
            return Minimum(point + here.step, n_iter, gap, True)

        length, next_damping = 1.0, max(damping / 30, _LEAST_DAMPING)
        while True:
            if length * np.abs(here.step).max() <= _ROUNDING / 100 * np.abs(point).max():
                return Minimum(point, n_iter, gap, True)  # as near as floating point can come
            there = describe(point + length * here.step, next_damping)
            rise, new_slope = there.value - here.value, float(there.gradient @ here.step)
            # Where one huge term hides the change in value, the slope still shows the progress.
            hidden = abs(rise) <= _ROUNDING * abs(here.value)
            if new_slope <= -slope / 2 if hidden else rise <= 1e-4 * length * slope:
                break
            length *= _cut(slope, rise / length, new_slope)
            next_damping = min(max(damping, 1e-4) / length, 1.0)
        point, here, damping = point + length * here.step, there, next_damping
    return Minimum(point, max_iter, max(-float(here.gradient @ here.step), 0) / here.unit, False)


def _cut(slope: float, mean_slope: float, new_slope: float) -> float:
    """Where the tangents at the two ends of a failed step meet, as a share of it."""
    with np.errstate(all="ignore"):
        meeting = np.divide(new_slope - mean_slope, new_slope - slope)
    return float(np.clip(np.nan_to_num(meeting, nan=0.1), 1e-3, 0.5))
