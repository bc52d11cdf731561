"""The leave-one-out errors of several linear fits at once."""

import numpy as np

from leastloss.arrays import Floats
from leastloss.kernels.jit import given, kernel
from leastloss.kernels.project import in_panels
from leastloss.kernels.simd import NARROW_BYTES, fill, fma, item, load, put, store, zeros
from leastloss.kernels.tiles import LANES, round_up

_LEAST_SLACK = 1e-12


def left_out_squares(y: Floats, fitted: Floats, room: Floats, leverages: Floats) -> Floats:
    """Σ ((y − fitted) / (room − leverage))² down each column. `y` and `room` are vectors."""
    sums = np.zeros(fitted.shape[1])
    _add_squares(given(y), given(fitted), given(room), given(leverages), sums)
    return sums


def inverse_diagonals(basis: Floats, multipliers: Floats, pivots: Floats) -> Floats:
    """q'(LDL')⁻¹q for each column q of the basis, and each of several bidiagonal L.

    Column k of `pivots` is a D, and of `multipliers` what lies left of its L's diagonal.
    """
    n, k = basis.shape[1], pivots.shape[1]
    columns = np.zeros((round_up(n, 2), len(basis)))
    columns[:n] = basis.T
    sums = np.empty((len(columns), round_up(k, LANES)))
    _add_solved(given(columns), in_panels(-multipliers), in_panels(1 / pivots), sums)
    return sums[:n, :k]


@kernel
def _add_solved(columns: Floats, multipliers: Floats, gains: Floats, sums: Floats) -> None:
    """Forward substitution, for two columns and a vector of factors at a time."""
    d, zero = columns.shape[1], zeros(sums, NARROW_BYTES)
    for j in range(0, sums.shape[1], LANES):
        for r in range(0, len(columns), 2):
            z0 = z1 = s0 = s1 = zero
            for i in range(d):
                at = j * d + i * LANES
                multiplier, gain = load(zero, multipliers, at), load(zero, gains, at)
                z0 = fma(multiplier, z0, fill(zero, item(columns, r * d + i)))
                z1 = fma(multiplier, z1, fill(zero, item(columns, (r + 1) * d + i)))
                s0, s1 = fma(z0 * gain, z0, s0), fma(z1 * gain, z1, s1)
            store(sums, r * sums.shape[1] + j, s0)
            store(sums, (r + 1) * sums.shape[1] + j, s1)


@kernel
def _add_squares(y: Floats, fitted: Floats, room: Floats, leverages: Floats, sums: Floats) -> None:
    n, k = fitted.shape
    for r in range(n):
        target, whole = item(y, r), item(room, r)
        for j in range(k):
            slack = max(whole - item(leverages, r * k + j), _LEAST_SLACK)
            error = (target - item(fitted, r * k + j)) / slack
            put(sums, j, item(sums, j) + error * error)
