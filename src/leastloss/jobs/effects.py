"""A linear model's coefficients as effects that compare: one natural step in each term."""

from collections.abc import Callable

import numpy as np
import polars as pl

from leastloss.arrays import Floats, Ints
from leastloss.jobs.exhibits import finite
from leastloss.tables.features import Columns, Design
from leastloss.tables.features.wording import listing
from leastloss.views.summary import Cell, Estimate, Grid, Heading, Style


def spreads_of(design: Design, columns: Columns) -> Floats:
    """Each term's standard deviation, from evenly spaced rows if there are many."""
    return design.matrix(columns.thinned()).std(axis=0)


def strongest(design: Design, terms: pl.DataFrame, spreads: Floats, count: int) -> Ints:
    """The terms that move the prediction most, counting only the part that is beyond doubt."""
    estimate, error = _slopes(design, terms, "estimate", "std_error")
    size = np.abs(estimate) * spreads
    sure = np.maximum(size - 2 * np.nan_to_num(error) * spreads, 0)
    if not np.isnan(error).all():
        sure[np.isnan(error)] = 0
    order = np.lexsort((-size, -sure))
    return order[size[order] > 0][:count]


def effects(
    design: Design,
    terms: pl.DataFrame,
    which: Ints,
    shown: Callable[[Floats], Floats] = np.asarray,
    rivals: Floats | None = None,
) -> list[Estimate]:
    """`shown` takes a change to the reader's scale; `rivals` are another fit's coefficients."""
    steps = np.array([term.step for term in design.terms])
    columns = _slopes(design, terms, "estimate", "ci_low", "ci_high")
    columns.append(np.full(len(steps), np.nan) if rivals is None else rivals)
    with np.errstate(over="ignore"):
        values = shown(np.array(columns) * steps).T
    return [
        Estimate(design.terms[j].change, float(values[j, 0]), *map(finite, values[j, 1:]))
        for j in which
        if np.isfinite(values[j, 0])
    ]


def as_grid(estimates: list[Estimate], heading: str, style: Style) -> Grid:
    headings = [Heading("Change", "text"), Heading(heading, style)]
    if any(estimate.low is not None for estimate in estimates):
        headings += [Heading("95% from", style), Heading("to", style)]
    rows: list[list[Cell]] = [[e.label, e.value, e.low, e.high] for e in estimates]
    return Grid(headings, [row[: len(headings)] for row in rows])


def note_on_redundant(names: list[str]) -> str:
    return f"Redundant, since earlier terms explain them exactly: {listing(names)}."


def _slopes(design: Design, terms: pl.DataFrame, *names: str) -> list[Floats]:
    return [terms[name].to_numpy()[int(design.intercept) :] for name in names]
