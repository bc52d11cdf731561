"""Ratings on Dask's workers, partitioned once by user and once by item.

Only vectors travel in a sweep: the other side's go out, and this side's come back.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace

import dask
import numpy as np
from scipy.sparse import csr_array

from leastloss.arrays import Floats, Ints
from leastloss.errors import InputError
from leastloss.kernels.lists import Lists
from leastloss.rows.dask import DaskParts, current_client
from leastloss.rows.parts import Parts
from leastloss.rows.ratings import Answers, MemorySide, Ratings, Scale, Side, lists_of, pair_sums

Entries = tuple[Ints, Ints, Floats]
"""Rows, columns and values of a sparse matrix, in any order."""

Merge = Callable[[Ints, Ints, Floats, tuple[int, int]], csr_array]


class DaskSide(Side):
    def __init__(self, parts: Parts[Lists]) -> None:
        """Each part has a run of whole lists."""
        self._parts, self._client = parts, current_client()
        self.counts = np.concatenate(parts.reduce(lambda lists, _: [lists.counts], list.__add__))

    def stack(self, function: Callable[[Lists], Answers]) -> Answers:
        # The function holds the other side's vectors, which have to travel however many they are.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
            found = self._parts.reduce(
                lambda lists, _: [MemorySide(lists).stack(function)], list.__add__
            )
        return tuple(map(np.concatenate, zip(*found, strict=True)))

    def take(self, rows: Ints) -> Lists:
        """These lists, brought into memory, with an empty one for −1."""
        if self._client and self._client.status != "running":
            raise InputError(
                "The ratings were on a Dask cluster that is now closed. To use a recommender "
                "without its cluster, pickle it while that is open, and load the copy."
            )
        wanted = np.unique(rows[rows >= 0])

        def own_share(lists: Lists, _: int) -> Lists:
            first, last = wanted.searchsorted([lists.rows.start, lists.rows.stop])
            return lists.take(wanted[first:last] - lists.start)

        found = self._parts.reduce(own_share, Lists.followed_by)
        return found.take(np.where(rows < 0, -1, wanted.searchsorted(rows)))


@dataclass(frozen=True)
class Pairs:
    """A sparse matrix in runs of whole rows, each with about as many entries."""

    runs: DaskParts[csr_array]
    cuts: Ints  # the number of each run's first row, and then the count of all rows
    n_columns: int

    @classmethod
    def of(cls, entries: DaskParts[Entries], shape: tuple[int, int], merge: Merge) -> "Pairs":
        """`merge` gives one value to a cell that has several entries."""
        n, width = shape
        totals = entries.reduce(
            lambda part, _: np.bincount(part[0], minlength=n), operator.add
        ).cumsum()
        even = totals[-1] * np.arange(1, len(entries)) / len(entries)
        cuts = np.unique([0, *totals.searchsorted(even) + 1, n])

        def split(part: Entries, _: int) -> list[Entries]:
            runs = (cuts.searchsorted(part[0], "right") - 1).astype(np.min_scalar_type(len(cuts)))
            order = np.argsort(runs, kind="stable")
            shares = np.split(order, runs[order].searchsorted(np.arange(1, len(cuts) - 1)))
            return [(part[0][own], part[1][own], part[2][own]) for own in shares]

        def join(shares: list[Entries], run: int) -> csr_array:
            rows, columns, values = map(np.concatenate, zip(*shares, strict=True))
            first, last = map(int, cuts[run : run + 2])
            return merge(rows - first, columns, values, (last - first, width))

        return cls(entries.exchange(split, len(cuts) - 1).map(join, keep=True), cuts, width)

    @property
    def values(self) -> Parts[Floats]:
        return self.runs.map(lambda run, _: run.data, keep=False)

    def ratings(self, scaled: Callable[[Floats], Floats], scale: Scale) -> Ratings:
        """With the rows for users and the columns for items."""
        by_user = self._lists(scaled)
        turned = by_user.map(
            lambda lists, _: (lists.columns, lists.owners + lists.start, lists.values), keep=False
        )
        by_item = Pairs.of(turned, (self.n_columns, int(self.cuts[-1])), pair_sums)
        return Ratings(DaskSide(by_user), DaskSide(by_item._lists(np.asarray)), scale)

    def _lists(self, scaled: Callable[[Floats], Floats]) -> DaskParts[Lists]:
        starts = self.cuts.tolist()
        return self.runs.map(
            lambda run, index: replace(lists_of(run, scaled(run.data)), start=starts[index]),
            keep=True,
        )
