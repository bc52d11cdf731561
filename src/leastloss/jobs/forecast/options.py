"""From the options of `forecast` to a checked recipe."""

from typing import Any

from msgspec.structs import replace

from leastloss.errors import InputError
from leastloss.jobs.forecast.calendar import Span
from leastloss.jobs.forecast.recipe import (
    BOOK_TO_PRICE,
    EARNINGS_YIELD,
    MOMENTUM,
    Input,
    Layout,
    Recipe,
    Reports,
)
from leastloss.jobs.inputs import Names
from leastloss.tables.features.columns import fold
from leastloss.tables.table import Table

_NUMERATORS = {EARNINGS_YIELD: "earnings", BOOK_TO_PRICE: "book_value"}


def read_layout(
    table: Table, date: str, asset: str, price: str | None, returns: str | None, every: str | None
) -> Layout:
    if price is None and returns is None:
        raise InputError("Name the prices with --price, or the returns with --return.")
    roles = [_find(table, name) for name in (date, asset, price, returns)]
    for name in [name for name in roles if name is not None and roles.count(name) > 1]:
        raise InputError(f"{name!r} can be only one of --date, --asset, --price and --return.")
    period = None if every is None else Span.parse("--every", every, bare="d")
    return Layout(table.find(date), table.find(asset), roles[2], roles[3], period)


def read_reports(fundamentals: Table | None, **options: Any) -> Reports | None:
    """`options` are those that describe the fundamentals, with None for any left out."""
    given = {name: value for name, value in options.items() if value is not None}
    if fundamentals is None:
        for name in given:
            raise InputError(f"{_flag(name)} describes --fundamentals, which was not given.")
        return None
    if "period_end" not in given:
        raise InputError("--fundamentals needs --period-end: the date on which each period ends.")
    return Reports(
        fundamentals.find(given["period_end"]),
        _find(fundamentals, given.get("reported")),
        Span.parse("--lag", given.get("lag", "90d"), bare="d", least=0),
        Span.parse("--expiry", given.get("expiry", "18mo"), bare="d"),
        _find(fundamentals, given.get("shares")),
        {signal: fundamentals.find(given[o]) for signal, o in _NUMERATORS.items() if o in given},
    )


def read_recipe(
    table: Table,
    fundamentals: Table | None,
    layout: Layout,
    reports: Reports | None,
    features: Names,
    ignore: Names,
    sector: str | None,
    rank: bool,
) -> Recipe:
    ratios = reports.ratios if reports else {}

    def column(name: str) -> Input:
        """The long table's, if both tables have one of that name."""
        if fundamentals and not _has(table, name) and _has(fundamentals, name):
            return Input(fundamentals.find(name), "fundamentals")
        return Input(table.find(name), "table")

    def signal(name: str) -> Input:
        built = fold(name).replace("-", "_").replace(" ", "_")
        if built not in (MOMENTUM, *_NUMERATORS) or _has(table, name) or _has(fundamentals, name):
            return column(name)
        if built != MOMENTUM and built not in ratios:
            raise InputError(f"{built} needs --fundamentals and {_flag(_NUMERATORS[built])}.")
        return Input(built, "built")

    def listed(names: Names) -> list[Input]:
        if isinstance(names, str):
            is_whole = _has(table, names) or _has(fundamentals, names)
            names = [names] if is_whole else [name for name in names.split(",") if name.strip()]
        return list(dict.fromkeys(map(signal, names or ())))

    usual = [Input(name, "built") for name in (*ratios, MOMENTUM)]
    ignored = {part.name for part in listed(ignore)}
    signals = [part for part in listed(features) or usual if part.name not in ignored]
    if not signals:
        raise InputError("--ignore leaves no signal to forecast from.")
    ratios = {name: over for name, over in ratios.items() if Input(name, "built") in signals}
    if ratios and layout.price is None:
        raise InputError(f"{next(iter(ratios))} needs --price as well as --return.")
    reports = replace(reports, ratios=ratios) if reports else None
    within = None if sector is None else column(sector)
    recipe = Recipe(layout, reports, signals, within, "rank" if rank else "zscore")
    if reports and not ratios and all(part.source != "fundamentals" for part in recipe.inputs):
        raise InputError(
            "No signal uses --fundamentals. Give --earnings or --book-value, and if you give "
            f"--features, include {EARNINGS_YIELD}, {BOOK_TO_PRICE} or one of its columns."
        )
    return recipe


def _has(table: Table | None, name: str) -> bool:
    return table is not None and fold(name) in map(fold, table.names)


def _find(table: Table, name: str | None) -> str | None:
    return None if name is None else table.find(name)


def _flag(option: str) -> str:
    return "--" + option.replace("_", "-")
