import json
import re
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

import leastloss
from leastloss import InputError
from leastloss.cli import app
from tests.browser import open_page
from tests.jobs.forecast.panels import RATIOS, days, months, noise, reports_for, run

EXAMPLES = Path(__file__).parents[3] / "examples"
FORECAST = (
    "forecast stocks.csv --date date --asset ticker --price close --fundamentals stock_reports.csv "
    "--period-end period_end --reported filed --earnings net_income --book-value equity "
    "--shares shares"
)
TABLE = noise(months(40))
REPORTS = reports_for(TABLE)


@pytest.fixture
def command(tmp_path, monkeypatch):
    for name in "stocks.csv", "stock_reports.csv":
        shutil.copy(EXAMPLES / name, tmp_path)
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(app, line.split())


def changed(name, row, value, table=TABLE):
    return table.with_columns(table[name].clone().scatter(row, value))


def test_the_command_gives_a_verdict_a_ranking_and_every_forecast(command):
    shown = command(f"{FORECAST} -o rows.csv").stdout
    assert shown.splitlines()[2].startswith("Evidence of skill")
    assert "Highest on 2023-12-31" in shown
    assert "no delay" in shown
    rows = pl.read_csv("rows.csv")
    assert rows.columns == ["date", "ticker", "prediction", "realised"]
    latest = rows.filter(date="2023-12-31")
    assert latest["realised"].is_null().all()
    assert f"runs from {latest.sort('prediction')['ticker'][-1]}" in " ".join(shown.split())


def test_json_holds_the_figures_and_costs_lower_the_return(command):
    usual, free = (
        json.loads(command(f"{FORECAST} --json {o}").stdout) for o in ("", "--cost-bp 0")
    )
    assert usual["rows"] == {"read": 3636, "used": 3636}
    assert usual["metrics"]["annual_return"] < free["metrics"]["annual_return"]
    assert [term["term"] for term in usual["terms"]][1] == "earnings_yield"


def test_a_saved_model_repeats_the_latest_forecasts(command):
    command(f"{FORECAST} -o rows.parquet --save model")
    command("predict model stocks.csv --fundamentals stock_reports.csv -o again.parquet")
    rows, again = pl.read_parquet("rows.parquet"), pl.read_parquet("again.parquet")
    latest = pl.col("date") == pl.col("date").max()
    assert_frame_equal(again.filter(latest)[rows.columns[:3]], rows.filter(latest)[:, :3])
    assert again.filter(latest)["note"].is_null().all()
    assert "in sample" in again["note"][2000]
    assert "--fundamentals" in command("predict model stocks.csv").stderr


def test_no_output_overwrites_the_fundamentals(command):
    command(f"{FORECAST} --save model")
    for line in FORECAST, "predict model stocks.csv --fundamentals stock_reports.csv":
        assert command(f"{line} -o stock_reports.csv").exit_code == 2
    REPORTS.write_csv("reports.csv")
    with pytest.raises(InputError, match="reports"):
        run(TABLE, fundamentals="reports.csv", **RATIOS).write("reports.csv")
    assert Path("stock_reports.csv").read_bytes() == (EXAMPLES / "stock_reports.csv").read_bytes()


def test_a_saved_model_forecasts_from_newer_tables_that_hold_only_a_year(tmp_path):
    run(TABLE[: 12 * 30], fundamentals=REPORTS, **RATIOS).save(tmp_path / "model")
    model = leastloss.load(tmp_path / "model")
    whole = model.predict(TABLE, fundamentals=REPORTS)
    recent = model.predict(TABLE[-12 * 13 :].reverse(), fundamentals=REPORTS).reverse()
    assert_frame_equal(recent[-12:], whole[-12:])
    assert (
        recent["note"][0]
        == "in sample: the model has seen this date; no momentum, so taken as average"
    )
    alone = model.predict(TABLE[-1], fundamentals=REPORTS)
    assert alone["prediction"][0] is None
    assert "no other asset" in alone["note"][0]
    with pytest.raises(InputError, match="no column 'price'"):
        model.predict(TABLE.drop("price"), fundamentals=REPORTS)


def test_a_prediction_keeps_every_row_and_says_why_one_has_no_forecast():
    result = run(TABLE, features="x")
    rows = result.predict(changed("price", 479, None))
    assert rows["prediction"].is_null().arg_true().to_list() == [479]
    assert "lacks a date, an asset or a price" in rows["note"][479]
    with pytest.raises(InputError, match="uses no fundamentals"):
        result.predict(TABLE, fundamentals=REPORTS)


def test_faults_in_the_prices_are_reported():
    split = (pl.col("asset") == "A04") & (pl.col("date") >= months(40)[20])
    table = TABLE.with_columns(pl.col("price") / (1 + split))
    table = pl.concat([table, table[5], table[7].with_columns(price=1.0)])
    result = run(table)
    notes = " ".join(result.notes)
    assert "1 suspicious jump" in notes
    assert re.search(rf"A04, -(49|50|51)% on {months(40)[20]}", notes)
    assert "Repeated date and asset in 2 rows" in notes
    assert "survivorship bias" in notes
    assert result.summary.rows_used == 479
    assert "suspicious" not in " ".join(run(TABLE).notes)


def test_share_counts_that_were_not_adjusted_are_reported():
    reports = changed("shares", [50, 51], [7.0, -1.0], REPORTS)
    notes = " ".join(run(TABLE, fundamentals=reports, **RATIOS).notes)
    assert "The share count jumps in 2 reports" in notes
    assert "1 report without a positive share count" in notes


def test_useless_signals_stay_out_of_the_model():
    table = TABLE.with_columns(flat=1.0, empty=pl.lit(None, pl.Float64), twin=pl.col("x") * 2)
    result = run(table, features="x,flat,empty,twin")
    assert_frame_equal(result.rows(), run(TABLE, features="x").rows())
    assert any("Not in the model" in note and "flat and empty" in note for note in result.notes)


def test_more_signals_than_assets_still_forecast(tmp_path):
    extra = {f"s{j}": np.random.default_rng(j).normal(size=len(TABLE)) for j in range(20)}
    result = run(TABLE.with_columns(**extra), features=list(extra))
    assert result.terms()["estimate"].is_null().all()
    assert result.rows()["prediction"].is_finite().all()
    result.save(tmp_path / "model")


def test_a_history_too_short_to_judge_says_so(tmp_path):
    for n_dates, words in (8, "no ranking can be checked"), (20, "too few to judge"):
        result = run(noise(days(n_dates)), features="x", horizon=5, warm_up=0)
        assert words in result.summary.answer
        result.report(tmp_path / "page.html")


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE, {"price": None}, "--price, or the returns"),
        (TABLE, {"price": "asset"}, "only one of"),
        (TABLE, {"horizon": "1m"}, "--horizon must be a span"),
        (TABLE, {"horizon": 0}, "--horizon must be a span"),
        (TABLE, {"horizon": "9999y"}, "too little history"),
        (TABLE, {"delay": -1}, "--delay"),
        (TABLE, {"delay": 10**30}, "too little history"),
        (TABLE, {"cost_bp": -1}, "--cost-bp"),
        (TABLE, {"buckets": 1}, "--buckets"),
        (TABLE, {"earnings": "x"}, "--earnings describes --fundamentals"),
        (TABLE, {"features": "earnings_yield"}, "needs --fundamentals and --earnings"),
        (TABLE, {"features": "y"}, "no column 'y'"),
        (TABLE, {"features": "asset"}, "number"),
        (TABLE, {"ignore": "momentum"}, "leaves no signal"),
        (TABLE, {"sector": "asset"}, "leave out --sector"),
        (TABLE, {"returns": "x"}, "below -1"),
        (TABLE, {"returns": "price"}, "beyond belief"),
        (TABLE, {"fundamentals": REPORTS}, "needs --period-end"),
        (TABLE, {"fundamentals": REPORTS, "period_end": "end"}, "No signal uses"),
        (TABLE, {"fundamentals": REPORTS.with_columns(asset=1), **RATIOS}, "No row of"),
        (
            TABLE,
            {"fundamentals": REPORTS, **RATIOS, "period_end": "filed", "reported": "end"},
            "before",
        ),
        (TABLE[0], {}, "a date to themselves"),
        (TABLE.with_columns(date=days(480).clip(days(3)[2])), {"features": "x"}, "--every"),
        (TABLE[:12], {"features": "x"}, "too little history"),
        (TABLE[:120], {}, "over 12 months"),
        (TABLE[:120], {"features": "x"}, "shorten --horizon or --warm-up"),
        (TABLE.with_columns(price=None), {}, "price is missing in 480"),
        (TABLE.with_columns(price=1.0), {}, "same for every asset"),
        (changed("price", 3, np.inf), {}, "row 4: 'price' is infinite"),
        (changed("price", 3, -1), {}, "row 4: 'price' is negative"),
        (changed("price", 3, 0), {}, "row 4: the asset is worth 0"),
        (pl.concat([TABLE, TABLE.with_columns(price=1.0)]), {}, "several rows that disagree"),
    ],
)
def test_bad_input_is_named(table, options, message):
    with pytest.raises(InputError, match=message):
        run(table, **options)


def test_the_page_shows_the_evidence_and_keeps_hostile_names_as_text(tmp_path):
    hostile = "<img src=x onerror=alert(1)>$^{*"
    table = changed("price", 100, 500).with_columns(asset=hostile + pl.col("asset"))[:-1]
    table = table.rename({"x": "^.*$", "date": "prediction"})
    result = leastloss.forecast(
        table, "prediction", "asset", "price", features=["^.*$", "momentum"]
    )
    assert result.rows().columns == ["prediction (input)", "asset", "prediction", "realised"]
    result.report(tmp_path / "page.html")
    page = open_page(tmp_path / "page.html")
    assert (page.errors, page.requests, page.overflows) == ([], [], False)
    for words in (
        "No evidence of skill", "Equal weights", "Returns by quantile", "Year by year",
        "What each signal was worth", "Jumps to check", "Assets that stop", hostile, "^.*$",
    ):  # fmt: skip
        assert words in page.text


def test_the_sp500_shows_no_skill_and_its_known_faults(shared):
    folder = shared / "data/stocks"
    result = leastloss.forecast(
        folder / "sp500_prices.parquet",
        "date",
        "ticker",
        "close",
        fundamentals=folder / "sp500_fundamentals.parquet",
        period_end="period_end",
        earnings="Net Income",
        book_value="Total Equity",
        shares="Estimated Shares Outstanding",
    )
    assert result.summary.answer.startswith("No evidence of skill")
    assert "survivorship bias" in " ".join(result.notes)
    jumps = next(s for s in result._whole_summary.sections if s.title == "Jumps to check")
    assert {"DISCA", "EBAY", "LNT", "NI"} <= {row[0] for row in jumps.exhibits[0].rows}


def test_a_yearly_table_is_not_said_to_have_monthly_returns():
    result = run(noise(months(240)[::12]), features="x")
    assert result.summary.title.endswith("over 1 year")
    assert any("too far apart" in note for note in result.notes)
    assert run(TABLE, features="x").summary.title.endswith("over 1 month")


def test_the_model_file_quotes_neither_a_jump_nor_the_latest_forecasts(tmp_path):
    result = run(changed("price", 100, 500.0), features="x")
    result.save(tmp_path / "model")
    saved = leastloss.load(tmp_path / "model")
    assert "The largest: A04" in " ".join(result.notes)
    assert "suspicious jumps" in " ".join(saved.notes)
    assert "A04" not in " ".join(saved.notes) + "".join(saved.summary.quotes)
    assert saved.summary.highlights is None
    assert result.summary.answer.startswith(f"{saved.summary.answer} The latest ranking runs from")
