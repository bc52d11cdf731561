"""The interface between a solver and its data."""

import functools
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from leastloss.arrays import Floats, Ints, Mask
from leastloss.errors import InputError

T = TypeVar("T")

GATHER_LIMIT = 1 << 29
"""The most numbers that `gather` will bring into one array (4 GB)."""

_PIECE_NUMBERS = 1 << 16


@dataclass(frozen=True, slots=True)
class Block:
    """Consecutive rows. There is at least one, except in what `select` returns."""

    start: int  # the number of its first row among all rows
    X: Floats  # (n, d), C order, float32 or float64
    y: Floats  # (n, targets), float64; there may be no targets
    weights: Floats | None = None
    groups: Ints | None = None  # (n, ways): the clusters that each row belongs to

    def __len__(self) -> int:
        return len(self.X)

    def select(self, which: Mask | Ints | slice) -> "Block":
        weights, groups = part_of(self.weights, which), part_of(self.groups, which)
        return Block(self.start, self.X[which], self.y[which], weights, groups)

    def pieces(self, width: int) -> Iterator["Block"]:
        """The block in parts so short that scratch arrays of this width stay in cache."""
        height = max(_PIECE_NUMBERS // max(width, 1), 256)
        for top in range(0, len(self), height):
            yield replace(self.select(slice(top, top + height)), start=self.start + top)

    def sum_pieces(self, function: Callable[["Block"], T], width: int) -> T:
        return functools.reduce(operator.add, map(function, self.pieces(width)))

    def counted(self) -> "Block":
        """The rows of positive weight: the others must leave no trace in a fit."""
        if self.weights is None or self.weights.all():
            return self
        return self.select(self.weights > 0)

    def weighted(self, values: Floats) -> Floats:
        """Rows of `values` times the roots of their weights."""
        return values if self.weights is None else values * np.sqrt(self.weights)[:, None]

    def refuse_non_finite(self) -> None:
        """Name the first NaN or infinity. Call it once a sum has shown that there may be one."""
        for name, values in ("X", self.X), ("y", self.y):
            for row, column in np.argwhere(~np.isfinite(values))[:1]:
                found = "NaN" if np.isnan(values[row, column]) else "infinity"
                raise InputError(
                    f"Input {name} contains {found} in row {self.start + row}, column {column}. "
                    "Fill that value in or leave the row out."
                )


class Rows(ABC):
    """Rows that can only be visited a block at a time.

    Block functions are pure: they may run in any order, at the same time, or more than once.
    """

    n_rows: int
    n_columns: int

    @abstractmethod
    def reduce(
        self, function: Callable[[Block], T], merge: Callable[[T, T], T] = operator.add
    ) -> T:
        """Merge `function(block)` over the blocks.

        `merge` must be associative. It need not commute: earlier rows are always on the left.
        """

    def stack(self, function: Callable[[Block], NDArray[Any]]) -> NDArray[Any]:
        """The answers of a function that gives one for each row, in the rows' order."""
        return np.concatenate(self.reduce(lambda block: [function(block)]))

    def view(self, change: Callable[[Block], Block], n_columns: int | None = None) -> "Rows":
        """The same rows, changed as each block is visited: other weights, targets or columns."""
        return _View(self, change, self.n_columns if n_columns is None else n_columns)

    def gather(self, choose: Callable[[Block], Block] = Block.counted) -> Block:
        """Some of each block's rows, joined into one block."""

        def bounded(left: list[Block], right: list[Block]) -> list[Block]:
            if sum(block.X.size for block in left + right) > GATHER_LIMIT:
                raise InputError(
                    f"This fit needs more than {GATHER_LIMIT:,} numbers in memory at once. "
                    "Use fewer columns."
                )
            return left + right

        return join(self.reduce(lambda block: [choose(block)], bounded))

    def sample(self, size: int, seed: int) -> Block:
        """`size` rows drawn without replacement: the same ones however the blocks are cut."""
        rng = np.random.default_rng(seed)
        drawn = np.sort(rng.choice(self.n_rows, min(size, self.n_rows), False, shuffle=False))

        def own_share(block: Block) -> Block:
            first, last = np.searchsorted(drawn, [block.start, block.start + len(block)])
            return block.select(drawn[first:last] - block.start)

        return self.gather(own_share)


class _View(Rows):
    def __init__(self, rows: Rows, change: Callable[[Block], Block], n_columns: int) -> None:
        self._rows, self._change = rows, change
        self.n_rows, self.n_columns = rows.n_rows, n_columns

    def reduce(
        self, function: Callable[[Block], T], merge: Callable[[T, T], T] = operator.add
    ) -> T:
        return self._rows.reduce(lambda block: function(self._change(block)), merge)


def part_of(optional: NDArray[Any] | None, which: Mask | Ints | slice) -> NDArray[Any] | None:
    return None if optional is None else optional[which]


def join(blocks: Sequence[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]

    def joined(name: str) -> Any:
        parts = [getattr(block, name) for block in blocks]
        return None if parts[0] is None else np.concatenate(parts)

    return Block(blocks[0].start, *map(joined, ["X", "y", "weights", "groups"]))


def add_each(left: tuple[Any, ...], right: tuple[Any, ...]) -> tuple[Any, ...]:
    """The merge for a block function that returns several sums."""
    return tuple(a + b for a, b in zip(left, right, strict=True))
