"""What `recommend` was asked to do, as checked arrays."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from leastloss.arrays import Floats, Ints, Mask
from leastloss.errors import InputError
from leastloss.estimators.ids import Ids
from leastloss.jobs import inputs
from leastloss.kernels.lists import Lists
from leastloss.rows.ratings import Scale, lists_of, pair_means, pair_sums
from leastloss.solvers.implicit import extra_confidence
from leastloss.tables.cells import ROUNDED_CODE
from leastloss.tables.features.design import MAX_SPREAD
from leastloss.tables.table import Table


@dataclass(frozen=True)
class Roles:
    """The names of the columns."""

    user: str
    item: str
    rating: str | None
    weights: str | None
    time: str | None


@dataclass(frozen=True)
class Task:
    roles: Roles
    users: Ids
    items: Ids
    seen: Lists  # by user: standardised ratings, or the extra confidence of events
    scale: Scale | None  # None for events
    times: Floats | None  # for each entry of `seen`
    n_rows: int


def read_task(table: Table, asked: Roles) -> tuple[Task, list[str]]:
    """The task on the usable rows, and notes on what was done to them."""
    roles = Roles(*(name and table.find(name) for name in vars(asked).values()))
    named = [name for name in vars(roles).values() if name]
    for name in {name for name in named if named.count(name) > 1}:
        raise InputError(f"{name!r} cannot have two roles. Give each option its own column.")
    if roles.rating and roles.weights:
        raise InputError("--weights is the strength of an event, so it cannot go with --rating.")

    ids = table.columns([roles.user, roles.item], dict.fromkeys([roles.user, roles.item], "text"))
    gaps: dict[str, Mask] = {f"{c.name} is missing": c.is_null().to_numpy() for c in ids}
    values, weightless = inputs.row_weights(table, roles.weights)
    if roles.rating:
        values = inputs.finite_numbers(table, roles.rating)
        too_large = f"the rating {roles.rating!r} is beyond {MAX_SPREAD:.0e}. Correct it."
        inputs.refuse_rows(table, np.abs(values) > MAX_SPREAD, too_large)
        gaps[f"{roles.rating} is missing"] = np.isnan(values)
    used, notes = inputs.usable_rows(table, gaps | weightless)
    values = np.ones(len(used)) if values is None else values[used]
    times = _times(table, roles.time)[used] if roles.time else None
    if times is not None and (undated := np.isnan(times)).any():
        notes.append(
            f"{roles.time} is missing in {undated.sum():,} rows, which count as the oldest."
        )
        times = np.where(undated, np.min(times, where=~undated, initial=0) - 1, times)
    if roles.rating and values.min() == values.max():
        notes.append(f"{roles.rating} is {values[0]:g} in every row, so each row is just an event.")
        roles, values = replace(roles, rating=None), np.ones(len(used))

    (users, rows), (items, columns) = map(Ids.of, ids if len(used) == len(ids) else ids[used])
    _refuse_rounded(table, roles.user, users)
    _refuse_rounded(table, roles.item, items)
    shape = len(users), len(items)
    pairs = (pair_means if roles.rating else pair_sums)(rows, columns, values, shape)
    if repeats := len(used) - pairs.nnz:
        rule = "their mean counts" if roles.rating else "they add up"
        if roles.rating and times is not None:
            rule, latest = "the latest counts", _latest(rows, columns, times)
            rows, columns, times = rows[latest], columns[latest], times[latest]
            pairs = pair_means(rows, columns, values[latest], shape)
        notes.append(f"{repeats:,} rows repeat a pair of {roles.user} and {roles.item}: {rule}.")
    times = None if times is None else pair_means(rows, columns, times, shape).data

    scale = Scale.of(pairs.data) if roles.rating else None
    scaled = (
        scale.standardised(pairs.data)
        if scale
        else extra_confidence(pairs.data / np.median(pairs.data))
    )
    return Task(roles, users, items, lists_of(pairs, scaled), scale, times, len(used)), notes


def _refuse_rounded(table: Table, name: str, ids: Ids) -> None:
    if name not in (table.reading.text or ()):
        for label in ids.labels.filter(ids.labels.str.contains(ROUNDED_CODE)):
            raise InputError(
                f"Column {name!r} has {label!r}: a spreadsheet has rounded its long ids, and so "
                f"merged them. Export them again as text, or accept them with --text {name!r}."
            )


def _times(table: Table, name: str) -> Floats:
    column = table.column(name)
    if column.dtype == pl.String:
        column = table.column(name, "date")  # which names the cell that is not one
    if column.null_count() == len(column):
        raise InputError(f"{name!r} is empty in every row. Leave out --time.")
    if column.dtype == pl.Datetime:
        return (column.dt.epoch("us") / 1e6).to_numpy()
    return inputs.finite_numbers(table, name)


def _latest(users: Ints, items: Ints, times: Floats) -> Mask:
    frame = pl.DataFrame({"user": users, "item": items, "time": times})
    return (
        frame.select(pl.col("time") == pl.col("time").max().over("user", "item"))
        .to_series()
        .to_numpy()
    )
