"""Which report was the latest known for each row of the panel."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from leastloss.arrays import Floats, Ints
from leastloss.errors import InputError
from leastloss.jobs.forecast.calendar import DAY, counted
from leastloss.jobs.forecast.panel import Panel, repeats, row_times
from leastloss.jobs.forecast.recipe import Layout, Reports
from leastloss.jobs.inputs import finite_numbers, refuse_rows
from leastloss.jobs.source import Source
from leastloss.tables.features.columns import Labels
from leastloss.tables.table import Table

_SPLIT_LIKE = 1.8  # a change in the share count by this factor is rarely anything else


@dataclass(frozen=True)
class Fundamentals:
    table: Table
    reports: Reports
    latest: Ints  # for each row of the panel, a row of the table, or -1
    notes: list[str]

    def numbers(self, name: str) -> Floats:
        return np.append(finite_numbers(self.table, name), np.nan)[self.latest]

    def per_share(self, name: str) -> Floats:
        if self.reports.shares is None:
            return self.numbers(name)
        shares = self.numbers(self.reports.shares)
        return self.numbers(name) / np.where(shares > 0, shares, np.nan)


def read_beside(source: Any, table: Table) -> Table:
    """A second table, read with those options of the first that are not about its layout."""
    reading = replace(table.reading, sheet=None, separator=None, header=None, text=None)
    return Source.of(source, **vars(reading)).whole()


def join_fundamentals(
    panel: Panel, layout: Layout, table: Table, reports: Reports, columns: Sequence[str]
) -> Fundamentals:
    """`columns` are those that will be used besides the ones that `reports` names."""
    assets, ends = _assets(panel, table, layout.asset), row_times(table, reports.period_end)
    known = reports.lag.after(ends)
    if reports.reported is not None:
        # From the next day, as a report may come out after the close.
        reported = row_times(table, reports.reported).astype("M8[D]")
        problem = f"{reports.reported!r} is before {reports.period_end!r}. Correct it."
        refuse_rows(table, reported < ends.astype("M8[D]"), problem)
        known = np.where(np.isnat(reported), known, reported + DAY)
    rows = np.flatnonzero((assets >= 0) & ~np.isnat(ends))
    if not len(rows):
        raise InputError(
            f"No row of {table.name} has both a {reports.period_end!r} and a {layout.asset!r} "
            f"that is in {panel.table.name}."
        )
    rows = rows[np.lexsort((ends[rows], known[rows], assets[rows]))]
    used = [*reports.ratios.values(), *filter(None, [reports.shares]), *columns]
    is_first, disputed = repeats(table, rows, [assets, known, ends], used)
    n_unusable, rows = table.n_rows - len(rows), rows[is_first & ~disputed]

    filed = pl.DataFrame(
        {"asset": assets[rows], "time": known[rows], "end": ends[rows], "row": rows}
    ).filter(  # a late restatement of an old period does not displace a newer period
        pl.col("end") == pl.col("end").cum_max().over("asset")
    )
    times = row_times(panel.table, layout.date)[panel.source]
    asked = pl.DataFrame({"asset": panel.asset.astype(np.int64), "time": times})
    found = asked.join_asof(filed, on="time", by="asset", check_sortedness=False)
    latest = found["row"].fill_null(-1).to_numpy()
    latest = np.where(times <= reports.expiry.after(ends)[latest], latest, -1)

    notes = [_rule(reports, latest), *_share_counts(table, reports, assets, rows, layout.asset)]
    causes = {"no date or no prices": n_unusable, "copies that disagree": disputed.sum()}
    if left := [f"{counted(n, 'row')} with {cause}" for cause, n in causes.items() if n]:
        notes[0] += f" Left out of {table.name}: {' and '.join(left)}."
    return Fundamentals(table, reports, latest, [*table.notes, *notes])


def _assets(panel: Panel, table: Table, column: str) -> Ints:
    """The panel's number for each row's asset, or -1."""
    numbers = dict(zip(panel.labels.keys[:-1], panel.labels.groups.tolist(), strict=False))
    labels = Labels.of_text(table.column(column, "text"))
    return np.array([numbers.get(key, -1) for key in labels.keys], np.int64)[labels.codes]


def _rule(reports: Reports, latest: Ints) -> str:
    since = f"{reports.lag} after their period ends"
    if reports.reported is not None:
        since = f"the day after {reports.reported} (if that is empty, {since})"
    unit = " They are read as per share." * bool(reports.ratios and reports.shares is None)
    return (
        f"Fundamentals count as known from {since}, and expire {reports.expiry} after that end; "
        f"{(latest >= 0).mean():.0%} of rows have some.{unit}"
    )


def _share_counts(
    table: Table, reports: Reports, assets: Ints, rows: Ints, asset: str
) -> Iterator[str]:
    if reports.shares is None or not reports.ratios:
        return
    shares = finite_numbers(table, reports.shares)
    if n_unusable := int(np.count_nonzero(~(shares[rows] > 0))):
        yield f"No ratios from {counted(n_unusable, 'report')} without a positive share count."
    rows = rows[shares[rows] > 0]
    change = np.abs(np.diff(np.log(shares[rows]))) * (np.diff(assets[rows]) == 0)
    if len(jumps := rows[1:][change > np.log(_SPLIT_LIKE)]):
        yield (
            f"The share count jumps in {counted(len(jumps), 'report')}, such as one of "
            f"{table.column(asset, 'text')[int(jumps[0])]}. If prices are adjusted for splits and "
            "share counts are not, stocks look cheap before a split, which flatters the backtest."
        )
