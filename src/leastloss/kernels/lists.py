"""A sparse matrix as kernels take it: for each row, a list of columns and their values."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from leastloss.arrays import Floats, Ints, Mask
from leastloss.kernels.jit import given


@dataclass(frozen=True)
class Lists:
    """Row r holds the entries from `pointers[r]` to `pointers[r + 1]`, in ascending columns."""

    pointers: np.ndarray  # int64, from 0
    columns: np.ndarray  # int32
    values: np.ndarray  # float32
    start: int = 0  # the number of its first row among all rows

    @classmethod
    def of(cls, counts: Ints, columns: Ints, values: Floats) -> Self:
        pointers = np.zeros(len(counts) + 1, np.int64)
        np.add.accumulate(counts, dtype=np.int64, out=pointers[1:])
        return cls(pointers, columns.astype(np.int32, copy=False), single(values))

    def __len__(self) -> int:
        return len(self.pointers) - 1

    @property
    def counts(self) -> Ints:
        return self.pointers[1:] - self.pointers[:-1]

    @property
    def rows(self) -> slice:
        """Its place among all rows."""
        return slice(self.start, self.start + len(self))

    @property
    def owners(self) -> Ints:
        """Each entry's row."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.counts)

    def sums(self, values: Floats) -> Floats:
        """Each row's sum of a value for each entry."""
        return np.bincount(self.owners, values, len(self)).astype(np.float64)

    def arrays(self) -> tuple[Ints, Ints, Floats]:
        return given(self.pointers), given(self.columns), given(self.values)

    def between(self, first: int, last: int) -> "Lists":
        """Consecutive rows, without a copy of their entries."""
        pointers = self.pointers[first : last + 1]
        own = slice(pointers[0], pointers[-1])
        return Lists(pointers - own.start, self.columns[own], self.values[own], self.start + first)

    def take(self, rows: Ints) -> "Lists":
        """These rows, with an empty one for −1."""
        starts = self.pointers[rows]
        counts = np.where(rows < 0, 0, self.pointers[rows + 1] - starts)
        entries = (starts + counts - counts.cumsum()).repeat(counts)
        entries += np.arange(len(entries))
        return Lists.of(counts, self.columns[entries], self.values[entries])

    def where(self, kept: Mask) -> "Lists":
        """The same rows with only some of their entries."""
        entries = np.flatnonzero(kept)
        pointers = np.searchsorted(entries, self.pointers)
        return Lists(pointers, self.columns[entries], self.values[entries], self.start)

    def followed_by(self, other: "Lists") -> "Lists":
        return Lists(
            np.concatenate([self.pointers, self.pointers[-1] + other.pointers[1:]]),
            np.concatenate([self.columns, other.columns]),
            np.concatenate([self.values, other.values]),
        )


def single(values: Any) -> Floats:
    """In float32, which is ample for ratings and twice as quick."""
    return given(np.asarray(values, np.float32))
