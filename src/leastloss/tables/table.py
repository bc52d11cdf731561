"""A table whose columns are typed when they are first asked for."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

import polars as pl

from leastloss.errors import InputError

Kind = Literal["number", "text", "date"]


class Table:
    def __init__(self, cells: pl.DataFrame, name: str, path: Path | None) -> None:
        self.name = name
        self.path = path
        self.n_rows = cells.height
        self.names = cells.columns
        self.notes: list[str] = []
        self._cells = cells

    def find(self, name: str) -> str:
        """The column's real name."""
        for real in [name, *self.names]:
            if real in self.names and real.strip().casefold() == name.strip().casefold():
                return real
        raise InputError(f"{self.name} has no column {name!r}.")

    def column(self, name: str, kind: Kind | None = None) -> pl.Series:
        """One column as Float64, String or Datetime, with null for what is missing."""
        cells = self._cells[self.find(name)]
        if cells.dtype.is_temporal() and kind != "text":
            return cells.cast(pl.Datetime("us"))
        if kind == "number" or (kind is None and cells.dtype.is_numeric()):
            return cells.cast(pl.Float64).fill_nan(None)
        text = cells.cast(pl.String).str.strip_chars()
        return text.str.to_datetime(time_unit="us") if kind == "date" else text

    def columns(
        self, names: Iterable[str], kinds: Mapping[str, Kind] | None = None
    ) -> pl.DataFrame:
        """Many columns at once."""
        return pl.DataFrame([self.column(name, (kinds or {}).get(name)) for name in names])

    def locate(self, row: int) -> str:
        """Where the user will find a row, which is counted from 0."""
        return f"row {row + 1}"

    def original(self) -> pl.DataFrame:
        """The input's columns, to write out again."""
        return self._cells
