from pathlib import Path
from typing import Annotated

from typer import Option

from leastloss.cli.options import Loss, Quantile, Table
from leastloss.cli.running import job


@job
def forecast(
    table: Table,
    date: Annotated[str, Option(metavar="COL", help="Each row's date.")],
    asset: Annotated[str, Option(metavar="COL", help="Each row's stock or other asset.")],
    price: Annotated[
        str | None, Option(metavar="COL", help="Each row's price, adjusted for splits.")
    ] = None,
    returns: Annotated[
        str | None,
        Option("--return", metavar="COL", help="Or its return since the asset's previous row."),
    ] = None,
    horizon: Annotated[
        str | None,
        Option(
            metavar="SPAN",
            help="How far ahead: 5d, 2w, 1mo (the default), 1q, 1y, or a count of dates.",
        ),
    ] = None,
    delay: Annotated[
        int | None,
        Option(metavar="N", help="Dates from signal to trade. By default 1 if daily, else 0."),
    ] = None,
    every: Annotated[
        str | None, Option(metavar="SPAN", help="Keep each asset's last row in each such period.")
    ] = None,
    fundamentals: Annotated[
        Path | None, Option(metavar="TABLE", help="Company reports, with the same asset column.")
    ] = None,
    period_end: Annotated[
        str | None, Option(metavar="COL", help="The end of each report's period.")
    ] = None,
    reported: Annotated[
        str | None, Option(metavar="COL", help="The day on which each report came out.")
    ] = None,
    lag: Annotated[
        str | None,
        Option(metavar="SPAN", help="Without --reported, how long a report takes. 90d by default."),
    ] = None,
    expiry: Annotated[
        str | None,
        Option(metavar="SPAN", help="A report lapses this long after its period. 18mo by default."),
    ] = None,
    earnings: Annotated[
        str | None, Option(metavar="COL", help="Each report's earnings, for earnings_yield.")
    ] = None,
    book_value: Annotated[
        str | None, Option(metavar="COL", help="Each report's book value, for book_to_price.")
    ] = None,
    shares: Annotated[
        str | None, Option(metavar="COL", help="The share count, unless those two are per share.")
    ] = None,
    features: Annotated[
        str | None,
        Option(metavar="A,B", help="Signals: earnings_yield, book_to_price, momentum or columns."),
    ] = None,
    ignore: Annotated[str | None, Option(metavar="A,B", help="Leave these signals out.")] = None,
    sector: Annotated[
        str | None, Option(metavar="COL", help="Compare signals within these groups.")
    ] = None,
    rank: Annotated[
        bool | None,
        Option(help="Rank the signals on each date (the default), or only standardise them."),
    ] = None,
    loss: Loss = None,
    quantile: Quantile = None,
    window: Annotated[
        str | None, Option(metavar="SPAN", help="Learn from only this much of the past.")
    ] = None,
    warm_up: Annotated[
        str | None,
        Option(
            metavar="SPAN", help="History that a signal needs. By default 12 horizons, at most 2y."
        ),
    ] = None,
    buckets: Annotated[
        int | None, Option(metavar="N", help="Quantiles to sort the assets into. 5 by default.")
    ] = None,
    cost_bp: Annotated[
        float | None,
        Option(metavar="BP", help="The cost of a trade, in basis points. 10 by default."),
    ] = None,
    seed: Annotated[
        int | None, Option(metavar="N", help="Changes nothing: no step is random.")
    ] = None,
) -> None:
    """Forecast the returns of stocks, with a backtest that never sees the future.

    -o writes each forecast beside the return that followed.

    \b
    Example:
      leastloss forecast prices.csv --date date --asset ticker --price close --report page.html
    """
