import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf

from leastloss import InputError, load, regress

LOSSES = [{}, {"loss": "absolute"}, {"loss": "huber"}, {"quantile": 0.8}]


def line(n=100, **more):
    rng = np.random.default_rng(0)
    x = rng.normal(size=n)
    return pl.DataFrame({"x": x, "y": 20 + 2 * x + rng.normal(size=n)}).with_columns(**more)


def estimates(result):
    return dict(result.terms().select("term", "estimate").iter_rows())


def noted(result, words):
    return any(words in note for note in result.notes)


def test_ames_is_predicted_well_and_a_saved_model_notes_what_is_new(shared, tmp_path):
    path = shared / "data/regression/ames.csv"
    result = regress(path, "price")
    assert result.metrics["mae"] < 15_000 < result.metrics["baseline_mae"]
    result.save(tmp_path / "ames.model")

    house = pl.read_csv(path, n_rows=1, infer_schema=False).drop("price")
    house = house.with_columns(area=pl.lit(None), Neighborhood=pl.lit("Atlantis"))
    house.write_csv(tmp_path / "house.csv")
    [row] = load(tmp_path / "ames.model").predict(tmp_path / "house.csv").to_dicts()
    assert 100_000 < row["prediction_low"] < row["prediction"] < row["prediction_high"] < 300_000
    assert "area missing" in row["note"]
    assert "'Atlantis' not seen" in row["note"]


@pytest.mark.parametrize(
    ("options", "best"), [({}, 4.7), ({"loss": "absolute"}, 2), ({"quantile": 0.9}, 17)]
)
def test_the_best_constant_depends_on_the_loss(options, best):
    result = regress(pl.DataFrame({"y": [2.0, 1, 1.5, 2, 17]}), formula="y ~ 1", **options)
    assert estimates(result) == {"intercept": pytest.approx(best)}
    assert f"the best constant is {best}," in result.summary.answer


def test_filip_as_a_formula_keeps_seven_digits(shared):
    certified = json.loads((shared / "data/nist/certified.json").read_text())["Filip"]
    powers = " + ".join(f"x^{degree}" for degree in range(1, 11))
    result = regress(shared / "data/nist/Filip.csv", formula=f"y ~ {powers}")
    assert result.terms()["estimate"].to_list() == pytest.approx(
        list(map(float, certified["coefficients"])), rel=1e-7
    )


def test_engels_median_line_is_the_published_one(shared):
    result = regress(shared / "data/regression/engel.csv", formula="foodexp ~ .", loss="absolute")
    assert list(estimates(result).values()) == pytest.approx([81.48225, 0.56018], abs=1e-5)


@pytest.mark.parametrize("clustered", [False, True])
def test_weighted_terms_agree_with_statsmodels(clustered):
    table = line(w=np.linspace(0.5, 3, 100), g=np.arange(100) % 12)
    result = regress(table, "y", weights="w", **{"cluster_by" if clustered else "ignore": "g"})
    frame = table.to_pandas()
    errors = {"cov_type": "cluster", "cov_kwds": {"groups": frame["g"]}} if clustered else {}
    theirs = smf.wls("y ~ x", frame, weights=frame["w"]).fit(**{"cov_type": "HC3"} | errors)
    assert result.terms()["estimate"].to_numpy() == pytest.approx(theirs.params.to_numpy())
    assert result.terms()["std_error"].to_numpy() == pytest.approx(theirs.bse.to_numpy())


@pytest.mark.parametrize("solver", ["normal", "qr", "gradient"])
def test_every_solver_gives_the_same_model(solver):
    expected = estimates(regress(line(), "y"))
    assert estimates(regress(line(), "y", solver=solver)) == pytest.approx(expected)


@pytest.mark.parametrize("options", LOSSES)
@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_the_targets_unit_changes_nothing_else(unit, options):
    scaled = regress(line(y=pl.col("y") * unit), "y", **options)
    assert scaled.metrics["mae"] / unit == pytest.approx(
        regress(line(), "y", **options).metrics["mae"]
    )


def test_files_and_frames_give_the_same_answer(tmp_path):
    line().write_csv(tmp_path / "line.csv")
    line().write_parquet(tmp_path / "line.parquet")
    tables = (
        line(),
        pd.DataFrame(line().to_dict()),
        tmp_path / "line.csv",
        tmp_path / "line.parquet",
    )
    assert len({regress(table, "y").to_json() for table in tables}) == 1


def test_the_number_of_threads_changes_nothing(monkeypatch):
    found = set()
    for count in "12":
        monkeypatch.setenv("LEASTLOSS_NUM_THREADS", count)
        found.add(regress(line(), "y").to_json())
    assert len(found) == 1


@pytest.mark.parametrize("square", ["x**2", "x^2"])
def test_a_square_is_never_dropped(square):
    x = np.arange(-3, 4)
    result = regress(pl.DataFrame({"x": x, "y": x**2}), formula=f"y ~ x + {square}")
    assert estimates(result)["x^2"] == pytest.approx(1)
    assert "predicts y exactly" in result.summary.answer


def test_a_formula_counts_incomplete_rows_and_still_answers_for_each():
    table = pl.DataFrame({"x": [1, 2, None, 4, None, 6], "y": [1, 2, 3, 5, 5, 6]})
    result = regress(table, formula="y ~ x")
    assert noted(result, "4 of 6 rows used, because x is missing")
    assert result.rows()["note"].to_list() == [None, None, "x missing", None, "x missing", None]
    assert result.rows()["prediction"].null_count() == 2


def test_a_redundant_column_is_named_and_has_no_p_value():
    result = regress(line(a=np.arange(100) % 2, b=1 - np.arange(100) % 2), formula="y ~ a + b")
    assert noted(result, "explain them exactly: b.")
    assert result.terms()["p_value"].is_null().to_list() == [False, False, True]


@pytest.mark.parametrize("how", [{"target": "y"}, {"formula": "y ~ g"}])
def test_an_unseen_level_gets_the_average_effect_and_a_note(how):
    table = line(g=np.repeat(["a", "b"], 50)).select("g", y=pl.col("y") - 40 * (pl.col("g") == "b"))
    [row] = regress(table, **how).predict(pl.DataFrame({"g": ["c"]})).to_dicts()
    assert row["prediction"] == pytest.approx(table["y"].mean())
    assert "'c' not seen" in row["note"]


def test_a_dot_leaves_out_a_column_that_has_another_role():
    table = line(w=np.linspace(1, 2, 100), g=np.arange(100) % 10)
    result = regress(table, formula="y ~ . + g", weights="w", cluster_by="g")
    assert list(estimates(result)) == ["intercept", "x", "g"]


def test_a_mistyped_value_is_named_and_does_not_flatten_the_line():
    table = line()
    table[7, "x"] = 1e6
    result = regress(table, "y")
    assert noted(result, "Row 8 alone makes")
    assert estimates(result)["x (capped)"] > 1


def test_a_row_of_leverage_one_brings_hc1():
    assert noted(regress(line(only=np.arange(100) == 0), formula="y ~ x + only"), "HC1")


def test_the_answer_names_no_effect_that_cannot_act_alone():
    assert "strongest effect: x" in regress(line(), formula="y ~ x").summary.answer
    for formula in "y ~ poly(x, 3)", "y ~ x + x^2":
        assert "strongest" not in regress(line(), formula=formula).summary.answer


def test_more_columns_than_rows_get_ridge_and_no_standard_errors():
    result = regress(pl.DataFrame(np.random.default_rng(0).normal(size=(30, 60))), "column_0")
    assert noted(result, "Ridge shrinks")
    assert result.terms()["std_error"].is_null().all()
    assert "not clearly better" in result.summary.answer


@pytest.mark.parametrize("options", LOSSES)
@pytest.mark.parametrize(
    "table",
    [line(2), line(5), line(x=1.0), line(x=None), line(y=np.arange(100) == 0), line(y="x")],
    ids=["two rows", "five rows", "constant", "empty", "one event", "exact"],
)
def test_a_poor_table_still_gives_a_model_that_can_be_saved(table, options, tmp_path):
    regress(table, "y", **options).save(tmp_path / "poor.model")
    assert load(tmp_path / "poor.model").predict(table)["prediction"].is_finite().all()


def test_a_formula_that_no_fold_can_fit_is_fitted_and_not_validated():
    result = regress(line(4), formula="y ~ poly(x, 3)")
    assert result.metrics["mae"] is None
    assert result.rows()["prediction"].to_numpy() == pytest.approx(line(4)["y"].to_numpy())
    assert result.rows()["prediction_low"].is_null().all()


def test_a_large_table_is_validated_on_a_sample_and_fitted_whole():
    n = 200_000
    table = line(n, shop="s" + pl.Series(np.arange(n) % 100_000).cast(pl.String))
    result = regress(table, "y")
    assert noted(result, "Set aside shop")
    assert noted(result, "on a random 50,000 rows")
    assert estimates(result)["x"] == pytest.approx(np.polyfit(table["x"], table["y"], 1)[0])


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (line(0), {}, "no rows"),
        (line(1), {}, "at least 2 rows"),
        (line(y=None), {}, "y is missing in 100"),
        (line(y=3), {}, "3 in every row"),
        (line(y=np.inf), {}, "'y' is infinite"),
        (line(x=np.inf), {}, "'x' is infinite"),
        (line(y=np.repeat(["a", "b"], 50)), {}, "use classify"),
        (line(), {"target": "yy"}, "Did you mean 'y'"),
        (line(), {"target": None}, "either --target or --formula"),
        (line(), {"formula": "y ~ x"}, "either --target or --formula"),
        (line(), {"features": "y"}, "another role"),
        (line(), {"weights": "x"}, "negative"),
        (line(g=1), {"cluster_by": "g"}, "at least two clusters"),
        (line(), {"quantile": 1}, "below 1"),
        (line(), {"loss": "huber", "quantile": 0.5}, "quantile loss"),
        (line(), {"loss": "huber", "solver": "qr"}, "--solver is for squared loss"),
        (line(), {"learning_rate": 0.1}, "needs --solver gradient"),
        (line(), {"solver": "gradient", "learning_rate": 10}, "diverges"),
        (line(), {"solver": "gradient", "learning_rate": 1e-7}, "not converged"),
    ],
)
def test_bad_input_gets_one_clear_message(table, options, message):
    with pytest.raises(InputError, match=message):
        regress(table, **{"target": "y"} | options)
