"""Sums and products of a CSR matrix B of float64. Each row's columns must ascend."""

from typing import Any

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.kernels.jit import given, kernel
from leastloss.kernels.simd import item, put
from leastloss.kernels.tiles import or_unweighted

Arrays = tuple[Ints, Ints, Floats]
"""Where each row starts, and the column and value of each stored number."""


def arrays_of(B: Any) -> Arrays:
    index = np.int32 if B.shape[1] < 2**31 else np.int64  # so that one compilation serves
    return given(B.indptr.astype(np.int64)), given(np.asarray(B.indices, index)), given(B.data)


def sparse_column_sums(B: Any, weights: Floats | None) -> Floats:
    """Σwx and Σwx² of each column, as two rows."""
    sums = np.zeros((B.shape[1], 2))
    _add_column_sums(*arrays_of(B), or_unweighted(weights), sums)
    return sums.T


@kernel
def _add_column_sums(
    starts: Ints, columns: Ints, values: Floats, weights: Floats, sums: Floats
) -> None:
    for r in range(len(starts) - 1):
        weight = item(weights, r) if len(weights) else 1.0
        for a in range(item(starts, r), item(starts, r + 1)):
            at, weighted = 2 * item(columns, a), weight * item(values, a)
            put(sums, at, item(sums, at) + weighted)
            put(sums, at + 1, item(sums, at + 1) + weighted * item(values, a))


@kernel
def add_lower_gram(
    starts: Ints, columns: Ints, values: Floats, first: int, end: int, sums: Floats
) -> None:
    """Add rows `first` to `end` of the lower triangle of B'B to those of `sums`."""
    width = sums.shape[1]
    for r in range(len(starts) - 1):
        start = item(starts, r)
        for a in range(start, item(starts, r + 1)):
            j = item(columns, a)
            if j >= end:
                break
            if j >= first:
                value = item(values, a)
                for b in range(start, a + 1):
                    at = j * width + item(columns, b)
                    put(sums, at, item(sums, at) + value * item(values, b))


@kernel
def add_gram_times(
    starts: Ints, columns: Ints, values: Floats, u: Floats, level: float, q: Floats, out: Floats
) -> float:
    """With t = Bq − level·u, add B't to `out` and return u·t, reading B once."""
    along = 0.0
    for r in range(len(u)):
        start, stop = item(starts, r), item(starts, r + 1)
        t, other = -level * item(u, r), 0.0  # two sums, so that neither waits for the other
        for a in range(start, stop - 1, 2):
            t += item(values, a) * item(q, item(columns, a))
            other += item(values, a + 1) * item(q, item(columns, a + 1))
        if (stop - start) % 2:
            other += item(values, stop - 1) * item(q, item(columns, stop - 1))
        t += other
        for a in range(start, stop):
            j = item(columns, a)
            put(out, j, item(out, j) + t * item(values, a))
        along += t * item(u, r)
    return along
