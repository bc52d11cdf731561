"""Work on each column apart from the others: sums, ranges and rescaling."""

import numpy as np

from leastloss.arrays import Floats
from leastloss.kernels.jit import given, kernel
from leastloss.kernels.simd import (
    LINE_BYTES,
    fill,
    fma,
    item,
    lanes,
    load,
    load_first,
    prefetch,
    store,
    store_first,
    total,
    zeros,
)
from leastloss.kernels.tiles import LANES, or_unweighted, round_up

_HEIGHT = 64  # rows that are summed in registers
_FOLD = 16  # so many short rows are taken as one, to fill the vectors
_SHORT_TO_SUM, _MANY_TO_SUM = 4, 10_000  # the columns and the rows at which that pays
_SHORT_TO_SCALE, _MANY_TO_SCALE = 63, 256


def column_sums(X: Floats, weights: Floats | None, origin: Floats) -> tuple[Floats, Floats]:
    """Σw(x − origin) and Σw(x − origin)², in float64. Weights may be negative."""
    n, d = X.shape
    if weights is None and 0 < d <= _SHORT_TO_SUM and n > _MANY_TO_SUM:
        whole = n - n % _FOLD
        folded = column_sums(X[:whole].reshape(-1, _FOLD * d), None, np.tile(origin, _FOLD))
        sums, squares = np.reshape(folded, (2, _FOLD, d)).sum(axis=1)
        rest = X[whole:] - origin
        return sums + rest.sum(axis=0), squares + (rest * rest).sum(axis=0)
    sums, squares = np.zeros((2, round_up(d, LANES)))
    _add_column_sums(given(X), or_unweighted(weights), given(origin), sums, squares)
    return sums[:d], squares[:d]


def column_range(X: Floats) -> Floats:
    """The greatest of −x and of x in each column, so that one maximum merges both bounds."""
    bounds = np.full((2, X.shape[1]), -np.inf)
    _widen(given(X), bounds)
    return bounds


def rescale(
    X: Floats, before: Floats, factor: Floats, after: Floats, out: Floats | None = None
) -> tuple[Floats, bool]:
    """(X − before)·factor + after in X's type, and whether it is all finite. `out` may be X."""
    out = np.empty(X.shape, X.dtype) if out is None else out
    if X.shape[1] <= _SHORT_TO_SCALE and len(X) > _MANY_TO_SCALE:
        before, factor, after = np.tile([before, factor, after], _FOLD)
    return out, _rescale(given(X), given(before), given(factor), given(after), out) == 0


@kernel
def _widen(X: Floats, bounds: Floats) -> None:
    for r in range(len(X)):
        for j in range(X.shape[1]):
            bounds[0, j] = max(bounds[0, j], -X[r, j])
            bounds[1, j] = max(bounds[1, j], X[r, j])


@kernel
def _rescale(X: Floats, before: Floats, factor: Floats, after: Floats, out: Floats) -> float:
    zero = nan_if_not_finite = zeros(before, LINE_BYTES)
    for start in range(0, X.size, len(before)):
        d = min(len(before), X.size - start)
        whole = d - d % lanes(zero)
        for j in range(0, whole, lanes(zero)):
            x = load(zero, X, start + j) - load(zero, before, j)
            x = fma(x, load(zero, factor, j), load(zero, after, j))
            store(out, start + j, x)
            nan_if_not_finite = nan_if_not_finite + (x - x)
        left = d - whole
        x = load_first(zero, X, start + whole, left) - load_first(zero, before, whole, left)
        x = fma(x, load_first(zero, factor, whole, left), load_first(zero, after, whole, left))
        store_first(out, start + whole, x, left)
        nan_if_not_finite = nan_if_not_finite + (x - x)
    return total(nan_if_not_finite)


@kernel
def _add_column_sums(
    X: Floats, weights: Floats, origin: Floats, sums: Floats, squares: Floats
) -> None:
    n, d = X.shape
    zero = zeros(sums, LINE_BYTES)
    for top in range(0, n, _HEIGHT):
        for j in range(0, d, lanes(zero)):
            shift, first, second = load_first(zero, origin, j, d - j), zero, zero
            for r in range(top, min(top + _HEIGHT, n)):
                prefetch(X, (r + _HEIGHT) * d + j)
                shifted = load_first(zero, X, r * d + j, d - j) - shift
                weighted = shifted * fill(zero, item(weights, r) if len(weights) else 1.0)
                first, second = first + weighted, fma(weighted, shifted, second)
            store(sums, j, load(zero, sums, j) + first)
            store(squares, j, load(zero, squares, j) + second)
