"""When to take a column's log and where to cap it. No rule depends on the column's unit."""

import math
import sys

import numpy as np
from msgspec.structs import replace

from leastloss.arrays import Floats
from leastloss.tables.features.design import Design
from leastloss.tables.features.statistics import skewness
from leastloss.tables.features.steps import Number

FEWEST_VALUES = 10
SAMPLE_SIZE = 2_000
SKEWED = 0.75
REACH = 1.25  # puts the fences of a normal column 5.8 standard deviations out


def tamed(step: Number, ordered: Floats) -> Number:
    """The step with a log, bounds, both or neither, given the column's values in order."""
    # Without the rows at the median, a mostly zero column is judged by its other values.
    start, stop = ordered.searchsorted(step.fill), ordered.searchsorted(step.fill, "right")
    others = len(ordered) - int(stop - start)
    if others < FEWEST_VALUES:
        return step
    tail = max(1, others // 20)
    low = float(ordered[tail]) if tail < start else step.fill
    high = float(ordered[-1 - tail]) if tail < len(ordered) - stop else step.fill
    floor, cap = fences(low, high)

    offset = log_offset(ordered[: ordered.searchsorted(cap, "right")])
    if offset is None:
        extreme = ordered[0] < floor or ordered[-1] > cap
        return replace(step, bounds=(floor, cap)) if extreme else step
    floor, cap = (
        math.exp(min(max(fence, -700), 700)) - offset
        for fence in fences(math.log(low + offset), math.log(high + offset))
    )
    return replace(step, bounds=(0.0 if offset else floor, cap), origin=-offset, log=True)


def fenced(design: Design) -> Design:
    """Bound the columns that had no extreme value too, since the next rows may bring one."""
    spans = {column.name: column.span for column in design.inputs if column.kind == "number"}
    steps = [
        replace(step, bounds=fences(*span))
        if isinstance(step, Number) and not step.bounds and (span := spans.get(step.column))
        else step
        for step in design.steps
    ]
    return replace(design, steps=steps)


def fences(low: float, high: float) -> tuple[float, float]:
    """The values beyond which a column is extreme, from its 5th and 95th percentiles."""
    reach = REACH * (high - low)
    return max(low - reach, -sys.float_info.max), min(high + reach, sys.float_info.max)


def log_offset(ordered: Floats) -> float | None:
    """The c for which log(x + c) is far more symmetric than a right-skewed x, if there is one."""
    positive = ordered[ordered.searchsorted(0, "right") :]
    sample = positive[:: len(positive) // SAMPLE_SIZE + 1]
    if ordered[0] < 0 or np.count_nonzero(sample[1:] != sample[:-1]) + 1 < FEWEST_VALUES:
        return None
    skew = skewness(sample / sample[-1])
    if skew < max(SKEWED, 2 * math.sqrt(6 / len(sample))):  # twice its standard error
        return None
    offset = 0.0 if ordered[0] > 0 else float(sample[len(sample) // 4])
    return offset if abs(skewness(np.log(sample + offset))) < 2 / 3 * skew else None
