"""From any layout of numbers to the one that kernels read."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastloss.arrays import Floats, Ints
from leastloss.kernels.jit import given, kernel
from leastloss.kernels.simd import (
    LINE_BYTES,
    item,
    load,
    load_first,
    prefetch,
    store,
    store_first,
    transpose,
    zeros,
    zeros_matching,
)

FEW_TO_COPY = 1 << 16
"""NumPy copies so many numbers quickly enough, and without compiling."""

_SIDE = LINE_BYTES // 8
_HEIGHT = 64


def float_type(dtype: Any) -> Any:
    """What kernels read such numbers as."""
    return np.float32 if dtype == np.float32 else np.float64


def row_major(X: NDArray[Any]) -> Floats:
    """X in C order, as float32 if it is that and as float64 otherwise. Copies only if it must."""
    dtype = float_type(X.dtype)
    is_slow = X.size >= FEW_TO_COPY and not X.flags.c_contiguous
    if not (is_slow and X.flags.aligned and is_column(X[:, 0], dtype)):
        return np.ascontiguousarray(X, dtype)
    return interleaved(X.ctypes.data + X.strides[1] * np.arange(X.shape[1]), len(X), dtype)


def is_column(vector: NDArray[Any], dtype: Any) -> bool:
    """Whether `interleaved` can read it where it lies."""
    return vector.dtype == dtype and vector.flags.c_contiguous and vector.flags.aligned


def interleaved(addresses: Ints, n_rows: int, dtype: Any) -> Floats:
    """The columns that start at these addresses, side by side. The caller keeps them alive."""
    out, square = np.empty((n_rows, len(addresses)), dtype), np.empty(_SIDE * _SIDE, dtype)
    anchor = np.empty(1, dtype)
    _interleave(given(anchor), (addresses - anchor.ctypes.data) // anchor.itemsize, square, out)
    return out


@kernel
def _interleave(anchor: Floats, starts: Ints, square: Floats, out: Floats) -> None:
    """Transpose a square at a time. Columns start so many numbers from the anchor."""
    n, d = out.shape
    zero = zeros_matching(out, zeros(starts, LINE_BYTES))
    for top in range(0, n, _HEIGHT):
        for j in range(0, d, _SIDE):
            for r in range(top, min(top + _HEIGHT, n), _SIDE):
                for m in range(_SIDE):
                    at = item(starts, min(j + m, d - 1)) + r
                    prefetch(anchor, at + 2 * _HEIGHT)
                    store(square, m * _SIDE, load_first(zero, anchor, at, n - r))
                transpose(zero, square, 0, _SIDE)
                for m in range(_SIDE):
                    count = d - j if r + m < n else 0
                    store_first(out, (r + m) * d + j, load(zero, square, m * _SIDE), count)
