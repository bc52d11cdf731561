from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from leastloss.jobs.forecast.calendar import Calendar, Span, Timing
from leastloss.jobs.forecast.fundamentals import join_fundamentals
from leastloss.jobs.forecast.panel import read_panel
from leastloss.jobs.forecast.recipe import Layout, Reports
from leastloss.jobs.forecast.signals import momentum, standardised
from leastloss.tables.read import read_table
from tests.jobs.forecast.panels import RATIOS, days, long_table, months, noise, reports_for, run

LAYOUT = Layout("date", "asset", "price", None, None)


def panel_of(table):
    return read_panel(read_table(table), LAYOUT, [])[0]


def test_a_month_is_one_step_between_last_working_days():
    timing = Timing.of(Calendar(months(90).astype("M8[us]")), Span(1, "mo"), None)
    assert timing.delay == 0
    np.testing.assert_array_equal(timing.exit, np.arange(1, 91))


def test_momentum_runs_from_twelve_months_back_to_one():
    table = noise(months(40))
    price = table["price"].to_numpy().reshape(40, 12)
    found = momentum(panel_of(table)).reshape(40, 12)
    assert np.isnan(found[:12]).all()
    np.testing.assert_allclose(found[12:], price[11:-1] / price[:-12] - 1)


def test_momentum_takes_no_stale_price():
    table = long_table(months(30), price=np.arange(1.0, 31)[:, None] * [1, 1])
    table = table.filter((pl.col("asset") == "A00") | ~pl.col("price").is_between(3, 20))
    panel = panel_of(table)
    assert np.isnan(momentum(panel)[panel.asset == 1]).all()


def test_a_report_counts_from_the_day_after_it_appears_until_it_expires():
    reports = pl.DataFrame(
        [
            (" a00", date(2018, 9, 30), None, 1.0),  # known after the lag
            ("A00", date(2018, 12, 31), date(2019, 2, 12), 2.0),
            ("A00", date(2018, 9, 30), date(2019, 3, 1), 3.0),  # restates a period that is old
            ("A00", date(2018, 12, 31), date(2019, 4, 1), 4.0),  # restates the latest
        ],
        ["asset", "end", "filed", "profit"],
        orient="row",
    )
    panel = panel_of(long_table(days(200), price=np.ones((200, 1))))
    rule = Reports("end", "filed", Span(100, "d"), Span(6, "mo"), None, {})
    profit = join_fundamentals(panel, LAYOUT, read_table(reports), rule, []).numbers("profit")
    spans = {value: days(200)[profit == value][[0, -1]].astype(str).tolist() for value in (1, 2, 4)}
    assert spans == {
        1: ["2019-01-08", "2019-02-12"],
        2: ["2019-02-13", "2019-04-01"],
        4: ["2019-04-02", "2019-06-28"],
    }


def test_the_ratios_are_per_share_figures_over_the_price():
    table = noise(months(50))
    reports = reports_for(table)
    known = reports.with_columns(date=pl.col("end").dt.offset_by("90d"))
    by_hand = table.join_asof(known, on="date", by="asset", check_sortedness=False).with_columns(
        ep=pl.col("profit") / pl.col("shares") / pl.col("price"),
        bp=pl.col("equity") / pl.col("shares") / pl.col("price"),
    )
    built = run(table, fundamentals=reports, rank=False, **RATIOS)
    assert built.terms()["term"][1:].to_list() == ["earnings_yield", "book_to_price", "momentum"]
    assert_frame_equal(built.rows(), run(by_hand, features="ep,bp,momentum", rank=False).rows())


def test_a_sectors_own_level_does_not_count():
    table = noise(months(40)).with_columns(sector=pl.col("asset") < "A05")
    lifted = table.with_columns(x=pl.col("x") + 100 * pl.col("sector"))
    one, other = (run(t, features="x", sector="sector").rows() for t in (table, lifted))
    assert_frame_equal(one, other)
    assert not one.equals(run(table, features="x").rows())


@pytest.mark.parametrize("scale", ["rank", "zscore"])
def test_a_signal_that_tells_no_peers_apart_is_missing(scale):
    values = np.array([7, 7, 5, np.nan, 0, 0, 1e300, -1e300, 1e-300, 2e-300])
    found = standardised(values, np.arange(10) // 2, scale)
    np.testing.assert_allclose(found, [np.nan] * 6 + [1, -1, -1, 1])


def test_returns_give_what_their_prices_give():
    table = noise(months(50)).with_columns(change=pl.col("price").pct_change().over("asset"))
    assert_frame_equal(run(table.drop("price"), returns="change").rows(), run(table).rows())


def test_nothing_is_measured_across_a_missing_return():
    table = noise(months(30)).with_columns(change=pl.col("price").pct_change().over("asset"))
    gap = (pl.col("asset") == "A01") & (pl.col("date") == months(30)[25])
    table = table.with_columns(change=pl.when(~gap).then("change"))
    rows = run(table, returns="change", features="x").rows().filter(asset="A01")
    assert (
        rows.filter(pl.col("realised").is_null())["date"].to_list() == months(30)[[24, 29]].tolist()
    )


def test_dates_that_differ_between_assets_can_be_pooled():
    table = noise(months(40))
    early = pl.duration(days=pl.col("asset").str.tail(2).cast(int))
    pooled = run(table.with_columns(pl.col("date") - early), features="x", every="1mo")
    assert_frame_equal(pooled.rows(), run(table, features="x").rows())
