"""The triangular factor of a tall matrix, by Householder reflections a tile of rows at a time."""

import math

import numpy as np

from leastloss.arrays import Floats
from leastloss.kernels.jit import given, kernel
from leastloss.kernels.simd import NARROW_BYTES, fill, fma, item, load, put, store, total, zeros
from leastloss.kernels.tiles import aligned_zeros

_COLUMN_BYTES = 4 * NARROW_BYTES  # a tile's column is one vector, and two of them fit in registers
_HEIGHT = _COLUMN_BYTES // 8
_WIDEST = 256  # beyond this many columns, LAPACK's blocked reflections are faster


def triangular_factor(A: Floats) -> Floats:
    """The square, upper triangular R with R'R = A'A, computed without forming A'A."""
    n, d = A.shape
    R = np.zeros((d, d))
    if d > _WIDEST:
        R[: min(n, d)] = np.linalg.qr(A, mode="r")
    else:
        _absorb(given(A), aligned_zeros((d, _HEIGHT)), R)
    return R


@kernel
def _absorb(A: Floats, columns: Floats, R: Floats) -> None:
    """Reflect each tile of A into R. The reflection for column k is I − τvv', v = [1, column]."""
    n, d = A.shape
    for top in range(0, n, _HEIGHT):
        for r in range(_HEIGHT):
            for j in range(d):
                put(columns, j * _HEIGHT + r, item(A, (top + r) * d + j) if top + r < n else 0.0)
        for k in range(d):
            v = load(zeros(columns, _COLUMN_BYTES), columns, k * _HEIGHT)
            below = total(v * v)
            if below < 1e-300:  # nothing to reflect; squares this small have lost their digits
                continue
            pivot = item(R, k * d + k)
            norm = -math.copysign(math.sqrt(pivot * pivot + below), pivot)
            put(R, k * d + k, norm)
            tau, v = (norm - pivot) / norm, v * fill(v, 1 / (pivot - norm))
            for j in range(k + 1, d):
                column, above = load(v, columns, j * _HEIGHT), item(R, k * d + j)
                along = tau * (above + total(v * column))
                put(R, k * d + j, above - along)
                store(columns, j * _HEIGHT, fma(fill(v, -along), v, column))
