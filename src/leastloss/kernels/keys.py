"""Rows that share a key: numbering the keys, and adding up their rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastloss.arrays import Floats, Ints
from leastloss.kernels.jit import given, kernel
from leastloss.kernels.simd import item, put

_DENSE = 8  # the span of whole numbers, for each key, up to which a table is quicker than a sort


def numbered(keys: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    """The distinct keys in order, and each key's place among them."""
    if keys.dtype.kind != "i" or not len(keys):
        return np.unique(keys, return_inverse=True)
    low = int(keys.min())
    if (span := int(keys.max()) - low + 1) > _DENSE * len(keys):
        return np.unique(keys, return_inverse=True)
    offsets, table = np.subtract(keys, low, dtype=np.intp), np.empty(span, np.intp)
    present = np.zeros(span, bool)
    present[offsets] = True
    distinct = np.flatnonzero(present)
    table[distinct] = np.arange(len(distinct))
    return distinct + low, table.take(offsets)


def add_at(sums: Floats, places: Ints, rows: Floats) -> None:
    """`np.add.at`, for whole rows."""
    _add_at(sums, given(places), given(rows))


@kernel
def _add_at(sums: Floats, places: Ints, rows: Floats) -> None:
    n, d = rows.shape
    for row in range(n):
        at = item(places, row) * d
        for j in range(d):
            put(sums, at + j, item(sums, at + j) + item(rows, row * d + j))
