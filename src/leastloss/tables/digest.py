"""A table too large to hold, and the few of its rows from which its columns can be prepared.

Those are a random sample, for medians and quantiles, followed by witnesses to what a sample would
miss: each column's least and greatest value, a gap in it, and enough rows of each label.
"""

from bisect import bisect
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from leastloss.arrays import Ints
from leastloss.errors import InputError
from leastloss.tables.features.automatic import fewest_rows
from leastloss.tables.pieces import Piece
from leastloss.tables.reading import Reading
from leastloss.tables.stacking import stacked
from leastloss.tables.table import Grid, Kind, Table

_MOST_LABELS = 1_000  # of a text column with witnesses for each
_MOST_CODES = 100  # of a numeric column that may stand for categories


@dataclass(frozen=True)
class Cells:
    """Parsed rows, as plain data that can be kept in a file or on a worker."""

    labels: Sequence[str | None]
    frame: pl.DataFrame
    point_is_decimal: bool
    notes: list[str]
    piece: Piece

    @classmethod
    def of(cls, piece: Piece) -> "Cells":
        grid = piece.grid()
        return cls(grid.labels, grid.cells, grid.point_is_decimal, grid.notes, piece)

    def table(self, reading: Reading, kinds: Mapping[str, Kind] | None = None) -> Table:
        piece = self.piece
        grid = Grid(
            self.labels, self.frame, lambda row: piece.grid().locate(row), self.point_is_decimal
        )
        return Table(grid, piece.name, [piece.path], reading, kinds)

    def __add__(self, later: "Cells") -> "Cells":
        if sorted(map(str, self.labels)) != sorted(map(str, later.labels)):
            odd = sorted(set(map(str, self.labels)) ^ set(map(str, later.labels)))[:3]
            raise InputError(
                f"{self.piece.name} and {later.piece.name} do not have the same columns"
                + (f": only one of them has {', '.join(map(repr, odd))}." if odd else ".")
            )
        same_order = list(self.labels) == list(later.labels)
        order = range(len(self.labels)) if same_order else map(later.labels.index, self.labels)
        aligned = later.frame[:, list(order)]
        aligned.columns = self.frame.columns
        try:
            frame = stacked([self.frame, aligned])
        except pl.exceptions.PolarsError as error:
            raise InputError(
                f"A column's type differs between {self.piece.name} and {later.piece.name}."
            ) from error
        return replace(self, frame=frame, notes=list(dict.fromkeys(self.notes + later.notes))[:10])

    def __sizeof__(self) -> int:
        return int(self.frame.estimated_size())


@dataclass(frozen=True)
class Excerpt:
    """Some rows, with their numbers among all rows."""

    cells: Cells
    numbers: Ints

    def take(self, rows: Ints) -> "Excerpt":
        # A copy by way of bytes: text that is merely gathered keeps all of its source in memory.
        frame = pl.read_ipc(self.cells.frame[rows].write_ipc(None).getvalue())
        return Excerpt(replace(self.cells, frame=frame), self.numbers[rows])

    def witnesses(self, reading: Reading) -> "Excerpt":
        if not len(self.numbers):
            return self
        cells = self.cells
        rows: list[Ints] = [np.zeros(1, np.intp)]
        table = Table(Grid(cells.labels, cells.frame, str, cells.point_is_decimal), "", [], reading)
        for name in table.names:
            with suppress(InputError):  # it is refused later, if the job turns out to use it
                rows += _witnesses(table.column(name))
        return self.take(np.unique(np.concatenate(rows)))

    def __add__(self, later: "Excerpt") -> "Excerpt":
        if not (len(self.numbers) and len(later.numbers)):
            return self if len(self.numbers) else later
        return Excerpt(self.cells + later.cells, np.append(self.numbers, later.numbers))


def _witnesses(column: pl.Series) -> list[Ints]:
    found = [column.is_null().arg_true().head(1).to_numpy()]
    if column.dtype != pl.String and column.null_count() < len(column):
        found.append(np.array([column.arg_min(), column.arg_max()]))
    most = _MOST_LABELS if column.dtype == pl.String else _MOST_CODES
    if column.head(2 * most).n_unique() <= most and column.n_unique() <= most:
        numbered = pl.DataFrame({"label": column}).with_row_index()
        enough = fewest_rows(10**9)  # for a level to have a term of its own, in any table
        found.append(numbered.group_by("label").head(enough)["index"].to_numpy())
    return [rows.astype(np.intp) for rows in found]


class Digest(Table):
    """The sample's rows, then the witnesses'. Where the sample is every row, the table itself."""

    def __init__(
        self,
        sample: Excerpt,
        witnesses: Excerpt | None,
        pieces: Sequence[Piece],
        starts: Sequence[int],
        name: str,
        sources: Sequence[Path],
        reading: Reading,
    ) -> None:
        """`starts` has the number of each piece's first row, and then the count of all rows."""
        both = sample
        if witnesses:
            both += witnesses.take(np.flatnonzero(~np.isin(witnesses.numbers, sample.numbers)))
        several = len({piece.name for piece in pieces}) > 1

        def locate(row: int) -> str:
            index = bisect(starts, number := int(both.numbers[row])) - 1
            place = pieces[index].grid().locate(number - starts[index])
            return f"{place} of {pieces[index].name}" if several else place

        cells = both.cells
        grid = Grid(cells.labels, cells.frame, locate, cells.point_is_decimal, cells.notes)
        super().__init__(grid, name, sources, reading)
        self.n_sampled, self.n_read = len(sample.numbers), starts[-1]
