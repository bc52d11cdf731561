"""The leave-one-out errors of several linear fits at once."""

import numpy as np

from leastloss.arrays import Floats
from leastloss.kernels.jit import given, kernel
from leastloss.kernels.simd import item, put

_LEAST_SLACK = 1e-12


def left_out_squares(y: Floats, fitted: Floats, room: Floats, leverages: Floats) -> Floats:
    """Σ ((y − fitted) / (room − leverage))² down each column. `y` and `room` are vectors."""
    sums = np.zeros(fitted.shape[1])
    _add_squares(given(y), given(fitted), given(room), given(leverages), sums)
    return sums


@kernel
def _add_squares(y: Floats, fitted: Floats, room: Floats, leverages: Floats, sums: Floats) -> None:
    n, k = fitted.shape
    for r in range(n):
        target, whole = item(y, r), item(room, r)
        for j in range(k):
            slack = max(whole - item(leverages, r * k + j), _LEAST_SLACK)
            error = (target - item(fitted, r * k + j)) / slack
            put(sums, j, item(sums, j) + error * error)
