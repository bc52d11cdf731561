"""The `forecast` job."""

from functools import partial
from typing import Any

from leastloss import progress
from leastloss.estimators.by_loss import loss_named
from leastloss.estimators.parameters import require_number
from leastloss.jobs.forecast.backtest import Backtest, Plan
from leastloss.jobs.forecast.calendar import Span
from leastloss.jobs.forecast.fundamentals import read_beside
from leastloss.jobs.forecast.options import read_layout, read_recipe, read_reports
from leastloss.jobs.forecast.sections import sections
from leastloss.jobs.forecast.signals import Signals
from leastloss.jobs.forecast.summary import summarise
from leastloss.jobs.inputs import Names
from leastloss.jobs.result import Result
from leastloss.jobs.source import Source
from leastloss.jobs.warnings import as_notes
from leastloss.rows.threads import serial_blas


def forecast(
    table: Any,
    date: str,
    asset: str,
    price: str | None = None,
    *,
    returns: str | None = None,
    horizon: str | int = "1mo",
    delay: int | None = None,
    every: str | None = None,
    fundamentals: Any = None,
    period_end: str | None = None,
    reported: str | None = None,
    lag: str | int | None = None,
    expiry: str | int | None = None,
    earnings: str | None = None,
    book_value: str | None = None,
    shares: str | None = None,
    features: Names = None,
    ignore: Names = None,
    sector: str | None = None,
    rank: bool = True,
    loss: str | None = None,
    quantile: float | None = None,
    window: str | int | None = None,
    warm_up: str | int | None = None,
    buckets: int = 5,
    cost_bp: float = 10,
    seed: int = 0,
    **reading: Any,
) -> Result:
    """Forecast each asset's return over `horizon`, and backtest the forecasts out of sample.

    `table` is long, with a row for each date and asset. `returns` names each row's return since the
    asset's previous row, for use instead of prices. `fundamentals` is a second table, whose rows
    count as known after `reported`, or else `lag` (90 days) after `period_end`. A span is written
    like "5d" or "1mo". `reading` takes the options of reading a table. Without `rank`, signals are
    standardised as they are. Nothing here is random, so `seed` changes nothing.
    """
    if delay is not None:
        require_number("--delay", delay, least=0, whole=True)
    require_number("--buckets", buckets, least=2, below=101, whole=True)
    require_number("--cost-bp", cost_bp, least=0)
    plan = Plan(
        Span.parse("--horizon", horizon),
        delay,
        loss_named(loss or ("squared" if quantile is None else "quantile"), quantile),
        None if window is None else Span.parse("--window", window),
        None if warm_up is None else Span.parse("--warm-up", warm_up, least=0),
        buckets,
        cost_bp,
    )

    table = Source.of(table, **reading).whole()
    second = None if fundamentals is None else read_beside(fundamentals, table)
    reports = read_reports(
        second,
        period_end=period_end,
        reported=reported,
        lag=lag,
        expiry=expiry,
        earnings=earnings,
        book_value=book_value,
        shares=shares,
    )
    layout = read_layout(table, date, asset, price, returns, every)
    recipe = read_recipe(table, second, layout, reports, features, ignore, sector, rank)
    with serial_blas():
        progress.report("Building signals")
        signals = Signals.of(recipe, table, second)
        with as_notes() as notes:
            test = Backtest.run(recipe, plan, signals)
        summary = summarise(test, notes)
    tables = [table, second] if second else [table]
    return Result(test.model, summary, tables, sections=partial(sections, test), rows=test.rows)
