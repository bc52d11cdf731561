"""Each column's middle and scale, in ways that neither wild values nor ties can spoil."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from leastloss.arrays import Floats
from leastloss.errors import InputError

_WINSORISED = 0.05
_RARE = 0.01
_SMALLEST, _LARGEST = 1e-130, 1e130  # scales whose squares can be summed


@dataclass(frozen=True)
class Spread:
    median: Floats
    scale: Floats  # the root mean square of the winsorised deviations
    floor: Floats  # the least variance, for a column that mostly holds one value; otherwise 0
    constant: Floats  # likewise, but only for a column that holds nothing else

    @classmethod
    def of(cls, ordered: list[Floats], epsilon: float) -> "Spread":
        """From each column's known values in order, and their relative rounding."""
        median, scale, typical, departing = np.array([_of(v, epsilon) for v in ordered]).T.copy()
        for column in np.flatnonzero(~((scale > _SMALLEST) & (scale < _LARGEST))):
            raise unsquarable(column)
        # Trimming would leave a mostly tied column no variance, and make each departure from the
        # tie an anomaly. So it keeps the scale at which the median departure is as rare as it
        # really is, unless departures are so rare, over all such columns, that they are anomalies.
        n_rare = np.count_nonzero((departing > 0) & (departing <= _RARE))
        is_rule = departing * max(n_rare, 1) <= _RARE
        floor = np.where(is_rule, scale, typical / -ndtri(departing / 4)) ** 2
        return cls(median, scale, floor * (departing < 0.5), floor * (departing == 0))


def unsquarable(column: Any) -> InputError:
    return InputError(f"Column {column} of X is too large or too small to square. Change its unit.")


def in_order(X: Floats) -> list[Floats]:
    """The known values of each column, sorted."""
    columns = np.array(X.T, np.float64, order="C")
    columns.sort()  # gaps go last
    return [values[: values.searchsorted(np.nan)] for values in columns]


def _of(ordered: Floats, epsilon: float) -> tuple[float, float, float, float]:
    """The median and scale, the median size of a departure, and the share of rows that depart."""
    n = len(ordered)
    median = ordered[(n - 1) // 2] / 2 + ordered[n // 2] / 2
    sizes = np.abs(ordered - median)
    sizes = np.sort(sizes[sizes > 2 * epsilon * abs(median)])
    if not len(sizes):  # any departure from a constant, beyond its rounding, is far out
        return median, max(1e-9, 16 * epsilon) * (abs(median) or 1), 0.0, 0.0
    typical, cap = sizes[[(len(sizes) - 1) // 2, int((1 - _WINSORISED) * (len(sizes) - 1))]]
    relative = np.minimum(sizes, cap) / cap
    return median, cap * np.sqrt(relative @ relative / n), typical, len(sizes) / n
