"""A small penalised regression for each row of a sparse matrix: the step that fits ratings.

A row's entries pick vectors z from the other side and give them targets t and weights w. Its
coefficients x have the objective

    Σ w·(t − z·x)² + [x, −1]'·prior·[x, −1].

The last column of each side is a bias. So t is the entry's value less the other side's bias, and z
is that side's row with 1 in its place.

Each row's Gram matrix of [z, t] is summed on the matrix kernels' inner loop. Factorisations this
small do not fill a vector, so sixteen are made at once, a row in each lane. No lane affects
another, so a row's answer is the same to the bit whichever rows it is solved with.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from leastloss.arrays import Floats
from leastloss.kernels.jit import inlined, kernel
from leastloss.kernels.lanewise import inverse_root
from leastloss.kernels.lists import Lists, single
from leastloss.kernels.simd import (
    LINE_BYTES,
    NARROW_BYTES,
    fill,
    fma,
    item,
    load,
    load_first,
    prefetch,
    put,
    store,
    transpose,
    zeros,
)
from leastloss.kernels.tiles import aligned_zeros, multiply_add, round_up

_GROUP = LINE_BYTES // 4  # rows solved at once
_PANEL = NARROW_BYTES // 4  # columns of a Gram matrix summed at once
_TILE_HEIGHT = 64
_AHEAD = 12  # entries: how early the other side's vectors are fetched
_ROUNDING = 1e-6  # of the diagonal: it is added, and a column still without a pivot is dropped
_QUANTILE_BITS = 16
_NOTHING = single([])


class Regressions(NamedTuple):
    """What the rows' regressions share."""

    other: Floats
    prior: Floats


def solve_rows(
    lists: Lists, shared: Regressions, weights: Floats | None = None, key: int | None = None
) -> tuple[Floats, Floats, Floats]:
    """Each row's minimiser, a random step from it, and the least value of its objective.

    Without a `key` there are no steps. With one, minimiser + step is a draw from the density
    exp(−objective / 2), which depends only on the key and on the row's number.
    """
    equations = _equations(lists, shared, weights)
    n, d = len(lists), len(shared.prior) - 1
    # Rows are worked four at a time, and an odd stride spreads them over the cache's sets.
    factor = aligned_zeros((d + 4, round_up(d + 1, _GROUP) + 1, _GROUP), np.float32)
    sides = aligned_zeros((3, d + 1, _GROUP), np.float32)
    best, steps = np.empty((n, d), np.float32), np.empty((n, 0 if key is None else d), np.float32)
    objectives = np.empty(n, np.float32)
    quantiles = _NOTHING if key is None else _normal_quantiles()
    counter = np.uint64(((key or 0) + lists.start * d) % 2**64)
    _solve(equations, factor, sides, quantiles, counter, best, steps, objectives)
    return best, steps, objectives


def row_gradients(lists: Lists, shared: Regressions, at: Floats) -> tuple[Floats, Floats, Floats]:
    """Each row's gradient g at a point, its curvature g'·Hessian·g, and its objective there."""
    gradients, (curvatures, objectives) = np.empty(at.shape), np.empty((2, len(at)))
    _gradients(_equations(lists, shared, None), single(at), gradients, curvatures, objectives)
    return gradients, curvatures, objectives


def _equations(lists: Lists, shared: Regressions, weights: Floats | None) -> tuple[Any, ...]:
    """The arguments of `_sum_gram`, with room for a group's Gram matrices."""
    size = len(shared.prior)
    height, width = round_up(size, 4), round_up(size, _PANEL)
    prior = aligned_zeros((height, width), np.float32)
    prior[:size, :size] = shared.prior
    tile = aligned_zeros((_TILE_HEIGHT, width), np.float32)
    grams = aligned_zeros((_GROUP, height * width + _GROUP), np.float32)
    weights = _NOTHING if weights is None else single(weights)
    return *lists.arrays(), weights, single(shared.other), prior, tile, grams


@cache
def _normal_quantiles() -> Floats:
    from scipy.special import ndtri

    return single(ndtri((np.arange(1 << _QUANTILE_BITS) + 0.5) / (1 << _QUANTILE_BITS)))


@inlined
def _sum_gram(equations: Any, row: int, lane: int) -> None:
    """grams[lane] = prior + Σ w·[z, t]·[z, t]', in the lower triangle."""
    pointers, columns, values, weights, other, prior, tile, grams = equations
    d, width = other.shape[1], tile.shape[1]
    line, zero = zeros(tile, LINE_BYTES), zeros(tile, NARROW_BYTES)
    top, end, base = item(pointers, row), item(pointers, row + 1), lane * grams.shape[1]
    first = True
    while first or top < end:
        depth = min(_TILE_HEIGHT, end - top)
        for r in range(depth):
            entry, at = top + r, r * width
            source = item(columns, entry) * d
            coming = item(columns, min(entry + _AHEAD, len(columns) - 1)) * d
            root = math.sqrt(item(weights, entry)) if len(weights) else np.float32(1)
            j = 0
            while j < d:
                store(tile, at + j, load_first(line, other, source + j, d - j) * fill(line, root))
                prefetch(other, coming + j)
                j += _GROUP
            put(tile, at + d - 1, root)
            put(tile, at + d, (item(values, entry) - item(other, source + d - 1)) * root)
        for j in range(0, d + 1, _PANEL):
            for i in range(j, d + 1, 4):
                panel = multiply_add(
                    (zero, zero, zero, zero), tile, j, width, tile, i, 1, width, depth
                )
                for m in range(4):
                    at = (i + m) * width + j
                    so_far = load(zero, prior, at) if first else load(zero, grams, base + at)
                    store(grams, base + at, so_far + panel[m])
        top += depth
        first = False


@inlined
def _factorise(factor: Floats, sides: Floats) -> None:
    """Cholesky in every lane, by columns. sides[0] gets 1 / the diagonal, and then the last pivot.

    The last row, that of the targets, becomes L⁻¹·Z't, and its pivot is the least objective.
    """
    size, stride = sides.shape[1], factor.shape[1] * _GROUP
    zero = zeros(factor, LINE_BYTES)
    inverse = pivot = zero
    for j in range(size):
        column = j * _GROUP
        for i in range(j, size, 4):
            at = i * stride
            s0 = s1 = s2 = s3 = zero
            p = 0
            while p < column:
                x = load(zero, factor, j * stride + p)
                s0 = fma(x, load(zero, factor, at + p), s0)
                s1 = fma(x, load(zero, factor, at + stride + p), s1)
                s2 = fma(x, load(zero, factor, at + 2 * stride + p), s2)
                s3 = fma(x, load(zero, factor, at + 3 * stride + p), s3)
                p += _GROUP
            if i == j:
                diagonal = load(zero, factor, at + column)
                pivot, margin = diagonal - s0, diagonal * fill(zero, _ROUNDING)
                inverse = inverse_root(pivot + margin, margin * fill(zero, 0.5))
                store(sides, column, inverse)
            if j < size - 1:
                sums = s0, s1, s2, s3
                for m in range(4):
                    cell = at + m * stride + column
                    store(factor, cell, (load(zero, factor, cell) - sums[m]) * inverse)
    store(sides, (size - 1) * _GROUP, pivot)


@inlined
def _substitute(factor: Floats, sides: Floats, side: int, out: Floats, top: int) -> None:
    """Solve L'·x = sides[side] in every lane, and write the answers to `out` from row `top` on."""
    d, stride = out.shape[1], factor.shape[1] * _GROUP
    zero, base = zeros(factor, LINE_BYTES), side * sides.shape[1] * _GROUP
    for j in range(d - 1, -1, -1):
        x = load(zero, sides, base + j * _GROUP) * load(zero, sides, j * _GROUP)
        store(sides, base + j * _GROUP, x)
        p = 0
        while p < j * _GROUP:
            rest = fma(zero - x, load(zero, factor, j * stride + p), load(zero, sides, base + p))
            store(sides, base + p, rest)
            p += _GROUP
    for lane in range(min(_GROUP, len(out) - top)):
        for j in range(d):
            put(out, (top + lane) * d + j, item(sides, base + j * _GROUP + lane))


@inlined
def _normal(quantiles: Floats, counter: Any) -> float:
    """The standard normal draw with this number: the quantile that SplitMix64 picks."""
    x = counter * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return item(quantiles, np.intp(x >> np.uint64(64 - _QUANTILE_BITS)))


@kernel
def _solve(
    equations: Any,
    factor: Floats,
    sides: Floats,
    quantiles: Floats,
    counter: Any,
    best: Floats,
    steps: Floats,
    objectives: Floats,
) -> None:
    (n, d), stride = best.shape, factor.shape[1] * _GROUP
    width, grams, line = equations[-2].shape[1], equations[-1], zeros(factor, LINE_BYTES)
    for top in range(0, n, _GROUP):
        count = min(_GROUP, n - top)
        for lane in range(count):
            _sum_gram(equations, top + lane, lane)
        for i in range(d + 1):
            for j in range(0, i + 1, _GROUP):
                at = i * stride + j * _GROUP
                transpose(line, grams, i * width + j, grams.shape[1], factor, at, _GROUP)
        _factorise(factor, sides)
        for j in range(d):
            store(sides, (d + 1 + j) * _GROUP, load(line, factor, d * stride + j * _GROUP))
        _substitute(factor, sides, 1, best, top)
        for lane in range(count):
            put(objectives, top + lane, item(sides, d * _GROUP + lane))
            for j in range(steps.shape[1]):
                draw = _normal(quantiles, counter + np.uint64((top + lane) * d + j))
                put(sides, (2 * (d + 1) + j) * _GROUP + lane, draw)
        _substitute(factor, sides, 2, steps, top)


@kernel
def _gradients(
    equations: Any, at: Floats, gradients: Floats, curvatures: Floats, objectives: Floats
) -> None:
    (n, d), width, gram = at.shape, equations[-2].shape[1], equations[-1]
    for row in range(n):
        _sum_gram(equations, row, 0)
        objective, curvature = np.float64(item(gram, d * width + d)), 0.0
        for i in range(d):
            pull = item(gram, d * width + i)
            slope = -np.float64(pull)
            for j in range(d):
                slope += item(gram, max(i, j) * width + min(i, j)) * at[row, j]
            gradients[row, i] = 2 * slope
            objective += (slope - pull) * at[row, i]
        for i in range(d):
            below = item(gram, i * width + i) * gradients[row, i]
            for j in range(i):
                below += 2 * item(gram, i * width + j) * gradients[row, j]
            curvature += 2 * below * gradients[row, i]
        curvatures[row], objectives[row] = curvature, objective
