"""The long table as arrays in date order, and what an asset gained between two dates."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from leastloss.arrays import Floats, Ints, Mask
from leastloss.errors import InputError
from leastloss.jobs.forecast.calendar import Calendar, Times, Timing, counted
from leastloss.jobs.forecast.recipe import Layout
from leastloss.jobs.inputs import finite_numbers, refuse_rows, usable_rows
from leastloss.tables.features.columns import Labels
from leastloss.tables.table import Table


@dataclass(frozen=True)
class Panel:
    """One row for each date and asset that has a price, sorted by date and then by asset."""

    table: Table
    labels: Labels  # of the asset in each of the table's rows
    calendar: Calendar
    source: Ints  # each row's place in the table
    date: Ints
    spell: Ints  # its asset, numbered anew after each missing return
    level: Floats  # its price, or the running product of its returns

    def __len__(self) -> int:
        return len(self.source)

    @cached_property
    def asset(self) -> Ints:
        return self.labels.groups[self.labels.codes[self.source]]

    def name(self, row: int) -> str:
        return str(self.labels.spellings[self.labels.codes[self.source[row]]])

    def on(self, date: int) -> Ints:
        return np.arange(*np.searchsorted(self.date, [date, date + 1]))

    def last_row(self, rows: Ints, dates: Ints) -> Ints:
        """The same asset's latest row on or before each date, or -1."""
        order, keys = self._by_spell
        origin = self.spell[rows] * len(self.calendar)
        wanted = origin + dates
        # Where an asset has a row on every date, counting along finds it without a search.
        at = np.clip(self._place[rows] + (dates - self.date[rows]), 0, len(keys) - 1)
        missed = keys[at] != wanted
        at[missed] = np.searchsorted(keys, wanted[missed], "right") - 1
        return np.where((at >= 0) & (keys[at] >= origin), order[at], -1)

    @cached_property
    def steps(self) -> tuple[Ints, Ints]:
        """Each pair of an asset's consecutive rows."""
        order, _ = self._by_spell
        same = np.diff(self.spell[order]) == 0
        return order[:-1][same], order[1:][same]

    def growth(self, rows: Ints, dates: Ints) -> Floats:
        """What 1 put in at these rows is worth on later dates.

        An asset whose prices stop is sold at the last one, and the money earns the average return.
        """
        return self._grown(rows, self.last_row(rows, dates), dates)

    def bought_at(self, timing: Timing) -> Ints:
        """For each row, the row at whose price its forecast is traded, or -1 if there is none."""
        entry = timing.entry[self.date]
        rows = self.last_row(np.arange(len(self)), np.minimum(entry, len(self.calendar) - 1))
        return np.where((self.date[rows] == entry) & (self.level[rows] > 0), rows, -1)

    def realised(self, bought: Ints, timing: Timing) -> Floats:
        """The return that each row's forecast is about. NaN where the asset has no later price."""
        end = timing.exit[self.date]
        rows = np.flatnonzero((bought >= 0) & (end < len(self.calendar)))
        bought, end, found = bought[rows], end[rows], np.full(len(self), np.nan)
        last = self.last_row(bought, end)
        found[rows] = np.where(last != bought, self._grown(bought, last, end) - 1, np.nan)
        return found

    def _grown(self, rows: Ints, last: Ints, dates: Ints) -> Floats:
        """`growth`, given the asset's `last` row by each date."""
        growth, sold = self.level[last] / self.level[rows], self.date[last]
        if (sold == dates).all():
            return growth
        return growth * (self._market[dates] / self._market[sold])

    @cached_property
    def _by_spell(self) -> tuple[Ints, Ints]:
        order = _stable_order(self.spell)
        return order, (self.spell * len(self.calendar) + self.date)[order]

    @cached_property
    def _place(self) -> Ints:
        """Of each row, when they are sorted by spell."""
        place = np.empty(len(self), np.intp)
        place[self._by_spell[0]] = np.arange(len(self))
        return place

    @cached_property
    def _market(self) -> Floats:
        """An index of equal weights in the assets that have a price on both ends of each step."""
        earlier, later = self.steps
        whole = self.date[later] == self.date[earlier] + 1
        earlier, later, n = earlier[whole], later[whole], len(self.calendar)
        total = np.bincount(self.date[later], self.level[later] / self.level[earlier], n)
        count = np.bincount(self.date[later], minlength=n)
        return np.divide(total, count, np.ones(n), where=total > 0).cumprod()


def read_panel(table: Table, layout: Layout, columns: Sequence[str]) -> tuple[Panel, list[str]]:
    """The panel, and notes on the rows left out. `columns` are the others that will be used."""
    times, labels = (
        row_times(table, layout.date),
        Labels.of_text(table.column(layout.asset, "text")),
    )
    values = _values(table, layout)
    gaps = {
        f"{layout.date} is missing": np.isnat(times),
        f"{layout.asset} is missing": labels.codes == len(labels.spellings) - 1,
    }
    if layout.returns is None:
        gaps[f"{layout.price} is missing"] = np.isnan(values)
    rows, notes = usable_rows(table, gaps, fewest=1)
    assets: Ints = labels.groups[labels.codes].astype(np.int64)
    rows = rows[np.argsort(times[rows].view(np.int64), kind="stable")]
    rows = rows[_stable_order(assets[rows])]

    used = [name for name in (layout.price, layout.returns, *columns) if name is not None]
    is_first, disputed = repeats(table, rows, [assets, times], used)
    if not is_first.all():
        notes.append(
            f"Repeated date and asset in {counted((~is_first).sum(), 'row')}, such as "
            f"{table.locate(int(rows[is_first.argmin()]))}. Exact copies count once"
            + (f"; {disputed.sum():,} rows that disagree are left out." if disputed.any() else ".")
        )
    rows, disputed = rows[is_first], disputed[is_first]
    if layout.returns is None:
        spell, level = assets[rows], values[rows]
    else:
        spell, level = _compounded(assets[rows], np.where(disputed, np.nan, values[rows]))
    rows, spell, level = rows[~disputed], spell[~disputed], level[~disputed]
    if not len(rows):
        raise InputError(f"In {table.name}, every date and asset has several rows that disagree.")
    _check_levels(table, rows, spell, level)

    stamps = times[rows]
    if layout.every:
        kept, stamps = _pooled(stamps, assets[rows], f"{layout.every.count}{layout.every.unit}")
        rows, spell, level = rows[kept], spell[kept], level[kept]
    distinct = pl.Series(stamps).unique().sort().to_numpy()
    date = distinct.searchsorted(stamps)
    order = _stable_order(date)
    ordered = rows[order], date[order], spell[order], level[order]
    return Panel(table, labels, Calendar(distinct), *ordered), notes


def row_times(table: Table, name: str) -> Times:
    return table.column(name, "date").to_numpy()


def repeats(
    table: Table, rows: Ints, keys: Sequence[np.ndarray], columns: Sequence[str]
) -> tuple[Mask, Mask]:
    """Among rows sorted by their keys: the first with each key, and those whose copies differ."""
    is_first = np.ones(len(rows), bool)
    is_first[1:] = np.any([key[1:] != key[:-1] for key in (key[rows] for key in keys)], axis=0)
    if is_first.all():
        return is_first, ~is_first
    copies, group = np.flatnonzero(~is_first), is_first.cumsum()
    differs = np.zeros(len(copies), bool)
    for column in map(table.column, columns):
        differs |= column[rows[copies]].ne_missing(column[rows[copies - 1]]).to_numpy()
    return is_first, np.isin(group, group[copies[differs]])


def _stable_order(numbers: Ints) -> Ints:
    """NumPy sorts small types by their digits, in linear time."""
    return np.argsort(numbers.astype(np.min_scalar_type(numbers.max())), kind="stable")


def _values(table: Table, layout: Layout) -> Floats:
    """The returns if there are any, or else the prices."""
    if layout.price is not None:
        values = finite_numbers(table, layout.price)
        refuse_rows(table, values < 0, f"{layout.price!r} is negative. For returns, use --return.")
    if layout.returns is not None:
        values = finite_numbers(table, layout.returns)
        problem = f"{layout.returns!r} is below -1. Write a return of -5% as -0.05."
        refuse_rows(table, values < -1, problem)
    return values


def _compounded(assets: Ints, returns: Floats) -> tuple[Ints, Floats]:
    """Spells and levels. A missing return is not 0: nothing is measured across it."""
    starts = np.isnan(returns) | (np.diff(assets, prepend=-1) != 0)
    spells = pl.DataFrame({"spell": starts.cumsum(), "factor": np.where(starts, 1, 1 + returns)})
    level = spells.select(pl.col("factor").cum_prod().over("spell"))
    return spells["spell"].to_numpy(), level.to_series().to_numpy()


def _check_levels(table: Table, rows: Ints, spell: Ints, level: Floats) -> None:
    problems = {
        "the asset is worth 0 here, yet it has later rows. Leave an unknown value empty.": (
            np.append((level[:-1] == 0) & (spell[:-1] == spell[1:]), False)
        ),
        "the asset's value is beyond belief. Check the unit: a return of 5% is 0.05.": (
            (level > 1e30) | ((level < 1e-30) & (level > 0))
        ),
    }
    for problem, wrong in problems.items():
        refuse_rows(table, np.bincount(rows[wrong], minlength=1) > 0, problem)


def _pooled(times: Times, assets: Ints, every: str) -> tuple[Mask, Times]:
    """Each asset's last row in each period, dated by the last of all the rows in that period."""
    frame = pl.DataFrame({"time": times, "asset": assets}).with_columns(
        period=pl.col("time").dt.truncate(every)
    )
    kept, stamps = frame.select(
        pl.struct("asset", "period").is_last_distinct(), pl.col("time").max().over("period")
    )
    return kept.to_numpy(), stamps.filter(kept).to_numpy()
