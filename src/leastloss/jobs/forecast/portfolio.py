"""An account that acts on the forecasts: it trades, holds for one horizon, and trades again.

Its holding periods follow one another, so no day's return is counted twice.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.jobs.forecast.calendar import DAY, Times, Timing
from leastloss.jobs.forecast.panel import Panel


@dataclass(frozen=True)
class Account:
    times: Times  # from the first trade on
    value: Floats  # starting at 1, after costs
    turnover: float  # the value bought and sold at an average rebalancing, over the account's

    @property
    def total_return(self) -> float:
        return self.value[-1] - 1

    @property
    def years(self) -> float:
        return float((self.times[-1] - self.times[0]) / DAY / 365.25)

    @property
    def annual_return(self) -> float:
        with np.errstate(over="ignore"):
            return self.value[-1] ** (1 / self.years) - 1 if self.years else np.nan

    @property
    def sharpe(self) -> float:
        """For a year, with no interest taken off."""
        solvent = self.value[:-1] > 0
        returns = self.value[1:][solvent] / self.value[:-1][solvent] - 1
        if len(returns) < 2 or (spread := returns.std(ddof=1)) < 1e-12:
            return np.nan
        return returns.mean() / spread * np.sqrt(len(solvent) / self.years)

    @property
    def drawdown(self) -> float:
        """The largest fall from a peak."""
        return (1 - self.value / np.maximum.accumulate(self.value)).max()


@dataclass(frozen=True)
class Market:
    panel: Panel
    timing: Timing
    bought: Ints  # as `Panel.bought_at` gives it
    cost: float  # as a share of the value traded
    first: int  # the date of the first forecast

    def trade(self, scores: Floats, weigh: Callable[[Floats], Floats]) -> Account:
        """`weigh` turns the scores of the assets that can be traded into shares of the account."""
        panel, last = self.panel, len(self.panel.calendar) - 1
        opened = start = min(self.timing.entry[self.first], last)
        value, held, traded = np.zeros(last + 1), np.zeros(panel.spell.max() + 1), []
        value[start] = 1
        while start < last and value[start] > 0:
            date = start - self.timing.delay
            end, rows = min(self.timing.exit[date], last), panel.on(date)
            rows = rows[~np.isnan(scores[rows]) & (self.bought[rows] >= 0)]
            weights = weigh(scores[rows]) if len(rows) else np.empty(0)
            held[panel.spell[rows]] -= weights
            traded.append(np.abs(held).sum())
            growth = panel.growth(self.bought[rows], np.arange(start + 1, end + 1)[:, None])
            path = 1 - self.cost * traded[-1] + (growth - 1) @ weights
            path[np.minimum.accumulate(path) <= 0] = 0  # ruin is final
            value[start + 1 : end + 1] = value[start] * path
            held[:] = 0
            held[panel.spell[rows]] = weights * growth[-1] / (path[-1] or 1)
            start = end
        turnover = float(np.mean(traded)) if traded else np.nan
        return Account(panel.calendar.times[opened:], value[opened:], turnover)


def long_short(buckets: Floats) -> Floats:
    """The account's value long in the top bucket, and as much short in the bottom one."""
    top, bottom = buckets == buckets.max(), buckets == buckets.min()
    return top / top.sum() - bottom / bottom.sum()


def equal_weights(scores: Floats) -> Floats:
    return np.full(len(scores), 1 / len(scores))
