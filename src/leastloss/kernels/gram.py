"""The weighted Gram matrix of shifted rows."""

import numpy as np

from leastloss.arrays import Floats
from leastloss.kernels.jit import given, kernel
from leastloss.kernels.simd import NARROW_BYTES, item, load, put, store, zeros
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


def gram(X: Floats, y: Floats, weights: Floats | None, origin: Floats) -> Floats:
    """A'WA for A = [X − origin, y − origin, 1], in float64.

    The last row therefore holds the weighted sums, and the corner the total weight.
    """
    size = len(origin) + 1
    tile = new_tile(size)
    sums = aligned_zeros((round_up(size, 4), tile.shape[1]))
    _add_gram(given(X), given(y), or_unweighted(weights), given(origin), tile, sums)
    return sums[:size, :size]


def cross_products(A: Floats, weights: Floats | None = None) -> Floats:
    """A'WA."""
    return gram(A, NO_TARGETS, weights, np.zeros(A.shape[1]))[:-1, :-1]


@kernel
def _add_gram(
    X: Floats, y: Floats, weights: Floats, origin: Floats, tile: Floats, sums: Floats
) -> None:
    n, (height, width), size = len(X), tile.shape, len(origin) + 1
    zero = zeros(tile, NARROW_BYTES)
    for top in range(0, n, height):
        depth = min(height, n - top)
        pack(X, y, weights, origin, top, depth, tile)
        for j in range(0, size, LANES):
            for i in range(j, size, 4):  # the lower triangle only
                panel = (zero, zero, zero, zero)
                panel = multiply_add(panel, tile, j, width, tile, i, 1, width, depth)
                for m in range(4):
                    at = (i + m) * width + j
                    store(sums, at, load(zero, sums, at) + panel[m])
    for i in range(size):
        for j in range(i):
            put(sums, j * width + i, item(sums, i * width + j))
