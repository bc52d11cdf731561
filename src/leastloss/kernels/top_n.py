"""The highest dot products of each user with the items, without a users-by-items matrix."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from leastloss.arrays import Floats, Ints
from leastloss.kernels.distances import pack_lanes, tile_shape
from leastloss.kernels.jit import given, inlined, kernel
from leastloss.kernels.lanewise import lanes_above
from leastloss.kernels.lists import Lists, single
from leastloss.kernels.simd import (
    NARROW_BYTES,
    fill,
    fma,
    item,
    load,
    put,
    store,
    where_less,
    zeros,
)
from leastloss.kernels.tiles import aligned_zeros, multiply_add, round_up

_PANEL = NARROW_BYTES // 4  # items scored at once
_TILE_HEIGHT = 64  # users who share a panel while it is in the level-one cache


def item_panels(items: Floats) -> Floats:
    """The items' vectors side by side, as `top_n` reads them. Padding is NaN, which never wins."""
    padded = _padded(items, _PANEL, np.nan)
    d = padded.shape[1]
    panels = aligned_zeros((len(padded) // _PANEL, d, _PANEL), np.float32)
    panels[:] = padded.reshape(len(panels), _PANEL, d).transpose(0, 2, 1)
    return given(panels)


def top_n(users: Floats, panels: Floats, barred: Lists, n: int) -> tuple[Ints, Floats]:
    """Each user's n best items outside `barred`, and their scores. A tie goes to the earlier item.

    Where too few items are left, a list ends in −1.
    """
    best = np.full((len(users), n), -1, np.int32)
    scores = np.full((len(users), n), -np.inf, np.float32)
    cursors, spill = barred.pointers[:-1].copy(), np.empty(_PANEL, np.float32)
    _top_n(_padded(users, 4, 0), panels, *barred.arrays()[:2], cursors, spill, best, scores)
    return best, scores


def closest_listed(items: Floats, lists: Lists, picks: Ints) -> Ints:
    """For each of a row's picks, the item in its list with the highest dot product, if positive."""
    found = np.full(picks.shape, -1, np.int32)
    height, _ = tile_shape(items.shape[1], np.float32)
    room = np.zeros(height, np.float32), aligned_zeros((height + 1, _PANEL), np.float32)
    _closest_listed(single(items), *lists.arrays()[:2], given(picks), *room, found)
    return found


def _padded(vectors: Floats, multiple: int, filler: float) -> Floats:
    """With more rows, and at least one column to carry their filler."""
    n, d = vectors.shape
    padded = np.zeros((round_up(n, multiple), max(d, 1)), np.float32)
    padded[:n, :d], padded[n:] = vectors, filler
    return padded


@kernel
def _top_n(
    users: Floats,
    panels: Floats,
    pointers: Ints,
    barred: Ints,
    cursors: Ints,
    spill: Floats,
    best: Ints,
    scores: Floats,
) -> None:
    """Each user's list is a heap, with its worst item first, until it is sorted at the end."""
    (n_users, n), d = best.shape, users.shape[1]
    zero = zeros(panels, NARROW_BYTES)
    for top in range(0, n_users, _TILE_HEIGHT):
        for panel in range(len(panels)):
            for first in range(top, min(top + _TILE_HEIGHT, n_users), 4):
                sums = (zero, zero, zero, zero)
                sums = multiply_add(
                    sums, panels, panel * d * _PANEL, _PANEL, users, first * d, d, 1, d
                )
                for user in range(first, min(first + 4, n_users)):
                    rivals = lanes_above(sums[user - first], item(scores, user * n))
                    if rivals:
                        store(spill, 0, sums[user - first])
                    while rivals:
                        lane = trailing_zeros(rivals)
                        rivals &= rivals - 1
                        score, rival = item(spill, lane), panel * _PANEL + lane
                        at, end = item(cursors, user), item(pointers, user + 1)
                        while at < end and item(barred, at) < rival:
                            at += 1
                        put(cursors, user, at)
                        is_barred = at < end and item(barred, at) == rival
                        if score > item(scores, user * n) and not is_barred:
                            _replace_worst(best, scores, user * n, n, rival, score)
    for root in range(0, n_users * n, n):
        for last in range(root + n - 1, root, -1):
            worst, lowest = item(best, root), item(scores, root)
            _replace_worst(best, scores, root, last - root, item(best, last), item(scores, last))
            put(best, last, worst)
            put(scores, last, lowest)


@inlined
def _replace_worst(best: Ints, scores: Floats, root: int, n: int, new: int, score: float) -> None:
    """In the heap of n items that starts at `root`."""
    at, end = root, root + n
    while 2 * at - root + 1 < end:
        child = 2 * at - root + 1
        other = min(child + 1, end - 1)
        child += _is_worse(best, scores, other, item(best, child), item(scores, child))
        if not _is_worse(best, scores, child, new, score):
            break
        put(best, at, item(best, child))
        put(scores, at, item(scores, child))
        at = child
    put(best, at, new)
    put(scores, at, score)


@inlined
def _is_worse(best: Ints, scores: Floats, at: int, other: int, score: float) -> bool:
    return (item(scores, at) < score) | ((item(scores, at) == score) & (item(best, at) > other))


@kernel
def _closest_listed(
    items: Floats,
    pointers: Ints,
    listed: Ints,
    picks: Ints,
    origin: Floats,
    tile: Floats,
    found: Ints,
) -> None:
    """A pick to each lane, against four of the listed items at a time."""
    (n_rows, n), d, zero = picks.shape, items.shape[1], zeros(tile, NARROW_BYTES)
    for row in range(n_rows):
        first, last, end = item(pointers, row), item(pointers, row + 1) - 1, (row + 1) * n
        while end > row * n and item(picks, end - 1) < 0:
            end -= 1
        for left in range(row * n, end, _PANEL):
            pack_lanes(items, picks, left, min(_PANEL, end - left), origin, 1.0, tile)
            highest, place = zero, fill(zero, -1)
            for at in range(first, last + 1, 4):
                z0, z1 = item(listed, at) * d, item(listed, min(at + 1, last)) * d
                z2, z3 = item(listed, min(at + 2, last)) * d, item(listed, min(at + 3, last)) * d
                s0 = s1 = s2 = s3 = zero
                for j in range(d):
                    x = load(zero, tile, j * _PANEL)
                    s0 = fma(x, fill(x, item(items, z0 + j)), s0)
                    s1 = fma(x, fill(x, item(items, z1 + j)), s1)
                    s2 = fma(x, fill(x, item(items, z2 + j)), s2)
                    s3 = fma(x, fill(x, item(items, z3 + j)), s3)
                for m, products in enumerate((s0, s1, s2, s3)):
                    place = where_less(highest, products, fill(zero, at - first + m), place)
                    highest = where_less(highest, products, products, highest)
            store(tile, 0, place)
            for lane in range(min(_PANEL, end - left)):
                if item(tile, lane) >= 0:
                    put(found, left + lane, item(listed, first + int(item(tile, lane))))
