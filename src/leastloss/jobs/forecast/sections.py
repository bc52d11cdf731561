"""The evidence on the page of `forecast`."""

from collections.abc import Iterator

import numpy as np

from leastloss.arrays import Floats
from leastloss.jobs.exhibits import finite, series
from leastloss.jobs.forecast import checks
from leastloss.jobs.forecast.backtest import Backtest
from leastloss.jobs.forecast.calendar import DAY, Times
from leastloss.jobs.forecast.portfolio import Account
from leastloss.jobs.forecast.signals import group_means
from leastloss.jobs.forecast.skill import bucket_returns
from leastloss.jobs.forecast.summary import ranking
from leastloss.views.summary import (
    Axis,
    Bars,
    Cell,
    Estimate,
    Estimates,
    Grid,
    Heading,
    Plot,
    Section,
)

_LISTED, _LINES, _EFFECTS = 15, 6, 15
_TIME = Axis("", dates=True)


def sections(test: Backtest) -> list[Section]:
    scored = not np.isnan(test.ours.skill.mean)
    return [
        *(_portfolios(test) if test.equal_weights.years else ()),
        *((_correlations(test), _buckets(test), _years(test)) if scored else ()),
        _signals(test),
        _latest(test),
        *_faults(test),
    ]


def _accounts(test: Backtest) -> dict[str, Account]:
    naive = {"Momentum alone": test.momentum.account} if test.momentum else {}
    return {"This model": test.ours.account, **naive, "Equal weights": test.equal_weights}


def _portfolios(test: Backtest) -> Iterator[Section]:
    accounts = _accounts(test)
    lines = [series(name, _days(a.times), a.value, "line") for name, a in accounts.items()]
    values = np.concatenate([account.value for account in accounts.values()])
    is_wide = 0 < values.min() < values.max() / 10
    rows: list[list[Cell]] = [
        [name, *map(finite, (a.total_return, a.annual_return, a.sharpe, a.drawdown, a.turnover))]
        for name, a in accounts.items()
    ]
    headings = [
        Heading("Portfolio", "text"),
        *(Heading(label, "percent") for label in ("In all", "A year")),
        Heading("Sharpe ratio"),
        *(Heading(label, "percent") for label in ("Largest drawdown", "Turnover")),
    ]
    yield Section(
        "What trading on it would have made",
        "A ranking is traded long in its top bucket and short in its bottom one, so it has little "
        "stake in the market. Equal weights simply hold every asset. Turnover is what is bought "
        f"and sold at each rebalancing, and it costs {test.plan.cost_bp:g} basis points. Interest, "
        "borrowing fees and taxes are left out.",
        [Plot(_TIME, Axis("Value of 1, after costs", log=is_wide), lines), Grid(headings, rows)],
    )


def _correlations(test: Backtest) -> Section:
    by_date = test.ours.skill.by_date
    scored = ~np.isnan(by_date)
    days, by_date = _days(test.panel.calendar.times[scored]), by_date[scored]
    so_far = by_date.cumsum() / np.arange(1, len(by_date) + 1)
    lines = [
        series("Each date", days, by_date),
        series("Mean so far", days, so_far, "line"),
        series("No skill", days[[0, -1]], [0, 0], "guide"),
    ]
    return Section(
        "How well it ranked, date by date",
        "The rank correlation of each date's forecasts with the returns that followed: 100% is "
        f"a perfect order and 0 is a guess. It was above 0 on {(by_date > 0).mean():.0%} of dates.",
        [Plot(_TIME, Axis("Rank correlation", "percent"), lines)],
    )


def _buckets(test: Backtest) -> Section:
    n = test.plan.n_buckets
    records = {"This model": test.ours, "Momentum alone": test.momentum}
    groups = {
        name: list(map(finite, bucket_returns(r.bucket, test.realised, test.panel.date, n)[::-1]))
        for name, r in records.items()
        if r
    }
    labels = [f"{n} (highest)", *map(str, range(n - 1, 1, -1)), "1 (lowest)"]
    axis = Axis(f"Return over {test.horizon}, less the average", "percent")
    return Section(
        "Returns by quantile",
        f"On each date the assets are sorted into {n} buckets by their forecast. With skill, "
        "returns would fall steadily from the highest bucket to the lowest. Costs are left out.",
        [Bars(axis, labels, groups)],
    )


def _years(test: Backtest) -> Section:
    times = test.panel.calendar.times
    years, year = np.unique(times.astype("M8[Y]"), return_inverse=True)
    correlation, accounts = group_means(test.ours.skill.by_date, year), _accounts(test)

    def gain(account: Account, index: int) -> float | None:
        first, end = np.searchsorted(account.times, [years[index], years[index] + 1])
        opening = max(first - 1, 0)
        if end - 1 <= opening or not account.value[opening]:
            return None
        return finite(account.value[end - 1] / account.value[opening] - 1)

    rows: list[list[Cell]] = [
        [str(years[i]), finite(correlation[i]), *(gain(a, i) for a in accounts.values())]
        for i in range(year[test.dates[0]], len(years))
    ]
    headings = [Heading("Year", "text"), Heading("Rank correlation", "percent")]
    return Section(
        "Year by year",
        "The model's mean rank correlation, and each portfolio's return after costs. The first "
        "and last years may be partial. Real skill does not rest on a single year.",
        [Grid(headings + [Heading(name, "percent") for name in accounts], rows)],
    )


def _signals(test: Backtest) -> Section:
    names, walk = test.recipe.names, test.walk
    strongest = np.argsort(-np.abs(test.model.coef), kind="stable")
    days, coef = _days(test.panel.calendar.times), np.where(walk.ready, walk.coef, np.nan)
    lines = [series(names[j], days, coef[:, j], "line") for j in np.sort(strongest[:_LINES])]
    lines = [line for line in lines if line.x]
    lines.append(series("No effect", days[test.dates[[0, -1]]], [0, 0], "guide"))
    terms = test.terms[1:][np.sort(strongest[:_EFFECTS])].drop_nulls("estimate")
    columns = terms.select("term", "estimate", "ci_low", "ci_high", "in_model")
    estimates = [Estimate(*row) for row in columns.iter_rows()]
    axis = Axis("Return per standard deviation", "percent")
    average = [Estimates(axis, estimates, "Fama-MacBeth", "Latest model")] if estimates else []
    return Section(
        "What each signal was worth",
        f"The extra return over {test.horizon} for a signal one standard deviation above its "
        "peers: first as the model saw it on each date, then averaged over a separate regression "
        "for every date, with 95% intervals. An interval that spans 0 is no evidence of an effect.",
        [Plot(_TIME, axis, lines), *average],
    )


def _latest(test: Backtest) -> Section:
    return Section(
        "The latest ranking",
        f"Forecast returns over {test.horizon}, for both ends of the {len(test.ranking):,} "
        f"assets. Each includes {test.model.intercept:.2%}, which the model expects of an average "
        "asset from the past alone.",
        [ranking(test, _LISTED)],
        shows_rows=True,
    )


def _faults(test: Backtest) -> Iterator[Section]:
    panel = test.panel

    def place(row: int) -> list[Cell]:
        where = panel.table.locate(int(panel.source[row]))
        return [panel.name(row), panel.calendar.label(panel.date[row]), where]

    headings = [Heading(label, "text") for label in ("Asset", "Date", "Where")]
    rows, moves = checks.jumps(panel)
    if len(rows):
        cells = [[*place(r), float(m)] for r, m in zip(rows[:_LISTED], moves, strict=False)]
        yield Section(
            "Jumps to check",
            f"The largest of {len(rows):,}. Some may be real. A split or a spin-off that the "
            "prices were not adjusted for is not, and it distorts both momentum and returns.",
            [Grid([*headings, Heading("Move", "percent")], cells)],
            shows_rows=True,
        )
    if len(stops := checks.stops(panel)):
        yield Section(
            "Assets that stop",
            f"The last prices of the first of {len(stops):,}. Whatever a holder lost after that "
            "price is missing from the backtest.",
            [Grid(headings, [place(row) for row in stops[:_LISTED]])],
            shows_rows=True,
        )


def _days(times: Times) -> Floats:
    return (times - np.datetime64(0, "D")) / DAY
