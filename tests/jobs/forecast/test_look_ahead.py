"""Nothing that happens after a date may reach a forecast made on it."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from tests.jobs.forecast.panels import (
    RATIOS,
    days,
    long_table,
    months,
    noise,
    prices,
    reports_for,
    run,
    weeks,
)

SETTINGS = [
    {},
    {"horizon": "1q", "warm_up": "2mo"},
    {"horizon": 3, "delay": 2, "window": 9},
    {"horizon": "10d", "delay": 0, "window": "4mo", "rank": False},
    {"sector": "sector", "reported": "filed"},
    {"returns": "change", "price": "price", "reported": "filed", "expiry": "7mo"},
    {"every": "1mo", "warm_up": "2mo", "lag": "30d"},
    {"loss": "huber"},
    {"quantile": 0.3, "window": "1y", "horizon": "2mo", "warm_up": "6mo"},
]


def ragged(dates, r):
    """With listings, delistings, holes, repeats and missing values, in no order."""
    table = noise(dates, 10, r.integers(99))
    position, asset = np.divmod(np.arange(len(table)), 10)
    first, last = r.integers(-40, 30, 10), len(dates) - r.integers(-30, 40, 10)
    table = table.with_columns(
        change=pl.col("price").pct_change().over("asset"),
        sector=pl.Series(asset % 2).cast(pl.String),
    )
    for name in "price", "x", "change":
        table = table.with_columns(pl.when(pl.Series(r.random(len(table)) > 0.02)).then(name))
    listed = (first[asset] <= position) & (position <= last[asset])
    table = table.filter(listed & (r.random(len(table)) > 0.03))
    table = pl.concat([table, table.sample(9, seed=1), table.sample(9, seed=2).with_columns(x=0.0)])
    return table[r.permutation(len(table))]


def scrambled(frame, r):
    numbers = [name for name, dtype in frame.schema.items() if dtype == pl.Float64]
    changed = frame.with_columns(pl.col(name) * r.uniform(0.1, 3, len(frame)) for name in numbers)
    newcomers = changed.head(20).with_columns(asset=pl.lit("A") + pl.col("asset"))
    return pl.concat([changed.filter(r.random(len(frame)) > 0.4), newcomers])


@pytest.mark.parametrize("options", SETTINGS, ids=str)
@settings(max_examples=4, phases=[Phase.generate])
@given(st.integers(0, 10**6), st.sampled_from([days(420), weeks(130), months(70)]))
def test_changing_or_removing_later_data_changes_no_forecast(options, seed, dates):
    r = np.random.default_rng(seed)
    table = ragged(dates, r)
    reports = reports_for(table, seed)
    features = "earnings_yield,book_to_price,momentum,x,quality"

    def forecasts(table, reports):
        found = run(table, fundamentals=reports, features=features, **RATIOS, **options).rows()
        return found.drop("realised")

    whole = forecasts(table, reports)
    today = whole["date"].unique().sort()[:-1].sample(seed=seed).item()
    expected = whole.filter(pl.col("date") <= today)
    public = pl.col("filed") + timedelta(1)
    if "reported" not in options:
        public = pl.col("end").dt.offset_by(options.get("lag", "90d"))
    past, future = table.filter(pl.col("date") <= today), table.filter(pl.col("date") > today)
    known, unknown = reports.filter(public <= today), reports.filter(public > today)
    elsewhere = future.with_columns(pl.col("date") + timedelta(45))
    for later in future.clear(), scrambled(future, r), elsewhere:
        found = forecasts(
            pl.concat([past, later]), pl.concat([known, scrambled(unknown, r).head(len(later))])
        )
        assert_frame_equal(found.filter(pl.col("date") <= today), expected, check_exact=True)


def test_the_first_forecast_is_the_same_from_a_table_that_ends_on_its_date():
    table = noise(days(30))
    first = run(table, features="x", horizon=1, warm_up=0).rows().drop("realised")[:12]
    short = table.filter(pl.col("date") <= first["date"][0])
    assert_frame_equal(
        run(short, features="x", horizon=1, warm_up=0).rows().drop("realised"), first
    )


@pytest.mark.parametrize(("horizon", "delay"), [(1, 0), (5, 1)])
def test_each_forecast_is_least_squares_on_exactly_the_returns_that_had_ended(horizon, delay):
    table = noise(days(40))
    price, x = (table[name].to_numpy().reshape(40, 12) for name in ("price", "x"))
    z = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
    realised = price[delay + horizon :] / price[delay:-horizon] - 1
    for window in None, 7:
        options = {"horizon": horizon, "delay": delay, "window": window, "warm_up": 2}
        rows = run(table, features="x", rank=False, **options).rows()
        first = 3 + horizon + delay
        for today, found in enumerate(rows["prediction"].to_numpy().reshape(-1, 12), first):
            end = today - horizon - delay
            seen = slice(max(end - (window or end), 0), end)
            line = np.polyfit(z[seen].ravel(), realised[seen].ravel(), 1)
            np.testing.assert_allclose(found, np.polyval(line, z[today]), atol=1e-14)
        assert today == 39
        np.testing.assert_allclose(rows["realised"].drop_nulls(), realised[first:].ravel())
        assert rows["realised"].null_count() == 12 * (horizon + delay)


@pytest.mark.parametrize(
    ("options", "leaks"),
    [({}, False), ({"reported": "filed"}, False), ({"lag": 0}, True)],
)
def test_results_that_move_prices_before_they_are_published_give_no_skill(options, leaks):
    r = np.random.default_rng(0)
    dates, surprise = months(120), r.normal(size=(40, 30))
    returns = 0.03 * r.normal(size=(120, 30))
    returns[0::3] += 0.02 * surprise
    returns[1::3] += 0.02 * surprise
    reports = long_table(dates[::3], news=surprise).rename({"date": "end"})
    reports = reports.with_columns(filed=np.repeat(dates[1::3], 30))  # after that day's close
    table = long_table(dates, price=prices(returns))
    options = {"fundamentals": reports, "period_end": "end", "features": "news"} | options
    assert run(table, **options).summary.answer.startswith("Evidence of skill") == leaks


def test_a_bounce_that_cannot_be_traded_gives_no_skill_in_daily_data():
    r = np.random.default_rng(0)
    price = prices(0.005 * r.normal(size=(200, 30))) * (1 + 0.005 * r.choice([-1, 1], (200, 30)))
    table = long_table(days(200), price=price)
    table = table.with_columns(change=pl.col("price").pct_change().over("asset"))
    assert run(table, features="change", horizon=1).metrics["p_value"] > 0.05
    assert run(table, features="change", horizon=1, delay=0).metrics["t_statistic"] > 10


def test_a_signal_taken_from_the_future_is_called_too_good():
    table = noise(months(40)).with_columns(x=pl.col("price").pct_change().shift(-1).over("asset"))
    assert "too good for a real market" in run(table, features="x").summary.answer
