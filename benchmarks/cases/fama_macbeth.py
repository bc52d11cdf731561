"""Fama-MacBeth regression with Newey-West errors."""

import numpy as np

from benchmarks.case import Case, Contest, Peer
from benchmarks.data import public, regression
from leastloss import FamaMacBeth

LAGS = 3


def contest(X, y, assets, dates, once=False, form=np.asarray):
    import pandas as pd

    index = pd.MultiIndex.from_arrays([assets, dates])
    exog, endog = pd.DataFrame(X, index).assign(constant=1.0), pd.Series(y, index)
    order = np.argsort(dates, kind="stable")
    runs = np.split(order, np.flatnonzero(np.diff(dates[order])) + 1)
    exact = np.mean(
        [np.linalg.lstsq(np.c_[X[run], run * 0 + 1], y[run])[0] for run in runs], axis=0
    )

    groups = form(dates)

    def ours():
        model = FamaMacBeth(max_lags=LAGS).fit(X, y, groups=groups)
        return np.append(model.coef_, model.intercept_)

    peer = Peer(
        "linearmodels",
        "linearmodels.panel",
        lambda m: m.FamaMacBeth(endog, exog).fit(cov_type="kernel", bandwidth=LAGS),
        once=once,
        answer=lambda fit: fit.params.to_numpy(),
    )
    return Contest(ours, [peer], lambda coef: 1 + np.abs(coef - exact).max(), input_bytes=X.nbytes)


def simulated(n_assets, n_dates, d, order="date", form=np.asarray):
    n = n_assets * n_dates
    rows = np.random.default_rng(1).permutation(n) if order == "random" else np.arange(n)
    assets, months = (
        np.divmod(rows, n_dates) if order == "asset" else np.divmod(rows, n_assets)[::-1]
    )
    dates = np.datetime64("1975-01-01", "us") + months * np.timedelta64(30, "D")
    return contest(*regression(n, d), assets, dates, once=n > 500_000, form=form)


def periods(dates):
    import pandas as pd

    return pd.Series(dates).dt.to_period("D")


def sp500():
    import polars as pl

    def change(column, days):
        return (pl.col(column) + 1).log().diff(days).over("ticker")

    signals = [change("close", days).alias(f"x{days}") for days in (1, 5, 21)]
    table = (
        public("stocks/sp500_prices.parquet")
        .sort("ticker", "date")
        .select("ticker", "date", *signals, change("volume", 1), y=-change("close", -1))
        .drop_nulls()
    )
    X = table.drop("ticker", "date", "y").to_numpy()
    columns = table["y"], table["ticker"].rank("dense"), table["date"]
    return contest(X, *(column.to_numpy() for column in columns), once=True)


CASES = [
    Case("Fama-MacBeth", "3,000 x 600 x 10", lambda: simulated(3_000, 600, 10), 20),
    Case(
        "Fama-MacBeth, rows by stock",
        "3,000 x 600 x 10",
        lambda: simulated(3_000, 600, 10, "asset"),
        20,
    ),
    Case("Fama-MacBeth, shuffled", "700 x 300 x 23", lambda: simulated(700, 300, 23, "random")),
    Case(
        "Fama-MacBeth, pandas periods",
        "1,000 x 200 x 3",
        lambda: simulated(1_000, 200, 3, form=periods),
    ),
    Case("Fama-MacBeth, daily S&P 500", "505 x 1,237 x 4", sp500),
    Case("Fama-MacBeth", "50 x 20 x 10", lambda: simulated(50, 20, 10), 1),
]
