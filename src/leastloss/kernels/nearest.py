"""Each row's nearest centre, exactly, at the speed of float32.

The tile gives every squared distance to within a known bound. A row whose two best lie within that
bound is settled by direct differences in float64, so rounding never decides a label.

A row also keeps its slack: at least how much farther its second centre is than its first. By the
triangle inequality its label stands until the centres have moved that far (Hamerly's bounds).
"""

import math

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.kernels.distances import (
    four_scores,
    frame,
    lane_norms,
    pack_centres,
    pack_lanes,
    prefetch_rows,
    squared_distance,
    tile_shape,
)
from leastloss.kernels.jit import given, inlined, kernel
from leastloss.kernels.simd import (
    WIDE_BYTES,
    fill,
    fma,
    item,
    lanes,
    load,
    put,
    sqrt,
    store,
    where_less,
    zeros,
)
from leastloss.kernels.tallies import (
    add_row,
    errors,
    move_tallies,
    new_tallies,
    recount_if_cancelled,
    tally_beyond,
)
from leastloss.kernels.tiles import aligned_zeros, or_unweighted, round_up

_EPSILON = float(np.finfo(np.float32).eps)
_TINY, _HUGE = 1e-30, 1e30  # float32 is trusted with the squared distances between these
_ROUND_DOWN = np.float32(1 - 4 * _EPSILON)
_FEW_CENTRES = 32  # their products are over too soon for the next rows to arrive behind them
_NOTHING: Floats = np.empty((0, 0))


class Assignment:
    """The labels of some rows, kept up to date as centres move. A row that is not finite has −1."""

    def __init__(self, X: Floats, weights: Floats | None = None) -> None:
        self.X, self.weights = given(X), or_unweighted(weights)
        self.labels = np.empty(len(X), np.int32)
        self._slack = np.empty(len(X), np.float32)
        self._frame = frame(X)
        self._tile = aligned_zeros(tile_shape(X.shape[1], np.float32), np.float32)
        self._centres = self._tallies = _NOTHING

    def relabel(self, centres: Floats) -> None:
        """In place of `follow`, for rows that meet one set of centres and need no tallies."""
        self._assign(centres, True)

    def follow(self, centres: Floats) -> Floats:
        """Relabel the rows, and return the clusters' tallies, which the next call overwrites.

        `centres` is float64, as `given` makes it, and is not to be changed afterwards.
        """
        if centres is not self._centres:
            if afresh := len(centres) != len(self._centres):
                self._tallies = new_tallies(*centres.shape)
            self._assign(centres, afresh)
        return self._tallies

    def errors(self) -> Floats:
        return errors(self.X, self.weights, self.labels, self._centres)

    def beyond(self, normals: Floats, levels: Floats) -> Floats:
        return tally_beyond(self.X, self.weights, self.labels, self._centres, normals, levels)

    def _assign(self, centres: Floats, afresh: bool) -> None:
        before, k = centres if afresh else self._centres, round_up(len(centres), 4)
        room = np.empty((k, len(self._tile)), np.float32), np.empty((3, k), np.float32)
        _assign(
            self.X, self.weights, *self._frame, before, centres, afresh,
            self.labels, self._slack, self._tallies, self._tile,
            *room, np.empty(len(self.X), np.int32),
        )  # fmt: skip
        self._centres = centres


def nearest(X: Floats, centres: Floats) -> Ints:
    """The number of each row's nearest centre, the lowest on a tie."""
    assignment = Assignment(X)
    assignment.relabel(given(centres))
    return assignment.labels


@kernel
def _assign(
    X: Floats,
    weights: Floats,
    origin: Floats,
    scale: float,
    before: Floats,
    centres: Floats,
    afresh: bool,
    labels: Ints,
    slack: Floats,
    tallies: Floats,
    tile: Floats,
    doubled: Floats,
    per_centre: Floats,
    unsettled: Ints,
) -> None:
    n, d = X.shape
    norms, offsets, loss = per_centre[0], per_centre[1], per_centre[2]
    if afresh:
        count = n
        for row in range(n):
            put(unsettled, row, row)
            put(labels, row, -1)
    else:
        move_tallies(tallies, before, centres)
        _most_slack_lost(before, centres, scale, loss)
        count = _spend_slack(labels, loss, slack, unsettled)

    # A score is within error·(|x|² + |c|²) of the truth. Taking that off makes it a lower bound.
    error = (d + 8) * _EPSILON
    pack_centres(centres, origin, scale, doubled, norms)
    for c in range(len(norms)):
        put(offsets, c, item(norms, c) * (1 - error))

    width = lanes(zeros(tile, WIDE_BYTES))
    for first in range(0, count, width):
        filled = min(width, count - first)
        upcoming, n_left = first + filled, count - first - filled
        ahead = min(width, n_left) if len(centres) <= _FEW_CENTRES else 0
        pack_lanes(X, unsettled, first, filled, origin, scale, tile, ahead)
        stop = upcoming + min(width, n_left) - ahead
        _screen(X, unsettled, upcoming, stop, tile, doubled, offsets, norms, error)
        for r in range(filled):
            row = item(unsettled, first + r)
            label, room = int(item(tile, r)), item(tile, width + r)
            if not room > 0:
                label, gap = _settle(X, row, centres)
                room = np.float32(min(gap * scale, math.sqrt(_HUGE)))
            put(slack, row, room)
            if label != item(labels, row):
                if len(tallies):
                    add_row(tallies, X, weights, row, centres, item(labels, row), -1.0)
                    add_row(tallies, X, weights, row, centres, label, 1.0)
                put(labels, row, label)
    recount_if_cancelled(tallies, X, weights, labels, centres)


@inlined
def _screen(
    X: Floats,
    numbers: Ints,
    upcoming: int,
    stop: int,
    tile: Floats,
    doubled: Floats,
    offsets: Floats,
    norms: Floats,
    error: float,
) -> None:
    """Overwrite the tile's first two rows with each lane's likeliest label and its slack."""
    d, label = X.shape[1], zeros(tile, WIDE_BYTES)
    best, second, width = fill(label, np.inf), fill(label, _HUGE), lanes(label)
    share = 4 * width // len(offsets) + 1
    for c in range(0, len(offsets), 4):
        prefetch_rows(X, numbers, upcoming, min(upcoming + share, stop))
        upcoming += share
        scores = four_scores(tile, d, doubled, offsets, c)
        for m in range(4):
            score = scores[m]
            loser = where_less(score, best, best, score)
            second = where_less(loser, second, loser, second)
            label = where_less(score, best, fill(label, c + m), label)
            best = where_less(score, best, score, best)

    squares = lane_norms(tile, d)
    store(tile, 0, label)
    for r in range(width):
        put(tile, width + r, item(norms, int(item(tile, r))))
    doubt = fma(load(label, tile, width) + squares, fill(label, 2 * error), fill(label, _TINY))
    squares = squares * fill(label, 1 - error)
    farther, huge = second + squares, fill(label, _HUGE)
    store(
        tile, width, sqrt(where_less(huge, farther, huge, farther)) - sqrt(best + squares + doubt)
    )


@inlined
def _settle(X: Floats, row: int, centres: Floats) -> tuple[int, float]:
    """A row's label and its slack, by direct differences."""
    label, best, second = -1, np.inf, np.inf
    for c in range(len(centres)):
        squared = squared_distance(X, row, centres, c)
        second = min(second, max(best, squared))
        if squared < best:
            label, best = c, squared
    return label, math.sqrt(second) * (1 - 2 * _EPSILON) - math.sqrt(best)


@inlined
def _most_slack_lost(before: Floats, centres: Floats, scale: float, loss: Floats) -> None:
    """For a row of each cluster: its own centre's move, and the longest move of any other."""
    longest = runner_up = np.float32(0)
    for c in range(len(centres)):
        move = np.float32(math.sqrt(squared_distance(before, c, centres, c)) * scale)
        put(loss, c, move)
        longest, runner_up = max(longest, move), max(runner_up, min(longest, move))
    for c in range(len(centres)):
        move = item(loss, c)
        put(loss, c, (move + (runner_up if move == longest else longest)) / _ROUND_DOWN)


@inlined
def _spend_slack(labels: Ints, loss: Floats, slack: Floats, unsettled: Ints) -> int:
    """List the rows that have none left, and return their number."""
    count = 0
    for row in range(len(labels)):
        room = item(slack, row) * _ROUND_DOWN - item(loss, max(item(labels, row), 0))
        put(slack, row, room)
        put(unsettled, count, row)
        count += not room > 0
    return count
