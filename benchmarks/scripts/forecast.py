"""Forecast a month's returns from ranked momentum, refitting on each date, and backtest them.

The prices are one complete grid of dates by assets, so a span is a fixed number of rows.

Arguments: TABLE, with the columns date, ticker and close
"""

import sys

import numpy as np
import statsmodels.regression.linear_model as regression

from benchmarks.scripts.common import read, report

month, delay = 21, 1  # trading days
table = read(sys.argv[1], usecols=["date", "ticker", "close"], parse_dates=["date"])
prices = table.pivot(index="date", columns="ticker", values="close")
returns = prices.shift(-delay - month) / prices.shift(-delay) - 1
momentum = prices.shift(month) / prices.shift(12 * month) - 1

ranks = momentum.rank(axis=1)
signal = ranks.sub(ranks.mean(axis=1), axis=0).div(ranks.std(axis=1, ddof=0), axis=0)
xy, xx = (signal * returns).sum(axis=1, min_count=1), (signal**2).sum(axis=1, min_count=1)
slope = (xy.expanding(12 * month).sum() / xx.expanding().sum()).shift(delay + month)
drift = returns.mean(axis=1).expanding().mean().shift(delay + month)
forecasts = signal.mul(slope, axis=0).add(drift, axis=0)
outcomes = returns.rank(axis=1)


def newey_west(series):
    lags = {"maxlags": 3 * (month - 1)}
    return regression.OLS(series, np.ones(len(series))).fit(cov_type="HAC", cov_kwds=lags)


def record(scores):
    places = scores.rank(axis=1, pct=True)
    skill = newey_west(places.corrwith(outcomes, axis=1).dropna().to_numpy())
    traded = places.dropna(how="all").iloc[::month]
    top, bottom = traded > 0.8, traded <= 0.2
    weights = top.div(top.sum(axis=1), axis=0) - bottom.div(bottom.sum(axis=1), axis=0)
    costs = 0.001 * weights.diff().abs().sum(axis=1)
    gains = (weights * returns.loc[traded.index]).sum(axis=1) - costs
    return skill.params[0], skill.tvalues[0], gains.mean() / gains.std() * np.sqrt(12)


correlation, t_statistic, sharpe = record(forecasts)
report(
    rank_correlation=correlation,
    t_statistic=t_statistic,
    sharpe=sharpe,
    baseline_rank_correlation=record(momentum.where(forecasts.notna()))[0],
    fama_macbeth_t=newey_west((xy / xx).dropna().to_numpy()).tvalues[0],
)
