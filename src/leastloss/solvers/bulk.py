"""The total variance of the bulk of the rows, which a few mistyped cells cannot inflate."""

from dataclasses import replace
from functools import partial

import numpy as np

from leastloss.arrays import Floats
from leastloss.rows.base import Block, Rows
from leastloss.solvers.moments import Moments, column_moments

_FAR = 25  # times the mean squared distance: at most one row in so many lies beyond
_RUINED = 4  # times the variance of the other rows


def total_variance(moments: Moments) -> float:
    return float(moments.squares.sum() / moments.weight)


def bulk_variance(rows: Rows, moments: Moments) -> float:
    """Far rows are left out for as long as they hold most of it. Ordinary data lose none."""
    while variance := total_variance(moments):
        rows = rows.view(partial(_within, moments.mean, _FAR * variance))
        moments = column_moments(rows)
        if not 0 < _RUINED * total_variance(moments) < variance:
            break
    return variance


def _within(centre: Floats, squared_radius: float, block: Block) -> Block:
    with np.errstate(over="ignore", invalid="ignore"):  # a row of weight 0 may hold anything
        apart = block.X - centre
        is_near = np.vecdot(apart, apart) <= squared_radius
    own = 1.0 if block.weights is None else block.weights
    return replace(block, weights=np.where(is_near, own, 0.0))
