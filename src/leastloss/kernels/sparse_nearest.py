"""What `nearest` and `distances` do, for CSR rows, in time that follows their stored numbers.

Sparse rows cannot be shifted, so |x|² + |c|² − 2x·c is taken as it stands, in float64. Where that
cancels digits or leaves a label in doubt, the row is spread out and direct differences decide. The
labels are therefore those of the dense rows. Each row names a column at most once.
"""

from typing import Any

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.kernels.distances import CANCELLED, squared_distance
from leastloss.kernels.jit import given, inlined, kernel
from leastloss.kernels.simd import NARROW_BYTES, fill, fma, item, load, put, store, zeros
from leastloss.kernels.tallies import COST, WEIGHT, new_tallies, weight_of
from leastloss.kernels.tiles import LANES, aligned_zeros, or_unweighted, round_up

_ROUNDING = 8 * float(np.finfo(np.float64).eps)  # for each term of a sum
_NOTHING: Floats = np.empty((0, 0))


class SparseAssignment:
    """As `nearest.Assignment`. A pass costs so little that it keeps no bounds."""

    def __init__(self, X: Any, weights: Floats | None = None) -> None:
        self.X, self.weights, self._stored = X, or_unweighted(weights), _arrays(X)
        self._centres = self._tallies = _NOTHING

    def relabel(self, centres: Floats) -> None:
        self.labels, self._squares = _measure(self._stored, centres, _NOTHING)
        self._centres = centres

    def follow(self, centres: Floats) -> Floats:
        if centres is not self._centres:
            self.relabel(centres)
            self._tallies = self._tally(self.weights)
        return self._tallies

    def errors(self) -> Floats:
        return np.where(self.weights > 0, self._squares, 0) if len(self.weights) else self._squares

    def beyond(self, normals: Floats, levels: Floats) -> Floats:
        weights = np.empty(len(self.labels))
        levels = levels + np.vecdot(self._centres, normals)
        _weights_beyond(*self._stored, self.weights, self.labels, normals, levels, weights)
        return self._tally(given(weights))

    def _tally(self, weights: Floats) -> Floats:
        centres, (k, d) = self._centres, self._centres.shape
        tallies, room = new_tallies(k, d), (np.vecdot(centres, centres), np.zeros(k), np.zeros(d))
        _add_rows(*self._stored, weights, self.labels, self._squares, centres, *room, tallies)
        return tallies


def squared_distances(X: Any, centres: Floats) -> Floats:
    """From each row to each centre, to about twelve digits."""
    out = np.empty((X.shape[0], len(centres)))
    _measure(_arrays(X), given(centres), out)
    return out


def _arrays(X: Any) -> tuple[Ints, Ints, Floats]:
    return given(X.indptr), given(X.indices), given(X.data)


def _measure(
    stored: tuple[Ints, Ints, Floats], centres: Floats, out: Floats
) -> tuple[Ints, Floats]:
    n, (k, d) = len(stored[0]) - 1, centres.shape
    labels, squares, norms = np.empty(n, np.int32), np.empty(n), np.vecdot(centres, centres)
    panels = aligned_zeros((round_up(k, LANES) // LANES, d, LANES))
    room = panels, np.empty(len(panels) * LANES), np.zeros((1, d))
    _measure_rows(*stored, centres, norms, norms.max(), *room, labels, squares, out)
    return labels, squares


@kernel
def _measure_rows(
    pointers: Ints,
    columns: Ints,
    values: Floats,
    centres: Floats,
    norms: Floats,
    longest: float,
    panels: Floats,
    found: Floats,
    spread: Floats,
    labels: Ints,
    squares: Floats,
    out: Floats,
) -> None:
    """Every squared distance into `out`, or if that is empty, the least and its centre."""
    (k, d), zero = centres.shape, zeros(panels, NARROW_BYTES)
    for j in range(d):
        for c in range(k):
            put(panels, (c // LANES * d + j) * LANES + c % LANES, -2 * item(centres, c * d + j))
    for row in range(len(labels)):
        first, end = item(pointers, row), item(pointers, row + 1)
        for panel in range(len(panels)):
            products, norm = zero, 0.0
            for at in range(first, end):
                value, line = np.float64(item(values, at)), (panel * d + item(columns, at)) * LANES
                products = fma(fill(zero, value), load(zero, panels, line), products)
                norm += value * value
            store(found, panel * LANES, products + fill(zero, norm))

        label, best, second = -1, np.inf, np.inf
        for c in range(k):
            squared = item(found, c) + item(norms, c)
            second = min(second, max(best, squared))
            label, best = c if squared < best else label, min(best, squared)
        reach = best + (d + 4) * _ROUNDING * (norm + longest)  # up to here, any may be the least
        is_tied = not len(out) and not second > reach
        if len(out) or is_tied or not CANCELLED * (norm + longest) <= best < np.inf:
            label, best = -1, np.inf
            _spread_out(columns, values, first, end, spread, True)
            for c in range(k):
                squared = item(found, c) + item(norms, c)
                is_sound = CANCELLED * (norm + item(norms, c)) < squared < np.inf
                if not is_sound or (is_tied and squared <= reach):
                    squared = squared_distance(spread, 0, centres, c)
                if len(out):
                    put(out, row * k + c, squared)
                label, best = c if squared < best else label, min(best, squared)
            _spread_out(columns, values, first, end, spread, False)
        put(labels, row, label)
        put(squares, row, best)


@inlined
def _spread_out(
    columns: Ints, values: Floats, first: int, end: int, spread: Floats, is_wanted: bool
) -> None:
    """Write a row's numbers among the zeros of `spread`, or wipe them."""
    for at in range(first, end):
        put(spread, item(columns, at), item(values, at) if is_wanted else 0.0)


@kernel
def _add_rows(
    pointers: Ints,
    columns: Ints,
    values: Floats,
    weights: Floats,
    labels: Ints,
    squares: Floats,
    centres: Floats,
    norms: Floats,
    unshifted: Floats,
    spread: Floats,
    tallies: Floats,
) -> None:
    """A centre is taken off its rows' sum, except for a row so near that this would cancel."""
    (k, d), width = centres.shape, tallies.shape[1]
    for row in range(len(labels)):
        c, weight = item(labels, row), weight_of(weights, row)
        if c < 0 or weight == 0:
            continue
        first, end, top = item(pointers, row), item(pointers, row + 1), c * width
        if item(squares, row) >= CANCELLED * item(norms, c):
            put(unshifted, c, item(unshifted, c) + weight)
            for at in range(first, end):
                cell = top + item(columns, at)
                put(tallies, cell, item(tallies, cell) + weight * item(values, at))
        elif item(squares, row) > 0:
            _spread_out(columns, values, first, end, spread, True)
            for j in range(d):
                apart = item(spread, j) - item(centres, c * d + j)
                put(tallies, top + j, item(tallies, top + j) + weight * apart)
            _spread_out(columns, values, first, end, spread, False)
        tallies[c, WEIGHT] += weight
        tallies[c, COST] += weight * item(squares, row)
    for c in range(k):
        for j in range(d):
            cell = c * width + j
            put(tallies, cell, item(tallies, cell) - item(unshifted, c) * item(centres, c * d + j))


@kernel
def _weights_beyond(
    pointers: Ints,
    columns: Ints,
    values: Floats,
    weights: Floats,
    labels: Ints,
    normals: Floats,
    levels: Floats,
    out: Floats,
) -> None:
    """Each row's weight if x·normal > level in its cluster, and otherwise 0."""
    for row in range(len(labels)):
        c, along = max(item(labels, row), 0), 0.0
        for at in range(item(pointers, row), item(pointers, row + 1)):
            along += item(values, at) * item(normals, c * normals.shape[1] + item(columns, at))
        put(out, row, weight_of(weights, row) * (along > item(levels, c)))
