"""The inner loop of the matrix kernels, and the cache-sized tile of rows that it works on."""

import math
from typing import Any

import numpy as np

from leastloss.arrays import Floats
from leastloss.kernels.jit import given, inlined
from leastloss.kernels.simd import (
    LINE_BYTES,
    NARROW_BYTES,
    fill,
    fma,
    item,
    lanes,
    load,
    load_first,
    prefetch,
    put,
    store,
    zeros,
)

LANES = NARROW_BYTES // 8
"""Buffers of float64 are padded to a multiple of this many columns."""

_TILE_BYTES = 16 * 1024  # with the sums, it stays in a level-one cache

NO_TARGETS = given(np.empty((0, 0)))


def or_unweighted(weights: Floats | None) -> Floats:
    """Weights as kernels take them: empty for none, so that both cases share one compilation."""
    return given(np.empty(0) if weights is None else weights)


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def aligned_zeros(shape: tuple[int, ...], dtype: Any = np.float64) -> Floats:
    """Zeros that start on a cache line, so that no vector straddles two."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(n_bytes + LINE_BYTES, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % LINE_BYTES)


def new_tile(n_columns: int) -> Floats:
    """Room for some rows of `n_columns` numbers. Its height is a multiple of four."""
    width = round_up(n_columns, LANES)
    if width % 64 == 0:
        width += 8  # or a column's lines would compete for a few cache sets
    return aligned_zeros((max(48, _TILE_BYTES // (8 * width) // 4 * 4), width))


@inlined
def pack(
    X: Floats, y: Floats, weights: Floats, origin: Floats, top: int, depth: int, tile: Floats
) -> None:
    """Fill the tile with `depth` rows of √w·[X − origin, y − origin, 1], from row `top` on.

    `origin` runs over the columns of X and then of y. Empty `weights` mean ones.
    """
    d, n_targets, width = X.shape[1], y.shape[1], tile.shape[1]
    line = zeros(tile, LINE_BYTES)
    whole = d - d % lanes(line)
    last_origin = load_first(line, origin, whole, d - whole)
    for r in range(depth):
        row, at = top + r, r * width
        root = math.sqrt(item(weights, row)) if len(weights) else 1.0
        scale = fill(line, root)
        j = 0
        while j < whole:
            store(tile, at + j, (load(line, X, row * d + j) - load(line, origin, j)) * scale)
            prefetch(X, (row + depth) * d + j)  # the next tile arrives while this one is used
            j += lanes(line)
        prefetch(X, (row + depth) * d + whole)
        prefetch(y, (row + depth) * n_targets)
        last = load_first(line, X, row * d + whole, d - whole)
        store(tile, at + whole, (last - last_origin) * scale)
        if n_targets == 1:  # the usual case is not worth a loop
            put(tile, at + d, (item(y, row) - item(origin, d)) * root)
        else:
            for k in range(n_targets):
                put(tile, at + d + k, (item(y, row * n_targets + k) - item(origin, d + k)) * root)
        put(tile, at + d + n_targets, root)


@inlined
def multiply_add(
    sums: Any,
    wide: Floats,
    start: int,
    step: int,
    narrow: Floats,
    first: int,
    across: int,
    along: int,
    depth: int,
) -> Any:
    """Add to four vectors of sums: over j < depth, for m = 0…3,

    sums[m] += wide[start + j·step :] · narrow[first + m·across + j·along].
    """
    s0, s1, s2, s3 = sums
    for j in range(depth):
        x = load(s0, wide, start + j * step)
        at = first + j * along
        s0 = fma(x, fill(x, item(narrow, at)), s0)
        s1 = fma(x, fill(x, item(narrow, at + across)), s1)
        s2 = fma(x, fill(x, item(narrow, at + 2 * across)), s2)
        s3 = fma(x, fill(x, item(narrow, at + 3 * across)), s3)
    return s0, s1, s2, s3
