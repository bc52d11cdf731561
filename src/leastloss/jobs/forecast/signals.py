"""Signals as they could have been worked out on each date, and put on one scale within it."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from leastloss.arrays import Floats, Ints, Mask
from leastloss.jobs.forecast.calendar import DAY, Span
from leastloss.jobs.forecast.fundamentals import Fundamentals, join_fundamentals
from leastloss.jobs.forecast.panel import Panel, read_panel
from leastloss.jobs.forecast.recipe import MOMENTUM, Input, Recipe
from leastloss.jobs.inputs import finite_numbers
from leastloss.rows.abandon import in_parallel
from leastloss.tables.features.columns import Labels
from leastloss.tables.table import Table

_FURTHEST = 46 * DAY  # from the date that momentum wants a price for: half a quarter


@dataclass(frozen=True)
class Signals:
    panel: Panel
    scores: Floats  # (rows, signals): of mean 0 and variance 1 among peers, and 0 if missing
    present: Mask  # where a signal has a value, and its peers' values are not all the same
    peers: Ints  # a number for each date and sector
    momentum: Floats  # as it is, and NaN if missing
    notes: list[str]

    @classmethod
    def of(cls, recipe: Recipe, table: Table, fundamentals: Table | None) -> "Signals":
        def columns(source: str) -> list[str]:
            return [part.name for part in recipe.inputs if part.source == source]

        panel, notes = read_panel(table, recipe.layout, columns("table"))
        known = None
        if recipe.reports and fundamentals:
            known = join_fundamentals(
                panel, recipe.layout, fundamentals, recipe.reports, columns("fundamentals")
            )
            notes += known.notes
        trend = momentum(panel)

        def raw(signal: Input) -> Floats:
            if signal.source == "table":
                return finite_numbers(table, signal.name)[panel.source]
            if signal == Input(MOMENTUM, "built"):
                return trend
            assert known
            if signal.source == "fundamentals":
                return known.numbers(signal.name)
            price = finite_numbers(table, str(recipe.layout.price))[panel.source]
            return known.per_share(known.reports.ratios[signal.name]) / np.where(
                price > 0, price, np.nan
            )

        peers = _peers(panel, recipe.sector, known)
        alive = np.where(panel.level > 0, 1, np.nan)
        scores = np.column_stack(
            [standardised(raw(part) * alive, peers, recipe.scale) for part in recipe.signals]
        )
        return cls(panel, np.nan_to_num(scores), ~np.isnan(scores), peers, trend, notes)

    @property
    def usable(self) -> Mask:
        return np.logical_or.reduce(self.present, axis=1)

    def forecasts(self, coef: Floats, intercept: Floats | float) -> Floats:
        """From one model, or from one for each row. NaN for a row with no signal."""
        return np.where(self.usable, (self.scores * coef).sum(axis=1) + intercept, np.nan)


def momentum(panel: Panel) -> Floats:
    """The return from twelve months before each row to one month before it."""
    calendar = panel.calendar
    if len(calendar) < 2:
        return np.full(len(panel), np.nan)

    def level_before(span: Span) -> Floats:
        dates = calendar.step(np.arange(len(calendar)), span, -1)[panel.date]
        rows = panel.last_row(np.arange(len(panel)), dates)
        wanted, then = span.after(calendar.times, -1), panel.date[rows]
        first = calendar.times.searchsorted(wanted - _FURTHEST)[panel.date]
        end = calendar.times.searchsorted(wanted + _FURTHEST, "right")[panel.date]
        found = (rows >= 0) & (first <= then) & (then < end) & (panel.level > 0)
        return np.where(found, panel.level[rows], np.nan)

    later, earlier = in_parallel(lambda which: level_before(Span((1, 12)[which], "mo")), 2)
    return later / earlier - 1


def standardised(values: Floats, groups: Ints, scale: str) -> Floats:
    """Standard scores within groups, of the values or of their ranks. NaN if all are equal."""
    if scale == "rank":
        values = ranks(values, groups)
    else:
        largest = _within(pl.col("value").abs().max(), values, groups)
        values = values / np.where(largest > 0, largest, np.nan)  # so that squares cannot overflow
    deviations = values - group_means(values, groups)[groups]
    spread = np.sqrt(group_means(deviations**2, groups))
    return deviations / np.where(spread > 1e-13, spread, np.nan)[groups]


def ranks(values: Floats, groups: Ints) -> Floats:
    """Between 0 and 1 within each group. Ties share their average, and NaN stays."""
    value = pl.col("value")
    return _within((value.rank() - 0.5) / value.count(), values, groups)


def group_means(values: Floats, groups: Ints, n_groups: int = 0) -> Floats:
    """Of the values that are not NaN."""
    n_groups = max(n_groups, groups.max(initial=-1) + 1)
    if (gaps := np.isnan(values)).any():
        values, groups = values[~gaps], groups[~gaps]
    count, total = np.bincount(groups, None, n_groups), np.bincount(groups, values, n_groups)
    return total / np.where(count > 0, count, np.nan)


def _within(expression: pl.Expr, values: Floats, groups: Ints) -> Floats:
    frame = pl.DataFrame({"value": values, "group": groups}, nan_to_null=True)
    return frame.select(expression.over("group")).to_series().to_numpy()


def _peers(panel: Panel, sector: Input | None, known: Fundamentals | None) -> Ints:
    """The rows of a date that have no sector are peers of one another."""
    if sector is None:
        return panel.date
    table, rows = panel.table, panel.source
    if known and sector.source == "fundamentals":
        table, rows = known.table, known.latest
    labels = Labels.of_text(table.column(sector.name, "text"))
    sectors = labels.groups[np.append(labels.codes, -1)[rows]]
    return np.unique(panel.date * len(labels.groups) + sectors, return_inverse=True)[1]
