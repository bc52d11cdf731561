"""Simulated panels for the tests of `forecast`."""

import numpy as np
import polars as pl

import leastloss


def days(n):
    return np.busday_offset("2019-01-02", np.arange(n))


def weeks(n):
    return np.datetime64("2019-01-04") + 7 * np.arange(n)


def months(n):
    """The last working day of each."""
    following = (np.datetime64("2015-02") + np.arange(n)).astype("M8[D]")
    return np.busday_offset(following - 1, 0, roll="backward")


def long_table(dates, **columns):
    """From matrices of dates by assets."""
    n_dates, n_assets = np.shape(next(iter(columns.values())))
    names = [f"A{number:02}" for number in range(n_assets)]
    keys = {"date": np.repeat(dates, n_assets), "asset": names * n_dates}
    values = {name: np.ravel(matrix) for name, matrix in columns.items()}
    return pl.DataFrame(keys | values, nan_to_null=True)


def prices(returns):
    """Row t of `returns` leads from date t to the next."""
    return 50 * np.vstack([np.ones_like(returns[0]), 1 + returns[:-1]]).cumprod(axis=0)


def noise(dates, n_assets=12, seed=0):
    """Prices that move together, and a slowly changing signal `x` that says nothing of them."""
    r, shape = np.random.default_rng(seed), (len(dates), n_assets)
    market = r.normal(size=(len(dates), 1)) * r.uniform(0.5, 1.5, n_assets)
    x = r.normal(size=n_assets) + 0.1 * r.normal(size=shape).cumsum(axis=0)
    return long_table(dates, price=prices(0.01 * (market + r.normal(size=shape))), x=x)


def reports_for(table, seed=0):
    r = np.random.default_rng(seed)
    ends = table.select(end=pl.col("date").dt.truncate("1q") - pl.duration(days=1)).unique()
    reports = ends.join(table.select("asset").unique(), how="cross").sort("end", "asset")
    n = len(reports)
    return reports.with_columns(
        filed=reports["end"].to_numpy() + r.integers(10, 120, n),
        profit=r.normal(5, 3, n),
        equity=r.uniform(10, 60, n),
        shares=r.uniform(1, 1.5, n),
        quality=r.normal(size=n),
    )


RATIOS = {"period_end": "end", "earnings": "profit", "book_value": "equity", "shares": "shares"}


def run(table, **options):
    price = None if "returns" in options else "price"
    return leastloss.forecast(table, "date", "asset", **{"price": price} | options)
