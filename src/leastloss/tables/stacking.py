"""Putting frames end to end when a column came out as another type in some of them."""

from collections.abc import Sequence

import polars as pl


def types_of(frame: pl.DataFrame) -> pl.Schema:
    """A column with no values could be of any type."""
    return pl.Schema({c.name: c.dtype if c.null_count() < len(c) else pl.Null for c in frame})


def common_schema(schemas: Sequence[pl.Schema]) -> pl.Schema:
    """Numbers widen, and so do dates. Any other mixture is text, which loses nothing."""

    def common(name: str) -> pl.DataType:
        dtypes = {schema[name] for schema in schemas} - {pl.Null()}
        if len(dtypes) == 1:
            return dtypes.pop()
        if dtypes and all(dtype.is_numeric() for dtype in dtypes):
            return pl.Int64() if all(dtype.is_integer() for dtype in dtypes) else pl.Float64()
        is_time = dtypes and all(dtype in (pl.Date, pl.Datetime) for dtype in dtypes)
        return pl.Datetime("us") if is_time else pl.String()

    return pl.Schema({name: common(name) for name in schemas[0]})


def stacked(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    if all(frame.schema == frames[0].schema for frame in frames):
        return pl.concat(frames)
    schema = common_schema(list(map(types_of, frames)))
    return pl.concat(frame[schema.names()].cast(schema) for frame in frames)
