"""Rows in this process's memory, visited by the thread pool."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from leastloss.arrays import Floats, Ints
from leastloss.kernels.layout import FEW_TO_COPY, Columns, float_type, is_column, row_major
from leastloss.rows.base import Block, Cache, Rows, dense, part_of, require_room
from leastloss.rows.sparse import LEAST_STORED, canonical, row_range
from leastloss.rows.threads import reduce_in_order

S = TypeVar("S")
T = TypeVar("T")

_BLOCKS = 32  # aimed for: enough to share out evenly, and for each one's scratch space to be small
_LEAST_NUMBERS, _MOST_NUMBERS = 1 << 18, 1 << 20  # in a block
_SPARSE_BLOCKS = 8  # the most, if they stay sparse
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
        self.dtype = np.result_type(*{float_type(column.dtype) for column in columns})
        self._addresses = np.array([column.ctypes.data for column in columns])
        self._to_convert = [j for j, c in enumerate(columns) if not is_column(c, self.dtype)]

    def __getitem__(self, rows: slice | Ints) -> NDArray[Any]:
        found = self.uncopied(rows)
        return row_major(found) if isinstance(found, Columns) else found

    def uncopied(self, rows: slice | Ints) -> Columns | NDArray[Any]:
        """Many consecutive rows, where they lie. Others, and columns of other types, are copied."""
        span = range(self.shape[0])[rows] if isinstance(rows, slice) else range(0)
        shape = len(span), self.shape[1]
        if span.step != 1 or shape[0] * shape[1] < FEW_TO_COPY:
            return np.array([column[rows] for column in self._columns], self.dtype).T
        converted = [np.array(self._columns[j][rows], self.dtype) for j in self._to_convert]
        addresses = self._addresses + span.start * self.dtype.itemsize
        addresses[self._to_convert] = [column.ctypes.data for column in converted]
        return Columns(addresses, shape, self.dtype, (self._columns, converted))

    def __reduce__(self) -> tuple[Any, ...]:
        return SeparateColumns, (self._columns,)  # a copy's addresses are others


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
        self.is_sparse, self._as_it_lies = issparse(X), False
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
        if self._n_blocks == 1:
            return function(self._block(0))
        first = function(self._rows(0, slice(0, 1)))  # shows the shape and the type
        out = np.empty((self.n_rows, *first.shape[1:]), first.dtype)
        return self._written(lambda block, own: operator.setitem(own, ..., function(block)), out)

    def fill(self, write: Callable[[Block, Floats], Any], width: int, dtype: Any = None) -> Floats:
        out = np.empty((self.n_rows, width), dtype or float_type(getattr(self._X, "dtype", float)))
        rows = self._uncopied()
        for_answers = min(out.size // _MOST_NUMBERS * 2, _BLOCKS)  # they may be wider than X
        if for_answers > rows._n_blocks:
            rows = rows._recut(for_answers)
        return rows._written(write, out)

    def as_stored(self) -> "MemoryRows":
        if not self.is_sparse or self._as_it_lies:
            return self
        n_blocks = self._X.nnz // max(LEAST_STORED, self.n_columns)
        return self._recut(min(n_blocks, _SPARSE_BLOCKS), as_it_lies=True)

    def _uncopied(self) -> "MemoryRows":
        X, n_blocks = self._X, self._n_blocks
        if self.is_sparse or self.n_rows * self.n_columns < FEW_TO_COPY:
            return self.as_stored()
        if isinstance(X, np.ndarray) and X.flags.forc and X.dtype == float_type(X.dtype):
            n_blocks = min(X.size // (2 * _LEAST_NUMBERS), _BLOCKS)  # nothing is copied
        return self._recut(n_blocks, as_it_lies=True)

    def whole(self) -> Block | None:
        if not (self.is_sparse or isinstance(self._X, np.ndarray)):
            return None
        X = canonical(self._X) if self.is_sparse else self._X
        return Block(0, X, np.ascontiguousarray(self._y, np.float64), self._weights, self._groups)

    def cache(self, build: Callable[[Block], S], least_rows: int = 1) -> Cache[S]:
        is_expanded = self.is_sparse and not self._as_it_lies
        if is_expanded and self.n_rows * self.n_columns > _MOST_KEPT_DENSE:
            return Cache(self, build)
        recut = self._recut(min(self._n_blocks, self.n_rows // least_rows))
        return _KeptStates(lambda index: build(recut._block(index)), recut._n_blocks)

    def take(self, numbers: Ints) -> Block:
        require_room(len(numbers) * self.n_columns)
        every_row = len(numbers) == self.n_rows  # needs no copy
        return self._rows(0, slice(None) if every_row else numbers)

    def _recut(self, n_blocks: int, as_it_lies: bool = False) -> "MemoryRows":
        recut = object.__new__(MemoryRows)  # `copy.copy` is slow beside a small prediction
        vars(recut).update(vars(self))
        recut._n_blocks = max(min(n_blocks, self.n_rows), 1)
        recut._as_it_lies |= as_it_lies
        return recut

    def _written(self, write: Callable[[Block, Any], Any], out: NDArray[Any]) -> NDArray[Any]:
        def of_block(block: Block) -> int:
            write(block, out[block.start : block.start + len(block)])
            return 0

        self.reduce(of_block)
        return out

    def _block(self, index: int) -> Block:
        start, stop = (self.n_rows * i // self._n_blocks for i in (index, index + 1))
        return self._rows(start, slice(start, stop))

    def _rows(self, start: int, rows: slice | Ints) -> Block:
        y = np.ascontiguousarray(self._y[rows], np.float64)
        weights, groups = part_of(self._weights, rows), part_of(self._groups, rows)
        return Block(start, self._matrix(rows), y, weights, groups)

    def _matrix(self, rows: slice | Ints) -> Any:
        X = self._X
        if self.is_sparse and isinstance(rows, slice):
            part = row_range(X, *rows.indices(self.n_rows)[:2])
        else:
            part = X.uncopied(rows) if isinstance(X, SeparateColumns) else X[rows]
        return part if self._as_it_lies else dense(part)


class _KeptStates(Cache[S]):
    """Builds each state once, so that a block which is a copy is also made only once."""

    def __init__(self, state_at: Callable[[int], S], count: int) -> None:
        self._state_at, self._count = functools.cache(state_at), count

    def reduce(self, function: Callable[[S], T], merge: Callable[[T, T], T] = operator.add) -> T:
        return reduce_in_order(lambda index: function(self._state_at(index)), self._count, merge)
