"""A rounded hinge loss and its gradient, in one pass that reads each row from memory once."""

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.kernels.jit import given, kernel
from leastloss.kernels.project import dot_rows
from leastloss.kernels.simd import (
    LINE_BYTES,
    fill,
    fma,
    item,
    lanes,
    load,
    load_first,
    put,
    store,
    zeros,
)
from leastloss.kernels.tiles import LANES, or_unweighted

_HEIGHT = 32


def hinge_loss(
    X: Floats,
    signs: Floats,
    weights: Floats | None,
    origin: Floats,
    line: Floats,
    shifts: Floats,
    width: float,
) -> tuple[float, Floats, Ints, int]:
    """For p = 1 − sign·[x − origin, 1]·line + shift, and c = clip(p, 0, width):

    Σ w·c·(p − c/2), minus its gradient, the rows with 0 < p < width, and how many have 0 < p.
    Rows of no weight are left out.
    """
    n, d = X.shape
    push, bent = np.zeros(d + LANES), np.empty(n, np.intp)
    rows = given(X), given(signs), or_unweighted(weights), given(shifts)
    scratch = np.empty(_HEIGHT), np.empty(_HEIGHT, np.intp)
    loss, n_bent, n_active = _hinge_loss(
        *rows, given(origin), given(line), float(width), *scratch, push, bent
    )
    return loss, push[: d + 1], bent[:n_bent], n_active


@kernel
def _hinge_loss(
    X: Floats,
    signs: Floats,
    weights: Floats,
    shifts: Floats,
    origin: Floats,
    line: Floats,
    width: float,
    forces: Floats,
    active: Ints,
    push: Floats,
    bent: Ints,
) -> tuple[float, int, int]:
    n, d = X.shape
    zero, level = zeros(push, LINE_BYTES), item(line, d)
    loss, net_force, n_bent, n_active = 0.0, 0.0, 0, 0
    for top in range(0, n, _HEIGHT):
        depth = min(_HEIGHT, n - top)
        dot_rows(X, top, depth, origin, line, forces)
        # The scores give way to the active rows' forces. Every row is written, to save a branch.
        count, tile_loss, tile_force = 0, 0.0, 0.0
        for row in range(top, top + depth):
            sign = item(signs, row)
            past = (1 - sign * (item(forces, row - top) + level)) + item(shifts, row)
            clipped = min(max(past, 0.0), width)
            force = clipped * item(weights, row) if len(weights) else clipped
            tile_loss += force * (past - clipped / 2)
            tile_force += force * sign
            put(forces, count, force * sign)
            put(active, count, row)
            put(bent, n_bent, row)
            count += force > 0
            n_bent += (force > 0) & (past < width)
        loss, net_force, n_active = loss + tile_loss, net_force + tile_force, n_active + count

        for j in range(0, d, lanes(zero)):
            shift, sums = load_first(zero, origin, j, d - j), zero
            for r in range(count):
                shifted = load_first(zero, X, item(active, r) * d + j, d - j) - shift
                sums = fma(shifted, fill(zero, item(forces, r)), sums)
            store(push, j, load(zero, push, j) + sums)
    put(push, d, net_force)
    return loss, n_bent, n_active
