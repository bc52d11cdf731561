"""What k-means knows of each cluster: a row of sums about its centre, in float64.

The row holds Σw(x − centre), padded to whole vectors, and ends with the columns named here.
Tallies about the same centres add up over blocks.
"""

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.kernels.distances import squared_distance
from leastloss.kernels.jit import inlined, kernel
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
    total,
    zeros,
)
from leastloss.kernels.tiles import round_up

WEIGHT, COST = -4, -3  # Σw and Σw|x − centre|²
_COUNT, _PEAK = -2, -1  # rows of positive weight, and the greatest cost since the last recount

_LINE = LINE_BYTES // 8
_CANCELLED = 1e-3  # of the peak: below it, the rounding of earlier updates might show
_STILL = 1e-26  # of a cluster's cost: a move that gains less is rounding


def new_tallies(k: int, d: int) -> Floats:
    return np.zeros((k, round_up(d, _LINE) + _LINE))


def means(tallies: Floats, centres: Floats) -> tuple[Floats, float, float, float, int]:
    """The means, which an empty cluster takes to be its centre, and four totals.

    They are the cost about the means, what moving there gains, Σ|mean − centre|², and the number
    of empty clusters.
    """
    out = np.empty(centres.shape)
    return out, *_means(tallies, centres, out)


def errors(X: Floats, weights: Floats, labels: Ints, centres: Floats) -> Floats:
    """Each row's squared distance to its centre, or 0 if it has no weight."""
    squares = np.zeros(len(X))
    _find_errors(X, weights, labels, centres, squares)
    return squares


def farthest(squares: Floats, labels: Ints, k: int) -> Ints:
    """Each cluster's row with the greatest of these squares, or −1."""
    rows = np.full(k, -1)
    _find_farthest(squares, labels, rows)
    return rows


def cut(tallies: Floats, beyond: Floats, d: int) -> tuple[Floats, Floats]:
    """The gain from parting each cluster from its rows `beyond`, and both parts' means.

    The means are (2, k, d), less the centres. They are 0, like the gain, if a part is empty.
    """
    gains, parts = np.zeros(len(tallies)), np.zeros((2, len(tallies), d))
    _cut(tallies, beyond, gains, parts)
    return gains, parts


def tally_beyond(
    X: Floats, weights: Floats, labels: Ints, centres: Floats, normals: Floats, levels: Floats
) -> Floats:
    """The sums and weight of each cluster's rows with (x − centre)·normal > level."""
    tallies = new_tallies(*centres.shape)
    _add_beyond(X, weights, labels, centres, normals, levels, tallies)
    return tallies


def cheapest_merges(centres: Floats, weights: Floats) -> tuple[Floats, Ints]:
    """The least rise in cost from joining each cluster to another (Ward's), and that other."""
    costs, partners = np.full(len(centres), np.inf), np.zeros(len(centres), np.intp)
    _find_merges(centres, weights, costs, partners)
    return costs, partners


@inlined
def weight_of(weights: Floats, row: int) -> float:
    return item(weights, row) if len(weights) else 1.0


@inlined
def add_row(
    tallies: Floats, X: Floats, weights: Floats, row: int, centres: Floats, c: int, sign: float
) -> None:
    """Put a row into cluster c, or with a negative sign take it out."""
    weight = sign * weight_of(weights, row)
    if c < 0 or weight == 0:
        return
    d, width = X.shape[1], tallies.shape[1]
    zero = squares = zeros(tallies, LINE_BYTES)
    j, at, end = 0, c * width, (c + 1) * width
    while j < d:
        x = load_first(zero, X, row * d + j, d - j) - load_first(zero, centres, c * d + j, d - j)
        store(tallies, at + j, fma(x, fill(zero, weight), load(zero, tallies, at + j)))
        squares = fma(x, x, squares)
        j += lanes(zero)
    put(tallies, end + WEIGHT, item(tallies, end + WEIGHT) + weight)
    put(tallies, end + _COUNT, item(tallies, end + _COUNT) + sign)
    _add_cost(tallies, end, weight * total(squares))


@inlined
def _add_cost(tallies: Floats, end: int, change: float) -> None:
    cost = item(tallies, end + COST) + change
    put(tallies, end + COST, cost)
    put(tallies, end + _PEAK, max(item(tallies, end + _PEAK), cost))


@inlined
def move_tallies(tallies: Floats, before: Floats, centres: Floats) -> None:
    """Restate sums about `before` as sums about `centres`."""
    (k, d), width = centres.shape, tallies.shape[1]
    zero = zeros(tallies, LINE_BYTES)
    for c in range(k):
        weight, change = fill(zero, item(tallies, (c + 1) * width + WEIGHT)), zero
        for j in range(0, d, lanes(zero)):
            at, count = c * d + j, d - j
            back = load_first(zero, before, at, count) - load_first(zero, centres, at, count)
            old = load(zero, tallies, c * width + j)
            new = fma(back, weight, old)
            store(tallies, c * width + j, new)
            change = fma(back, old + new, change)
        _add_cost(tallies, (c + 1) * width, total(change))


@inlined
def recount_if_cancelled(
    tallies: Floats, X: Floats, weights: Floats, labels: Ints, centres: Floats
) -> None:
    """Updates leave rounding the size of what has passed through. Start again if that may show."""
    (k, width), cancelled = tallies.shape, False
    for end in range(width, (k + 1) * width, max(width, 1)):
        if item(tallies, end + _COUNT) == 0:
            for at in range(end - width, end):
                put(tallies, at, 0.0)
        cancelled |= item(tallies, end + COST) < _CANCELLED * item(tallies, end + _PEAK)
    if cancelled:
        for at in range(k * width):
            put(tallies, at, 0.0)
        for row in range(len(X)):
            add_row(tallies, X, weights, row, centres, item(labels, row), 1.0)


@kernel
def _means(tallies: Floats, centres: Floats, out: Floats) -> tuple[float, float, float, int]:
    (k, d), width = centres.shape, tallies.shape[1]
    cost, gain, shift, n_empty = 0.0, 0.0, 0.0, 0
    for c in range(k):
        weight, own = item(tallies, (c + 1) * width + WEIGHT), item(tallies, (c + 1) * width + COST)
        n_empty += not weight > 0
        share = 1 / weight if weight > 0 else 0.0
        for j in range(d):
            put(out, c * d + j, item(centres, c * d + j) + item(tallies, c * width + j) * share)
        moved = squared_distance(out, c, centres, c)
        if weight * moved <= _STILL * own:
            moved = 0.0
            for j in range(d):
                put(out, c * d + j, item(centres, c * d + j))
        cost += max(own - weight * moved, 0.0)
        gain += weight * moved
        shift += moved
    return cost, gain, shift, n_empty


@kernel
def _find_errors(
    X: Floats, weights: Floats, labels: Ints, centres: Floats, squares: Floats
) -> None:
    for row in range(len(X)):
        if item(labels, row) >= 0 and weight_of(weights, row) > 0:
            put(squares, row, squared_distance(X, row, centres, item(labels, row)))


@kernel
def _find_farthest(squares: Floats, labels: Ints, rows: Ints) -> None:
    for row in range(len(squares)):
        c = max(item(labels, row), 0)
        if item(squares, row) > (item(squares, item(rows, c)) if item(rows, c) >= 0 else 0.0):
            put(rows, c, row)


@kernel
def _cut(tallies: Floats, beyond: Floats, gains: Floats, parts: Floats) -> None:
    (_, k, d), width = parts.shape, tallies.shape[1]
    for c in range(k):
        whole, far = item(tallies, (c + 1) * width + WEIGHT), item(beyond, (c + 1) * width + WEIGHT)
        if far > 0 and whole - far > 1e-12 * whole:
            per_near, per_far = 1 / (whole - far), 1 / far
            for j in range(d):
                sums = item(beyond, c * width + j)
                put(parts, c * d + j, (item(tallies, c * width + j) - sums) * per_near)
                put(parts, (k + c) * d + j, sums * per_far)
            put(gains, c, squared_distance(parts[0], c, parts[1], c) / (per_near + per_far))


@kernel
def _add_beyond(
    X: Floats,
    weights: Floats,
    labels: Ints,
    centres: Floats,
    normals: Floats,
    levels: Floats,
    tallies: Floats,
) -> None:
    (n, d), width = X.shape, tallies.shape[1]
    zero = zeros(tallies, LINE_BYTES)
    for row in range(n):
        c, along, j = max(item(labels, row), 0), zero, 0
        while j < d:
            x = load_first(zero, X, row * d + j, d - j) - load_first(
                zero, centres, c * d + j, d - j
            )
            along = fma(x, load_first(zero, normals, c * d + j, d - j), along)
            j += lanes(zero)
        # A branch here would be mispredicted half the time.
        weight, j = weight_of(weights, row) * (total(along) > item(levels, c)), 0
        while j < d:
            x = load_first(zero, X, row * d + j, d - j) - load_first(
                zero, centres, c * d + j, d - j
            )
            at = c * width + j
            store(tallies, at, fma(x, fill(zero, weight), load(zero, tallies, at)))
            j += lanes(zero)
        end = (c + 1) * width
        put(tallies, end + WEIGHT, item(tallies, end + WEIGHT) + weight)


@kernel
def _find_merges(centres: Floats, weights: Floats, costs: Floats, partners: Ints) -> None:
    for a in range(len(centres)):
        for b in range(a):
            lighter = min(item(weights, a), item(weights, b))
            heavier = max(item(weights, a), item(weights, b))
            reduced = lighter / (1 + lighter / heavier) if lighter > 0 else 0.0
            cost = reduced * squared_distance(centres, a, centres, b)
            for one, other in (a, b), (b, a):
                if cost < item(costs, one):
                    put(costs, one, cost)
                    put(partners, one, other)
