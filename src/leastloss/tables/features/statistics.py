"""Summaries of one column that hold in any unit, however large or small."""

import numpy as np

from leastloss.arrays import Floats


def median(ordered: Floats) -> float:
    below, above = ordered[(len(ordered) - 1) // 2], ordered[len(ordered) // 2]
    return float(below / 2 + above / 2)


def is_constant(low: float, high: float) -> bool:
    """Whether a range is no more than the rounding of its ends."""
    return high - low <= 2.0**-50 * max(-low, high)


def spread(values: Floats) -> float:
    """The standard deviation, safe from overflow; 1 for a constant, so that it can divide."""
    low, high = float(values.min()), float(values.max())
    if is_constant(low, high):
        return 1.0
    size = max(-low, high)
    deviations = values / size
    deviations -= deviations.mean()
    return float(np.sqrt(np.square(deviations, out=deviations).mean())) * size or 1.0


def skewness(values: Floats) -> float:
    deviations = values - values.mean()
    squares = deviations * deviations
    variance = float(squares.mean())
    return float(squares @ deviations) / len(values) / variance**1.5 if variance else 0.0
