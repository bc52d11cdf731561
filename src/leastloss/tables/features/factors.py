"""What a formula's terms are products of. Each factor learns one step from the training rows."""

from __future__ import annotations

from typing import Annotated, ClassVar

import numpy as np
from msgspec import Meta, Struct

from leastloss.arrays import Floats
from leastloss.errors import InputError
from leastloss.tables.features.bases import (
    MAX_DEGREE,
    MAX_KNOTS,
    Degree,
    Polynomial,
    Powers,
    Spline,
    SplineDegree,
)
from leastloss.tables.features.columns import Columns
from leastloss.tables.features.expressions import PRECEDENCE, Expression, power
from leastloss.tables.features.steps import Levels
from leastloss.tables.features.wording import as_label, listing, show


class Plain(Struct, frozen=True):
    """A column, or an expression of columns."""

    x: Expression

    @property
    def name(self) -> str:
        return self.x.name if self.x.precedence >= PRECEDENCE["^"] else f"I({self.x.name})"

    def learn(self, columns: Columns) -> Levels | Powers:
        if self.x.column is not None and columns.kind(self.x.column) == "text":
            return Category(self.x).learn(columns)
        return Powers(self.x)


class Category(Struct, frozen=True, forbid_unknown_fields=True):
    usage: ClassVar = 'C(column) or C(column, ref="label")'

    x: Expression
    ref: str | float | None = None

    def __post_init__(self) -> None:
        if self.x.column is None:
            raise ValueError("not a column")

    @property
    def name(self) -> str:
        return f"C({self.x.name})"

    @property
    def reference(self) -> str | None:
        return as_label(self.ref) if isinstance(self.ref, float) else self.ref

    def learn(self, columns: Columns) -> Levels:
        labels = columns.labels(self.x.name)
        counts = labels.counts()
        seen = np.flatnonzero(counts).tolist()
        if (wanted := self.reference) is not None:
            if wanted not in labels.spellings:
                known = listing([repr(label) for label in labels.spellings[:-1]], most=8)
                raise InputError(f"Column {self.x.name!r} has no level {wanted!r}, only {known}.")
            # A fold may lack the reference; the fit is the same against any other level.
            seen.sort(key=lambda code: labels.spellings[code] != wanted)
        levels = tuple((labels.spellings[code],) for code in seen)
        shares = tuple((counts[seen] / columns.n_rows).tolist())
        return Levels(self.x.name, levels, shares, exact=True)


class Poly(Struct, frozen=True, forbid_unknown_fields=True):
    usage: ClassVar = f"poly(x, 3) or poly(x, 3, raw=True), with a degree of 1 to {MAX_DEGREE}"

    x: Expression
    degree: Degree = 1
    raw: bool = False

    @property
    def name(self) -> str:
        return f"poly({self.x.name}, {self.degree}{', raw=True' * self.raw})"

    def learn(self, columns: Columns) -> Powers | Polynomial:
        if self.raw:
            return Powers(self.x, self.degree)
        return Polynomial.through(self.x, ordered_values(self, columns, self.degree), self.degree)


class BasicSpline(Struct, frozen=True, forbid_unknown_fields=True):
    usage: ClassVar[str] = (
        "bs(x, df=5) or bs(x, knots=[10, 20]), with an optional degree of 1 to 5 (3 by default) "
        f"and a df from the degree to {MAX_KNOTS}"
    )
    natural: ClassVar[bool] = False

    x: Expression
    df: Annotated[int, Meta(le=MAX_KNOTS)] | None = None
    knots: Annotated[tuple[float, ...], Meta(max_length=MAX_KNOTS)] = ()
    degree: SplineDegree = 3

    def __post_init__(self) -> None:
        if self.df is not None and (self.knots or self.df < self.knotless_df):
            raise ValueError("df is too small, or given with knots")
        if self.natural and self.degree != 3:
            raise ValueError("a natural spline is cubic")

    @property
    def knotless_df(self) -> int:
        return 1 if self.natural else self.degree

    @property
    def name(self) -> str:
        options = f", df={self.df}" * bool(self.df)
        options += f", knots=[{', '.join(map(as_label, self.knots))}]" * bool(self.knots)
        options += f", degree={self.degree}" * (self.degree != 3)
        return f"{'ns' if self.natural else 'bs'}({self.x.name}{options})"

    def learn(self, columns: Columns) -> Spline:
        df = self.df or len(self.knots) + self.knotless_df
        x = ordered_values(self, columns, df)
        if self.knots:
            knots = np.r_[x[0], sorted(self.knots), x[-1]]
        else:
            shares = np.linspace(0, 1, df - self.knotless_df + 2)
            knots = np.quantile(x, shares)
            if not np.diff(knots).all():  # ties have put two knots in one place
                knots = np.quantile(np.unique(x), shares)
        if not (np.diff(knots) > 0).all():
            raise InputError(
                f"The knots of {self.name} must differ, and lie inside the range of "
                f"{self.x.name}, {show(x[0])} to {show(x[-1])}."
            )
        return Spline(self.x, tuple(knots.tolist()), self.degree, self.natural)


class NaturalSpline(BasicSpline, frozen=True):
    usage: ClassVar[str] = f"ns(x, df=4) or ns(x, knots=[10, 20]), with a df of 1 to {MAX_KNOTS}"
    natural: ClassVar[bool] = True


Factor = Plain | Category | Poly | BasicSpline
EXPANSIONS: dict[str, type[Category | Poly | BasicSpline]] = {
    "C": Category,
    "factor": Category,
    "poly": Poly,
    "bs": BasicSpline,
    "ns": NaturalSpline,
}


def largest_part(factor: Factor) -> Expression:
    """The expression that must be finite for the factor to be."""
    return power(factor.x, factor.degree) if isinstance(factor, Poly) and factor.raw else factor.x


def ordered_values(factor: Factor, columns: Columns, width: int) -> Floats:
    """The factor's argument in order, if it has enough distinct values for so many terms."""
    x = np.sort(factor.x.values(columns))
    if (distinct := np.count_nonzero(x[1:] != x[:-1]) + 1) <= width:
        raise InputError(
            f"{factor.name} needs {width + 1} distinct values of {factor.x.name}, and the rows "
            f"that are fitted have {distinct}. Ask for a simpler curve."
        )
    return x
