"""A design: everything learnt about the columns, as data that turns any rows into features."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from leastloss.arrays import Floats, Mask
from leastloss.errors import InputError
from leastloss.tables.features.bases import Basis, Product
from leastloss.tables.features.columns import Columns
from leastloss.tables.features.statistics import spread
from leastloss.tables.features.steps import Gap, Number, Positive, Remarks, remark, row_notes
from leastloss.tables.features.wording import rise, show
from leastloss.tables.table import Kind

MAX_TERMS = 10_000
MAX_SPREAD = 1e120

AnyStep = Number | Gap | Basis | Product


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
    notes: tuple[str, ...] = ()  # what was done to the columns
    strict: bool = False  # as in a formula: a row that cannot be computed as it stands is all NaN

    def __post_init__(self) -> None:
        check_width(Counter(term.source for term in self.terms))
        if sum(step.width for step in self.steps) != len(self.terms):
            raise ValueError("the steps do not make the terms that are listed")

    @property
    def kinds(self) -> dict[str, Kind]:
        """The columns that prediction needs, and how to read them."""
        return {column.name: column.kind for column in self.inputs}

    @property
    def names(self) -> list[str]:
        return [term.name for term in self.terms]

    def parts(self) -> Iterator[tuple[AnyStep, slice]]:
        """Each step, and where its terms lie."""
        start = 0
        for step in self.steps:
            yield step, slice(start, start := start + step.width)

    def matrix(self, columns: Columns) -> Floats:
        """The features, neither centred nor scaled, in Fortran order."""
        features = self._features(columns)
        if self.strict:
            features[:, self._incomplete(columns) | ~np.isfinite(features).all(axis=0)] = np.nan
        return features.T

    def remarks(self, columns: Columns) -> pl.Series:
        """Per row, a note of what was missing, unseen or out of range; otherwise null."""
        parts: list[Input | AnyStep] = [*self.inputs, *self.steps]
        found = list(self._failures(columns)) if self.strict else []
        found += [frame for part in parts for frame in part.remarks(columns)]
        return row_notes(found, columns.n_rows)

    def _features(self, columns: Columns) -> Floats:
        out = np.empty((len(self.terms), columns.n_rows))
        with np.errstate(all="ignore"):
            for step, part in self.parts():
                step.write(columns, out[part])
        return out

    def _incomplete(self, columns: Columns) -> Mask:
        return np.any([columns.unusable(name) for name in self.kinds], axis=0)

    def _failures(self, columns: Columns) -> Remarks:
        """Why a strict design gives a row no features."""
        for name in self.kinds:
            words = {True: f"{name} missing", False: f"{name} is not finite"}
            yield from remark(columns.unusable(name), columns.missing(name), words.__getitem__)
        if self.terms:
            finite = np.isfinite(self._features(columns))
            yield from remark(
                ~finite.all(axis=0) & ~self._incomplete(columns),
                finite.argmin(axis=0),
                lambda term: f"{self.terms[term].name} is not finite",
            )


def check_width(widths: Counter[str]) -> None:
    """Refuse too many terms, given how many each source makes."""
    if widths.total() > MAX_TERMS:
        [(widest, width)] = widths.most_common(1)
        raise InputError(
            f"The columns expand to {widths.total():,} features, and the limit is {MAX_TERMS:,}. "
            f"Leave some out: {widest!r} alone makes {width:,}."
        )


def squarable(design: Design) -> Design:
    """Refuse by name a column whose squares float64 cannot hold. A solver knows only its place."""
    for term in design.terms:
        if not 1 / MAX_SPREAD <= term.step <= MAX_SPREAD:
            raise InputError(
                f"{term.source!r} varies by about {term.step:.0e}, and the limits are "
                f"{1 / MAX_SPREAD:.0e} and {MAX_SPREAD:.0e}. Correct it or change its unit."
            )
    return design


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


def number_term(name: str, source: str, values: Floats) -> Term:
    if values[0] in (0, 1) and ((values == 0) | (values == 1)).all():
        return Term(name, source, True, 1.0, f"{name}: 1 (against 0)")
    step = spread(values)
    return Term(name, source, False, step, rise(name, step))
