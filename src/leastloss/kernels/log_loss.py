"""The two-class logistic loss and its derivatives, with each row read from memory once."""

import math
from typing import Any

import numpy as np

from leastloss.arrays import Floats
from leastloss.kernels import extremes  # noqa: F401  (it defines the division of vectors)
from leastloss.kernels.exponential import exp2
from leastloss.kernels.jit import given, inlined, kernel
from leastloss.kernels.simd import (
    LINE_BYTES,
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
    where_less,
    zeros,
)

UNDERFLOW = 700.0
"""Log odds beyond this leave the less likely class no probability."""

_HEIGHT = 32
_ONES = np.ones(_HEIGHT)  # the weights of any tile, where there are none
_ATANH = tuple(2 / k for k in range(33, 0, -2))  # enough terms of 2·atanh(s) / s for s ≤ 1/3


def log_loss(
    X: Floats, y: Floats, weights: Floats | None, origin: Floats, line: Floats
) -> tuple[float, Floats, Floats]:
    """For log odds [x − origin, 1]·line and y of 0 or 1: the loss, its gradient, and w·p(1 − p)."""
    n, d = X.shape
    gradient, curvature, forces = np.zeros(d + 8), np.empty(n), np.zeros(_HEIGHT)
    inputs = (
        given(X),
        given(y),
        given(_ONES if weights is None else weights),
        given(origin),
        given(line),
    )
    return _log_loss(*inputs, forces, gradient, curvature), gradient[: d + 1], curvature


@kernel
def _log_loss(
    X: Floats,
    y: Floats,
    weights: Floats,
    origin: Floats,
    line: Floats,
    forces: Floats,
    gradient: Floats,
    curvature: Floats,
) -> float:
    n, d = X.shape
    zero = losses = net_force = zeros(forces, LINE_BYTES)
    one, level, step = fill(zero, 1.0), fill(zero, item(line, d)), lanes(zero)
    whole = d - d % step
    last_origin = load_first(zero, origin, whole, d - whole)
    last_line = load_first(zero, line, whole, d - whole)
    for top in range(0, n, _HEIGHT):
        depth = min(_HEIGHT, n - top)
        # The next tile is fetched evenly, half in this loop and half in the last.
        ahead = (top + _HEIGHT) * d
        for r in range(depth):
            at = (top + r) * d
            sums = (load_first(zero, X, at + whole, d - whole) - last_origin) * last_line
            for j in range(0, whole, step):
                prefetch(X, ahead + (r * d + j) // 2)
                sums = fma(load(zero, X, at + j) - load(zero, origin, j), load(zero, line, j), sums)
            put(forces, r, total(sums))

        for r in range(0, depth, step):
            at, count = top + r, depth - r
            w = load_first(zero, weights, at if len(weights) == n else r, count)
            against = fma(load_first(zero, y, at, count), fill(zero, -2.0), one)
            loss, slope, bend = _of_log_odds(against * (load(zero, forces, r) + level))
            force = w * slope * against
            losses, net_force = fma(w, loss, losses), net_force + force
            store(forces, r, force)
            store_first(curvature, at, w * bend, count)

        for j in range(0, d, step):
            shift, sums = load_first(zero, origin, j, d - j), zero
            for r in range(depth):
                prefetch(X, ahead + ((d + j) * _HEIGHT + r * step) // 2)
                x = load_first(zero, X, (top + r) * d + j, d - j) - shift
                sums = fma(x, fill(zero, item(forces, r)), sums)
            store(gradient, j, load(zero, gradient, j) + sums)
    put(gradient, d, total(net_force))
    return total(losses)


@inlined
def _of_log_odds(wrong: Any) -> Any:
    """log(1 + eˣ) and its two derivatives, by way of odds under 1, so that nothing overflows."""
    zero, one, limit = fill(wrong, 0.0), fill(wrong, 1.0), fill(wrong, UNDERFLOW)
    size = where_less(wrong, zero, zero - wrong, wrong)
    odds = where_less(size, limit, exp2(size * fill(wrong, -1 / math.log(2))), zero)
    likelier, s = one / (one + odds), odds / (one + one + odds)
    series = zero
    for term in _ATANH:  # log(1 + odds) = 2·atanh(s)
        series = fma(series, s * s, fill(wrong, term))
    loss = fma(series, s, where_less(wrong, zero, zero, wrong))
    return loss, where_less(wrong, zero, odds, one) * likelier, odds * likelier * likelier
