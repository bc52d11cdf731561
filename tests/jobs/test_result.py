import json
import shutil

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from benchmarks.environment import ROOT
from leastloss import InputError, load, predict, regress

APARTMENTS = ROOT / "examples/apartments.csv"
FORMULA = "log(price) ~ area + poly(age, 3) + district + district:rooms"
ANSWERS = ["prediction", "prediction_low", "prediction_high", "note"]


@pytest.fixture(scope="module", params=[{"target": "price"}, {"formula": FORMULA}], ids=min)
def result(request):
    return regress(APARTMENTS, **request.param)


@pytest.fixture(scope="module")
def saved(result, tmp_path_factory):
    result.save(path := tmp_path_factory.mktemp("saved") / "flats.model")
    return path


@pytest.fixture
def flats():
    return pl.read_csv(APARTMENTS, infer_schema=False)


def test_a_loaded_model_says_and_predicts_the_same(result, saved):
    loaded = load(saved)
    assert (repr(loaded), loaded.to_json()) == (repr(result), result.to_json())
    assert_frame_equal(loaded.terms(), result.terms())
    assert_frame_equal(predict(saved, APARTMENTS), result.rows(), check_exact=True)


def test_rows_are_the_inputs_own_in_order_and_then_the_answers(result, flats):
    assert result.rows().columns == flats.columns + ANSWERS
    assert result.rows()["id"].equals(flats["id"])


def test_a_row_alone_predicts_as_in_a_batch_whatever_the_columns_order(result, flats, tmp_path):
    for row in 0, flats["age"].is_null().arg_max():
        flats[row].select(reversed(flats.columns)).drop("price").write_csv(tmp_path / "one.csv")
        alone = result.predict(tmp_path / "one.csv")
        assert_frame_equal(alone[ANSWERS], result.rows()[row][ANSWERS], rel_tol=1e-12)


def test_predictions_can_be_predicted_again(result):
    again = result.predict(result.rows())
    assert again["prediction (input)"].equals(again["prediction"])


def test_a_missing_column_and_a_foreign_option_are_refused(result, flats):
    with pytest.raises(InputError, match="no column 'area'"):
        result.predict(flats.drop("area"))
    with pytest.raises(InputError, match="--top does not apply"):
        result.predict(flats, top=3)


def test_json_has_the_rows_metrics_notes_and_terms(result):
    found = json.loads(result.to_json())
    assert found["rows"]["read"] == 400
    assert (found["metrics"], found["notes"]) == (result.metrics, result.notes)
    assert found["terms"] == result.terms().to_dicts()


def test_a_model_file_keeps_no_section_that_shows_rows(saved):
    loaded = load(saved)
    assert "What moves price" in loaded._repr_html_()
    assert not any(section.shows_rows for section in loaded.summary.sections)
    with pytest.raises(InputError, match="no training rows"):
        loaded.rows()


def test_a_word_for_missing_is_remembered(flats, tmp_path):
    flats = flats.with_columns(pl.col("age").fill_null("-999"))
    regress(flats, "price", missing="-999").save(tmp_path / "model")
    [note] = predict(tmp_path / "model", flats.filter(age="-999").head(1))["note"]
    assert "age missing" in note


@pytest.mark.parametrize("method", ["save", "report", "write"])
def test_no_output_overwrites_the_input(method, tmp_path):
    path = shutil.copy(APARTMENTS, tmp_path)
    with pytest.raises(InputError, match="would overwrite the input"):
        getattr(regress(path, formula="price ~ 1"), method)(path)
    assert (tmp_path / APARTMENTS.name).read_bytes() == APARTMENTS.read_bytes()


def test_a_column_name_that_looks_like_a_pattern_is_only_a_name(tmp_path):
    x, z, noise = np.random.default_rng(0).normal(size=(3, 50))
    pl.DataFrame({"a": x, "b": z, "y": 2 * x + noise / 100}).write_csv(path := tmp_path / "t.csv")
    path.write_text(path.read_text().replace("a,b", "^a.*$,*", 1))
    result = regress(path, "y", features="^a.*$,*")
    assert result.terms()["estimate"][1:].round(1).to_list() == [2, 0]
    assert result.rows().width == 7
