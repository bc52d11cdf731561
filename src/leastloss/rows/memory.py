"""Rows in this process's memory, visited by the thread pool."""

import copy
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from leastloss.arrays import Floats, Ints
from leastloss.kernels.layout import row_major
from leastloss.rows.base import Block, Cache, Rows, part_of, require_room
from leastloss.rows.sparse import canonical, row_range
from leastloss.rows.threads import reduce_in_order

S = TypeVar("S")
T = TypeVar("T")

_BLOCKS = 32  # aimed for: enough to share out evenly, and for each one's scratch space to be small
_LEAST_NUMBERS, _MOST_NUMBERS = 1 << 18, 1 << 20  # in a block
_SPARSE_BLOCKS, _LEAST_STORED = 8, 1 << 17  # the same for blocks that stay sparse
_MOST_KEPT_DENSE = 1 << 27  # numbers: a larger sparse matrix is made dense anew in every pass


class Matrix(Protocol):
    """An array, a CSR matrix or `SeparateColumns`: anything that gives some of its rows."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: slice | Ints, /) -> Any: ...


class SeparateColumns:
    """A data frame's columns, left where they are until a block of them is needed."""

    def __init__(self, columns: Sequence[NDArray[Any]]) -> None:
        self._columns = columns
        self.shape = len(columns[0]), len(columns)
        self.dtype = np.float32 if all(c.dtype == np.float32 for c in columns) else np.float64

    def __getitem__(self, rows: slice | Ints) -> NDArray[Any]:
        return np.array([column[rows] for column in self._columns], self.dtype).T


class MemoryRows(Rows):
    """Blocks depend on the shape alone and merge in order, so the thread count changes no bit."""

    def __init__(
        self,
        X: Matrix,
        y: Floats | None = None,
        weights: Floats | None = None,
        groups: Ints | None = None,
    ) -> None:
        self.n_rows, self.n_columns = n, d = X.shape
        self._X: Any = X
        self._weights, self._groups = weights, groups
        self.is_sparse, self._stays_sparse = issparse(X), False
        self._y = np.empty((n, 0)) if y is None else y.reshape(n, -1)
        self.n_targets, self.has_groups = self._y.shape[1], groups is not None
        numbers = min(max(n * d // _BLOCKS, _LEAST_NUMBERS), _MOST_NUMBERS)
        # A block's d-by-d summary should cost little to merge beside the work of making it.
        self._n_blocks = -(-n // max(numbers // max(d, 1), min(d, 1024)))

    @classmethod
    def of(cls, block: Block) -> "MemoryRows":
        return cls(block.X, block.y, block.weights, block.groups)

    def reduce(
        self, function: Callable[[Block], T], merge: Callable[[T, T], T] = operator.add
    ) -> T:
        return reduce_in_order(lambda index: function(self._block(index)), self._n_blocks, merge)

    def stack(self, function: Callable[[Block], NDArray[Any]]) -> NDArray[Any]:
        return self._stack(lambda rows: function(self._rows(rows.start, rows)), self._n_blocks)

    def products(self, matrix: Floats, finish: Callable[[Floats], NDArray[Any]]) -> NDArray[Any]:
        """Whole columns are multiplied as they lie, faster than they are copied."""
        X = self._X
        by_columns = not isinstance(X, np.ndarray) or (X.flags.f_contiguous and X.shape[1] > 1)
        if self.is_sparse or not by_columns or self._n_blocks == 1:
            return super().products(matrix, finish)

        def of_rows(rows: slice) -> NDArray[Any]:
            with np.errstate(all="ignore"):
                product = X[rows] @ matrix
            if not np.isfinite(product).all():
                self._rows(rows.start, rows).refuse_non_finite()
            return finish(product)

        return self._stack(of_rows, self._n_blocks)

    def as_stored(self) -> Rows:
        if not self.is_sparse:
            return self
        stored = copy.copy(self)
        stored._stays_sparse = True
        n_blocks = self._X.nnz // max(_LEAST_STORED, self.n_columns)
        stored._n_blocks = max(min(n_blocks, _SPARSE_BLOCKS, self.n_rows), 1)
        return stored

    def whole(self) -> Block:
        X = canonical(self._X) if self.is_sparse else self._X
        return Block(0, X, np.ascontiguousarray(self._y, np.float64), self._weights, self._groups)

    def cache(self, build: Callable[[Block], S], least_rows: int = 1) -> Cache[S]:
        is_expanded = self.is_sparse and not self._stays_sparse
        if is_expanded and self.n_rows * self.n_columns > _MOST_KEPT_DENSE:
            return Cache(self, build)
        recut = copy.copy(self)
        recut._n_blocks = min(self._n_blocks, max(self.n_rows // least_rows, 1))
        return _KeptStates(lambda index: build(recut._block(index)), recut._n_blocks)

    def take(self, numbers: Ints) -> Block:
        require_room(len(numbers) * self.n_columns)
        every_row = len(numbers) == self.n_rows  # needs no copy
        return self._rows(0, slice(None) if every_row else numbers)

    def _stack(self, answers: Callable[[slice], NDArray[Any]], n_parts: int) -> NDArray[Any]:
        n = self.n_rows
        if n_parts == 1:
            return answers(slice(0, n))
        first = answers(slice(0, 1))  # shows the shape and the type
        out = np.empty((n, *first.shape[1:]), first.dtype)

        def write(index: int) -> int:
            rows = slice(n * index // n_parts, n * (index + 1) // n_parts)
            out[rows] = answers(rows)
            return 0

        reduce_in_order(write, n_parts, operator.add)
        return out

    def _block(self, index: int) -> Block:
        start, stop = (self.n_rows * i // self._n_blocks for i in (index, index + 1))
        return self._rows(start, slice(start, stop))

    def _rows(self, start: int, rows: slice | Ints) -> Block:
        y = np.ascontiguousarray(self._y[rows], np.float64)
        weights, groups = part_of(self._weights, rows), part_of(self._groups, rows)
        return Block(start, self._matrix(rows), y, weights, groups)

    def _matrix(self, rows: slice | Ints) -> Floats:
        if not self.is_sparse:
            return row_major(self._X[rows])
        if isinstance(rows, slice):
            X = row_range(self._X, *rows.indices(self.n_rows)[:2])
        else:
            X = self._X[rows]
        return X if self._stays_sparse else row_major(X.toarray())


class _KeptStates(Cache[S]):
    """Builds each state once, so that a block which is a copy is also made only once."""

    def __init__(self, state_at: Callable[[int], S], count: int) -> None:
        self._state_at, self._count = functools.cache(state_at), count

    def reduce(self, function: Callable[[S], T], merge: Callable[[T, T], T] = operator.add) -> T:
        return reduce_in_order(lambda index: function(self._state_at(index)), self._count, merge)
