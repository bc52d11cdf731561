"""The kernel function of a support vector machine, for some points against a tile of others.

A point is a row of coordinates and then an offset h. The function is one of three forms:

    POWER        (u·v + h_u + h_v)^degree
    EXPONENTIAL  2^(u·v + h_u + h_v), which is Gaussian when h = −|u|²/2
    DIFFERENCES  2^(−|u − v|²/2), the same for points so far out that their products cancel

A tile is one vector of points, transposed. No lane affects another, so a point's answer is the
same to the bit in whatever company it is computed.
"""

from typing import Any

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.kernels.distances import pack_lanes, tile_shape
from leastloss.kernels.exponential import exp2
from leastloss.kernels.extremes import maximum
from leastloss.kernels.jit import given, inlined, kernel
from leastloss.kernels.simd import (
    NARROW_BYTES,
    WIDE_BYTES,
    fill,
    fma,
    item,
    lanes,
    load,
    load_first,
    store,
    store_first,
    zeros,
    zeros_matching,
)
from leastloss.kernels.tiles import aligned_zeros, multiply_add

POWER, EXPONENTIAL, DIFFERENCES = range(3)

_HEIGHT = 64  # centres whose values wait in the level-one cache to be summed
_LEAST_EXPONENT = -80.0  # as good as zero, and far from the slow subnormal numbers
_IN_ORDER = given(np.arange(_HEIGHT))

Shape = tuple[int, int]
"""The form and the degree."""


def fill_rows(
    shape: Shape, centres: Floats, points: Floats, out: Floats, slots: Ints, column: int
) -> None:
    """out[slots[i], column + j] = K(centres[i], points[j]). Whole vectors are written."""
    _fill_rows(shape, given(centres), *_with_scratch(points), out, given(slots), column)


def expand(shape: Shape, centres: Floats, coef: Floats, ends: Ints, points: Floats) -> Floats:
    """out[s, k, j] = Σ coef[k, i]·K(centres[i], points[j]), for i from ends[s] to ends[s + 1].

    `coef` has the points' type, and `out` is float64.
    """
    out = np.zeros((len(ends) - 1, len(coef), len(points)))
    if len(coef) < 4:  # sets are summed four at a time
        coef = np.concatenate([coef, np.zeros((4 - len(coef), len(centres)), coef.dtype)])
    values = aligned_zeros((_HEIGHT, tile_shape(0, points.dtype)[1]), points.dtype)
    arguments = given(centres), *_with_scratch(points), given(coef), given(ends)
    _expand(shape, *arguments, values, _IN_ORDER, out)
    return out


@kernel
def add_rows(rows: Floats, slots: Ints, coef: Floats, first: int, last: int, out: Floats) -> None:
    """out[j] += Σ coef[i]·rows[slots[i], j], for the whole vectors from `first` to `last`."""
    like = zeros(out, NARROW_BYTES)
    for i in range(len(slots)):
        factor, start = fill(like, item(coef, i)), item(slots, i) * rows.shape[1]
        for j in range(first, last, lanes(like)):
            store(out, j, fma(load(like, rows, start + j), factor, load(like, out, j)))


def _with_scratch(points: Floats) -> tuple[Floats, Ints, Floats, Floats]:
    """The points, their numbers, an origin of zero, and a tile with four spare lines at its end."""
    height, width = tile_shape(points.shape[1], points.dtype)
    tile = aligned_zeros((height + 4, width), points.dtype)
    return given(points), np.arange(len(points)), np.zeros(height, points.dtype), tile


@kernel
def _fill_rows(
    shape: Shape,
    centres: Floats,
    points: Floats,
    numbers: Ints,
    origin: Floats,
    tile: Floats,
    out: Floats,
    slots: Ints,
    column: int,
) -> None:
    n, width = len(points), tile.shape[1]
    for left in range(0, n, width):
        pack_lanes(points, numbers, left, min(width, n - left), origin, 1.0, tile)
        _values(shape, centres, 0, len(centres), tile, out, slots, column + left)


@kernel
def _expand(
    shape: Shape,
    centres: Floats,
    points: Floats,
    numbers: Ints,
    origin: Floats,
    tile: Floats,
    coef: Floats,
    ends: Ints,
    values: Floats,
    slots: Ints,
    out: Floats,
) -> None:
    zero, m, (n_runs, n_sets, n) = zeros(tile, WIDE_BYTES), len(centres), out.shape
    wide, width = zeros_matching(out, zero), lanes(zero)
    for left in range(0, n, width):
        filled = min(width, n - left)
        pack_lanes(points, numbers, left, filled, origin, 1.0, tile)
        for run in range(n_runs):
            for top in range(item(ends, run), item(ends, run + 1), _HEIGHT):
                depth = min(_HEIGHT, item(ends, run + 1) - top)
                _values(shape, centres, top, depth, tile, values, slots, 0)
                for k in range(0, n_sets, 4):
                    first, sums = min(k, len(coef) - 4), (zero, zero, zero, zero)
                    sums = multiply_add(sums, values, 0, width, coef, first * m + top, m, 1, depth)
                    spare = _set_down(sums, tile)
                    for own in range(k, min(k + 4, n_sets)):
                        at = (run * n_sets + own) * n + left
                        more = load(wide, tile, spare + (own - first) * width)
                        store_first(out, at, load_first(wide, out, at, filled) + more, filled)


@inlined
def _set_down(sums: Any, tile: Floats) -> int:
    """Into the tile's spare lines, where a loop can reach them. Returns where they start."""
    width = lanes(sums[0])
    spare = (len(tile) - 4) * width
    store(tile, spare, sums[0])
    store(tile, spare + width, sums[1])
    store(tile, spare + 2 * width, sums[2])
    store(tile, spare + 3 * width, sums[3])
    return spare


@inlined
def _values(
    shape: Shape,
    centres: Floats,
    top: int,
    depth: int,
    tile: Floats,
    out: Floats,
    slots: Ints,
    column: int,
) -> None:
    """`depth` centres from `top` on, against the tile."""
    (form, degree), zero, step = shape, zeros(tile, WIDE_BYTES), centres.shape[1]
    d, width = step - 1, lanes(zero)
    r = 0
    while r < depth:
        count, across = (4, step) if r + 4 <= depth else (1, 0)
        first, sums = (top + r) * step, (zero, zero, zero, zero)
        if form != DIFFERENCES:
            sums = multiply_add(sums, tile, 0, width, centres, first, across, 1, d)
        spare = _set_down(sums, tile)
        for i in range(count):
            centre = first + i * step
            offsets = load(zero, tile, d * width) + fill(zero, item(centres, centre + d))
            value = load(zero, tile, spare + i * width) + offsets
            if form == DIFFERENCES:
                value = _squared_distances(tile, centres, centre, d) * fill(zero, -0.5)
            if form == POWER:
                base, value = value, fill(zero, 1.0)
                for _ in range(degree):
                    value = value * base
            else:
                value = exp2(maximum(value, fill(zero, _LEAST_EXPONENT)))
            store(out, item(slots, r + i) * out.shape[1] + column, value)
        r += count


@inlined
def _squared_distances(tile: Floats, centres: Floats, centre: int, d: int) -> Any:
    total = zeros(tile, WIDE_BYTES)
    for j in range(d):
        apart = load(total, tile, j * lanes(total)) - fill(total, item(centres, centre + j))
        total = fma(apart, apart, total)
    return total
