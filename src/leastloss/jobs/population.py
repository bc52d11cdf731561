"""Every usable row of a table that is too large to hold, for a job's final fit.

A job does everything else on the table's digest, as it would on a small table.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from msgspec.structs import replace

from leastloss.arrays import Floats, Ints, Mask
from leastloss.estimators.groups import hashed_keys
from leastloss.jobs.encoded import Encode, Encoded
from leastloss.jobs.inputs import note_on_gaps, without_gaps
from leastloss.jobs.source import Spread
from leastloss.kernels.layout import row_major
from leastloss.rows.base import Rows, part_of
from leastloss.rows.parts import Part, PartRows
from leastloss.tables.digest import Cells
from leastloss.tables.features import Columns
from leastloss.tables.table import Table
from leastloss.views.summary import Summary


@dataclass(frozen=True)
class Observed:
    """What a job reads from each row of a table, before it learns anything."""

    columns: Columns
    y: Floats | None = None
    weights: Floats | None = None
    clusters: pl.DataFrame | None = None  # labels
    gaps: dict[str, Mask] = field(default_factory=dict)  # the rows to leave out, by cause


@dataclass(frozen=True)
class Population:
    table: Spread
    observe: Callable[[Table], Observed]

    @classmethod
    def of(cls, table: Table, observe: Callable[[Table], Observed]) -> "Population | None":
        """None for a table that is all in memory."""
        return cls(table, observe) if isinstance(table, Spread) else None

    def rows(self, encode: Encode, width: int, *, clustered: bool = False) -> tuple[Rows, "Census"]:
        """Type and encode each piece once. The rows work for as long as the table is open."""
        observe, reading, kinds = self.observe, self.table.reading, self.table.kinds

        def of_piece(cells: Cells, _: int) -> Part:
            if cells.frame.is_empty():
                return Part(np.empty((0, width)), np.empty((0, 0)))
            observed = observe(piece := cells.table(reading, kinds))
            return _part(observed, without_gaps(piece, observed.gaps), encode, width, clustered)

        parts = self.table.cells.map(of_piece, keep=True)
        found = parts.reduce(lambda part, _: [(len(part.y), _first_row(part))], list.__add__)
        sizes = [size for size, _ in found]
        left_out = sum((first.left_out for _, first in found), Counter[str]())
        like = next(first for size, first in found if size)
        return PartRows(parts, sizes, like), Census(self, sum(sizes), left_out)

    def note(self, on_sample: str) -> str:
        """How the table was read, and what was done on the sample alone."""
        table, source = self.table, self.table.source
        how = "Dask workers read" if source.scheduler or source.workers else "Streamed"
        note = (
            f"{how} the table in {len(table.pieces):,} pieces, and fitted the model to all of it."
        )
        sampled = f" A random {table.n_sampled:,} rows served to {on_sample}."
        return note + sampled * (table.n_sampled < table.n_read)


@dataclass(frozen=True)
class Census:
    """What a pass over a population counted."""

    population: Population
    n_used: int
    left_out: Counter[str]  # by cause


def amended(
    summary: Summary,
    census: Census | None,
    on_sample: str = "prepare the columns, validate and chart",
) -> Summary:
    """With the whole table's counts, and a note on how it was read."""
    if census is None:
        return summary
    n_read, n_used = census.population.table.n_read, census.n_used
    notes = [census.population.note(on_sample), *note_on_gaps(n_used, n_read, census.left_out)]
    return replace(summary, rows_read=n_read, rows_used=n_used, notes=notes + summary.notes)


def n_typical(columns: Columns, population: Population | None) -> int:
    """How many of these rows, from the first on, are a fair sample. The rest are witnesses."""
    return (
        int(columns.rows.searchsorted(population.table.n_sampled)) if population else columns.n_rows
    )


def _part(observed: Observed, used: Ints, encode: Encode, width: int, clustered: bool) -> Part:
    columns, n = observed.columns.take(used), len(used)
    is_compact = width <= 2 * len(columns.kinds) + 2  # or the columns take far less room
    X = row_major(encode(columns)) if is_compact else Encoded(columns, encode, width)
    y = np.empty((n, 0)) if observed.y is None else observed.y[used, None]
    labels = observed.clusters if clustered and n else None
    keys = None if labels is None else hashed_keys(labels[used], n)
    left_out = Counter({cause: int(rows.sum()) for cause, rows in observed.gaps.items()})
    return Part(X, y, part_of(observed.weights, used), keys, left_out)


def _first_row(part: Part) -> Part:
    """A copy, which keeps none of the other rows in memory."""
    first = np.arange(min(len(part.y), 1))
    weights, groups = part_of(part.weights, first), part_of(part.groups, first)
    return Part(part.X[first], part.y[first], weights, groups, part.left_out)
