"""Forecast on every date from its past alone, and judge the forecasts."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from leastloss import progress
from leastloss.arrays import Floats, Ints
from leastloss.errors import InputError
from leastloss.estimators.fama_macbeth import FamaMacBeth
from leastloss.estimators.terms import INTERCEPT, terms_frame
from leastloss.jobs.forecast.calendar import DAY, Span, Timing, counted
from leastloss.jobs.forecast.model import Fitted
from leastloss.jobs.forecast.panel import Panel
from leastloss.jobs.forecast.portfolio import Account, Market, equal_weights, long_short
from leastloss.jobs.forecast.recipe import MOMENTUM, Recipe
from leastloss.jobs.forecast.signals import Signals, standardised
from leastloss.jobs.forecast.skill import Skill, buckets, lags_for
from leastloss.jobs.forecast.walk import Walk, walk_forward
from leastloss.jobs.model import beside_input
from leastloss.rows.abandon import in_parallel
from leastloss.rows.base import Block
from leastloss.solvers.losses import Loss
from leastloss.tables.read import Reading, read_table


@dataclass(frozen=True)
class Plan:
    horizon: Span
    delay: int | None
    loss: Loss
    window: Span | None
    warm_up: Span | None
    n_buckets: int
    cost_bp: float


@dataclass(frozen=True)
class Record:
    """Of one way of ranking the assets."""

    bucket: Floats
    skill: Skill
    account: Account


@dataclass(frozen=True)
class Backtest:
    recipe: Recipe
    plan: Plan
    signals: Signals
    timing: Timing
    examples: Block
    walk: Walk
    bought: Ints
    realised: Floats  # for each row of the panel, NaN where there is none
    forecasts: Floats  # likewise

    @classmethod
    def run(cls, recipe: Recipe, plan: Plan, signals: Signals) -> "Backtest":
        panel = signals.panel
        _require_signals(recipe, signals)
        if len(panel.calendar) < 3:
            raise _too_short(panel, plan)
        timing = Timing.of(panel.calendar, plan.horizon, plan.delay)
        bought = panel.bought_at(timing)
        realised = panel.realised(bought, timing)
        whole = Block(0, signals.scores, realised[:, None], None, panel.date[:, None])
        examples = whole.select(signals.usable & ~np.isnan(realised))
        if not len(examples):
            raise _too_short(panel, plan)
        walk = walk_forward(examples, panel.calendar, timing, plan.loss, plan.window, plan.warm_up)
        forecasts = signals.forecasts(walk.coef[panel.date], walk.intercept[panel.date])
        if np.isnan(forecasts).all():
            raise _too_short(panel, plan)
        return cls(recipe, plan, signals, timing, examples, walk, bought, realised, forecasts)

    @property
    def panel(self) -> Panel:
        return self.signals.panel

    @cached_property
    def days_held(self) -> float:
        """From a trade to the end of its return, typically."""
        times, ended = self.panel.calendar.times, self.timing.exit < len(self.panel.calendar)
        held = times[self.timing.exit[ended]] - times[self.timing.entry[ended]]
        return float(np.median(held / DAY))

    @cached_property
    def horizon(self) -> Span:
        """The one asked for, unless the next date is much farther off, as in a yearly table."""
        asked, first = self.plan.horizon, self.panel.calendar.times[:1]
        if asked.unit and self.days_held > 1.5 * ((asked.after(first) - first) / DAY).item():
            return Span.nearest(self.days_held)
        return asked

    @cached_property
    def made(self) -> Ints:
        """The rows that have a forecast."""
        return np.flatnonzero(~np.isnan(self.forecasts))

    @cached_property
    def dates(self) -> Ints:
        """The dates that have a forecast."""
        return np.unique(self.panel.date[self.made])

    @cached_property
    def ranking(self) -> Ints:
        """The rows of the latest forecasts, from the highest down."""
        rows = self.made[self.panel.date[self.made] == self.dates[-1]]
        return rows[np.argsort(-self.forecasts[rows], kind="stable")]

    @cached_property
    def model(self) -> Fitted:
        """The one that made the latest forecasts."""
        walk, date = self.walk, self.dates[-1]
        through = self.panel.calendar.times[self.timing.exit[walk.n_seen[date] - 1]]
        seconds = through.astype(np.int64) / 1e6
        return Fitted(self.recipe, walk.coef[date].copy(), float(walk.intercept[date]), seconds)

    @property
    def ours(self) -> Record:
        assert self._records[0]
        return self._records[0]

    @property
    def momentum(self) -> Record | None:
        """Momentum alone, on the same rows."""
        return self._records[1]

    @cached_property
    def equal_weights(self) -> Account:
        return self._market.trade(self.forecasts, equal_weights)

    @cached_property
    def terms(self) -> pl.DataFrame:
        """Fama-MacBeth's estimates from every date, beside the latest model's own coefficients."""
        assert self.examples.groups is not None
        names, dates = [INTERCEPT, *self.recipe.names], self.examples.groups[:, 0]
        distinct, unknown = np.unique(dates), np.full(len(names), np.nan)
        terms = terms_frame(names, unknown, unknown, np.nan, 0.95)
        regression = FamaMacBeth(max_lags=min(lags_for(self.timing, distinct), len(distinct) - 1))
        with suppress(InputError):  # no date has more assets than signals
            terms = regression.fit(self.examples.X, self.examples.y, groups=dates).terms()
        in_model = np.append(self.model.intercept, self.model.coef)
        return terms.with_columns(term=pl.Series(names), in_model=in_model)

    def rows(self) -> pl.DataFrame:
        panel, layout, made = self.panel, self.recipe.layout, self.made
        times = pl.Series(layout.date, panel.calendar.times)
        times = times.dt.date() if (times == times.dt.truncate("1d")).all() else times
        assets = panel.table.column(layout.asset, "text")[panel.source[made]]
        answers = {"prediction": self.forecasts[made], "realised": self.realised[made]}
        keys = read_table(
            pl.DataFrame([times[panel.date[made]], assets]), Reading(text=assets.name)
        )
        return beside_input(keys, pl.DataFrame(answers, nan_to_null=True))

    @property
    def _market(self) -> Market:
        return Market(self.panel, self.timing, self.bought, self.plan.cost_bp / 1e4, self.dates[0])

    @cached_property
    def _records(self) -> list[Record | None]:
        progress.report("Backtesting")
        trend = np.where(np.isnan(self.forecasts), np.nan, self.signals.momentum)
        rankings = self.forecasts, standardised(trend, self.signals.peers, "rank")
        return in_parallel(lambda which: self._record(rankings[which]), 2)

    def _record(self, scores: Floats) -> Record | None:
        if np.isnan(scores).all():
            return None
        bucket = buckets(scores, self.panel.date, self.plan.n_buckets)
        skill = Skill.of(scores, self.realised, self.panel.date, self.timing)
        return Record(bucket, skill, self._market.trade(bucket, long_short))


def _require_signals(recipe: Recipe, signals: Signals) -> None:
    panel = signals.panel
    if np.sum(np.bincount(panel.date) == 1) > len(panel) / 2:
        raise InputError(
            f"A forecast compares assets on one date, but most rows of {panel.table.name} have a "
            "date to themselves. Add assets, or if their dates differ, pool them with --every 1mo."
        )
    if signals.usable.any():
        return
    if np.bincount(signals.peers).max() < 2:
        remedy = "No two assets share a sector, so leave out --sector."
    elif MOMENTUM in recipe.names and np.isnan(signals.momentum).all():
        remedy = "Momentum needs over 12 months of prices. Name other signals with --features."
    else:
        remedy = "Each is missing or the same for every asset. Name others with --features."
    raise InputError(f"No signal tells the assets of {panel.table.name} apart. {remedy}")


def _too_short(panel: Panel, plan: Plan) -> InputError:
    return InputError(
        f"{panel.table.name} has too little history to forecast from, in "
        f"{counted(len(panel.calendar), 'date')}: a signal must first have been followed by known "
        f"returns for {plan.warm_up or '12 horizons or 2 years'}, and momentum starts only after a "
        "year. Add dates, or shorten --horizon or --warm-up. "
        "If the assets' dates differ, pool them with --every 1mo."
    )
