"""From any layout of numbers to the one that kernels read."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastloss.arrays import Floats
from leastloss.kernels.jit import given, kernel
from leastloss.kernels.simd import item, prefetch, put

_SMALL = 1 << 17  # numbers that NumPy copies quickly enough, and without compiling
_HEIGHT = 32


def row_major(X: NDArray[Any]) -> Floats:
    """X in C order, as float32 if it is that and as float64 otherwise. Copies only if it must."""
    dtype = np.float32 if X.dtype == np.float32 else np.float64
    column_major = X.dtype == dtype and X.strides[0] == X.itemsize and X.strides[1] > 0
    if X.flags.c_contiguous or X.size < _SMALL or not column_major or X.strides[1] % X.itemsize:
        return np.ascontiguousarray(X, dtype)
    out = np.empty(X.shape, dtype)
    _interleave(given(X[:, 0]), X.strides[1] // X.itemsize, out)
    return out


@kernel
def _interleave(first_column: Floats, stride: int, out: Floats) -> None:
    """Copy columns that start `stride` numbers apart, a few rows at a time to stay in cache."""
    n, d = out.shape
    for top in range(0, n, _HEIGHT):
        depth = min(_HEIGHT, n - top)
        for j in range(d):
            for r in range(0, _HEIGHT, 8):
                prefetch(first_column, j * stride + top + 2 * _HEIGHT + r)
            for r in range(top, top + depth):
                put(out, r * d + j, item(first_column, j * stride + r))
