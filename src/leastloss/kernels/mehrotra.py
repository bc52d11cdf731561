"""Mehrotra's predictor-corrector steps, for the problem that `solvers/central_path.py` states.

The table has a column for each row of Z, and the rows named below. Its padding has no weight, and
no step moves it.
"""

import math
from typing import Any

import numpy as np

from leastloss.arrays import Floats
from leastloss.kernels.extremes import largest, maximum
from leastloss.kernels.gram import add_gram
from leastloss.kernels.jit import inlined, kernel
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
    store_first,
    total,
    zeros,
)

U, V, B, A, Y, WEIGHT, SHARE, CURVED, _RESIDUAL, _FITTED, _FORCE, _DU, _DV, _DB, _DA = range(15)
HEIGHT = _DA + 1

_INSIDE = 0.9995  # the share of the way to the boundary that a step goes
_UNRESOLVED = 1e-15  # a pivot, as a share of its diagonal entry
_TILE = 32  # rows


@kernel
def advance(
    Z: Floats,
    ridge: Floats,
    costs: tuple[float, ...],
    goal: tuple[float, float, float],
    theta: Floats,
    table: Floats,
    move: Floats,
    for_gram: Any,
    root: Floats,
    n_steps: int,
) -> tuple[int, float, float]:
    """Step until gap ≤ tol·min(objective, ceiling) + floor. Returns the steps, gap and that min.

    Each step needs R with R'R = Z'·diag(table[CURVED])·Z + diag(ridge). If `for_gram` has no tile,
    the caller has put that in `root`, and asks for one step.
    """
    (m, k), (tol, ceiling, floor), (no_targets, curved, origin, tile) = Z.shape, goal, for_gram
    is_linear, step = costs[2] == 0, 0
    for j in range(k):
        is_linear &= ridge[j] == 0
    while True:
        dot_rows(Z, 0, m, origin, theta, table[_FITTED])
        size = _settle(table, costs)
        for j in range(k):
            size += ridge[j] * theta[j] * theta[j] / 2
        gap, size = _gap(table, 0.0, 0.0), min(size, ceiling)
        if not gap > tol * size + floor or step == n_steps:
            return step, gap, size
        if len(tile):
            for at in range(root.size):
                put(root, at, 0.0)
            add_gram(Z, no_targets, curved, origin, tile, root)
            _factorise(root, ridge)

        # Predict how far the gap could fall, aim for a μ to suit, and correct for the path's bend.
        mu = trust = primal = dual = 0.0
        for _ in range(2):
            _aim(table, m, costs, mu, trust)
            _newton_step(Z, table[_FORCE], ridge, theta, root, move)
            dot_rows(Z, 0, m, origin, move, table[_FITTED])
            primal, dual = _complete(table, m, costs[2])
            if not is_linear:
                primal = dual = min(primal, dual)
            fall = min(_gap(table, primal, dual) / gap, 1.0)
            mu = fall * fall * fall * gap / 2
            trust = 1.0 if costs[2] else math.sqrt(primal * dual)

        for j in range(k):
            theta[j] += primal * move[j]
        for row in range(4):
            for i in range(m):
                table[U + row, i] += (primal if row < 2 else dual) * table[_DU + row, i]
        step += 1


@inlined
def _get(table: Floats, row: int, i: int) -> Any:
    return load(zeros(table, LINE_BYTES), table, row * table.shape[1] + i)


@inlined
def _four(table: Floats, first: int, i: int) -> Any:
    zero, at, step = zeros(table, LINE_BYTES), first * table.shape[1] + i, table.shape[1]
    return (
        load(zero, table, at),
        load(zero, table, at + step),
        load(zero, table, at + 2 * step),
        load(zero, table, at + 3 * step),
    )


@inlined
def _settle(table: Floats, costs: Any) -> float:
    """The residuals and the curvature at this point, and its loss."""
    width, loss = table.shape[1], zeros(table, LINE_BYTES)
    above, below, bend = fill(loss, costs[0]), fill(loss, costs[1]), fill(loss, costs[2])
    for i in range(0, width, lanes(loss)):
        (u, v, b, a), (y, w, _, _) = _four(table, U, i), _four(table, Y, i)
        store(table, _RESIDUAL * width + i, y - _get(table, _FITTED, i))
        store(table, CURVED * width + i, w / (u / fma(bend, u, b) + v / a))
        loss = fma(w, fma(bend * fill(u, 0.5), u, above) * u + below * v, loss)
    return total(loss)


@inlined
def _gap(table: Floats, primal: float, dual: float) -> float:
    """Σ w·(b·u + a·v), after so much of the step in the table."""
    gap = zeros(table, LINE_BYTES)
    p, d = fill(gap, primal), fill(gap, dual)
    for i in range(0, table.shape[1], lanes(gap)):
        (u, v, b, a), (du, dv, db, da) = _four(table, U, i), _four(table, _DU, i)
        slack = fma(d, db, b) * fma(p, du, u) + fma(d, da, a) * fma(p, dv, v)
        gap = fma(_get(table, WEIGHT, i), slack, gap)
    return total(gap)


@inlined
def _aim(table: Floats, m: int, costs: Any, mu: float, trust: float) -> None:
    """δu and δv as they would be if a stayed put, and the residual that those would leave.

    `trust` is the share of the last step's second-order term to correct for.
    """
    width, zero = table.shape[1], zeros(table, LINE_BYTES)
    below, second = fill(zero, costs[1]), fill(zero, trust)
    for i in range(0, m, lanes(zero)):
        (u, v, b, a), (du, dv, db, da) = _four(table, U, i), _four(table, _DU, i)
        _, w, share, curved = _four(table, Y, i)
        target = fill(zero, mu) * share
        new_u = u if costs[2] else (target - second * du * db) / b
        new_v = (target - second * dv * da) / a
        left = _get(table, _RESIDUAL, i) + (new_v - new_u)
        store_first(table, _DU * width + i, new_u - u, m - i)
        store_first(table, _DV * width + i, new_v - v, m - i)
        store_first(table, _DA * width + i, left, m - i)
        store(table, _FORCE * width + i, fma(curved, left, w * (a - below)))


@inlined
def _complete(table: Floats, m: int, bend: float) -> tuple[float, float]:
    """The step that follows from θ's, and how much of it keeps u and v, and b and a, positive."""
    width, zero = table.shape[1], zeros(table, LINE_BYTES)
    primal = dual = fill(zero, _INSIDE)
    for i in range(0, m, lanes(zero)):
        (u, v, b, a), (du, dv, _, left) = _four(table, U, i), _four(table, _DU, i)
        u_per_a, v_per_a = fill(u, 1 / bend) if bend else u / b, v / a
        da = (left - _get(table, _FITTED, i)) / (u_per_a + v_per_a)
        du, dv = fma(u_per_a, da, du), dv - v_per_a * da
        db = zero if bend else zero - da
        for row, change in enumerate((du, dv, db, da)):
            store(table, (_DU + row) * width + i, change)
        primal = maximum(zero - du / u, maximum(zero - dv / v, primal))
        dual = maximum(zero - db / b, maximum(zero - da / a, dual))
    return _INSIDE / largest(primal), _INSIDE / largest(dual)


@inlined
def _factorise(G: Floats, ridge: Floats) -> None:
    """Cholesky of G + diag(ridge), into the upper triangle. A lost pivot's unknown gets no step."""
    k = len(ridge)
    for i in range(k):
        G[i, i] += ridge[i]
        least = _UNRESOLVED * G[i, i]
        for p in range(i):
            factor = G[p, i]
            for j in range(np.uintp(i), np.uintp(k)):
                G[i, j] -= factor * G[p, j]
        G[i, i] = math.sqrt(G[i, i]) if G[i, i] > least else math.inf
        for j in range(i + 1, k):
            G[i, j] /= G[i, i]


@inlined
def _newton_step(
    Z: Floats, forces: Floats, ridge: Floats, theta: Floats, R: Floats, move: Floats
) -> None:
    """move = (R'R)⁻¹·(Z'·forces − ridge·θ)."""
    (m, k), zero = Z.shape, zeros(move, LINE_BYTES)
    for j in range(k):
        move[j] = -ridge[j] * theta[j]
    for top in range(0, m, _TILE):
        for j in range(0, k, lanes(zero)):
            sums = zero
            for r in range(top, min(top + _TILE, m)):
                sums = fma(load_first(zero, Z, r * k + j, k - j), fill(zero, item(forces, r)), sums)
            store(move, j, load(zero, move, j) + sums)
    for i in range(k):
        move[i] /= R[i, i]
        for j in range(i + 1, k):
            put(move, j, item(move, j) - move[i] * item(R, i * R.shape[1] + j))
    for i in range(k - 1, -1, -1):
        rest = move[i]
        for j in range(i + 1, k):
            rest -= item(R, i * R.shape[1] + j) * item(move, j)
        move[i] = rest / R[i, i]
