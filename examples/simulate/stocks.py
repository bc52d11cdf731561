"""Write stocks.csv and stock_reports.csv. They are simulated: no row describes anything real.

Cheap stocks are made to do a little better, and momentum to mean nothing.
"""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl


def stocks(rng, n=40):
    months = pl.date_range(date(2016, 1, 1), date(2023, 12, 1), "1mo", eager=True).dt.month_end()
    tickers = [f"S{number:02}" for number in range(1, n + 1)]
    sectors = rng.choice(["Energy", "Health", "Industry", "Retail"], n)
    last_month = np.where(rng.random(n) < 0.15, rng.integers(30, 90, n), len(months))
    price, shares = rng.lognormal(3.5, 0.5, n), rng.integers(20, 400, n)
    prices, reports, known = [], [], np.zeros(n)
    for month, day in enumerate(months):
        listed = np.flatnonzero(month <= last_month)
        prices += [(day, tickers[i], sectors[i], round(price[i], 2)) for i in listed]
        if day.month == 12:
            earnings = rng.normal(0.06, 0.035, n) * price
            book = rng.lognormal(-0.7, 0.4, n) * price
            for i in listed:
                filed = day + timedelta(int(rng.integers(35, 80)))
                totals = (round(shares[i] * amount[i], 1) for amount in (earnings, book))
                reports.append((tickers[i], day, filed, *totals, int(shares[i])))
        if day.month == 3 and reports:
            known = earnings
        cheapness = (known / price - (known / price).mean()) / 0.035
        price = price * (1 + rng.normal(0.007, 0.04) + 0.006 * cheapness + rng.normal(0, 0.07, n))
    columns = ["ticker", "period_end", "filed", "net_income", "equity", "shares"]
    return (
        pl.DataFrame(prices, ["date", "ticker", "sector", "close"], orient="row"),
        pl.DataFrame(reports, columns, orient="row"),
    )


if __name__ == "__main__":
    prices, reports = stocks(np.random.default_rng(0))
    prices.write_csv(Path(__file__).parent.parent / "stocks.csv")
    reports.write_csv(Path(__file__).parent.parent / "stock_reports.csv")
