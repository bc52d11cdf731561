import json
import re
import zipfile
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

import leastloss
from leastloss import InputError, detect
from leastloss.cli import app
from tests.browser import open_page

SERVERS = Path(__file__).parents[3] / "examples" / "servers.csv"


@pytest.fixture(scope="module")
def servers():
    return detect(SERVERS, ignore="fault")


def flats(n=600):
    r = np.random.default_rng(0)
    rooms = r.integers(1, 7, n)
    return pl.DataFrame(
        {
            "rooms": rooms,
            "area": (30 + 20 * rooms + r.normal(0, 6, n)).round(),
            "age": r.normal(40, 10, n).round(1),
            "heating": r.choice(["gas", "wood"], n, p=[0.7, 0.3]),
        }
    )


def flat(**changes):
    return pl.DataFrame({"rooms": 3, "area": 90.0, "age": 40.0, "heating": "gas"} | changes)


def test_the_faulty_servers_score_highest(servers):
    rows = servers.rows()
    assert rows.columns[-4:] == ["score", "anomaly", "reason", "note"]
    assert (rows.top_k(12, by="score")["fault"] == "yes").all()
    assert rows["anomaly"].sum() == servers.metrics["flagged"] <= 17
    assert (rows["reason"].is_not_null() == rows["anomaly"]).all()


def test_a_reason_names_the_planted_column_in_its_own_units():
    table = pl.concat([flats(), flat(area=950.0)])
    low, high = re.fullmatch(
        r"area 950, expected (\d+) to (\d+) given rooms", detect(table).rows()["reason"][-1]
    ).groups()
    assert (int(low), int(high)) == pytest.approx((78, 102), abs=4)


def test_gaps_are_neither_evidence_nor_a_hiding_place():
    result = detect(flats())
    empty = pl.DataFrame([flat().row(0), (None,) * 4], flat().schema, orient="row")
    rows = result.predict(pl.concat([empty, empty[1].with_columns(age=pl.lit(95.0))]))
    assert rows["anomaly"].to_list() == [False, False, True]
    assert rows["reason"][2].startswith("age 95, expected")
    assert "area missing" in rows["note"][2]


def test_a_rare_label_is_evidence():
    result = detect(flats())
    rows = result.predict(pl.concat(flat(heating=h, age=68.0) for h in ["GAS ", "wood", "peat"]))
    share = (flats()["heating"] == "wood").mean()
    assert rows["score"][1] - rows["score"][0] == pytest.approx(np.log((1 - share) / share))
    assert rows["anomaly"].to_list() == [False, False, True]
    assert rows["reason"][2].startswith("heating 'peat', not seen in training; age 68")


def test_categories_leave_the_false_alarm_rate_as_stated():
    r = np.random.default_rng(0)
    labels = {f"c{j}": r.choice(list("abcd"), 20_000, p=[0.8, 0.15, 0.04, 0.01]) for j in range(4)}
    table = pl.DataFrame({"x": r.normal(size=20_000), **labels})
    share = detect(table, false_alarm_rate=0.01).metrics["flagged_share"]
    assert share == pytest.approx(0.01, rel=0.2)


def test_a_table_of_labels_alone_is_scored():
    table = pl.DataFrame({"kind": ["a", "b"] * 1000 + ["c"], "side": ["x"] * 1500 + ["y"] * 501})
    rows = detect(table).rows()
    assert rows.filter("anomaly")["reason"].to_list() == ["kind 'c', seen in 1 of 2,001 rows"]


def test_a_budget_and_a_log_density_set_the_threshold():
    assert detect(flats(), rate=0.05).rows()["anomaly"].sum() == 30
    assert detect(flats(), rate=0.0001).metrics["flagged"] == 0
    rows = detect(flats(), threshold=-12).rows()
    assert (rows["anomaly"] == (rows["score"] > 12)).all()
    assert rows["anomaly"].any()


def test_labels_choose_a_threshold_that_holds_up():
    result = detect(SERVERS, labels="fault")
    assert min(result.metrics["precision"], result.metrics["recall"]) > 0.8
    assert "fault" not in result.model.names
    assert not any("classify" in note for note in result.notes)


def test_labels_that_are_noise_score_as_chance():
    table = flats(2000).with_columns(bad=np.random.default_rng(1).random(2000) < 0.1)
    result = detect(table, labels="bad")
    assert result.metrics["precision"] == pytest.approx(0.1, abs=0.02)
    assert result.metrics["auc"] == pytest.approx(0.5, abs=0.06)
    assert any("classify" in note for note in result.notes)


@pytest.mark.parametrize(
    ("normal", "anomalous"), [(0, 1), (1, -1), ("good", "broken"), (None, "x"), (False, True)]
)
@pytest.mark.parametrize("count", [1, 3])
def test_a_few_labels_in_any_spelling_are_enough(normal, anomalous, count):
    table = pl.concat([flats(), *(flat(area=200.0 + 9 * k) for k in range(count))])
    result = detect(
        table.with_columns(y=pl.Series([normal] * 600 + [anomalous] * count)), labels="y"
    )
    assert result.rows()["anomaly"].to_list() == [False] * 600 + [True] * count
    assert result.metrics["recall"] == (1 if count > 1 else None)


def test_identifiers_and_dates_are_set_aside():
    days = [date(2024, 1, 1) + timedelta(k) for k in range(600)]
    table = flats().with_columns(id=np.arange(600), day=pl.Series(days), empty=None, one=1)
    assert detect(table).model.names == flats().columns
    late = flat(day=date(2054, 1, 1))
    reason = detect(table, features="day,age").predict(late)["reason"][0]
    assert re.fullmatch(r"day 2054-01-01, expected 2024-\d\d-\d\d to 2025-\d\d-\d\d", reason)


def test_long_tails_are_said_plainly_and_promise_no_rate():
    result = detect(pl.DataFrame(np.random.default_rng(0).standard_t(2, (3000, 3))))
    assert "many flagged rows may be sound" in result.summary.answer
    assert "baseline_flagged_share" not in result.metrics


def test_a_saved_model_scores_alike_and_holds_no_rows(servers, tmp_path):
    servers.save(path := tmp_path / "servers.model")
    loaded = leastloss.load(path)
    assert_frame_equal(loaded.predict(SERVERS), servers.rows())
    worst = servers.rows().top_k(1, by="score")
    assert_frame_equal(loaded.predict(worst[:, :8]), worst)
    document = zipfile.ZipFile(path).read("model.json").decode()
    assert worst["server"][0] not in document
    assert worst["reason"][0] not in document
    with pytest.raises(InputError, match="no column 'cpu'"):
        loaded.predict(worst.drop("cpu"))


def test_a_model_whose_parts_do_not_fit_is_refused(servers):
    model = servers.model
    for change in {"covariances": -model.covariances}, {"whole": []}, {"shares": -model.shares}:
        with pytest.raises(ValueError, match=r"fit together|positive definite"):
            replace(model, **change)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (flats(1), {}, "at least 10 rows"),
        (pl.DataFrame({"a": [1] * 20, "b": [None] * 20}), {}, "No column is left"),
        (pl.concat([flats(), flat(age=np.inf)]), {}, "'age' is infinite in row 601"),
        (flats().with_columns(pl.col("age") * 1e200), {}, "'age' is too large"),
        (flats(), {"labels": "rooms"}, "one value for anomalies"),
        (flats().with_columns(y=0), {"labels": "y"}, "some rows as anomalies"),
        (flats(), {"labels": "heating", "rate": 0.1}, "only one of"),
        (flats(), {"rate": 5}, "--rate must be"),
    ],
)
def test_what_cannot_be_done_gets_one_message(table, options, message):
    with pytest.raises(InputError, match=message):
        detect(table, **options)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (pl.DataFrame(np.random.default_rng(0).normal(size=(12, 30)), orient="row"), {}),
        (flats(10), {"covariance": "diagonal"}),
        (flats(), {"components": 2}),
        (flats().with_columns(one=1.5), {"features": "one"}),
        (pl.concat([flats(), flat(age=1e300)]), {}),
        (flats().select("heating"), {}),
    ],
)
def test_awkward_tables_get_scores_and_a_model_file(table, options, tmp_path):
    result = detect(table, **options)
    result.save(tmp_path / "model")  # which makes every chart's data
    assert leastloss.predict(tmp_path / "model", table)["score"].is_finite().all()


def test_the_command_writes_json_and_rows(tmp_path):
    arguments = [str(SERVERS), "--ignore", "fault", "--rate", "0.02", "--json"]
    ran = CliRunner().invoke(app, ["detect", *arguments, "-o", str(tmp_path / "rows.csv")])
    found = json.loads(ran.stdout)
    assert (found["rows"]["used"], found["metrics"]["flagged"]) == (600, 12)
    assert pl.read_csv(tmp_path / "rows.csv")["anomaly"].sum() == 12


def test_the_page_shows_reasons_and_charts_and_keeps_names_as_text(tmp_path):
    hostile = "<script>alert(1)</script> $x_$ [red]"
    result = detect(pl.read_csv(SERVERS).rename({"latency": hostile}), labels="fault")
    result.report(tmp_path / "page.html")
    page = open_page(tmp_path / "page.html")
    assert (page.errors, page.requests, page.overflows) == ([], [], False)
    for words in "S237", f"{hostile} 2,305.6, expected", "before and after a log", "Threshold":
        assert words in page.text


@pytest.mark.parametrize("share", [0.1, 0.8])
def test_labels_that_mark_most_rows_get_a_warning(share):
    rng = np.random.default_rng(0)
    table = pl.DataFrame(rng.normal(size=(200, 3))).with_columns(ok=rng.random(200) < share)
    assert ("wrong way round" in detect(table, labels="ok").summary.answer) == (share > 0.5)
