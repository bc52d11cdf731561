"""What `forecast` says on one screen."""

from collections.abc import Iterator

import numpy as np

from leastloss.jobs.exhibits import grid_of, metric
from leastloss.jobs.forecast import checks
from leastloss.jobs.forecast.backtest import Backtest, Record
from leastloss.jobs.forecast.calendar import counted
from leastloss.jobs.forecast.skill import SIGNIFICANT, r_squared
from leastloss.jobs.forecast.walk import REFIT_SHARE
from leastloss.solvers.losses import Quantile, Squared
from leastloss.tables.features.wording import listing
from leastloss.views.numbers import number
from leastloss.views.summary import Cell, Grid, Heading, Metric, Style, Summary

_HIGHLIGHTS = 5
_TOO_GOOD = 0.3  # a rank correlation several times the best that is known in real markets

_FIGURES: list[tuple[str, str, Style]] = [
    ("rank_correlation", "Rank correlation", "percent"),
    ("t_statistic", "Its t statistic", "number"),
    ("p_value", "Its p-value", "p_value"),
    ("annual_return", "Long-short return a year", "percent"),
    ("sharpe", "Sharpe ratio", "number"),
    ("max_drawdown", "Largest drawdown", "percent"),
    ("turnover", "Turnover per rebalancing", "percent"),
]


def summarise(test: Backtest, fit_notes: list[str]) -> Summary:
    table, on_jumps = test.panel.table, checks.on_jumps(test.panel)
    latest = list(_on_the_ranking(test))
    return Summary(
        title=f"A forecast of returns over {test.horizon}",
        source=table.name,
        answer=" ".join([*_answer(test), *latest]),
        rows_read=table.n_rows,
        rows_used=len(test.panel),
        metrics=list(_metrics(test)),
        baseline_label="momentum alone",
        highlights=ranking(test, _HIGHLIGHTS),
        notes=[
            *table.notes,
            *_signals(test),
            _model(test),
            _trading(test),
            *test.signals.notes,
            *([" ".join(on_jumps)] if on_jumps else []),
            *checks.warnings(test),
            *fit_notes,
        ],
        terms=grid_of(test.terms),
        highlights_show_rows=True,
        quotes=[*latest, *on_jumps[1:]],
    )


def ranking(test: Backtest, most: int) -> Grid:
    """The latest forecasts: the highest beside the lowest."""
    order, date = test.ranking, test.panel.calendar.label(test.dates[-1])
    rows: list[list[Cell]] = [
        [cell for row in pair for cell in (test.panel.name(row), float(test.forecasts[row]))]
        for pair in zip(order[: min(most, len(order) // 2)], order[::-1], strict=False)
    ]
    forecast = Heading("Forecast", "percent")
    return Grid(
        [Heading(f"Highest on {date}", "text"), forecast, Heading("Lowest", "text"), forecast], rows
    )


def _figures(record: Record | None) -> list[float | None]:
    if record is None:
        return [None] * len(_FIGURES)
    skill, account = record.skill, record.account
    money = account.annual_return, account.sharpe, account.drawdown, account.turnover
    return [skill.mean, skill.statistic, skill.p_value, *money]


def _metrics(test: Backtest) -> Iterator[Metric]:
    both = zip(_FIGURES, _figures(test.ours), _figures(test.momentum), strict=True)
    for (key, label, style), ours, naive in both:
        yield metric(key, label, ours, naive, style)
    # Where the market rose, the intercept alone beats a forecast of 0, so show what that gives.
    drift = np.where(np.isnan(test.forecasts), np.nan, test.walk.intercept[test.panel.date])
    for key, label, forecasts in (
        ("r2", "R² against a forecast of 0", test.forecasts),
        ("r2_without_signals", "The same without signals", drift),
    ):
        yield metric(key, label, r_squared(forecasts, test.realised), style="percent")
    passive = test.equal_weights.annual_return
    yield metric("equal_weight_annual_return", "Equal weights, a year", passive, style="percent")


def _answer(test: Backtest) -> Iterator[str]:
    skill, account = test.ours.skill, test.ours.account
    evidence = f"a mean rank correlation of {skill.mean:.1%} with the returns that followed"
    if np.isnan(skill.mean):
        yield "No evidence of skill: no ranking can be checked against the returns that followed."
    elif np.isnan(skill.p_value):
        yield f"No evidence of skill: the forecasts had {evidence}, but are too few to judge."
    else:
        verdict, meaning = "No evidence of skill", "luck could well explain"
        if skill.is_real:
            verdict, meaning = "Evidence of skill", "luck would rarely give"
        elif skill.p_value < SIGNIFICANT:
            meaning = "is worse than guessing"
        p = "p < 0.001" if skill.p_value < 0.001 else f"p = {number(skill.p_value, 'p_value')}"
        t = f"t = {skill.statistic:.1f}, {p}" if abs(skill.statistic) < 1000 else "on every date"
        yield f"{verdict}: out of sample, the forecasts had {evidence} ({t}), which {meaning}."
    if skill.is_real and skill.mean > _TOO_GOOD:
        yield "That is too good for a real market: check that no signal was known only later."
    if account.years:
        gain, period = account.total_return, "in all"
        if account.years >= 1 and gain > -1:
            gain, period = account.annual_return, "a year"
        yield (
            f"Buying the highest and shorting the lowest {'made' if gain >= 0 else 'lost'} "
            f"{number(abs(gain), 'percent')} {period} after costs."
        )


def _on_the_ranking(test: Backtest) -> Iterator[str]:
    first, last = map(test.panel.name, test.ranking[[0, -1]])
    if np.ptp(test.forecasts[test.ranking]):
        yield (
            f"The latest ranking runs from {first} down to {last}"
            + ("." if test.ours.skill.is_real else ", but the record gives no reason to trust it.")
        )


def _model(test: Backtest) -> str:
    loss, window = test.plan.loss, test.plan.window
    method, refit = "Least squares", "each date"
    if not isinstance(loss, Squared):
        method, refit = "Huber regression", f"when {REFIT_SHARE:.0%} are new"
    if isinstance(loss, Quantile):
        method = f"Regression of the {loss.constant_name}"
    past = f"the last {window} of" if window else "all the"
    return (
        f"{method} on {past} returns that had ended, refitted {refit}, forecast "
        f"{counted(len(test.dates), 'date')} from {test.panel.calendar.label(test.dates[0])}. "
        "The terms show the latest fit beside Fama-MacBeth estimates."
    )


def _trading(test: Backtest) -> str:
    plan, timing, times = test.plan, test.timing, test.panel.calendar.times
    ended, held = np.flatnonzero(timing.exit < len(times)), test.days_held
    when = "with no delay, at the price of the signal's date"
    if timing.delay:
        when = f"with a delay of {counted(timing.delay, 'date')} after the signal"
    return (
        f"Trades come {when}, are held about {held:.{0 if held > 2 else 2}f} days, and cost "
        f"{plan.cost_bp:g} basis points. The portfolio is long the top of {plan.n_buckets} buckets "
        "and short the bottom."
        + " The t statistics allow for overlapping returns."
        * (timing.overlap(ended) > 1)
    )


def _signals(test: Backtest) -> Iterator[str]:
    recipe, layout, signals = test.recipe, test.recipe.layout, test.signals
    if layout.returns is not None:
        yield f"Read {layout.returns} as the return since the asset's previous row, not the next."
    if test.horizon != test.plan.horizon:
        yield f"Dates are too far apart for {test.plan.horizon}, so returns span {test.horizon}."
    if layout.every:
        yield f"In each period of {layout.every}, kept each asset's last row, as if on one date."
    scaled = "ranked" if recipe.scale == "rank" else "standardised"
    within = f"date and {recipe.sector.name}" if recipe.sector else "date"
    note = f"Signals, {scaled} within each {within}: {listing(recipe.names, 6)}."
    if missing := 1 - signals.present[test.made].mean():
        note += f" Missing values ({number(missing, 'percent')}) count as average."
    if own := [signal.name for signal in recipe.signals if signal.source == "table"]:
        note += f" Taken on trust as known on their row's date: {listing(own)}."
    yield note
    ready = test.walk.ready[test.dates[-1]]
    if idle := [name for name, is_used in zip(recipe.names, ready, strict=True) if not is_used]:
        yield f"Not in the model, for too short a history of differing values: {listing(idle)}."
