"""The interface between a solver and its data."""

import functools
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from leastloss.arrays import Floats, Ints, Mask
from leastloss.errors import InputError
from leastloss.kernels.layout import float_type, row_major
from leastloss.kernels.project import project
from leastloss.rows.sparse import shifted_times

S = TypeVar("S")
T = TypeVar("T")

GATHER_LIMIT = 1 << 29
"""The most numbers that `gather` will bring into one array (4 GB)."""

_PIECE_NUMBERS, _LEAST_PIECE_ROWS = 1 << 16, 256
_THIN = 0.12  # a thin matrix stores less than this share of its cells


@dataclass(frozen=True, slots=True)
class Block:
    """Consecutive rows. There is at least one, except in what `select` returns."""

    start: int  # the number of its first row among all rows
    X: Floats  # (n, d), C order, float32 or float64, unless a method of `Rows` says otherwise
    y: Floats  # (n, targets), float64; there may be no targets
    weights: Floats | None = None
    groups: Ints | None = None  # (n, ways): the clusters that each row belongs to

    def __len__(self) -> int:
        return self.X.shape[0]

    def select(self, which: Mask | Ints | slice) -> "Block":
        weights, groups = part_of(self.weights, which), part_of(self.groups, which)
        return Block(self.start, self.X[which], self.y[which], weights, groups)

    def pieces(self, width: int) -> Iterator["Block"]:
        """The block in parts so short that scratch arrays of this width stay in cache."""
        height = max(_PIECE_NUMBERS // max(width, 1), _LEAST_PIECE_ROWS)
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

    def times(
        self,
        matrix: Floats,
        origin: Floats | None = None,
        level: Floats | None = None,
        out: Floats | None = None,
    ) -> Floats:
        """(X − origin) @ matrix + level, computed in float64."""
        origin = np.zeros(len(matrix)) if origin is None else origin
        if not issparse(self.X):
            return project(self.X, origin, matrix, level, out)
        with np.errstate(over="ignore", invalid="ignore"):  # as silent as the kernel
            product = shifted_times(self.X, origin, matrix)
            if level is not None:
                product += level
            if out is None:
                return product
            out[:] = product
            return out

    def require_finite(self, product: Floats) -> Floats:
        """A row that is not finite spoils every column of its product, so one column shows it."""
        if not np.isfinite(product[:, 0]).all():
            self.refuse_non_finite()
        return product

    def refuse_non_finite(self) -> None:
        """Name the first NaN or infinity. Call it once a sum has shown that there may be one."""
        for name, values in ("X", self.X), ("y", self.y):
            for row, column, value in islice(_non_finite(values), 1):
                found = "NaN" if np.isnan(value) else "infinity"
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
    # For rows that are handed to an estimator in place of X, y and groups:
    n_targets = 0
    has_groups = False
    names: Sequence[str] | None = None

    is_sparse = False  # whether `as_stored` gives CSR blocks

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

    def fill(self, write: Callable[[Block, Floats], Any], width: int, dtype: Any = None) -> Floats:
        """`stack` with no copy: `write` puts a block's answers in the array that it is handed.

        The type is X's unless it is given. X comes as it lies: read it through `times` or `dense`.
        """

        def written(block: Block) -> Floats:
            write(block, out := np.empty((len(block), width), dtype or float_type(block.X.dtype)))
            return out

        return self.stack(written)

    def times(
        self, matrix: Floats, origin: Floats | None, level: Floats | None, dtype: Any = None
    ) -> Floats:
        """`fill` with (X − origin) @ matrix + level. X must be finite."""

        def write(block: Block, out: Floats) -> None:
            block.require_finite(block.times(matrix, origin, level, out))

        return self.fill(write, matrix.shape[1], dtype)

    def products(self, matrix: Floats, finish: Callable[[Floats], NDArray[Any]]) -> NDArray[Any]:
        """`stack` of a function of X @ matrix, which it may overwrite. X must be finite."""
        return self._uncopied().stack(lambda b: finish(b.require_finite(b.times(matrix))))

    def as_stored(self) -> "Rows":
        """The same rows, in blocks that stay sparse if X is. Take any `view` after this."""
        return self

    def whole(self) -> Block | None:
        """All the rows, if X is in memory: canonical CSR, or any array as it lies."""
        return None

    def thin(self) -> Block | None:
        """`whole`, if X is so sparse that X'X is quicker from the stored numbers than from all."""
        whole = self.whole() if self.is_sparse else None
        return whole if whole and whole.X.size < _THIN * self.n_rows * self.n_columns else None

    def _uncopied(self) -> "Rows":
        """Blocks whose X is as it lies, whatever its layout."""
        return self

    def view(
        self,
        change: Callable[[Block], Block],
        n_columns: int | None = None,
        n_targets: int | None = None,
    ) -> "Rows":
        """The same rows, changed as each block is visited: other weights, targets or columns."""
        view = _View(self, change, self.n_columns if n_columns is None else n_columns)
        view.n_targets = self.n_targets if n_targets is None else n_targets
        return view

    def cache(self, build: Callable[[Block], S], least_rows: int = 1) -> "Cache[S]":
        """`build(block)` for each block, kept between passes where these rows have room for it.

        `least_rows` asks for taller blocks, if each one's state is large whatever its height.
        """
        return Cache(self, build)

    def gather(self, choose: Callable[[Block], Block] = Block.counted) -> Block:
        """Some of each block's rows, joined into one block."""

        def bounded(left: list[Block], right: list[Block]) -> list[Block]:
            require_room(sum(block.X.size for block in left + right))
            return left + right

        return join(self.reduce(lambda block: [choose(block)], bounded))

    def sample(self, size: int, seed: int) -> Block:
        """`size` rows drawn without replacement: the same ones however the blocks are cut."""
        rng = np.random.default_rng(seed)
        drawn = rng.choice(self.n_rows, min(size, self.n_rows), False, shuffle=False)
        return self.take(np.sort(drawn))

    def take(self, numbers: Ints) -> Block:
        """The rows with these numbers, which ascend."""

        def own_share(block: Block) -> Block:
            first, last = np.searchsorted(numbers, [block.start, block.start + len(block)])
            return block.select(numbers[first:last] - block.start)

        return self.gather(own_share)


class Cache(Generic[S]):
    """A state beside each block: a packed copy, labels, bounds. It lasts as long as this object.

    A function may update the state that it is given, to save work in the next pass. But any state
    may be built anew at any time, so the answer must be the same, to rounding, from a new one.
    This class keeps nothing, as suits a stream.
    """

    def __init__(self, rows: Rows, build: Callable[[Block], S]) -> None:
        self._rows, self._build = rows, build

    def reduce(self, function: Callable[[S], T], merge: Callable[[T, T], T] = operator.add) -> T:
        """As `Rows.reduce`, over the states. Make one pass at a time."""
        build = self._build
        return self._rows.reduce(lambda block: function(build(block)), merge)

    def stack(self, function: Callable[[S], NDArray[Any]]) -> NDArray[Any]:
        """As `Rows.stack`."""
        return np.concatenate(self.reduce(lambda state: [function(state)]))


class _View(Rows):
    def __init__(self, rows: Rows, change: Callable[[Block], Block], n_columns: int) -> None:
        self._rows, self._change = rows, change
        self.n_rows, self.n_columns = rows.n_rows, n_columns
        self.has_groups = rows.has_groups

    def reduce(
        self, function: Callable[[Block], T], merge: Callable[[T, T], T] = operator.add
    ) -> T:
        change = self._change
        return self._rows.reduce(lambda block: function(change(block)), merge)

    def stack(self, function: Callable[[Block], NDArray[Any]]) -> NDArray[Any]:
        change = self._change
        return self._rows.stack(lambda block: function(change(block)))

    def cache(self, build: Callable[[Block], S], least_rows: int = 1) -> Cache[S]:
        change = self._change
        return self._rows.cache(lambda block: build(change(block)), least_rows)


def _non_finite(X: Any) -> Iterator[tuple[int, int, float]]:
    """Their rows, columns and values, in the rows' order."""
    if issparse(X):
        cells = X.tocoo()
        return zip(*(A[~np.isfinite(cells.data)] for A in (*cells.coords, cells.data)), strict=True)
    X = row_major(X)
    return ((row, column, X[row, column]) for row, column in np.argwhere(~np.isfinite(X)))


def dense(X: Any, room: Floats | None = None) -> Floats:
    """`row_major`, for a sparse X too."""
    if issparse(X):
        X = X.toarray(out=room if room is not None and room.dtype == X.dtype else None)
    return row_major(X, room)


def require_room(numbers: int) -> None:
    if numbers > GATHER_LIMIT:
        raise InputError(
            f"This fit needs more than {GATHER_LIMIT:,} numbers in memory at once. "
            "Use fewer columns."
        )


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
