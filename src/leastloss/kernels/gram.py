"""The weighted Gram matrix of shifted rows."""

import operator
from functools import reduce
from typing import Any

import numpy as np

from leastloss.arrays import Floats
from leastloss.kernels.jit import given, kernel
from leastloss.kernels.simd import NARROW_BYTES, item, lanes, load, put, store, zeros
from leastloss.kernels.tiles import (
    LANES,
    NO_TARGETS,
    aligned_zeros,
    multiply_add,
    new_tile,
    or_unweighted,
    pack,
    round_up,
)

_SINGLE_SQUARES = 1e-15, 1e30  # the least and the most
_SINGLE_HEIGHT = 96  # rows whose products are summed in float32
_MOST_TILED = 1200  # columns: beyond, a tile outgrows the cache, and BLAS is the faster
_SLAB_HEIGHT = 1024  # rows that BLAS multiplies at a time
_FEW_PRODUCTS = 1 << 17  # NumPy is done with these before a tile is set up


def gram(X: Floats, y: Floats, weights: Floats | None, origin: Floats) -> Floats:
    """A'WA for A = [X − origin, y − origin, 1], in float64.

    The last row therefore holds the weighted sums, and the corner the total weight.
    """
    if len(origin) > _MOST_TILED and len(X):
        return _wide_gram(X, y, weights, origin)
    return _gram(X, y, weights, origin, new_tile(len(origin) + 1))


def rough_gram(X: Floats, y: Floats, weights: Floats | None, origin: Floats) -> Floats:
    """As `gram`, but float32 rows are multiplied as they are: faster, and good to seven digits."""
    if shifts_in_single(X, origin):
        width = round_up(len(origin) + 1, 2 * LANES)
        width += 16 * (width % 128 == 0)  # as in `new_tile`
        tile = aligned_zeros((_SINGLE_HEIGHT, width), np.float32)
        products = _gram(X, y, weights, origin, tile)
        if in_single_range(products.diagonal()[:-1]):
            return products
    return gram(X, y, weights, origin)


def shifts_in_single(X: Floats, origin: Floats) -> bool:
    """Whether X is float32, and that type holds the origin exactly."""
    return X.dtype == np.float32 and bool((origin.astype(np.float32) == origin).all())


def in_single_range(squares: Floats) -> bool:
    """Whether float32 loses nothing to its range in columns with these sums of squares."""
    return bool(_SINGLE_SQUARES[0] < squares.max() < _SINGLE_SQUARES[1])


def cross_products(A: Floats, weights: Floats | None = None) -> Floats:
    """A'WA."""
    if A.size * A.shape[1] <= _FEW_PRODUCTS and A.dtype == np.float64:
        rooted = A if weights is None else A * np.sqrt(weights)[:, None]
        return rooted.T @ rooted
    return gram(A, NO_TARGETS, weights, np.zeros(A.shape[1]))[:-1, :-1]


def _gram(X: Floats, y: Floats, weights: Floats | None, origin: Floats, tile: Floats) -> Floats:
    size = len(origin) + 1
    sums = aligned_zeros((round_up(size, 4) + 1, tile.shape[1]))
    add_gram(given(X), given(y), or_unweighted(weights), given(origin), tile, sums)
    return sums[:size, :size]


def packed(
    X: Floats, y: Floats, weights: Floats | None, origin: Floats, dtype: Any = np.float64
) -> Floats:
    """√w·[X − origin, y − origin, 1], for BLAS. `dtype` must hold the origin exactly."""
    size = len(origin) + 1
    slab = np.empty((len(X), round_up(size, 2 * LANES)), dtype)
    _pack(given(X), given(y), or_unweighted(weights), given(origin), 0, len(X), slab)
    return slab[:, :size]


def _wide_gram(X: Floats, y: Floats, weights: Floats | None, origin: Floats) -> Floats:
    n_slabs = -(-len(X) // _SLAB_HEIGHT)
    height = -(-len(X) // n_slabs)

    def of_slab(top: int) -> Floats:
        rows = slice(top, top + height)
        A = packed(X[rows], y[rows], None if weights is None else weights[rows], origin)
        return A.T @ A

    with np.errstate(over="ignore", invalid="ignore"):  # as silent as the kernel
        return reduce(operator.iadd, map(of_slab, range(0, len(X), height)))


@kernel
def _pack(
    X: Floats, y: Floats, weights: Floats, origin: Floats, top: int, depth: int, slab: Floats
) -> None:
    pack(X, y, weights, origin, top, depth, slab)


@kernel
def add_gram(
    X: Floats, y: Floats, weights: Floats, origin: Floats, tile: Floats, sums: Floats
) -> None:
    """Add `gram` to the corner of `sums`, whose last row is scratch space."""
    n, (height, width), size = len(X), tile.shape, len(origin) + 1
    zero, double = zeros(tile, NARROW_BYTES), zeros(sums, NARROW_BYTES)
    scratch = sums.size - width
    for top in range(0, n, height):
        depth = min(height, n - top)
        pack(X, y, weights, origin, top, depth, tile)
        for j in range(0, size, lanes(zero)):
            for i in range(j, size, 4):  # the lower triangle only
                panel = (zero, zero, zero, zero)
                panel = multiply_add(panel, tile, j, width, tile, i, 1, width, depth)
                for m in range(4):
                    at = (i + m) * width + j
                    if lanes(zero) == LANES:
                        store(sums, at, load(zero, sums, at) + panel[m])
                    else:  # storing widens it to float64
                        store(sums, scratch, panel[m])
                        for half in range(0, lanes(zero), LANES):
                            part = load(double, sums, scratch + half)
                            store(sums, at + half, load(double, sums, at + half) + part)
    for i in range(size):
        for j in range(i):
            put(sums, j * width + i, item(sums, i * width + j))
