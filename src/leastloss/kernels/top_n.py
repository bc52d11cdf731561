"""The highest dot products of each user with the items, without a users-by-items matrix."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from leastloss.arrays import Floats, Ints
from leastloss.kernels.jit import given, kernel
from leastloss.kernels.lanewise import lanes_above
from leastloss.kernels.lists import Lists, single
from leastloss.kernels.simd import (
    LINE_BYTES,
    NARROW_BYTES,
    fma,
    item,
    lanes,
    load_first,
    put,
    store,
    total,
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
    _closest_listed(single(items), *lists.arrays()[:2], given(picks), found)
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
                    last = user * n + n - 1
                    rivals = lanes_above(sums[user - first], item(scores, last))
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
                        if score <= item(scores, last) or (at < end and item(barred, at) == rival):
                            continue
                        at = last
                        while at > user * n and item(scores, at - 1) < score:
                            put(scores, at, item(scores, at - 1))
                            put(best, at, item(best, at - 1))
                            at -= 1
                        put(scores, at, score)
                        put(best, at, rival)


@kernel
def _closest_listed(items: Floats, pointers: Ints, listed: Ints, picks: Ints, found: Ints) -> None:
    (n_rows, n), d, zero = picks.shape, items.shape[1], zeros(items, LINE_BYTES)
    for row in range(n_rows):
        for at in range(row * n, (row + 1) * n):
            pick, highest = item(picks, at), np.float32(0)
            if pick < 0:
                break
            for entry in range(item(pointers, row), item(pointers, row + 1)):
                other, products = item(listed, entry), zero
                for j in range(0, d, lanes(zero)):
                    x = load_first(zero, items, pick * d + j, d - j)
                    products = fma(x, load_first(zero, items, other * d + j, d - j), products)
                if total(products) > highest:
                    highest = total(products)
                    put(found, at, other)
