"""Logs and roots that make skewed columns Gaussian, each judged on the bulk of its rows.

A transform declares that a long tail is normal, and so hides any anomaly in it. It is taken only
where the bulk is clearly not Gaussian before and passes for Gaussian after. The measure is the
share of the variance of a normal quantile plot that a straight line leaves unexplained.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import boxcox, inv_boxcox, ndtr, ndtri

from leastloss.arrays import Floats

POWERS = {0.5: "square root", 0.25: "fourth root", 0.0: "log"}

_Z = np.linspace(ndtri(0.01), ndtri(0.95), 25)  # the bulk, from the short side to the long one
_MASS = np.exp(-(_Z**2) / 2) / np.exp(-(_Z**2) / 2).sum()
_GAPS = 2 ** np.arange(-10, 3.1, 0.5)  # from the origin to the bulk, in units of its short half
_SKEWED, _GAUSSIAN = 0.03, 0.01  # misfits; the first is that of a skewness near 0.9
_NOISE = 2.5  # over n: the misfit that one Gaussian sample in a hundred exceeds
_REACH = 3.5  # standard deviations, beyond which nothing is pulled in any further
_FEWEST_ROWS, _FEWEST_VALUES = 20, 15


@dataclass(frozen=True)
class Warp:
    """Box and Cox's power of t = (x − origin) / unit, continued by its tangents outside low…high.

    It is therefore defined everywhere. The median, where t = 1, keeps its place and its units.
    """

    column: int
    power: float
    origin: float
    unit: float  # negative where the long tail is on the left
    low: float
    high: float

    def __call__(self, x: Floats) -> Floats:
        t = (x - self.origin) / self.unit
        inside = t.clip(self.low, self.high)
        bent = inside**self.power
        curve = (bent - 1) / self.power if self.power else np.log(inside)
        return self.origin + self.unit * (1 + curve + (t - inside) * bent / inside)

    def inverse(self, y: Floats) -> Floats:
        curve = (y - self.origin) / self.unit - 1
        inside = curve.clip(*boxcox([self.low, self.high], self.power))
        t = inv_boxcox(inside, self.power)
        return self.origin + self.unit * (t + (curve - inside) * t ** (1 - self.power))

    def slope(self, x: Floats) -> Floats:
        return ((x - self.origin) / self.unit).clip(self.low, self.high) ** (self.power - 1)


def warped(X: Floats, warps: list[Warp]) -> Floats:
    if not warps:
        return X
    X = X.astype(np.float64)
    with np.errstate(over="ignore"):
        for warp in warps:
            X[:, warp.column] = warp(X[:, warp.column].copy()).clip(-1e300, 1e300)
    return X


def propose(ordered: list[Floats]) -> list[Warp]:
    """A warp for each column that needs one and has one, given its known values in order."""
    with np.errstate(over="ignore", invalid="ignore"):  # a wild bulk has no misfit, and no warp
        return [warp for j, values in enumerate(ordered) if (warp := _best_warp(j, values))]


def _best_warp(column: int, ordered: Floats) -> Warp | None:
    n = len(ordered)
    if n < _FEWEST_ROWS:
        return None
    left, median, right = _quantiles(ordered, np.array([0.05, 0.5, 0.95]))
    side = 1 if right - median > median - left else -1
    bulk = side * (_quantiles(ordered, ndtr(side * _Z)) - median)
    if bulk[0] >= 0 or np.count_nonzero(np.diff(bulk)) < _FEWEST_VALUES:
        return None
    short = -bulk[0]
    if not _misfit(bulk / short) > _SKEWED + _NOISE / n:
        return None

    # New rows may fall a little short of these, and must not find the curve's steepest part.
    # Where the lowest rows crowd together, as over many powers of ten, a little is less.
    crowding = (bulk[4] - bulk[0]) / short
    units = short * (1 + _GAPS[min(2 / n, crowding or 1) <= _GAPS])
    t = 1 + bulk / units[:, None]
    misfits = _misfit(np.array([boxcox(t, power) for power in POWERS]))
    which, gap = np.unravel_index(misfits.argmin(), misfits.shape)
    if misfits[which, gap] > _GAUSSIAN + _NOISE / n:
        return None
    power, unit = list(POWERS)[which], side * float(units[gap])
    high = inv_boxcox(boxcox(t[gap, -1], power) * _REACH / _Z[-1], power)
    return Warp(column, power, float(median - unit), unit, float(t[gap, 0]), float(high))


def _quantiles(ordered: Floats, levels: Floats) -> Floats:
    at = (len(ordered) * levels - 0.5).clip(0, len(ordered) - 1)
    below, above = ordered[at.astype(int)], ordered[np.ceil(at).astype(int)]
    return below + at % 1 * (above - below)


def _misfit(quantiles: Floats) -> Any:
    q, z = quantiles - (quantiles @ _MASS)[..., None], _Z - _Z @ _MASS
    return 1 - (q @ (z * _MASS)) ** 2 / (q**2 @ _MASS) / (z**2 @ _MASS)
