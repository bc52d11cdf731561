"""Round dates along an axis whose values are days since 1970."""

from datetime import date

import numpy as np

_STEPS = [
    *(("D", days, "{0.day} {0:%b %Y}") for days in (1, 2, 7, 14)),
    *(("M", months, "{:%b %Y}") for months in (1, 2, 3, 6)),
    *(("Y", years, "{0.year}") for years in (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 5000)),
]
_EARLIEST, _LATEST = np.array([date.min, date.max], "datetime64[D]").astype(int)


def date_ticks(low: float, high: float, most: int) -> tuple[list[float], list[str]]:
    """At most `most` days, months or years between the limits, and their labels."""
    ends = np.clip([np.ceil(low), np.floor(high)], _EARLIEST, _LATEST).astype(int)
    first, last = ends.astype("datetime64[D]")
    for unit, step, pattern in _STEPS:
        start, stop = (end.astype(f"datetime64[{unit}]").astype(int) for end in (first, last))
        if stop - start < step * most:
            start -= (start + 1970 * (unit == "Y")) % step
            days = np.arange(start, stop + 1, step).astype(f"datetime64[{unit}]")
            days = days[days >= first].astype("datetime64[D]")
            return days.astype(float).tolist(), [pattern.format(day) for day in days.tolist()]
    return [], []
