"""Every usable row of a table that is too large to hold, for a job's final fit.

A job does everything else on the table's digest, as it would on a small table.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import replace

from leastloss.arrays import Floats, Ints, Mask
from leastloss.estimators.groups import hashed_keys
from leastloss.jobs.inputs import note_on_gaps, without_gaps
from leastloss.jobs.source import Spread
from leastloss.kernels.layout import row_major
from leastloss.rows.base import Rows, part_of
from leastloss.rows.parts import Part, PartRows
from leastloss.tables.digest import Cells
from leastloss.tables.features import Columns
from leastloss.tables.table import Table
from leastloss.views.summary import Summary

Encode = Callable[[Columns], Floats]
"""From columns to features, such as a design's `matrix`."""


@dataclass(frozen=True)
class Observed:
    """What a job reads from each row of a table, before it learns anything."""

    columns: Columns
    y: Floats | None = None
    weights: Floats | None = None
    clusters: pl.DataFrame | None = None  # labels
    gaps: dict[str, Mask] = field(default_factory=dict)  # the rows to leave out, by cause


@dataclass
class Population:
    table: Spread
    observe: Callable[[Table], Observed]
    n_used: int = 0  # known, like `left_out`, once `rows` has been called
    left_out: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, table: Table, observe: Callable[[Table], Observed]) -> "Population | None":
        """None for a table that is all in memory."""
        return cls(table, observe) if isinstance(table, Spread) else None

    def rows(self, encode: Encode, *, clustered: bool = False) -> Rows:
        """Type and encode each piece once. The rows work for as long as the table is open."""
        observe, reading, kinds = self.observe, self.table.reading, self.table.kinds
        first = observe(self.table)
        like = _part(first, without_gaps(self.table, first.gaps)[:1], encode, clustered)

        def of_piece(cells: Cells, _: int) -> Part:
            if cells.frame.is_empty():
                return Part(like.X[:0], like.y[:0])
            observed = observe(piece := cells.table(reading, kinds))
            return _part(observed, without_gaps(piece, observed.gaps), encode, clustered)

        parts = self.table.cells.map(of_piece, keep=True)
        counts = parts.reduce(lambda part, _: [(len(part.y), part.left_out)], list.__add__)
        sizes = [size for size, _ in counts]
        self.n_used, self.left_out = sum(sizes), sum((gaps for _, gaps in counts), Counter())
        return PartRows(parts, sizes, like)

    def note(self, on_sample: str) -> str:
        """How the table was read, and what was done on the sample alone."""
        table, source = self.table, self.table.source
        how = "Dask workers read" if source.scheduler or source.workers else "Streamed"
        note = (
            f"{how} the table in {len(table.pieces):,} pieces, and fitted the model to all of it."
        )
        sampled = f" A random {table.n_sampled:,} rows served to {on_sample}."
        return note + sampled * (table.n_sampled < table.n_read)


def amended(
    summary: Summary,
    population: Population | None,
    on_sample: str = "prepare the columns, validate and chart",
) -> Summary:
    """With the whole table's counts, and a note on how it was read."""
    if population is None:
        return summary
    n_read, n_used = population.table.n_read, population.n_used
    notes = [population.note(on_sample), *note_on_gaps(n_used, n_read, population.left_out)]
    return replace(summary, rows_read=n_read, rows_used=n_used, notes=notes + summary.notes)


def n_typical(columns: Columns, population: Population | None) -> int:
    """How many of these rows, from the first on, are a fair sample. The rest are witnesses."""
    return (
        int(columns.rows.searchsorted(population.table.n_sampled)) if population else columns.n_rows
    )


@dataclass(frozen=True)
class _Features:
    """Features that are worked out a block at a time, where they take more room than columns."""

    columns: Columns
    encode: Encode
    shape: tuple[int, int]

    @property
    def nbytes(self) -> int:
        """Roughly, for Dask to know when a worker is full."""
        return 8 * self.columns.n_rows * len(self.columns.kinds)

    def __getitem__(self, rows: Any) -> Floats:
        return self.encode(self.columns.take(rows))


def _part(observed: Observed, used: Ints, encode: Encode, clustered: bool) -> Part:
    columns, n = observed.columns.take(used), len(used)
    width = encode(observed.columns.take(used[:1])).shape[1]
    is_compact = width <= 2 * len(columns.kinds) + 2
    X = row_major(encode(columns)) if is_compact else _Features(columns, encode, (n, width))
    y = np.empty((n, 0)) if observed.y is None else observed.y[used, None]
    labels = observed.clusters if clustered and n else None
    keys = None if labels is None else hashed_keys(labels[used], n)
    left_out = Counter({cause: int(rows.sum()) for cause, rows in observed.gaps.items()})
    return Part(X, y, part_of(observed.weights, used), keys, left_out)
