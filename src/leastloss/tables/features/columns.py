"""A typed table as NumPy arrays, encoded once so that taking a fold costs only its row numbers."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from leastloss.arrays import Floats, Ints, Mask
from leastloss.errors import InputError
from leastloss.tables.features.wording import MICROSECONDS_A_DAY, as_label
from leastloss.tables.table import Kind


def fold(label: str) -> str:
    """What is left of a label when case and outer spaces are ignored."""
    return label.strip().casefold()


@dataclass(frozen=True)
class Labels:
    """A column as categories. The labels are those of the whole table, whichever rows are taken."""

    codes: Ints  # per row, a position in `spellings`
    spellings: list[str | None]  # sorted, and ending with None for a missing value
    keys: list[str | None]  # per spelling, its folded form
    groups: Ints  # per spelling, the rank of its key
    # What steps have worked out for each spelling, which every block of rows would want again.
    lookups: dict[object, Ints] = field(default_factory=dict)

    @classmethod
    def of_text(cls, column: pl.Series) -> Labels:
        distinct = column.drop_nulls().unique()
        keys = pl.Series([fold(label) for label in distinct.to_list()], dtype=pl.String)
        table = pl.DataFrame({"key": keys, "label": distinct}).sort("key", "label")
        codes = column.cast(pl.Enum(table["label"])).to_physical().cast(pl.Int32)
        return cls(
            codes.fill_null(len(table)).to_numpy(),
            [*table["label"].to_list(), None],
            [*table["key"].to_list(), None],
            table["key"].extend_constant(None, 1).rle_id().to_numpy(),
        )

    @classmethod
    def of_numbers(cls, values: Floats, kind: Kind) -> Labels:
        distinct = np.unique(values[np.isfinite(values)])
        codes = np.where(np.isfinite(values), np.searchsorted(distinct, values), len(distinct))
        labels = [*(as_label(value, kind) for value in distinct.tolist()), None]
        return cls(codes, labels, labels, np.arange(len(labels)))

    def counts(self) -> Ints:
        """The number of rows with each spelling."""
        return np.bincount(self.codes, minlength=len(self.spellings))


@dataclass(frozen=True)
class Columns:
    """Some rows of a table whose columns are Float64, String or Datetime."""

    kinds: dict[str, Kind]
    rows: Ints  # positions in the whole table
    _numbers: dict[str, Floats]
    _labels: dict[str, Labels]

    @classmethod
    def of(cls, frame: pl.DataFrame, n_rows: int | None = None) -> Columns:
        """Encode a frame. `n_rows` is for a frame with no columns, which cannot tell."""
        kinds: dict[str, Kind] = {}
        numbers, labels = {}, {}
        for column in frame:
            name = column.name
            if column.dtype == pl.String:
                kinds[name], labels[name] = "text", Labels.of_text(column)
            elif column.dtype == pl.Datetime:
                days = column.dt.epoch("us").to_numpy() / MICROSECONDS_A_DAY
                kinds[name], numbers[name] = "date", days
            else:
                kinds[name], numbers[name] = "number", column.cast(pl.Float64).to_numpy()
        return cls(kinds, np.arange(frame.height if n_rows is None else n_rows), numbers, labels)

    @property
    def n_rows(self) -> int:
        return len(self.rows)

    def take(self, rows: Ints | Mask) -> Columns:
        return replace(self, rows=self.rows[rows])

    def thinned(self, most: int = 50_000) -> Columns:
        """Evenly spaced rows, if there are more than that."""
        return replace(self, rows=self.rows[:: 1 + self.n_rows // most])

    def kind(self, name: str) -> Kind:
        if name not in self.kinds:
            raise InputError(f"The table has no column {name!r}, which the model needs. Add it.")
        return self.kinds[name]

    def numbers(self, name: str) -> Floats:
        """A copy of a column, with NaN where it is missing. Dates are days since 1970."""
        if self.kind(name) == "text":
            raise InputError(f"Column {name!r} holds text where numbers are needed.")
        return self._numbers[name].take(self.rows)

    def finite(self, name: str) -> Floats:
        """As `numbers`, but refusing infinities."""
        values = self.numbers(name)
        if (infinite := np.isinf(values)).any():
            raise InputError(
                f"Column {name!r} is infinite in row {self.rows[infinite].min() + 1}. "
                "Correct that value or leave it empty."
            )
        return values

    def labels(self, name: str) -> Labels:
        """A column of any kind as categories."""
        kind = self.kind(name)
        if name not in self._labels:
            self._labels[name] = Labels.of_numbers(self._numbers[name], kind)
        whole = self._labels[name]
        return replace(whole, codes=whole.codes.take(self.rows))

    def missing(self, name: str) -> Mask:
        if self.kind(name) == "text":
            labels = self.labels(name)
            return labels.codes == len(labels.spellings) - 1
        return np.isnan(self.numbers(name))

    def unusable(self, name: str) -> Mask:
        """Where a column is missing or infinite."""
        return self.missing(name) if self.kind(name) == "text" else ~np.isfinite(self.numbers(name))
