"""Raw ids of any type, and their numbers. Ids that are spelt alike are the same: 1, 1.0 and "1"."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self

import narwhals as nw
import numpy as np
import polars as pl

from leastloss.arrays import Ints
from leastloss.errors import InputError

_FEW = 1000  # ids: up to here, looking each one up is quicker than finding the distinct ones


class Ids:
    """Distinct ids, numbered from 0. Whatever is missing or unknown has the number −1."""

    def __init__(self, labels: pl.Series) -> None:
        self.labels = labels

    def __len__(self) -> int:
        return len(self.labels)

    def __reduce__(self) -> tuple[Any, ...]:
        return Ids, (self.labels,)  # without the look-ups, which are larger than the ids

    @classmethod
    def of(cls, column: pl.Series) -> tuple[Self, Ints]:
        """A column's ids and each row's number, which depends on neither row order nor type."""
        distinct, codes = _factorised(column)
        order = _in_order(distinct)
        numbers = np.full(len(order) + 1, -1, np.int32)
        numbers[order] = np.arange(len(order))
        return cls(distinct[order]), numbers.take(codes)

    def find(self, column: pl.Series) -> Ints:
        distinct, codes = _factorised(column) if len(column) > _FEW else (column, None)
        number = self._numbers.get
        numbers = np.array([number(text, -1) for text in _spelt(distinct).to_list()], np.int32)
        return numbers if codes is None else np.append(numbers, np.int32(-1)).take(codes)

    def named(self, numbers: Ints) -> pl.Series:
        """The ids with these numbers, and null for −1."""
        return self._then_null[numbers]

    def including(self, column: pl.Series) -> "Ids":
        """With any new ids at the end, so that no number changes."""
        new, labels = column[np.flatnonzero(self.find(column) < 0)].drop_nulls(), self.labels
        if new.is_empty():
            return self
        new = Ids.of(new)[0].labels if len(new) > 1 else new
        if new.dtype == labels.dtype:
            longer = Ids(pl.concat([labels, new]))
        elif new.dtype.is_integer() and labels.dtype.is_integer():
            frames = [part.to_frame("id") for part in (labels, new)]
            longer = Ids(pl.concat(frames, how="vertical_relaxed").to_series())
        else:
            longer = Ids(pl.concat([_spelt(labels), _spelt(new)]))
        longer._numbers = self._numbers | _numbered(new, len(labels))
        return longer

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return _numbered(self.labels, 0)

    @cached_property
    def _then_null(self) -> pl.Series:
        return self.labels.extend_constant(None, 1).rechunk()


def id_column(values: Any) -> pl.Series:
    """One id or a sequence of them, with null where one is missing."""
    if isinstance(values, pl.Series) and not (
        values.dtype.is_nested() or values.dtype == pl.Object
    ):
        column = values
    elif isinstance(values, str | bytes | tuple) or not isinstance(values, Iterable):
        column = _from_objects([values])
    elif _is_numeric(values):
        column = pl.Series(np.asanyarray(values))
    elif nw.dependencies.is_into_series(values):
        series = nw.from_native(values, series_only=True)
        return id_column(series.to_list() if series.is_null().any() else series.to_numpy())
    else:
        column = _from_objects(list(values))
    if column.dtype.is_float():
        column = column.fill_nan(None)
        return (
            column.cast(pl.Int64)
            if ((column % 1 == 0) & (column.abs() < 2.0**63)).all()
            else column
        )
    return column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum, pl.Null) else column


def columns_of(table: Any, name: str) -> list[Any]:
    """The columns of a data frame, an array or a list of rows, each in its own type."""
    if nw.dependencies.is_into_dataframe(table):
        return [
            column.to_native() for column in nw.from_native(table, eager_only=True).iter_columns()
        ]
    if hasattr(table, "__dask_graph__") and table.ndim == 2:
        return [getattr(table, "iloc", table)[:, j] for j in range(table.shape[1])]
    if isinstance(table, np.ndarray) and table.ndim == 2:
        return list(table.T)
    is_list = isinstance(table, list | tuple)
    if (
        is_list
        and all(isinstance(row, list | tuple | np.ndarray) for row in table)
        and len(set(map(len, table))) == 1
    ):
        return list(map(list, zip(*table, strict=True)))
    raise InputError(
        f"{name} must be a data frame, a 2-D array, or a list of rows of equal length."
    )


def _is_numeric(values: Any) -> bool:
    dtype = getattr(values, "dtype", None)
    return isinstance(dtype, np.dtype) and dtype.kind in "iuf" and values.ndim == 1


def _from_objects(values: list[Any]) -> pl.Series:
    if set(map(type, values)) != {str}:
        values = list(map(_plain, values))
    types = set(map(type, values)) - {type(None)}
    if types == {int} and all(v is None or abs(v) < 2**63 for v in values):
        return pl.Series(values, dtype=pl.Int64)
    return pl.Series(
        values if types <= {str} else [v if v is None else str(v) for v in values], dtype=pl.String
    )


def _plain(value: Any) -> Any:
    """A Python value, with None for each library's mark of a missing one."""
    if isinstance(value, np.datetime64):  # whose item is a bare count if it is in nanoseconds
        if not isinstance(value.item(), int):
            return value.item()
        return coarse.item() if (coarse := value.astype("M8[us]")) == value else value
    value = value.item() if isinstance(value, np.number | np.str_) else value
    if isinstance(value, float):
        return None if value != value else int(value) if value.is_integer() else value
    return None if type(value).__name__ in ("NAType", "NaTType") else value


def _spelt(ids: pl.Series) -> pl.Series:
    """As text, the way Python writes each one."""
    if ids.dtype.is_integer() or ids.dtype == pl.String:
        return ids.cast(pl.String)
    texts = [value if value is None else str(_plain(value)) for value in ids.to_list()]
    return pl.Series(texts, dtype=pl.String)


def _in_order(ids: pl.Series) -> Ints:
    """By the length of their spelling and then by its letters, which for counts is by size."""
    if ids.dtype.is_integer() and (ids >= 0).all():
        return ids.arg_sort().to_numpy()
    text = pl.DataFrame({"text": _spelt(ids)})
    return (
        text.select(pl.arg_sort_by(pl.col("text").str.len_bytes(), "text")).to_series().to_numpy()
    )


def _numbered(ids: pl.Series, first: int) -> dict[str, int]:
    return {text: number for number, text in enumerate(_spelt(ids).to_list(), first)}


def _factorised(column: pl.Series) -> tuple[pl.Series, Ints]:
    """The distinct values, and each row's place among them or −1."""
    if (
        column.dtype.is_integer()
        and len(column)
        and not column.has_nulls()
        and column.dtype != pl.Int128
    ):
        values = column.to_numpy()
        low, high = int(values.min()), int(values.max())
        if low >= 0 and high < 8 * len(values):  # a table is much quicker than hashing
            occurs = np.zeros(high + 1, bool)
            occurs[values] = True
            places = np.cumsum(occurs, dtype=np.int32) - 1
            return pl.Series(np.flatnonzero(occurs)).cast(column.dtype), places[values]
    distinct = column.unique().drop_nulls()
    if distinct.is_empty():
        return distinct, np.full(len(column), -1, np.int32)
    places = np.arange(len(distinct), dtype=np.int32)
    return distinct, column.replace_strict(distinct, places, default=-1).to_numpy()
