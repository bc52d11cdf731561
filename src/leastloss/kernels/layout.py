"""From any layout of numbers to the one that kernels read."""

from dataclasses import dataclass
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

_SIDE = LINE_BYTES // 8  # of a square that is transposed in registers
_HEIGHT = 64  # rows that are written whole before the next are begun


@dataclass(frozen=True, slots=True)
class Columns:
    """Contiguous columns of floats, each anywhere in this process's memory."""

    addresses: Ints
    shape: tuple[int, int]
    dtype: Any
    owners: Any  # the arrays that hold them, kept alive

    def located(self) -> tuple[Floats, Ints]:
        """As kernels take them: an array, and how many numbers from it each column starts."""
        anchor = np.empty(1, self.dtype)
        return given(anchor), (self.addresses - anchor.ctypes.data) // anchor.itemsize


def float_type(dtype: Any) -> Any:
    """What kernels read such numbers as: float32 if they are that in either byte order."""
    return np.float32 if np.dtype(dtype).type is np.float32 else np.float64


def is_column(vector: NDArray[Any], dtype: Any) -> bool:
    """Whether it can be one of `Columns` as it lies."""
    return vector.dtype == dtype and vector.flags.c_contiguous and vector.flags.aligned


def by_columns(X: NDArray[Any] | Columns) -> Columns | None:
    """X, if it lies column by column and is large enough for that to matter."""
    if isinstance(X, Columns):
        return X
    if X.size < FEW_TO_COPY or X.flags.c_contiguous or not X.flags.aligned:
        return None
    (n, d), dtype = X.shape, float_type(X.dtype)
    addresses = X.ctypes.data + X.strides[1] * np.arange(d)
    return Columns(addresses, (n, d), dtype, X) if is_column(X[:, 0], dtype) else None


def row_major(X: Any, room: Floats | None = None) -> Floats:
    """An array or `Columns` in C order, as float32 if it is that and as float64 otherwise.

    It is copied only if it must be, and then perhaps into `room`, which has its shape and type.
    """
    if not (columns := by_columns(X)):
        return np.ascontiguousarray(X, float_type(X.dtype))
    out = np.empty(columns.shape, columns.dtype) if room is None else room
    _interleave(*columns.located(), np.empty(_SIDE * _SIDE, out.dtype), out)
    return out


@kernel
def _interleave(anchor: Floats, starts: Ints, square: Floats, out: Floats) -> None:
    """Transpose a square at a time."""
    n, d = out.shape
    zero = zeros_matching(out, zeros(starts, LINE_BYTES))
    for top in range(0, n, _HEIGHT):
        for j in range(0, d, _SIDE):
            for r in range(top, min(top + _HEIGHT, n), _SIDE):
                for m in range(_SIDE):
                    at = item(starts, min(j + m, d - 1)) + r
                    prefetch(anchor, at + 2 * _HEIGHT)
                    store(square, m * _SIDE, load_first(zero, anchor, at, n - r))
                transpose(zero, square, 0, _SIDE, square, 0, _SIDE)
                for m in range(min(_SIDE, n - r)):
                    prefetch(out, (r + m + _HEIGHT) * d + j)
                    store_first(out, (r + m) * d + j, load(zero, square, m * _SIDE), d - j)
