"""A table whose columns are typed when they are first asked for."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cache, partial
from pathlib import Path

import polars as pl

from leastloss.errors import InputError
from leastloss.tables import dates, numbers
from leastloss.tables.cells import column_names
from leastloss.tables.columns import Column, usual_convention
from leastloss.tables.notation import Kind
from leastloss.tables.reading import Reading

__all__ = ["Grid", "Kind", "Table"]

_KINDS: dict[pl.DataType, Kind] = {
    pl.Float64(): "number",
    pl.String(): "text",
    dates.DATETIME: "date",
}


@dataclass(frozen=True)
class Grid:
    """What the reader of each format finds: cells, as text or with the types that they came in."""

    labels: Sequence[str | None]
    cells: pl.DataFrame
    locate: Callable[[int], str] = lambda row: f"row {row + 1}"
    point_is_decimal: bool = True
    notes: list[str] = field(default_factory=list)


class Table:
    """Named columns of numbers, text or dates.

    A column is typed only when it is asked for, so one that a job does not use never stops it.
    """

    def __init__(
        self,
        grid: Grid,
        name: str,
        sources: Sequence[Path],
        reading: Reading,
        kinds: Mapping[str, Kind] | None = None,
    ) -> None:
        """`kinds` are those already decided, by other rows of the same table."""
        if grid.cells.is_empty():
            raise InputError(f"There are no rows of data in {name}.")
        self.name = name
        self.sources = sources  # which no output may overwrite
        self.n_read = self.n_sampled = grid.cells.height  # they differ only in a `Digest`
        self.n_rows = grid.cells.height
        self.names, self._shared_labels = column_names(grid.labels)
        self._grid = grid
        self._cells = {n: cells.alias(n) for n, cells in zip(self.names, grid.cells, strict=True)}
        self.reading = replace(reading, text=[self.find(name) for name in reading.text or ()])
        self._usual = cache(partial(usual_convention, grid.cells))
        self._values: dict[tuple[str, Kind | None], pl.Series] = {}
        self.kinds = dict(kinds or {})
        self._remarks: dict[str, list[str]] = {}

    @property
    def notes(self) -> list[str]:
        """How the file and the columns asked for so far were read, where not in the plain way."""
        concerned: dict[str, list[str]] = {}
        for name in self.names:
            for remark in dict.fromkeys(self._remarks.get(name, ())):
                concerned.setdefault(remark, []).append(name)
        remarks = [f"In {_listed(names, 3)}, {remark}." for remark, names in concerned.items()]
        return self._grid.notes + remarks

    def find(self, name: str) -> str:
        """The real name of a column, which may differ in case or in outer spaces."""
        if name in self._cells:
            return name
        folded = [real.strip().casefold() for real in self.names]
        wanted = name.strip().casefold()
        if folded.count(wanted) == 1:
            return self.names[folded.index(wanted)]
        close = get_close_matches(wanted, folded, n=1)
        similar = [real for real, key in zip(self.names, folded, strict=True) if key in close]
        hint = (
            f"Did you mean {' or '.join(map(repr, similar))}?"
            if similar
            else f"It has {_listed(self.names, 12)}."
        )
        raise InputError(f"There is no column {name!r} in {self.name}. {hint}")

    def column(self, name: str, kind: Kind | None = None) -> pl.Series:
        """One column as Float64, String or Datetime("us"), with null where a value is missing.

        Without a `kind`, all of the column's rows decide it.
        """
        name = self.find(name)
        if name in self._shared_labels:
            twins = [
                n for n, label in self._shared_labels.items() if label == self._shared_labels[name]
            ]
            raise InputError(
                f"More than one column of {self.name} is called {self._shared_labels[name]!r}. "
                f"Rename them, or leave them out with --ignore {','.join(twins)!r}."
            )
        asked, kind = kind, kind or self.kinds.get(name)
        if (name, kind) not in self._values:
            remarks: list[str] = []
            values = self._read(name, kind, self.reading, remarks.append).rechunk()
            self._values[name, kind] = self._values[name, _KINDS[values.dtype]] = values
            self._remarks.setdefault(name, []).extend(remarks)
            if asked is None:
                self.kinds[name] = _KINDS[values.dtype]
        return self._values[name, kind]

    def columns(
        self, names: Iterable[str], kinds: Mapping[str, Kind] | None = None
    ) -> pl.DataFrame:
        """Many columns at once, each as `column` gives it."""
        wanted = {self.find(name): (kinds or {}).get(name) for name in names}
        return self.each(lambda name: self.column(name, wanted[name]), wanted)

    def each(self, read: Callable[[str], pl.Series], names: Iterable[str]) -> pl.DataFrame:
        """A column for each name, read in parallel if the rows are many."""
        if self.n_rows < 20_000:
            return pl.DataFrame(list(map(read, names)))
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            return pl.DataFrame(list(pool.map(read, names)))

    def locate(self, row: int) -> str:
        """Where the user will find a row, which is counted from 0: "line 14" or "row 14"."""
        return self._grid.locate(row)

    def original(self) -> pl.DataFrame:
        """The input's columns, to write out again. Text is typed only where that loses nothing."""
        return self.each(self._as_given, self.names)

    def _read(
        self, name: str, kind: Kind | None, reading: Reading, note: Callable[[str], None]
    ) -> pl.Series:
        if kind is None and name in (reading.text or ()):
            kind = "text"
        column = Column(
            self._cells[name],
            reading,
            self._grid.point_is_decimal,
            where=lambda row: f"In {self.name}, {self.locate(row)}",
            usual=self._usual,
            note=note,
        )
        return column.read(kind).alias(name)

    def _as_given(self, name: str) -> pl.Series:
        cells = self._cells[name]
        if cells.dtype != pl.String or (name, "text") in self._values:
            return cells
        try:
            values = self._read(name, None, replace(self.reading, missing=None), lambda _: None)
        except InputError:
            return cells
        if values.dtype == pl.Float64 and not cells.str.contains(rf"{numbers.UNIT}|^\+").any():
            whole = (values == values.floor()).all() and not numbers.is_inexact(values)
            return values.cast(pl.Int64) if whole else values
        if values.dtype == pl.Datetime and not cells.str.contains(dates.ZONED).any():
            return values.dt.date() if (values == values.dt.truncate("1d")).all() else values
        return cells


def _listed(names: Sequence[str], most: int) -> str:
    shown = ", ".join(map(repr, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"
