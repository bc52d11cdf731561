"""Sequential minimal optimisation on a kernel matrix that is all at hand.

Each step moves weight from one coefficient to another. The pair is chosen by the second-order
rule of Fan, Chen and Lin (2005), in two passes of vector instructions.
"""

from typing import Any

import numpy as np

from leastloss.arrays import Floats, Ints, Mask
from leastloss.kernels.extremes import largest, maximum
from leastloss.kernels.jit import given, inlined, kernel
from leastloss.kernels.simd import (
    NARROW_BYTES,
    fill,
    fma,
    item,
    lanes,
    load,
    put,
    store,
    where_less,
    zeros,
)
from leastloss.kernels.tiles import LANES, aligned_zeros, round_up

COEF, RESIDUAL, LOW, HIGH, _DIAGONAL, _NUMBER = range(6)
"""The rows of a state."""

_FLAT = 1e-100  # stands in for a curvature of zero, where a step runs to a bound


def is_free(state: Floats) -> Mask:
    return (state[LOW] < state[COEF]) & (state[COEF] < state[HIGH])


def optimise(K: Floats, state: Floats, tol: float, most_steps: int) -> tuple[int, float]:
    """Update the state's coefficients and residuals. Returns the steps taken and the gap left.

    K's rows are padded to whole vectors, with any finite numbers.
    """
    n, width = K.shape
    padded = aligned_zeros((6, width))  # with no room to move, the padding is never chosen
    padded[:_DIAGONAL, :n], padded[_DIAGONAL, :n] = state, K.diagonal()
    padded[_NUMBER] = np.arange(width)
    outcome = _optimise(K, padded, tol, most_steps)
    state[:LOW] = padded[:LOW, :n]
    return outcome


def optimise_each(
    K: Floats, members: Ints, ends: Ints, states: Floats, tol: float, most_steps: Ints
) -> tuple[Ints, Floats]:
    """The same for many problems, whose rows of K and whose states lie end to end."""
    height = int(np.diff(ends).max())
    width = round_up(height, LANES)
    room = aligned_zeros((height, width), K.dtype), aligned_zeros((6, width))
    room[1][_NUMBER] = np.arange(width)
    steps, gaps = most_steps.astype(np.int64), np.empty(len(most_steps))
    _optimise_each(K, given(members), given(ends), states, tol, *room, steps, gaps)
    return steps, gaps


@kernel
def _optimise_each(
    K: Floats,
    members: Ints,
    ends: Ints,
    states: Floats,
    tol: float,
    part: Floats,
    state: Floats,
    steps: Ints,
    gaps: Floats,
) -> None:
    width, n_entries = state.shape[1], states.shape[1]
    for problem in range(len(steps)):
        first, n = item(ends, problem), item(ends, problem + 1) - item(ends, problem)
        for i in range(n):
            line = item(members, first + i) * K.shape[1]
            for j in range(n):
                put(part, i * width + j, item(K, line + item(members, first + j)))
            put(state, _DIAGONAL * width + i, item(part, i * width + i))
        for row in range(_DIAGONAL):
            for j in range(width):
                value = item(states, row * n_entries + first + j) if j < n else 0.0
                put(state, row * width + j, value)
        steps[problem], gaps[problem] = _optimise(part, state, tol, item(steps, problem))
        for row in range(LOW):
            for j in range(n):
                put(states, row * n_entries + first + j, item(state, row * width + j))


@kernel
def _optimise(K: Floats, state: Floats, tol: float, most_steps: int) -> tuple[int, float]:
    n = state.shape[1]
    i = j = steps = 0
    amount = 0.0
    while True:
        i, top = _move_and_find_taker(K, state, i, j, amount)
        j, gap = _find_giver(K, state, i, top)
        if not gap > tol or steps == most_steps:
            return steps, gap
        curvature = item(state, _DIAGONAL * n + i) + item(state, _DIAGONAL * n + j)
        curvature = max(curvature - 2.0 * item(K, i * n + j), _FLAT)
        a, high = item(state, i), item(state, HIGH * n + i)
        b, low = item(state, j), item(state, LOW * n + j)
        amount = min((top - item(state, RESIDUAL * n + j)) / curvature, high - a, b - low)
        put(state, i, high if amount == high - a else a + amount)  # a bound is met exactly
        put(state, j, low if amount == b - low else b - amount)
        steps += 1


@inlined
def _move_and_find_taker(K: Floats, state: Floats, i: int, j: int, amount: float) -> Any:
    """Apply the last step to the residuals, and find the largest whose coefficient may rise."""
    n, where = state.shape[1], zeros(state, NARROW_BYTES)
    best = never = fill(where, -np.inf)
    for at in range(0, n, lanes(where)):
        change = load(where, K, j * n + at) - load(where, K, i * n + at)
        residual = fma(change, fill(where, amount), load(where, state, RESIDUAL * n + at))
        store(state, RESIDUAL * n + at, residual)
        coef, high = load(where, state, at), load(where, state, HIGH * n + at)
        residual = where_less(coef, high, residual, never)
        where = where_less(best, residual, load(where, state, _NUMBER * n + at), where)
        best = maximum(residual, best)
    return _place_of_largest(best, where), largest(best)


@inlined
def _find_giver(K: Floats, state: Floats, i: int, top: float) -> Any:
    """The partner with which i gains most, and the widest gap between i and any partner."""
    n, zero = state.shape[1], zeros(state, NARROW_BYTES)
    best = where = widest = zero
    own = fill(zero, item(state, _DIAGONAL * n + i))
    for at in range(0, n, lanes(zero)):
        gap = maximum(fill(zero, top) - load(zero, state, RESIDUAL * n + at), zero)
        gap = where_less(load(zero, state, LOW * n + at), load(zero, state, at), gap, zero)
        diagonals = own + load(zero, state, _DIAGONAL * n + at)
        curvature = fma(load(zero, K, i * n + at), fill(zero, -2.0), diagonals)
        gain = gap * gap / maximum(curvature, fill(zero, _FLAT))
        where = where_less(best, gain, load(zero, state, _NUMBER * n + at), where)
        best, widest = maximum(gain, best), maximum(gap, widest)
    return _place_of_largest(best, where), largest(widest)


@inlined
def _place_of_largest(values: Any, places: Any) -> int:
    return int(largest(where_less(values, fill(values, largest(values)), fill(values, 0), places)))
