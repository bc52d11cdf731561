"""Raw ids of any type, and their numbers. Ids that are spelt alike are the same: 1, 1.0 and "1"."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self

import narwhals as nw
import numpy as np
import polars as pl

from leastloss.arrays import Ints
from leastloss.errors import InputError


class Ids:
    """Distinct ids, numbered from 0. Whatever is missing or unknown has the number −1."""

    def __init__(self, labels: pl.Series) -> None:
        self.labels = labels

    def __len__(self) -> int:
        return len(self.labels)

    @classmethod
    def of(cls, column: pl.Series) -> tuple[Self, Ints]:
        """A column's ids and each row's number, which depends on neither row order nor type."""
        distinct, codes = _factorised(column)
        text = pl.DataFrame({"text": _spelt(distinct)})
        order = text.select(pl.arg_sort_by(pl.col("text").str.len_bytes(), "text")).to_series()
        numbers = np.full(len(order) + 1, -1, np.int32)
        numbers[order.to_numpy()] = np.arange(len(order))
        return cls(distinct.gather(order)), numbers.take(codes)

    def find(self, column: pl.Series) -> Ints:
        distinct, codes = _factorised(column)
        numbers = [self._numbers.get(text, -1) for text in _spelt(distinct).to_list()]
        return np.array([*numbers, -1], np.int32).take(codes)

    def named(self, numbers: Ints) -> pl.Series:
        """The ids with these numbers, and null for −1."""
        return self.labels.extend_constant(None, 1).gather(numbers)

    def including(self, column: pl.Series) -> "Ids":
        """With any new ids at the end, so that no number changes."""
        new, labels = Ids.of(column.filter(self.find(column) < 0))[0].labels, self.labels
        if new.is_empty():
            return self
        if new.dtype.is_integer() and labels.dtype.is_integer():
            frames = [part.to_frame("id") for part in (labels, new)]
            return Ids(pl.concat(frames, how="vertical_relaxed").to_series())
        return Ids(
            pl.concat([labels, new] if new.dtype == labels.dtype else [_spelt(labels), _spelt(new)])
        )

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {text: number for number, text in enumerate(_spelt(self.labels).to_list())}


def id_column(values: Any) -> pl.Series:
    """One id or a sequence of them, with null where one is missing."""
    if isinstance(values, pl.Series) and not (
        values.dtype.is_nested() or values.dtype == pl.Object
    ):
        column = values
    else:
        if nw.dependencies.is_into_series(values):
            series = nw.from_native(values, series_only=True)
            values = series.to_list() if series.is_null().any() else series.to_numpy()
        if isinstance(values, str | bytes | tuple) or not isinstance(values, Iterable):
            values = [values]
        plain = isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "iuf"
        column = pl.Series(values) if plain else _from_objects(list(values))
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
    return pl.Series([str(_plain(value)) for value in ids.to_list()], dtype=pl.String)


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
