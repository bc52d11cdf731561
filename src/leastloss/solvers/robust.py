"""What quantile and Huber regression share: a start that outliers cannot spoil."""

from dataclasses import dataclass

import numpy as np

from leastloss.arrays import Floats
from leastloss.solvers.whitened import Whitened

EPSILON = np.finfo(np.float64).eps

START_ROWS = 10_000
"""A glimpse of this many rows is enough to start from."""


@dataclass(frozen=True)
class RobustFit:
    theta: Floats
    scale: float  # of the errors, where the loss estimates one
    exact: float  # a residual within this is zero but for rounding
    n_iter: int
    gap: float  # how far the objective may be above its least value, as a share of its size
    converged: bool


@dataclass(frozen=True)
class Start:
    theta: Floats
    spread: float  # a typical distance of y from its median
    exact: float

    @classmethod
    def of(cls, design: Whitened) -> "Start":
        """Least squares on a target whose far tails are clipped."""
        about = design.basis.moments
        y = design.glimpse(lambda block: block.y[:, 0], START_ROWS)
        middle, deviation = order_statistic(y, 0.5), np.sqrt(about.squares[-1] / about.weight)
        spread = typical_size(y - middle) or deviation or abs(middle) or 1.0
        if design.identified and deviation <= 3 * spread:  # there are none, so the moments will do
            level = [about.mean[-1] * np.sqrt(about.weight)] * design.basis.has_intercept
            theta = np.concatenate([level, about.scatter[-1, :-1] @ design.basis.factor.whitener])
        else:
            low, high = middle - 20 * spread, middle + 20 * spread
            theta = design.rows.reduce(lambda b: design.sums(b, b.y[:, 0].clip(low, high)))
        return cls(theta, spread, 1e-12 * spread + 8 * EPSILON * abs(middle))


def order_statistic(values: Floats, share: float) -> float:
    """A quantile without interpolation, in a tenth of NumPy's time on few values."""
    rank = int(share * (len(values) - 1))
    return float(np.partition(values, rank)[rank])


def typical_size(values: Floats) -> float:
    """The median size of the values that are not zero."""
    sizes = np.abs(values[values != 0])
    return order_statistic(sizes, 0.5) if len(sizes) else 0.0
