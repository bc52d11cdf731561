"""How far from a fitted Gaussian a normal row falls, if it took no part in the fit."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg import lapack
from scipy.special import betaincinv, chdtri, fdtrc

from leastloss.arrays import Floats
from leastloss.solvers.gaussian.density import Gaussian

_SHOULDER = 0.05, 1e-4  # tail probabilities between which rows are unusual, but could be normal
_PLAIN = 1e-3  # beyond this tail probability of a stretched law, a row is taken for an anomaly
_MOST_UNPARTED = 0.05  # of the rows: no more are anomalies, unless a gap parts them from the rest
_LONGEST = 1e6  # the most that a stretch may add, so that its power stays within range
_MOST_APART = 0.15  # more rows than this are no rare exception to a Gaussian


@dataclass(frozen=True)
class Law:
    """distance = scale · F(a, b)^power."""

    a: float
    b: float
    scale: float
    room: float  # the distance at which a row of the fit would decide a direction alone
    power: float = 1.0
    from_scores: bool = False

    @classmethod
    def of(cls, gaussian: Gaussian, added: Floats, n: float) -> "Law":
        """For the moments of n Gaussian rows, with `added` on the covariance's diagonal.

        With nothing added this is Hotelling's law, d(n + 1)/(n − d)·F(d, n − d). Otherwise
        H = Σ⁻¹(Σ − added) counts the directions that remain, and two moments are matched.
        """
        lost = added / gaussian.deviations**2
        if gaussian.is_diagonal:
            trace, squares = (1 - lost).sum(), ((1 - lost) ** 2).sum()
        else:
            upper = lapack.dlauum(gaussian.root)[0]  # the precision's triangle
            trace = len(lost) - lost @ upper.diagonal()
            shrunk = 2 * lost @ upper**2 @ lost - np.sum((lost * upper.diagonal()) ** 2)
            squares = 2 * trace - len(lost) + shrunk
        if trace < 0.1:  # every column is constant
            trace = squares = 1.0
        if gaussian.is_diagonal:  # a sum of squared t variables
            a, n = trace**2 / squares, max(n, 4)
            b = (a + 2) * (n - 1) / 3
            return cls(a, b, trace * (n + 1) / (n - 3) * (b - 2) / b, b)
        n = max(n, trace + 1, trace**2 / squares + 1)
        used = trace / n
        variance = (squares / trace**2 - 1 / n) / (1 - used) ** 2  # half the relative variance
        a, b = 1 / ((1 - used) * variance), 1 / (used * variance)
        return cls(a, b, trace * (n + 1) / (n - trace), n - 1)

    def beyond(self, distances: Any) -> Floats:
        """The probability of a greater distance."""
        return fdtrc(self.a, self.b, (np.maximum(distances, 0) / self.scale) ** (1 / self.power))

    def distance(self, beyond: Any) -> Any:
        """The inverse of `beyond`."""
        x = np.maximum(betaincinv(self.b / 2, self.a / 2, beyond), 1e-100)
        return self.scale * (self.b * (1 - x) / (self.a * x)) ** self.power

    def left_out(self, distances: Floats, weights: Floats | float) -> Floats:
        """The distances that rows of the fit would have from a fit without them."""
        leverage = np.minimum(weights * distances / self.room, 1 - 1e-6)
        return distances * (1 + weights / self.room) / (1 - leverage)

    def checked_against(self, distances: Floats) -> "Law":
        """This law if the rows bear it out, and otherwise one stretched to fit them.

        Anomalies are few and lie apart from Gaussian rows, whereas a heavy tail also crowds the
        shoulder between. A first stretch rests on the upper quartile, which anomalies barely move.
        Without the rows that are beyond even that law, it is safe to look further up the tail.
        """
        near, far = self.distance(np.array(_SHOULDER))
        within = np.count_nonzero(distances <= far)
        crowd, expected = within - np.count_nonzero(distances <= near), _SHOULDER[0] * within
        is_crowded = crowd > 1.25 * expected + 3 * np.sqrt(expected)
        if not is_crowded and within >= (1 - _MOST_APART) * len(distances):
            return self
        first = self._stretched(distances, 0.75)
        second = self._stretched(distances[distances <= first.distance(_PLAIN)], 0.9)
        law = max(first, second, key=lambda law: law.distance(_PLAIN))
        return law._reaching(_end_of_crowd(distances, law.distance(_PLAIN))) if is_crowded else law

    def _reaching(self, distance: float) -> "Law":
        """Stretched about its upper quartile, until plain anomalies start at this distance."""
        quartile, plain = self.distance(np.array([0.25, _PLAIN]))
        more = np.log(min(distance, _LONGEST * plain) / quartile) / np.log(plain / quartile)
        scale = quartile * (self.scale / quartile) ** more
        return replace(self, scale=scale, power=self.power * more)

    def _stretched(self, distances: Floats, level: float) -> "Law":
        """Scaled and raised to a power, to pass through the median and a higher quantile."""
        levels = np.array([0.5, level])
        ours, theirs = self.distance(1 - levels), np.quantile(distances, levels)
        top = max(theirs[1], ours[1])
        widest = chdtri(1, 1 - level) / chdtri(1, 0.5)  # tied rows can put the median at zero
        step = top / max(theirs[0], top / widest)
        power = max(np.log(step) / np.log(ours[1] / ours[0]), 1.0)
        scale = top / (ours[1] / self.scale) ** power
        return replace(self, scale=scale, power=power, from_scores=True)


def _end_of_crowd(distances: Floats, start: float) -> float:
    """From `start`, the first distance that few rows exceed, or that the next row doubles."""
    excess = np.sort(distances[distances > start])[: -int(_MOST_UNPARTED * len(distances)) - 1]
    steps = np.append(start, excess)
    return float(steps[np.append(steps[1:] > 2 * steps[:-1], True).argmax()])
