"""The regressions of `row_regressions`, for rows with far fewer entries than coefficients.

With a penalty Σ λ·x² and Z scaled by 1/√λ, the minimiser is Z'(ZZ' + I)⁻¹t / √λ, and the least
objective is t'(ZZ' + I)⁻¹t. That matrix has a line for each entry, and not for each coefficient.
It can be ill conditioned where the other is not, so the work is in float64.
"""

import math

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.kernels.jit import inlined, kernel
from leastloss.kernels.lists import Lists, single
from leastloss.kernels.simd import (
    LINE_BYTES,
    NARROW_BYTES,
    fill,
    fma,
    item,
    load,
    load_first,
    put,
    store,
    store_first,
    total,
    zeros,
)
from leastloss.kernels.tiles import LANES, aligned_zeros, round_up

_LINE = LINE_BYTES // 8
_ROUNDING = 1e-12  # of the diagonal, to which it is added


def solve_short_rows(
    lists: Lists, other: Floats, penalties: Floats, most: int
) -> tuple[Floats, Floats]:
    """Minimisers and least objectives. A row with over `most` entries is left unwritten."""
    n, d = len(lists), len(penalties)
    Z = aligned_zeros((most + 3, round_up(d, _LINE)))
    factor = aligned_zeros((most, round_up(most + 4, LANES)))
    best, objectives = np.empty((n, d), np.float32), np.empty(n, np.float32)
    _solve(*lists.arrays(), single(other), penalties**-0.5, Z, factor, best, objectives)
    return best, objectives


@kernel
def _solve(
    pointers: Ints,
    columns: Ints,
    values: Floats,
    other: Floats,
    scales: Floats,
    Z: Floats,
    factor: Floats,
    best: Floats,
    objectives: Floats,
) -> None:
    (n, d), width, stride, zero = best.shape, Z.shape[1], factor.shape[1], zeros(Z, LINE_BYTES)
    for row in range(n):
        first, m = item(pointers, row), item(pointers, row + 1) - item(pointers, row)
        if m > len(factor):
            continue
        for i in range(m):
            source = item(columns, first + i) * d
            for j in range(0, d, _LINE):
                z = load_first(zero, other, source + j, d - j) * load_first(zero, scales, j, d - j)
                store(Z, i * width + j, z)
            put(Z, i * width + d - 1, item(scales, d - 1))
        for i in range(m):
            _products(Z, i, m, factor)
            bias = item(other, item(columns, first + i) * d + d - 1)
            put(factor, i * stride + m, item(values, first + i) - bias)
        put(objectives, row, _solve_in_place(factor, m))
        for j in range(0, d, _LINE):
            x = zero
            for i in range(m):
                x = fma(fill(x, item(factor, i * stride + m)), load(x, Z, i * width + j), x)
            store_first(best, row * d + j, x * load_first(zero, scales, j, d - j), d - j)


@inlined
def _products(Z: Floats, i: int, m: int, factor: Floats) -> None:
    """Line i of ZZ' + I from its diagonal on, and up to three leftovers beyond its end."""
    width, line = Z.shape[1], i * factor.shape[1]
    for k in range(i, m, 4):
        s0 = s1 = s2 = s3 = zeros(Z, LINE_BYTES)
        for j in range(0, width, _LINE):
            z, at = load(s0, Z, i * width + j), k * width + j
            s0, s1 = fma(z, load(z, Z, at), s0), fma(z, load(z, Z, at + width), s1)
            s2, s3 = fma(z, load(z, Z, at + 2 * width), s2), fma(z, load(z, Z, at + 3 * width), s3)
        put(factor, line + k, total(s0))
        put(factor, line + k + 1, total(s1))
        put(factor, line + k + 2, total(s2))
        put(factor, line + k + 3, total(s3))
    put(factor, line + i, item(factor, line + i) * (1 + _ROUNDING) + 1)


@inlined
def _solve_in_place(factor: Floats, m: int) -> float:
    """From [A, t] to A⁻¹t in column m, through A = U'U. Returns t'A⁻¹t.

    Whole vectors are worked, but what lies left of the diagonal or right of t is never read.
    """
    stride, zero, objective = factor.shape[1], zeros(factor, NARROW_BYTES), 0.0
    for i in range(m):
        line, left, inverse = i * stride, i // LANES * LANES, 0.0
        for j in range(left, m + 1, LANES):
            rest = load(zero, factor, line + j)
            for p in range(i):
                above = load(zero, factor, p * stride + j)
                rest = fma(fill(zero, -item(factor, p * stride + i)), above, rest)
            if j == left:
                store(factor, line + j, rest)
                inverse = 1 / math.sqrt(item(factor, line + i))
            store(factor, line + j, rest * fill(zero, inverse))
        objective += item(factor, line + m) ** 2
    for i in range(m - 1, -1, -1):
        rest_of_t = item(factor, i * stride + m)
        for k in range(i + 1, m):
            rest_of_t -= item(factor, i * stride + k) * item(factor, k * stride + m)
        put(factor, i * stride + m, rest_of_t / item(factor, i * stride + i))
    return objective
