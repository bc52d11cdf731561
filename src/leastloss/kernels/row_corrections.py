"""The regressions of `row_regressions`, for rows whose own entries only correct a shared matrix.

For events, every row's matrix is the same Q'Q + penalty plus a few terms of its own. Where the
other side has been whitened by the shared part, a row minimises

    |x|² + Σ w·(z·x)² − 2·Σ (1 + w)·z·x.

Since Σ z·z' ≤ I, the condition number is at most 1 + max w, and mostly near 1. Conjugate gradients
then finish in a few passes over the entries, at a fraction of the cost of one Gram matrix.
"""

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.kernels.jit import inlined, kernel
from leastloss.kernels.lists import Lists, single
from leastloss.kernels.simd import (
    LINE_BYTES,
    fill,
    fma,
    item,
    load,
    prefetch,
    store,
    total,
    zeros,
)
from leastloss.kernels.tiles import aligned_zeros

STEP = LINE_BYTES // 4
"""The other side's width must be a multiple of this."""

_TOLERANCE = 1e-6  # on the squared residual, and so on the objective, as a share of the first
_AHEAD = 16  # entries: how early the other side's vectors are fetched


def correct_rows(lists: Lists, whitened: Floats) -> tuple[Floats, Floats]:
    """Each row's minimiser and its objective. The lists' values are the weights w."""
    n, d = len(lists), whitened.shape[1]
    best, objectives = np.zeros((n, d), np.float32), np.empty(n, np.float32)
    _correct_rows(
        *lists.arrays(), single(whitened), aligned_zeros((3, d), np.float32), best, objectives
    )
    return best, objectives


@inlined
def _add_terms(
    columns: Ints, weights: Floats, first: int, end: int, other: Floats, work: Floats, is_pull: bool
) -> None:
    """Add Σ w·(z·work[0])·z to work[1], or else the pull Σ (1 + w)·z. Four entries go at once."""
    d, zero, last = other.shape[1], zeros(work, LINE_BYTES), end - 1
    for at in range(first, end, 4):
        z0, z1 = item(columns, at) * d, item(columns, min(at + 1, last)) * d
        z2, z3 = item(columns, min(at + 2, last)) * d, item(columns, min(at + 3, last)) * d
        w0, w1 = item(weights, at), item(weights, min(at + 1, last))
        w2, w3 = item(weights, min(at + 2, last)), item(weights, min(at + 3, last))
        if is_pull:
            one = np.float32(1)
            w0, w1, w2, w3 = w0 + one, w1 + one, w2 + one, w3 + one
            for coming in range(at + _AHEAD, min(at + _AHEAD + 4, len(columns))):
                for j in range(0, d, STEP):
                    prefetch(other, item(columns, coming) * d + j)
        else:
            s0 = s1 = s2 = s3 = zero
            j = 0
            while j < d:
                x = load(zero, work, j)
                s0, s1 = fma(x, load(x, other, z0 + j), s0), fma(x, load(x, other, z1 + j), s1)
                s2, s3 = fma(x, load(x, other, z2 + j), s2), fma(x, load(x, other, z3 + j), s3)
                j += STEP
            w0, w1, w2, w3 = w0 * total(s0), w1 * total(s1), w2 * total(s2), w3 * total(s3)
        s0, s1 = fill(zero, w0), fill(zero, w1) if at + 1 < end else zero
        s2, s3 = fill(zero, w2) if at + 2 < end else zero, fill(zero, w3) if at + 3 < end else zero
        j = 0
        while j < d:
            x = fma(s0, load(zero, other, z0 + j), s1 * load(zero, other, z1 + j))
            x = fma(s2, load(zero, other, z2 + j), fma(s3, load(zero, other, z3 + j), x))
            store(work, d + j, load(zero, work, d + j) + x)
            j += STEP


@inlined
def _dot(work: Floats, a: int, b: int) -> float:
    d, products = work.shape[1], zeros(work, LINE_BYTES)
    for j in range(0, d, STEP):
        products = fma(load(products, work, a * d + j), load(products, work, b * d + j), products)
    return total(products)


@kernel
def _correct_rows(
    pointers: Ints,
    columns: Ints,
    weights: Floats,
    other: Floats,
    work: Floats,
    best: Floats,
    objectives: Floats,
) -> None:
    """The rows of `work` are the direction, the matrix times it, and the residual."""
    (n, d), zero = best.shape, zeros(work, LINE_BYTES)
    for row in range(n):
        first, end = item(pointers, row), item(pointers, row + 1)
        for j in range(0, d, STEP):
            store(work, d + j, zero)
        _add_terms(columns, weights, first, end, other, work, True)
        for j in range(0, d, STEP):
            store(work, j, load(zero, work, d + j))
            store(work, 2 * d + j, load(zero, work, d + j))
        remaining, objective = _dot(work, 2, 2), np.float32(0)
        enough = _TOLERANCE * remaining
        for _ in range(2 * d):
            if remaining <= enough:
                break
            _add_terms(columns, weights, first, end, other, work, False)
            length = remaining / _dot(work, 0, 1)
            objective -= length * remaining
            step = fill(zero, length)
            for j in range(0, d, STEP):
                store(
                    best, row * d + j, fma(step, load(zero, work, j), load(zero, best, row * d + j))
                )
                store(work, 2 * d + j, load(zero, work, 2 * d + j) - step * load(zero, work, d + j))
            before, remaining = remaining, _dot(work, 2, 2)
            kept = fill(zero, remaining / before)
            for j in range(0, d, STEP):
                direction = fma(kept, load(zero, work, j), load(zero, work, 2 * d + j))
                store(work, j, direction)
                store(work, d + j, direction)
        objectives[row] = objective
