"""Numbers, dates and lists of names as they appear in terms and notes."""

import math
from collections.abc import Sequence

import numpy as np

from leastloss.tables.table import Kind

MICROSECONDS_A_DAY = 86_400e6


def as_label(value: float, kind: Kind = "number") -> str:
    """A value in full, so that different values have different labels."""
    if kind == "date":
        moment = np.datetime64(round(value * MICROSECONDS_A_DAY / 1000), "ms")
        return str(moment).removesuffix(".000").removesuffix("T00:00:00").replace("T", " ")
    return repr(value + 0.0).removesuffix(".0")  # adding zero turns -0.0 into 0.0


def show(value: float, kind: Kind = "number", digits: int = 6) -> str:
    """A value for reading: 0.25, 5,642, 1998 or 2024-03-01."""
    if kind == "date":
        return as_label(value, kind)
    if 1800 <= value <= 2200 and value == round(value):  # it may well be a year
        return f"{value:.0f}"
    if math.isfinite(value) and 10**digits - 1 <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:,.{digits}g}"


def rise(name: str, step: float) -> str:
    return f"{name} +{show(step, digits=3)}"


def relative_rise(name: str, log_step: float) -> str:
    """A step in the natural log of something, as a change in the thing itself."""
    if log_step < math.log(3):
        return f"{name} +{show(100 * math.expm1(log_step), digits=2)}%"
    return f"{name} ×{show(math.exp(min(log_step, 700)), digits=2)}"


def listing(names: Sequence[str], most: int = 3) -> str:
    """Names in a sentence, cut short as in "a, b, c and 8 more"."""
    *first, last = names if len(names) <= most + 1 else [*names[:most], f"{len(names) - most} more"]
    return f"{', '.join(first)} and {last}" if first else last
