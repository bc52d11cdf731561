"""Drawing rows in proportion to their squared distance from the centres so far."""

from typing import Any

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.kernels.distances import frame, pack_lanes, tile_shape
from leastloss.kernels.jit import given, inlined, kernel
from leastloss.kernels.simd import (
    WIDE_BYTES,
    fill,
    fma,
    item,
    lanes,
    load,
    put,
    store,
    total,
    where_less,
    zeros,
)
from leastloss.kernels.sparse_nearest import squared_distances
from leastloss.kernels.tallies import weight_of
from leastloss.kernels.tiles import aligned_zeros, round_up

_FAR = 1e30  # squared distances stop here, so that their sums cannot overflow


class Seeds:
    """Rows packed into float32 tiles, with each one's squared distance to its nearest seed.

    With a few candidates a pass, the time goes on reading the rows. So they stay packed, and direct
    differences, which cancel no digits, cost no more than the expansion.
    """

    def __init__(self, X: Floats, weights: Floats | None, n_trials: int) -> None:
        n, d = X.shape
        height, width = tile_shape(d, np.float32)
        padded = round_up(n, width)
        self._tiles = aligned_zeros((padded // width, d, width), np.float32)
        tile = aligned_zeros((height, width), np.float32)
        _pack_all(given(X), np.arange(n, dtype=np.int32), *frame(X), tile, self._tiles)
        self._weights = np.zeros(padded, np.float32)
        self._weights[:n] = 1 if weights is None else weights / weights.max()
        self._squares = aligned_zeros((round_up(n_trials, 4) + 1, padded), np.float32)
        self._squares[0] = _FAR
        self._shares = np.empty((len(self._squares), len(self._tiles)))
        self._shares[0] = (
            np.cumsum(self._weights.reshape(-1, width).sum(axis=1, dtype=float)) * _FAR
        )
        self._room = np.empty((4, d), np.float32), np.empty(len(self._squares), np.intp)

    def add_best(self, draws: Floats) -> int:
        """Draw a row for each uniform number, and add the one that lowers the cost most."""
        return _add_best(
            self._tiles, self._weights, draws, self._squares, self._shares, *self._room
        )


class SparseSeeds:
    """The same for CSR rows."""

    def __init__(self, X: Any, weights: Floats | None) -> None:
        self._X, self._squares = X, np.full(X.shape[0], np.inf)
        self._weights = np.ones(X.shape[0]) if weights is None else weights / weights.max()
        self._shares = self._weights.cumsum()

    def add_best(self, draws: Floats) -> int:
        rows = self._shares.searchsorted(draws * self._shares[-1])
        squares = squared_distances(self._X, self._X[rows].toarray().astype(np.float64))
        best = (self._weights @ np.minimum(squares, self._squares[:, None], out=squares)).argmin()
        self._squares = squares[:, best]
        self._shares = (self._weights * self._squares).cumsum()
        return int(rows[best])


def draw(
    squares: Floats,
    weights: Floats,
    labels: Ints,
    per_cost: float,
    per_weight: Floats,
    first_key: int,
) -> tuple[Ints, Floats]:
    """Keep each row with chance w·(per_cost·its square + per_weight[its cluster]).

    Returns those rows' numbers and chances. Row r's luck depends on `first_key + r` alone.
    """
    numbers, chances = np.empty(len(labels), np.int32), np.empty(len(labels))
    count = _draw(squares, weights, labels, per_cost, per_weight, first_key, numbers, chances)
    return numbers[:count], chances[:count]


@kernel
def _pack_all(
    X: Floats, numbers: Ints, origin: Floats, scale: float, tile: Floats, tiles: Floats
) -> None:
    n_tiles, d, width = tiles.shape
    zero = zeros(tile, WIDE_BYTES)
    for t in range(n_tiles):
        pack_lanes(X, numbers, t * width, min(width, len(X) - t * width), origin, scale, tile)
        for j in range(d):
            store(tiles, (t * d + j) * width, load(zero, tile, j * width))


@kernel
def _add_best(
    tiles: Floats,
    weights: Floats,
    draws: Floats,
    squares: Floats,
    shares: Floats,
    four: Floats,
    rows: Ints,
) -> int:
    """Row 0 of `squares` and `shares`, their running totals by tile, is the present state.

    The other rows receive what each candidate would make of it.
    """
    (n_tiles, d, width), n, best = tiles.shape, len(weights), 1
    zero = zeros(tiles, WIDE_BYTES)
    for first in range(1, len(draws) + 1, 4):
        for m in range(4):
            row = _row_at(item(draws, min(first + m, len(draws)) - 1), weights, squares, shares)
            put(rows, first + m, row)
            for j in range(d):
                put(four, m * d + j, item(tiles, (row // width * d + j) * width + row % width))
        for t in range(n_tiles):
            s0 = s1 = s2 = s3 = zero
            for j in range(d):
                x = load(zero, tiles, (t * d + j) * width)
                s0, s1 = _add_square(x, four, j, s0), _add_square(x, four, d + j, s1)
                s2, s3 = _add_square(x, four, 2 * d + j, s2), _add_square(x, four, 3 * d + j, s3)
            now, weight = load(zero, squares, t * width), load(zero, weights, t * width)
            for m, squared in enumerate((s0, s1, s2, s3)):
                least, at = where_less(squared, now, squared, now), (first + m) * n_tiles + t
                store(squares, (first + m) * n + t * width, least)
                put(shares, at, (item(shares, at - 1) if t else 0.0) + total(least * weight))
        for m in range(first, first + 4):
            if item(shares, (m + 1) * n_tiles - 1) < item(shares, (best + 1) * n_tiles - 1):
                best = m
    for t in range(n_tiles):
        store(squares, t * width, load(zero, squares, best * n + t * width))
        put(shares, t, item(shares, best * n_tiles + t))
    return item(rows, best)


@inlined
def _add_square(x: Floats, candidates: Floats, at: int, sums: Floats) -> Floats:
    apart = x - fill(x, item(candidates, at))
    return fma(apart, apart, sums)


@inlined
def _row_at(share: float, weights: Floats, squares: Floats, shares: Floats) -> int:
    """The row at which the running cost passes this share of the whole."""
    n_tiles, width = shares.shape[1], lanes(zeros(squares, WIDE_BYTES))
    goal, t = share * item(shares, n_tiles - 1), 0
    while t < n_tiles - 1 and item(shares, t) < goal:
        t += 1
    running, found = item(shares, t - 1) if t else 0.0, 0
    for row in range(t * width, (t + 1) * width):
        cost = item(weights, row) * item(squares, row)
        if cost > 0 and running <= goal:
            found = row
        running += cost
    return found


@kernel
def _draw(
    squares: Floats,
    weights: Floats,
    labels: Ints,
    per_cost: float,
    per_weight: Floats,
    first_key: int,
    numbers: Ints,
    chances: Floats,
) -> int:
    count = 0
    for row in range(len(labels)):
        c, weight = max(item(labels, row), 0), weight_of(weights, row)
        chance = weight * (per_cost * item(squares, row) + item(per_weight, c))
        if _uniform(first_key + row) < chance:
            put(numbers, count, row)
            put(chances, count, min(chance, 1.0))
            count += 1
    return count


@inlined
def _uniform(key: int) -> float:
    """Steele, Lea and Flood's SplitMix64, which can jump to any place in its sequence."""
    z = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64(z >> np.uint64(11))) * 2.0**-53
