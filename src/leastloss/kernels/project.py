"""Shifted rows times a matrix: predictions, residuals and changes of basis."""

from typing import Any

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.kernels.jit import given, inlined, kernel
from leastloss.kernels.layout import by_columns, row_major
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
    store_first,
    total,
    zeros,
)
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

_AHEAD = 1024  # numbers: about what arrives from memory in the time that one request takes
_FEW_ANSWERS = 24  # up to so many, columns are multiplied as they lie


def dot(X: Floats, origin: Floats, vector: Floats) -> Floats:
    """(X − origin) @ vector, in float64."""
    out = np.empty(len(X))
    _dot(given(X), given(origin), given(vector), out)
    return out


def project(
    X: Floats,
    origin: Floats,
    matrix: Floats,
    level: Floats | None = None,
    out: Floats | None = None,
) -> Floats:
    """(X − origin) @ matrix + level, in float64.

    X may also be `Columns`. `out` is in C order, and may be float32. A row's result does not depend
    on the others, except that many rows which lie by columns are summed in another order.
    """
    d, k = matrix.shape
    out = np.empty((X.shape[0], k)) if out is None else out
    if (columns := by_columns(X)) and k <= _FEW_ANSWERS:
        terms = np.zeros((d + 1, round_up(k, 4)))
        terms[:d, :k], terms[d, :k] = matrix, 0 if level is None else level
        _project_columns(*columns.located(), given(origin), terms, np.empty(4 * LANES), out)
        return out
    X = row_major(X)
    if k == 1 and out.dtype == np.float64:
        _dot(given(X), given(origin), given(matrix[:, 0]), out[:, 0])
        return out if level is None else np.add(out, level, out=out)
    if level is not None:  # a tile's rows end in 1
        matrix = np.concatenate([matrix, level[None]])
    panels, tile = in_panels(matrix), new_tile(d + 1)
    tile = tile[: len(tile) // 8 * 8]  # the kernel reads up to eight rows at a time
    _project(given(X), NO_TARGETS, or_unweighted(None), given(origin), panels, tile, out)
    return out


def in_panels(matrix: Floats) -> Floats:
    """Its columns, a vector's width at a time and padded with zeros: (panels, rows, lanes)."""
    d, k = matrix.shape
    n_panels = round_up(k, LANES) // LANES
    panels, whole = aligned_zeros((n_panels, d, LANES)), k // LANES
    panels[:whole] = matrix[:, : whole * LANES].reshape(d, whole, LANES).swapaxes(0, 1)
    panels[whole:, :, : k % LANES] = matrix[:, whole * LANES :]
    return panels


@kernel
def _dot(X: Floats, origin: Floats, vector: Floats, out: Floats) -> None:
    dot_rows(X, 0, len(X), origin, vector, out)


@inlined
def dot_rows(X: Floats, top: int, depth: int, origin: Floats, vector: Floats, out: Floats) -> None:
    """`dot` of `depth` rows, from row `top` on, into the start of `out`."""
    d, zero = X.shape[1], zeros(out, LINE_BYTES)
    whole = d - d % lanes(zero)
    last_origin = load_first(zero, origin, whole, d - whole)
    last_vector = load_first(zero, vector, whole, d - whole)
    for r in range(top, top + depth):
        prefetch(X, r * d + whole + _AHEAD)
        sums = (load_first(zero, X, r * d + whole, d - whole) - last_origin) * last_vector
        for j in range(0, whole, lanes(zero)):
            prefetch(X, r * d + j + _AHEAD)
            shifted = load(zero, X, r * d + j) - load(zero, origin, j)
            sums = fma(shifted, load(zero, vector, j), sums)
        put(out, r - top, total(sums))


@kernel
def _project(
    X: Floats, y: Floats, weights: Floats, origin: Floats, panels: Floats, tile: Floats, out: Floats
) -> None:
    (n, k), (height, width), d = out.shape, tile.shape, panels.shape[1]
    zero, line = zeros(tile, NARROW_BYTES), zeros(tile, LINE_BYTES)
    for top in range(0, n, height):
        depth = min(height, n - top)
        pack(X, y, weights, origin, top, depth, tile)
        wide = k if lanes(line) == LANES else (k + lanes(line) - 1) // LANES * LANES
        for j in range(0, wide, LANES):
            for r in range(0, depth, 4):
                sums = (zero, zero, zero, zero)
                sums = multiply_add(sums, panels, j * d, LANES, tile, r * width, width, 1, d)
                _write(out, top + r, depth - r, j, sums)
        if lanes(line) < LANES and wide < k:  # half a panel is left: twice the rows keep it busy
            for r in range(0, depth, 8):
                upper = lower = (line, line, line, line)
                for i in range(d):
                    start, at = wide * d + i * LANES, r * width + i
                    upper = multiply_add(upper, panels, start, 0, tile, at, width, 0, 1)
                    lower = multiply_add(lower, panels, start, 0, tile, at + 4 * width, width, 0, 1)
                _write(out, top + r, depth - r, wide, upper)
                _write(out, top + r + 4, depth - r - 4, wide, lower)


@kernel
def _project_columns(
    anchor: Floats, starts: Ints, origin: Floats, terms: Floats, scratch: Floats, out: Floats
) -> None:
    """A vector runs down the rows. The last row of `terms` is the level."""
    (n, k), d, width = out.shape, len(starts), terms.shape[1]
    zero = zeros(scratch, NARROW_BYTES)
    for top in range(0, n, LANES):
        for j in range(0, k, 4):
            s0 = s1 = s2 = s3 = zero
            for i in range(d):
                at = item(starts, i) + top
                for ahead in range(4 * LANES, 5 * LANES, 8):
                    prefetch(anchor, at + ahead)
                x = load_first(zero, anchor, at, n - top) - fill(zero, item(origin, i))
                term = i * width + j
                s0 = fma(x, fill(x, item(terms, term)), s0)
                s1 = fma(x, fill(x, item(terms, term + 1)), s1)
                s2 = fma(x, fill(x, item(terms, term + 2)), s2)
                s3 = fma(x, fill(x, item(terms, term + 3)), s3)
            sums = s0, s1, s2, s3
            for m in range(4):
                store(scratch, m * LANES, sums[m] + fill(zero, item(terms, d * width + j + m)))
            for m in range(min(4, k - j)):
                for r in range(min(LANES, n - top)):
                    put(out, (top + r) * k + j + m, item(scratch, m * LANES + r))


@inlined
def _write(out: Floats, row: int, n_rows: int, column: int, sums: Any) -> None:
    k = out.shape[1]
    for m in range(4):
        store_first(out, (row + m) * k + column, sums[m], k - column if m < n_rows else 0)
