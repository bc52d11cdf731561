"""The regression losses. Each says what a residual costs, and which constant costs least."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from leastloss.arrays import Floats


@dataclass(frozen=True)
class Squared:
    """r². The best constant is the mean."""

    name: ClassVar = "squared"
    constant_name: ClassVar = "mean"

    def __call__(self, residuals: Floats) -> Floats:
        return residuals * residuals

    def best_constant(self, y: Floats, weights: Floats | None) -> float:
        return float(np.average(y, weights=weights))


@dataclass(frozen=True)
class Quantile:
    """q·r above the fit and (1 − q)·|r| below it. The best constant is the q-quantile."""

    quantile: float
    name: ClassVar = "quantile"

    @property
    def constant_name(self) -> str:
        return "median" if self.quantile == 0.5 else f"{100 * self.quantile:g}% quantile"

    def __call__(self, residuals: Floats) -> Floats:
        return residuals * self.slope(residuals)

    def slope(self, residuals: Floats) -> Floats:
        return self.quantile - (residuals < 0)

    def best_constant(self, y: Floats, weights: Floats | None) -> float:
        """Where every value in a range is best, its middle."""
        if weights is None:
            return float(np.quantile(y, self.quantile, method="averaged_inverted_cdf"))
        order = np.argsort(np.where(weights > 0, y, np.inf))[: np.count_nonzero(weights)]
        shares = np.cumsum(weights[order]) / weights.sum()
        ends = shares.searchsorted(self.quantile + np.array([-1e-13, 1e-13]))
        return float(y[order[ends.clip(max=len(order) - 1)]].mean())


@dataclass(frozen=True)
class Absolute(Quantile):
    """|r|: twice the quantile loss at one half. The best constant is the median."""

    quantile: float = 0.5
    name: ClassVar = "absolute"

    def __call__(self, residuals: Floats) -> Floats:
        return np.abs(residuals)


@dataclass(frozen=True)
class Huber:
    """r² within epsilon·scale of the fit, and growing only in proportion to |r| beyond.

    A fit finds the scale too, by minimising Σ w·(scale + loss / scale).
    """

    epsilon: float = 1.35
    scale: float = 1.0
    name: ClassVar = "huber"
    constant_name: ClassVar = "Huber mean"

    def __call__(self, residuals: Floats) -> Floats:
        clipped = self.clipped(residuals)
        return clipped * (2 * residuals - clipped)

    def clipped(self, residuals: Floats) -> Floats:
        """Half the slope."""
        return residuals.clip(-self.epsilon * self.scale, self.epsilon * self.scale)

    def scaled_to(self, residuals: Floats, weights: Floats | None) -> "Huber":
        """With the scale that is best for these residuals, where the mean of clipped² is scale².

        If the k smallest are within the threshold, that equation is linear in scale².
        """
        order = np.argsort(np.abs(residuals))
        squares = residuals[order] ** 2
        w = np.ones(len(order)) if weights is None else weights[order]
        inside, outside = np.cumsum(w * squares), w.sum() - np.cumsum(w)
        room = w.sum() - self.epsilon**2 * outside
        k = np.flatnonzero(self.epsilon**2 * inside >= room * squares).max(initial=0)
        return replace(self, scale=float(np.sqrt(inside[k] / room[k])) if room[k] > 0 else 0.0)


Loss = Squared | Quantile | Huber
