"""A formula, and the design that it learns: exactly its terms, coded to full rank."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, product

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from leastloss.arrays import Mask
from leastloss.errors import InputError
from leastloss.tables.features.bases import Basis, Powers, Product
from leastloss.tables.features.columns import Columns
from leastloss.tables.features.design import (
    Design,
    Input,
    Term,
    check_width,
    level_terms,
    named_apart,
    number_term,
)
from leastloss.tables.features.expressions import Expression, power
from leastloss.tables.features.factors import Category, Factor, Plain, largest_part
from leastloss.tables.features.parsing import Interaction, Parser
from leastloss.tables.features.steps import Levels
from leastloss.tables.features.wording import relative_rise

Coding = dict[Factor, Basis]


class Formula(Struct, frozen=True):
    text: str
    target: Expression
    terms: list[Interaction]  # main effects first, as in R
    intercept: bool

    @classmethod
    def parse(cls, text: str, names: Sequence[str]) -> Formula:
        """Check a formula against a table's column names. Nothing in it is evaluated."""
        parsed = Parser(text, names)
        formula = cls(text, parsed.target, parsed.terms, parsed.intercept)
        if not (formula.terms or formula.intercept):
            raise InputError("The formula has neither terms nor an intercept: nothing to fit.")
        target, *more = formula.target.inputs
        if not more and target in formula.predictors:
            raise InputError(f"{target!r} is the target, so it cannot be right of the ~ as well.")
        return formula

    @property
    def factors(self) -> list[Factor]:
        return list(dict.fromkeys(factor for term in self.terms for factor in term))

    @property
    def predictors(self) -> list[str]:
        return list(dict.fromkeys(name for factor in self.factors for name in factor.x.inputs))

    @property
    def inputs(self) -> list[str]:
        """All the columns used, the target's first."""
        return list(dict.fromkeys(self.target.inputs + self.predictors))

    def gaps(self, columns: Columns) -> dict[str, Mask]:
        """The rows that cannot be used, by cause: "x is missing" or "log(x) is not finite"."""
        causes, unusable = {}, {name: columns.unusable(name) for name in self.inputs}
        for name in self.inputs:
            causes[f"{name} is missing"] = missing = columns.missing(name)
            causes[f"{name} is not finite"] = unusable[name] & ~missing
        for expression in [self.target, *map(largest_part, self.factors)]:
            if expression.column is None:
                explained = np.any([unusable[name] for name in expression.inputs], axis=0)
                undefined = np.isnan(expression.values(columns))
                causes[f"{expression.name} is not finite"] = undefined & ~explained
        return {cause: rows for cause, rows in causes.items() if rows.any()}

    def learn(self, columns: Columns) -> Design:
        """Learn levels, polynomials and knots from the rows that have no gaps."""
        if gaps := self.gaps(columns):
            columns = columns.take(~np.any(list(gaps.values()), axis=0))
        if not columns.n_rows:
            raise InputError(f"No row can be used: {' or '.join(gaps) or 'there are none'}.")

        with np.errstate(all="ignore"):  # an overflow is refused by `terms_of`
            bases = {factor: factor.learn(columns) for factor in self.factors}
            codings, widths = [], Counter[str]()
            for coding in self.codings(bases):
                if width := step_of(coding).width:
                    codings.append(coding)
                    widths[source_of(coding)] += width
            check_width(widths)
            terms = [term for coding in codings for term in terms_of(coding, columns)]

        quantities = {
            name
            for f, basis in bases.items()
            if not isinstance(basis, Levels)
            for name in f.x.inputs
        }
        inputs = [
            Input(name, columns.kind(name), span(columns, name) if name in quantities else None)
            for name in self.predictors
        ]
        steps = [step_of(coding) for coding in codings]
        notes = tuple(level_notes(bases))
        return Design(inputs, [*steps], named_apart(terms), self.intercept, notes, strict=True)

    def codings(self, bases: Coding) -> Iterator[Coding]:
        """Each term's factors, coded so that it adds only what the terms before it lack.

        The cells of a:b span four pieces: a constant, a's contrasts, b's contrasts and their
        product. A term takes those of its pieces that are still free. Where it takes a piece both
        with and without a category, the two are one piece with all of that category's levels.
        """
        taken: set[frozenset[Factor]] = {frozenset()} if self.intercept else set()
        for term in self.terms:
            categories = [factor for factor in term if isinstance(bases[factor], Levels)]
            numbers = frozenset(term).difference(categories)
            every = (c for n in range(len(categories) + 1) for c in combinations(categories, n))
            free = [piece for piece in map(numbers.union, every) if piece not in taken]
            taken.update(free)

            # A piece is its factors, and those of them that have all their levels.
            pieces = dict.fromkeys(free, frozenset[Factor]())
            for category in categories:
                for piece in [piece for piece in pieces if category in piece]:
                    if pieces.get(piece - {category}) == pieces[piece]:
                        pieces[piece] = pieces.pop(piece - {category}) | {category}
            for piece, full in pieces.items():
                yield {
                    factor: replace(bases[factor], reference=False)
                    if factor in full
                    else bases[factor]
                    for factor in term
                    if factor in piece
                }


def step_of(coding: Coding) -> Basis | Product:
    first, *more = coding.values()
    return Product((first, *more)) if more else first


def source_of(coding: Coding) -> str:
    return ":".join(f.x.name if isinstance(f, Category) else f.name for f in coding)


def names_of(factor: Factor, basis: Basis) -> list[str]:
    if isinstance(basis, Levels):
        return [term.name for term in category_terms(basis)]
    if isinstance(basis, Powers):
        return [Plain(power(factor.x, k + 1)).name for k in range(basis.width)]
    return [f"{factor.name}[{k + 1}]" for k in range(basis.width)]


def category_terms(step: Levels) -> list[Term]:
    return level_terms(step.column, [str(label) for (label,) in step.levels], step.reference)


def terms_of(coding: Coding, columns: Columns) -> list[Term]:
    step, source = step_of(coding), source_of(coding)
    if isinstance(step, Levels):
        return category_terms(step)
    features = step.values(columns)
    if not np.isfinite(features).all():
        raise InputError(f"{source} is too large to compute. Rescale its columns.")
    features.sort()  # so that the order of the rows changes no bit of a term's step
    names = map(" × ".join, product(*(names_of(*coded) for coded in coding.items())))
    terms = [number_term(name, source, row) for name, row in zip(names, features, strict=True)]
    if isinstance(step, Powers):
        first, x = terms[0], step.expression
        if x.logged is not None:
            terms[0] = replace(first, change=relative_rise(x.logged, first.step))
        elif x.column is not None and columns.kind(x.column) == "date":
            terms[0] = replace(first, change=f"{first.change} days")
    return terms


def span(columns: Columns, name: str) -> tuple[float, float]:
    values = columns.numbers(name)
    return float(values.min()), float(values.max())


def level_notes(bases: Coding) -> Iterator[str]:
    """Where a category could not be coded as the formula asks."""
    for factor, basis in bases.items():
        if isinstance(basis, Levels):
            [first] = basis.levels[0]
            if len(basis.levels) == 1:
                yield f"{basis.column} is {first!r} in every row used, so it has no effect to fit."
            elif isinstance(factor, Category) and (asked := factor.reference) not in (None, first):
                yield f"No row used has {asked!r}, so {basis.column} is against {first!r}."
