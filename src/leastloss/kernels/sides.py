"""Sums of the rows on each side of a fit, in one pass that reads each row from memory once."""

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.kernels.jit import given, kernel
from leastloss.kernels.project import dot_rows
from leastloss.kernels.simd import (
    NARROW_BYTES,
    fill,
    fma,
    item,
    load,
    load_first,
    prefetch,
    put,
    store,
    zeros,
)
from leastloss.kernels.tiles import LANES, or_unweighted

_HEIGHT = 32


def sides(
    X: Floats,
    y: Floats,
    weights: Floats | None,
    origin: Floats,
    line: Floats,
    band: tuple[float, float],
    widths: Floats | None = None,
) -> tuple[Floats, Ints]:
    """For r = y − [x − origin, 1]·line, and a band of r that each row's width stretches:

    Σ w·[x − origin, 1, r] of the rows below it and of those above, and the rows within it.
    Rows of no weight are left out.
    """
    n, d = X.shape
    sums, within = np.zeros((2, d + LANES + 1)), np.empty(n, np.intp)
    rows = given(X), given(y), or_unweighted(weights), or_unweighted(widths)
    (low, high), scratch = map(float, band), np.empty(2 * _HEIGHT)
    count = _sides(*rows, given(origin), given(line), low, high, scratch, sums, within)
    return sums[:, : d + 2], within[:count]


@kernel
def _sides(
    X: Floats,
    y: Floats,
    weights: Floats,
    widths: Floats,
    origin: Floats,
    line: Floats,
    low: float,
    high: float,
    scratch: Floats,
    sums: Floats,
    within: Ints,
) -> int:
    (n, d), second = X.shape, sums.shape[1]
    zero, level, count = zeros(sums, NARROW_BYTES), item(line, d), 0
    weight_below = weight_above = sum_below = sum_above = 0.0
    for top in range(0, n, _HEIGHT):
        depth = min(_HEIGHT, n - top)
        dot_rows(X, top, depth, origin, line, scratch)
        # The fitted values give way to each side's weights. Every row is listed, to save a branch.
        for row in range(depth):
            w = item(weights, top + row) if len(weights) else 1.0
            width = item(widths, top + row) if len(widths) else 1.0
            r = item(y, top + row) - (item(scratch, row) + level) if w > 0 else 0.0
            below, above = w * (r < low * width), w * (r > high * width)
            weight_below, sum_below = weight_below + below, sum_below + below * r
            weight_above, sum_above = weight_above + above, sum_above + above * r
            put(scratch, row, below)
            put(scratch, _HEIGHT + row, above)
            put(within, count, top + row)
            count += below + above < w

        for j in range(0, d, LANES):
            shift, lower, upper = load_first(zero, origin, j, d - j), zero, zero
            for row in range(depth):
                prefetch(X, (top + _HEIGHT + row) * d + j)
                x = load_first(zero, X, (top + row) * d + j, d - j) - shift
                lower = fma(x, fill(zero, item(scratch, row)), lower)
                upper = fma(x, fill(zero, item(scratch, _HEIGHT + row)), upper)
            store(sums, j, load(zero, sums, j) + lower)
            store(sums, second + j, load(zero, sums, second + j) + upper)
    put(sums, d, weight_below)
    put(sums, d + 1, sum_below)
    put(sums, second + d, weight_above)
    put(sums, second + d + 1, sum_above)
    return count
