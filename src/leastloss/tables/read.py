"""The one way in for a table."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from leastloss.errors import InputError
from leastloss.tables.table import Table


@dataclass(frozen=True)
class Reading:
    """Options that settle what a file leaves open."""

    sheet: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    encoding: str | None = None
    separator: str | None = None


def read_table(source: Any, reading: Reading = Reading()) -> Table:  # noqa: B008
    """Read a path, "-" for standard input, or a data frame."""
    if not isinstance(source, str | Path):
        frame = source if isinstance(source, pl.DataFrame) else pl.DataFrame(source)
        return Table(frame, "the data frame", None)
    path = Path(source)
    try:
        data = sys.stdin.buffer.read() if source == "-" else path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if data.startswith(b"PAR1"):
        return Table(pl.read_parquet(data), path.name, path)
    return Table(pl.read_csv(data, infer_schema_length=None, null_values="NA"), path.name, path)
