"""The names and numbers of a data frame, with as little copying as its library allows."""

from typing import Any

import narwhals as nw
import numpy as np

from leastloss.errors import InputError
from leastloss.estimators.checks import is_plain
from leastloss.rows.memory import Matrix, SeparateColumns

_LARGE = 1 << 20  # numbers: below this, one copy is quicker than fetching each column
_FEW = 1 << 14  # and below this, quicker than looking at the first row
_TALL = 20  # rows to a column: with fewer, one copy is quicker at any size


def plain_frame(X: Any) -> tuple[Matrix, list[str]] | None:
    """The numbers and any names of a pandas or Polars frame in which there is nothing to refuse.

    These two are asked directly, since the general checks take longer than a small fit.
    """
    if isinstance(X, nw.DataFrame | nw.LazyFrame):
        return None
    if nw.dependencies.is_pandas_dataframe(X):
        names, is_plain_so_far = X.columns.tolist(), X.columns.is_unique
    elif nw.dependencies.is_polars_dataframe(X):
        one_of_each = {type(dtype): dtype for dtype in X.dtypes}.values()
        names, is_plain_so_far = X.columns, all(dtype.is_numeric() for dtype in one_of_each)
    else:
        return None
    kinds = set(map(type, names))
    if is_plain_so_far and kinds in ({str}, {int}) and (found := numbers_of(X)) is not None:
        return found, names if kinds == {str} else []
    return None


def numbers_of(frame: Any) -> Matrix | None:
    """None unless every column holds plain numbers. The frame may also be one of Narwhals."""
    n, d = frame.shape
    is_pandas = not isinstance(frame, nw.DataFrame) and nw.dependencies.is_pandas_dataframe(frame)
    is_large = n * d > _LARGE and n > _TALL * d
    if is_pandas and n * d > _FEW:  # one row shows what `to_numpy` would do with them all
        head = frame.iloc[:1]
        if not is_plain(row := head.to_numpy(), 2):
            return None
        is_one_array = np.shares_memory(row, head.to_numpy())  # or each call would have copied
        is_large &= not is_one_array
    if is_large:
        each = (column for _, column in frame.items()) if is_pandas else frame.iter_columns()
        columns = [column.to_numpy() for column in each]
        if all(is_plain(column, 1) for column in columns):
            return SeparateColumns(columns)
    return whole if is_plain(whole := frame.to_numpy(), 2) else None


def in_order(frame: nw.DataFrame[Any], names: list[str]) -> nw.DataFrame[Any]:
    is_shuffled = names != frame.columns and set(names) == set(frame.columns)
    return frame.select(names) if is_shuffled else frame


def refuse_dates(frame: nw.DataFrame[Any]) -> None:
    for name, dtype in frame.schema.items():
        if dtype.is_temporal():  # Polars would give a count of days or of ticks, as stored
            raise InputError(f"Column {name!r} holds dates or times. Turn them into numbers first.")
