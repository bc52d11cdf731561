"""Ratings, held twice: as each user's list of items, and as each item's list of users."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from leastloss.arrays import Floats, Ints
from leastloss.kernels.lists import Lists
from leastloss.rows.parts import Parts
from leastloss.rows.threads import reduce_in_order, thread_count

Answers = tuple[NDArray[Any], ...]
"""Arrays with a row for each list."""

_ROW_COST = 32  # a row's own work, in entries
_LEAST_COST, _MOST_COST = 1 << 14, 1 << 20  # of a block


class Side(ABC):
    """The lists of all users, or of all items, which can only be visited a block at a time.

    This is all that a recommender's solver sees of its data.
    """

    counts: Ints  # the length of each list

    @abstractmethod
    def stack(self, function: Callable[[Lists], Answers]) -> Answers:
        """Join `function`'s answers for blocks of whole lists, in order.

        It is pure, and its answer for a list does not depend on how the blocks are cut.
        """


class MemorySide(Side):
    """Lists in this process's memory, visited by the thread pool. `row_cost` is in entries."""

    def __init__(self, lists: Lists, row_cost: int = _ROW_COST) -> None:
        self.lists, self.counts = lists, lists.counts
        costs = lists.pointers + row_cost * np.arange(len(lists) + 1)
        n = max(min(costs[-1] // _LEAST_COST, 2 * thread_count()), 1 + costs[-1] // _MOST_COST)
        cuts = np.unique(np.searchsorted(costs, costs[-1] * np.arange(n + 1) // n))
        self._blocks = [lists.between(*map(int, ends)) for ends in pairwise(cuts)] or [lists]

    def stack(self, function: Callable[[Lists], Answers]) -> Answers:
        blocks = self._blocks
        parts = reduce_in_order(lambda index: [function(blocks[index])], len(blocks), list.__iadd__)
        return tuple(map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Scale:
    """The ratings' own units. Lists hold (rating − mean) / spread."""

    mean: float = 0.0
    spread: float = 1.0
    low: float | None = None  # with `high`, the range to which predictions are held
    high: float | None = None

    @classmethod
    def of(cls, ratings: Floats) -> Self:
        low, high = float(ratings.min()), float(ratings.max())
        if low == high:
            return cls(low, 1.0, low, high)
        shares = (ratings - low) / (high - low)  # whose squares cannot overflow
        return cls(
            low + (high - low) * float(shares.mean()), (high - low) * float(shares.std()), low, high
        )

    @classmethod
    def of_parts(cls, ratings: Parts[Floats]) -> Self:
        low = ratings.reduce(lambda r, _: float(r.min()), min)
        high = ratings.reduce(lambda r, _: float(r.max()), max)
        if low == high:
            return cls(low, 1.0, low, high)
        shares = ratings.map(lambda r, _: (r - low) / (high - low), keep=False)
        n, total = shares.reduce(lambda s, _: np.array([len(s), s.sum()]), operator.add).tolist()
        squares = shares.reduce(lambda s, _: float(((s - total / n) ** 2).sum()), operator.add)
        return cls(low + (high - low) * total / n, (high - low) * (squares / n) ** 0.5, low, high)

    def standardised(self, ratings: Floats) -> Floats:
        return (ratings - self.mean) / self.spread

    def restored(self, scores: Floats) -> Floats:
        return np.clip(self.mean + self.spread * scores.astype(np.float64), self.low, self.high)


@dataclass(frozen=True)
class Ratings:
    users: Side
    items: Side
    scale: Scale

    @classmethod
    def in_memory(cls, by_user: Lists, n_items: int, scale: Scale) -> Self:
        # With both kinds of index in int32, SciPy makes no wider copy of the columns.
        pointers = by_user.pointers.astype(np.int32 if len(by_user.values) < 2**31 else np.int64)
        shape = len(by_user), n_items
        turned = csr_array((by_user.values, by_user.columns, pointers), shape).tocsc()
        by_item = Lists.of(np.diff(turned.indptr), turned.indices, turned.data)
        return cls(MemorySide(by_user), MemorySide(by_item), scale)

    @property
    def noise_level(self) -> float:
        """About the largest singular value of unit noise in as many cells: a penalty's unit."""
        counts = self.users.counts, self.items.counts
        return sum(float(np.sqrt(c.sum() / max(np.count_nonzero(c), 1))) for c in counts)


def positive_median(values: Parts[Floats]) -> float:
    """Exact. Positive floats sort as their bits do, so each pass settles sixteen of those."""

    def tally(known: int, shift: int, part: Floats, _: int) -> Ints:
        bits = part.view(np.int64) >> shift
        return np.bincount(bits[bits >> 16 == known] & 0xFFFF, minlength=1 << 16)

    def ranked(rank: int) -> float:
        known = 0
        for shift in 48, 32, 16, 0:
            counts = values.reduce(partial(tally, known, shift), operator.add)
            digit = int(counts.cumsum().searchsorted(rank, "right"))
            known, rank = known << 16 | digit, rank - counts[:digit].sum()
        return float(np.int64(known).view(np.float64))

    n = values.reduce(lambda part, _: len(part), operator.add)
    return float(np.mean([ranked(rank) for rank in {(n - 1) // 2, n // 2}]))


def pair_sums(users: Ints, items: Ints, values: Floats, shape: tuple[int, int]) -> csr_array:
    """The sum of the values of each pair that occurs, even if it is 0."""
    return csr_array((values, (users, items)), shape)


def pair_means(users: Ints, items: Ints, values: Floats, shape: tuple[int, int]) -> csr_array:
    sums = pair_sums(users, items, values, shape)
    if sums.nnz < len(values):
        sums.data /= pair_sums(users, items, np.ones(len(values), np.int32), shape).data
    return sums


def lists_of(pairs: csr_array, values: Floats) -> Lists:
    """Those pairs with these values."""
    return Lists.of(np.diff(pairs.indptr), pairs.indices, values)
