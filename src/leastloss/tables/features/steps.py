"""The learnt steps that a design is made of. Each is plain data and writes some of its terms."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Annotated, Any

import numpy as np
import polars as pl
from msgspec import Meta, Struct
from numpy.typing import NDArray

from leastloss.arrays import Floats, Ints, Mask
from leastloss.tables.features.columns import Columns, Labels, fold
from leastloss.tables.features.wording import show

Positive = Annotated[float, Meta(gt=0)]
Remarks = Iterator[pl.DataFrame]  # each with the columns `row` and `remark`


def remark(where: Mask, values: NDArray[Any], words: Callable[[Any], str]) -> Remarks:
    """A remark on each of some rows, worded once per distinct value."""
    if where.any():
        distinct, which = np.unique(values[where], return_inverse=True)
        texts = pl.Series([words(value) for value in distinct.tolist()])
        yield pl.DataFrame({"row": np.flatnonzero(where), "remark": texts.gather(which)})


def row_notes(remarks: list[pl.DataFrame], n_rows: int) -> pl.Series:
    """Each row's remarks as one note, or null if it has none."""
    notes = pl.Series("note", dtype=pl.String).extend_constant(None, n_rows)
    if remarks:
        distinct = pl.col("remark").unique(maintain_order=True)
        rows, texts = pl.concat(remarks).group_by("row").agg(distinct).sort("row")
        notes.scatter(rows, texts.list.join("; "))
    return notes


class Step(Struct, frozen=True, tag=str.lower, forbid_unknown_fields=True):
    @property
    def width(self) -> int:
        return 1

    def write(self, columns: Columns, out: Floats) -> None:
        """Fill `out`, which has a row for each term and a column for each row of the table."""
        raise NotImplementedError

    def values(self, columns: Columns) -> Floats:
        out = np.empty((self.width, columns.n_rows))
        self.write(columns, out)
        return out

    def remarks(self, columns: Columns) -> Remarks:
        return iter(())


class Number(Step, frozen=True):
    """A column with its gaps filled, held within bounds, moved, rescaled and perhaps logged."""

    column: str
    fill: float
    bounds: tuple[float, float] | None = None
    origin: float = 0.0
    unit: Positive = 1.0
    log: bool = False

    def __post_init__(self) -> None:
        if self.log and not (self.bounds and min(self.bounds) > self.origin):
            raise ValueError("a logged column needs bounds that keep it positive")

    def apply(self, values: Floats) -> Floats:
        """Transform the values in place."""
        values[np.isnan(values)] = self.fill
        if self.bounds:
            values.clip(*self.bounds, out=values)
        if (self.origin, self.unit) != (0, 1):
            values -= self.origin
            values /= self.unit
        return np.log(values, out=values) if self.log else values

    def write(self, columns: Columns, out: Floats) -> None:
        out[0] = self.apply(columns.finite(self.column))

    def remarks(self, columns: Columns) -> Remarks:
        name, values = self.column, columns.numbers(self.column)
        fill = show(self.fill, columns.kind(name))
        yield from remark(np.isnan(values), values, lambda _: f"{name} missing, filled with {fill}")
        if self.bounds:
            held = values.clip(*self.bounds)
            moved = (values < held) | (values > held)
            yield from remark(moved, held, lambda bound: f"{name} capped at {show(bound)}")


class Gap(Step, frozen=True):
    """1 where a column is missing."""

    column: str

    def write(self, columns: Columns, out: Floats) -> None:
        out[0] = columns.missing(self.column)


class Levels(Step, frozen=True):
    """An indicator for each level of a category. A level is a group of labels; None is missing.

    An unseen label gets the training mean of each indicator, and so the average effect.
    """

    column: str
    levels: tuple[tuple[str | None, ...], ...]
    shares: tuple[Annotated[float, Meta(ge=0, le=1)], ...]
    reference: bool = True  # whether the first level goes without an indicator
    exact: bool = False  # as in a formula: case matters, and a missing value is not a label

    def __post_init__(self) -> None:
        if not 0 < len(self.levels) == len(self.shares):
            raise ValueError("a category needs levels, and a share for each")

    @property
    def width(self) -> int:
        return len(self.levels) - self.reference

    def positions(self, labels: Labels) -> Ints:
        """Each row's level, or -1 for an unseen label."""
        if (lookup := labels.lookups.get(self)) is None:
            position = {
                fold(label) if label and not self.exact else label: index
                for index, level in enumerate(self.levels)
                for label in level
            }
            names = labels.spellings if self.exact else labels.keys
            lookup = np.array([position.get(name, -1) for name in names], np.int32)
            labels.lookups[self] = lookup
        return lookup.take(labels.codes)

    def write(self, columns: Columns, out: Floats) -> None:
        positions = self.positions(columns.labels(self.column))
        coded = np.arange(self.reference, len(self.levels), dtype=np.int32)
        np.equal(coded[:, None], positions, out=out)
        if (unseen := np.flatnonzero(positions < 0)).size:
            out[:, unseen] = np.array(self.shares)[coded, None]

    def remarks(self, columns: Columns) -> Remarks:
        labels = columns.labels(self.column)

        def words(code: int) -> str:
            if (label := labels.spellings[code]) is None:
                return f"{self.column} missing, given the average effect"
            return f"{self.column} {label!r} not seen in training"

        unseen = self.positions(labels) < 0
        if self.exact:
            unseen &= ~columns.unusable(self.column)
        return remark(unseen, labels.codes, words)
