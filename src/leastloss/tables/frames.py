"""Data frames of any library."""

from typing import Any

import polars as pl

from leastloss.errors import InputError
from leastloss.tables.cells import as_text, spell
from leastloss.tables.reading import Reading
from leastloss.tables.table import Grid


def read_frame(source: Any, reading: Reading) -> Grid:
    """The columns of a data frame, with the types that they have."""
    if isinstance(source, pl.DataFrame):
        return Grid(source.columns, source)
    import narwhals as nw

    if nw.dependencies.is_pandas_dataframe(source):
        return _read_pandas(source, reading)
    frame = nw.from_native(source, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        raise InputError(f"A table is a path or a data frame, not {type(source).__name__}.")
    return Grid(frame.columns, frame.to_polars())


def _read_pandas(frame: Any, reading: Reading) -> Grid:
    """Polars' own conversion needs pyarrow, and fails on a column of mixed objects."""
    if named := [n for n in frame.index.names if n is not None and n not in frame.columns]:
        frame = frame.reset_index(named)
    columns = [
        _series(column, reading).alias(str(i)) for i, (_, column) in enumerate(frame.items())
    ]
    return Grid([str(label) for label in frame.columns], pl.DataFrame(columns))


def _series(column: Any, reading: Reading) -> pl.Series:
    import numpy as np

    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy(), nan_to_null=True)
    if column.dtype.kind == "M":
        moments = pl.Series(column.to_numpy("datetime64[us]"))
        return moments.dt.replace_time_zone("UTC") if getattr(column.dtype, "tz", None) else moments
    if getattr(column.dtype, "storage", None) == "pyarrow" and column.dtype.type is str:
        return pl.Series(column).cast(pl.String)
    values = column.astype(object).where(column.notna(), None).tolist()
    types = set(map(type, values)) - {type(None)}
    if types in ({str}, {float}, {bool}) or column.dtype.kind in "iu":
        cells = pl.Series(values, strict=False)
    else:
        cells = pl.Series([spell(value, reading.decimal) for value in values], dtype=pl.String)
    return as_text(cells).cast(pl.Categorical) if column.dtype.name == "category" else cells
