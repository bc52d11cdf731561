"""A design: everything learnt about the columns, as data that turns any rows into features."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from leastloss.arrays import Floats
from leastloss.errors import InputError
from leastloss.tables.features.columns import Columns
from leastloss.tables.features.steps import AnyStep, Positive, Remarks, remark
from leastloss.tables.features.wording import show
from leastloss.tables.table import Kind

MAX_TERMS = 10_000


class Term(Struct, frozen=True, forbid_unknown_fields=True):
    """One column of the matrix."""

    name: str
    source: str  # the input column, or the term of a formula, that it comes from
    indicator: bool
    step: Positive  # a natural change in its value: the standard deviation, or 1 for an indicator
    change: str  # that change in the original units, as a chart's label


class Input(Struct, frozen=True, forbid_unknown_fields=True):
    """A column that prediction needs, with the range that training saw if it is a quantity."""

    name: str
    kind: Kind
    span: tuple[float, float] | None = None

    def remarks(self, columns: Columns) -> Remarks:
        if self.span:
            values = columns.numbers(self.name)
            span = " to ".join(show(end, self.kind) for end in self.span)
            yield from remark(
                np.isfinite(values) & ((values < self.span[0]) | (values > self.span[1])),
                values,
                lambda x: f"{self.name} {show(x, self.kind)} is outside the training range {span}",
            )


class Design(Struct, frozen=True, forbid_unknown_fields=True):
    inputs: list[Input]
    steps: list[AnyStep]
    terms: list[Term]
    intercept: bool = True
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_width(len(self.terms), (term.source for term in self.terms))
        if sum(step.width for step in self.steps) != len(self.terms):
            raise ValueError("the steps do not make the terms that are listed")

    @property
    def kinds(self) -> dict[str, Kind]:
        """The columns that prediction needs, and how to read them."""
        return {column.name: column.kind for column in self.inputs}

    def matrix(self, columns: Columns) -> Floats:
        """The features, neither centred nor scaled, in Fortran order."""
        out = np.empty((len(self.terms), columns.n_rows))
        start = 0
        for step in self.steps:
            step.write(columns, out[start : start + step.width])
            start += step.width
        return out.T

    def remarks(self, columns: Columns) -> pl.Series:
        """Per row, a note of what was filled in, unseen or out of range; otherwise null."""
        notes = pl.Series("note", dtype=pl.String).extend_constant(None, columns.n_rows)
        parts: list[Input | AnyStep] = [*self.inputs, *self.steps]
        if found := [frame for part in parts for frame in part.remarks(columns)]:
            remarks = pl.col("remark").unique(maintain_order=True)
            rows, texts = pl.concat(found).group_by("row").agg(remarks).sort("row")
            notes.scatter(rows, texts.list.join("; "))
        return notes

    def decisions(self) -> list[str]:
        """What was done to the columns, in a few short sentences."""
        return list(self.notes)


def check_width(width: int, sources: Iterable[str]) -> None:
    """Refuse too many terms, blaming the commonest of their sources."""
    if width > MAX_TERMS:
        [(widest, _)] = Counter(sources).most_common(1)
        raise InputError(
            f"The columns expand to {width:,} features, and the limit is {MAX_TERMS:,}. "
            f"Leave some out: {widest!r} makes the most."
        )


def named_apart(terms: Sequence[Term]) -> list[Term]:
    """Number any term whose name is taken, as by a column that is itself called "log(area)"."""
    named: dict[str, Term] = {}
    for term in terms:
        name, copy = term.name, 1
        while name in named:
            copy += 1
            name = f"{term.name} ({copy})"
        named[name] = term if copy == 1 else replace(term, name=name)
    return list(named.values())


def level_terms(column: str, names: Sequence[str], reference: bool = True) -> list[Term]:
    against = f" (against {names[0]})" if reference else ""
    return [
        Term(f"{column}: {name}", column, True, 1.0, f"{column}: {name}{against}")
        for name in names[reference:]
    ]


def is_indicator(values: Floats) -> bool:
    return bool(values[0] in (0, 1) and ((values == 0) | (values == 1)).all())


def spread(values: Floats) -> float:
    """The standard deviation, safe from overflow; 1 for a constant, so that it can divide."""
    low, high = float(values.min()), float(values.max())
    if is_constant(low, high):
        return 1.0
    size = max(-low, high)
    deviations = values / size
    deviations -= deviations.mean()
    return float(np.sqrt(np.square(deviations, out=deviations).mean())) * size or 1.0


def is_constant(low: float, high: float) -> bool:
    """Whether a range is no more than the rounding of its ends."""
    return high - low <= 2.0**-50 * max(-low, high)
