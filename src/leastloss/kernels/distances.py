"""The rows-by-centres tile: squared distances as |x|² + |c|² − 2x·c, with a row to each lane.

A tile is a (columns, lanes) array in float32 or float64. It is filled from any rows of X as it is
needed, which costs so little that no packed copy of X is kept. The expansion cancels digits, so
both sides are first shifted by a typical row, and `squared_distance` settles what is left in doubt.
"""

import math
from typing import Any

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.kernels.jit import given, inlined, kernel
from leastloss.kernels.project import project
from leastloss.kernels.simd import (
    LINE_BYTES,
    WIDE_BYTES,
    fill,
    fma,
    item,
    lanes,
    load,
    load_first,
    prefetch,
    put,
    store,
    store_first,
    total,
    transpose,
    where_less,
    zeros,
    zeros_matching,
)
from leastloss.kernels.tiles import multiply_add, round_up

_FEW_COLUMNS = 4  # up to here, moving single numbers is quicker than transposing squares
CANCELLED = 1e-4  # a squared distance below this share of its terms has lost too many digits


def frame(X: Floats) -> tuple[Floats, float]:
    """An origin among the rows, and a power of two that scales them to a size near one."""
    _sort_columns(ranked := X[:: len(X) // 9 + 1].copy())
    origin, quarter = ranked[len(ranked) // 2], len(ranked) // 4
    spread = float((ranked[-1 - quarter] / 2 - ranked[quarter] / 2).max() or np.abs(origin).max())
    exponent = max(math.frexp(spread)[1], np.finfo(X.dtype).minexp)
    return given(origin), math.ldexp(1.0, -exponent)


def tile_shape(n_columns: int, dtype: Any) -> tuple[int, int]:
    size = np.dtype(dtype).itemsize
    return round_up(n_columns, LINE_BYTES // size), WIDE_BYTES // size


def distances(X: Floats, centres: Floats) -> Floats:
    """From each row to each centre, in float64 and to about twelve digits."""
    origin = np.sort(centres, axis=0)[len(centres) // 2]
    shifted = centres - origin
    out = project(X, origin, -2 * shifted.T)
    _complete(given(X), given(centres), given(origin), np.einsum("ij,ij->i", shifted, shifted), out)
    return out


@inlined
def squared_distance(A: Floats, a: int, B: Floats, b: int) -> float:
    """|A[a] − B[b]|², by direct differences in float64, which is B's type."""
    d = A.shape[1]
    zero = zeros(B, LINE_BYTES)
    whole = (d - 1) // lanes(zero) * lanes(zero)
    rest = d - whole
    apart = load_first(zero, A, a * d + whole, rest) - load_first(zero, B, b * d + whole, rest)
    squares = apart * apart
    j = 0
    while j < whole:
        apart = load(zero, A, a * d + j) - load(zero, B, b * d + j)
        squares = fma(apart, apart, squares)
        j += lanes(zero)
    return total(squares)


@inlined
def pack_lanes(
    X: Floats,
    numbers: Ints,
    first: int,
    count: int,
    origin: Floats,
    scale: float,
    tile: Floats,
    ahead: int = 0,
) -> None:
    """Fill `count` lanes with the rows `numbers[first:]` of (X − origin)·scale.

    `origin` has X's type. The other lanes hold leftovers, whose results are to be ignored.
    Meanwhile the rows that come `ahead` places later are fetched.
    """
    d, width = X.shape[1], tile.shape[1]
    if d <= _FEW_COLUMNS:
        for j in range(d):
            for r in range(count):
                shifted = item(X, item(numbers, first + r) * d + j) - item(origin, j)
                put(tile, j * width + r, shifted * scale)
        return
    line = zeros(tile, LINE_BYTES)
    like, side = zeros_matching(X, line), lanes(line)
    factor = fill(like, scale)
    for top in range(0, count, side):
        for j in range(0, d, side):
            shift = load_first(like, origin, j, d - j)
            for r in range(side):
                at = first + min(top + r, count - 1)
                if ahead:
                    for part in range(0, side, lanes(zeros(X, LINE_BYTES))):
                        prefetch(X, item(numbers, at + ahead) * d + j + part)
                x = load_first(like, X, item(numbers, at) * d + j, d - j)
                store(tile, (j + r) * width + top, (x - shift) * factor)
            corner = j * width + top
            transpose(line, tile, corner, width, tile, corner, width)


@inlined
def prefetch_rows(X: Floats, numbers: Ints, first: int, stop: int) -> None:
    """Call it on a few of the next tile's rows between products, and they arrive unnoticed."""
    d = X.shape[1]
    if d > _FEW_COLUMNS:
        for r in range(first, stop):
            at, j = item(numbers, r) * d, 0
            while j < d:
                prefetch(X, at + j)
                j += lanes(zeros(X, LINE_BYTES))


@inlined
def pack_centres(
    centres: Floats, origin: Floats, scale: float, doubled: Floats, norms: Floats
) -> None:
    """Fill `doubled` with −2c, and `norms` with |c|², for c = (centre − origin)·scale.

    Both have a row for each centre and more up to a multiple of four, which lie at infinity.
    `doubled` is as wide as a tile is tall.
    """
    (k, d), width = centres.shape, doubled.shape[1]
    zero = zeros(centres, LINE_BYTES)
    for c in range(len(norms)):
        squares = zero
        for j in range(0, d, lanes(zero)):
            count = d - j if c < k else 0
            x = load_first(zero, centres, c * d + j, count) - load_first(zero, origin, j, count)
            x = x * fill(zero, scale)
            squares = fma(x, x, squares)
            store(doubled, c * width + j, x * fill(zero, -2.0))
        put(norms, c, total(squares) if c < k else np.inf)


@inlined
def lane_norms(tile: Floats, d: int) -> Any:
    """|x|² for the row in each lane."""
    squares = zeros(tile, WIDE_BYTES)
    for j in range(d):
        x = load(squares, tile, j * lanes(squares))
        squares = fma(x, x, squares)
    return squares


@inlined
def four_scores(tile: Floats, d: int, doubled: Floats, offsets: Floats, c: int) -> Any:
    """offset − 2x·c for the row in each lane: a vector for each of the centres c … c + 3."""
    zero, width = zeros(tile, WIDE_BYTES), doubled.shape[1]
    sums = (
        fill(zero, item(offsets, c)),
        fill(zero, item(offsets, c + 1)),
        fill(zero, item(offsets, c + 2)),
        fill(zero, item(offsets, c + 3)),
    )
    return multiply_add(sums, tile, 0, lanes(zero), doubled, c * width, width, 1, d)


@kernel
def _sort_columns(few: Floats) -> None:
    """Of a few rows, by exchanges between whole rows. NumPy would take a column at a time."""
    (n, d), zero = few.shape, zeros(few, LINE_BYTES)
    for j in range(0, d, lanes(zero)):
        for end in range(n - 1, 0, -1):
            for at in range(j, end * d, d):
                a, b = load_first(zero, few, at, d - j), load_first(zero, few, at + d, d - j)
                store_first(few, at, where_less(b, a, b, a), d - j)
                store_first(few, at + d, where_less(b, a, a, b), d - j)


@kernel
def _complete(X: Floats, centres: Floats, origin: Floats, norms: Floats, out: Floats) -> None:
    """From −2x·c to the distance."""
    (n, k), origin_row = out.shape, origin.reshape(1, len(origin))
    for r in range(n):
        norm, n_cancelled = squared_distance(X, r, origin_row, 0), 0
        for c in range(k):
            terms = norm + item(norms, c)
            squared = item(out, r * k + c) + terms
            put(out, r * k + c, math.sqrt(squared) if squared > CANCELLED * terms else -1.0)
            n_cancelled += not squared > CANCELLED * terms
        for c in range(k if n_cancelled else 0):
            if item(out, r * k + c) < 0:
                put(out, r * k + c, math.sqrt(squared_distance(X, r, centres, c)))
