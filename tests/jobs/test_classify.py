import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from polars.testing import assert_frame_equal
from scipy.special import expit
from sklearn import metrics
from typer.testing import CliRunner

import leastloss
from leastloss import InputError, classify
from leastloss.cli import app
from leastloss.jobs.classify import plan
from leastloss.jobs.classify.figures import Figures
from leastloss.jobs.classify.scaled import Scaled
from leastloss.jobs.classify.study import Study
from leastloss.jobs.classify.task import Costs, read_task
from leastloss.tables.read import Reading, read_table
from tests.browser import open_page

EXAMPLE = Path(__file__).parents[2] / "examples/subscribers.csv"


def simulated(n, log_odds=lambda a, b: 2 * a, seed=0):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, n))
    return pl.DataFrame({"a": a, "b": b, "y": rng.logistic(size=n) < log_odds(a, b)})


def ring(a, b):
    return 4 * (a**2 + b**2 - 1.4)


def study_of(frame, method="auto"):
    task, *_ = read_task(read_table(frame, Reading()), "y", None, None, None, None, Costs())
    return Study.run(task, method, None, np.random.default_rng(0))


def said(result):
    return " ".join([result.summary.answer, *result.notes])


def slope(result):
    return result.terms()["estimate"][1]


@pytest.fixture(scope="module")
def example():
    return classify(EXAMPLE, "status", cost_miss=4)


def test_a_straight_boundary_keeps_logistic_regression(example):
    assert "chose logistic regression," in said(example)
    assert "The positive class is left" in said(example)
    assert "gives the answer away" not in said(example)
    months = example.terms().filter(term="months").row(0, named=True)
    assert months["ci_low"] < -0.04 < months["ci_high"]
    assert months["odds_ratio"] == pytest.approx(np.exp(months["estimate"]))


def test_a_curved_boundary_gets_the_kernel_with_calibrated_probabilities():
    result, new = classify(simulated(1000, ring), "y"), simulated(5000, ring, seed=1)
    assert "chose a Gaussian-kernel SVM" in said(result)
    found = result.predict(new)
    truth = expit(ring(new["a"].to_numpy(), new["b"].to_numpy()))
    assert np.abs(found["probability_true"].to_numpy() - truth).mean() < 0.04
    assert (found["prediction"] == new["y"]).mean() == pytest.approx(
        result.metrics["accuracy"], abs=0.03
    )


def test_letter_is_classified_to_96_percent(shared, monkeypatch):
    monkeypatch.setattr(plan, "_MOST_TO_SEARCH", 600)  # only to keep the test short
    monkeypatch.setattr(plan, "_WIDTHS", (0.8,))
    result = classify(shared / "data/classify/letter.parquet", "label", method="rbf-svm")
    assert result.metrics["accuracy"] > 0.96


def test_a_separating_column_is_named_and_gets_firths_slope():
    frame = pl.DataFrame({"g": [0] * 8 + [1] * 4, "y": [0, 1, 0, 1, 0, 0, 1, 0, 1, 1, 1, 1]})
    result = classify(frame, "y")
    assert "g separates the classes" in said(result)
    assert slope(result) == pytest.approx(2.649, abs=1e-3)


def test_a_column_in_small_units_is_not_shrunk():
    y = [1] * 10 + [0] * 30 + [1] * 30 + [0] * 10
    result = classify(pl.DataFrame({"x": [0.0] * 40 + [0.01] * 40, "y": y}), "y")
    assert slope(result) == pytest.approx(219.72, abs=0.01)
    assert_allclose(result.rows()["probability_1"], [0.25] * 40 + [0.75] * 40)


@pytest.mark.parametrize(
    ("labels", "named"),
    [((False, True), "true"), ((0, 1), "1"), ((-1, 2.5), "2.5"), (("No", "YES"), "YES")],
)
def test_labels_of_any_type_give_one_slope_and_come_back_as_they_were(labels, named):
    y = pl.Series([labels[i] for i in (0, 0, 1, 0, 1, 0, 1, 1)], strict=False)
    frame = pl.DataFrame({"x": np.arange(8.0), "y": y})
    result = classify(frame, "y")
    assert slope(result) == pytest.approx(0.594, abs=1e-3)
    assert f"The positive class is {named};" in said(result)
    assert result.rows()["prediction"].to_list() == [labels[0]] * 4 + [labels[1]] * 4
    assert slope(classify(frame, "y", positive=labels[0])) == pytest.approx(-0.594, abs=1e-3)


@pytest.mark.parametrize("method", ["linear-svm", "rbf-svm"])
def test_probability_never_falls_as_the_decision_value_rises(method):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 2))
    for y in X[:, 0] + 2 * rng.normal(size=40) > 0, np.arange(40) % 2 == 0:
        result = classify(pl.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y}), "y", method=method)
        decisions, rows = result.model.scorer.scores(X) @ [-1, 1], result.rows()
        assert (np.diff(rows["probability_true"].to_numpy()[decisions.argsort()]) > -1e-12).all()
        assert_array_equal(rows["prediction"], rows["probability_true"] > 0.5)


def test_rare_positives_show_recall_and_the_majority_baseline():
    result = classify(simulated(1000, lambda a, b: 0.4 * a - 2.65), "y")
    assert result.metrics["baseline_accuracy"] == pytest.approx(0.93, abs=0.015)
    assert result.metrics["recall"] == 0
    assert "never says true" in result.summary.answer
    assert all(words in repr(result) for words in ("Recall", "always false", "Missed"))


def test_costs_set_the_threshold_and_lower_the_cost(example):
    rows, found = example.rows(), example.metrics
    assert_array_equal(rows["prediction"] == "left", rows["probability_left"] > 0.2)
    assert found["cost"] == pytest.approx(
        (4 * found["false_negatives"] + found["false_positives"]) / 800
    )
    blind = classify(EXAMPLE, "status", method="logistic").metrics
    assert found["cost"] < (4 * blind["false_negatives"] + blind["false_positives"]) / 800


def test_the_majority_baseline_is_shown_even_where_costs_favour_the_other_class():
    frame = simulated(200, lambda a, b: 2 * a - 2)
    found = classify(frame, formula="y ~ a", cost_miss=20).metrics
    assert found["baseline_accuracy"] == pytest.approx(frame["y"].mean())
    assert found["majority_accuracy"] == pytest.approx(1 - frame["y"].mean())


def test_a_number_that_is_nearly_always_zero_weighs_like_an_indicator():
    frame = simulated(400).with_columns(rare=(pl.int_range(400) < 4) * 250.0)
    task, *_ = read_task(read_table(frame, Reading()), "y", None, None, None, None, Costs())
    units = Scaled.of(task, task.design(tame=False)).units
    assert_allclose(units, [frame["a"].std(), frame["b"].std(), 250], rtol=0.01)


@pytest.mark.parametrize("search_rows", [3000, 120])
def test_a_folds_own_labels_have_no_bearing_on_its_probabilities(monkeypatch, search_rows):
    monkeypatch.setattr(plan, "_MOST_TO_SEARCH", search_rows)
    frame, folds = simulated(240, lambda a, b: a * b + a), np.arange(240) % 5
    searched = np.arange(min(search_rows, 240))
    monkeypatch.setattr("leastloss.jobs.classify.study.assign_folds", lambda *_, **__: folds)
    monkeypatch.setattr(
        "leastloss.jobs.classify.task.Task.sample",
        lambda task, size, _: (
            (task, np.arange(240)) if size >= 240 else (task.take(searched), searched)
        ),
    )
    before, after = (
        study_of(frame.with_columns(pl.col("y") ^ pl.Series(flipped))).held_out
        for flipped in (folds < 0, folds == 2)
    )
    assert_allclose(after[folds == 2], before[folds == 2], atol=1e-3)  # warm starts differ
    assert np.abs(after - before)[folds != 2].max() > 0.05


@pytest.mark.parametrize("k", [2, 3])
def test_figures_are_scikit_learns(k):
    frame = simulated(600).with_columns(y=(pl.col("b") > 1).cast(int) * (k - 2) + pl.col("y"))
    study = study_of(frame, "logistic")
    task, _ = study.task.sample(100, np.random.default_rng(0))
    rough = np.round(np.random.default_rng(0).dirichlet([2] * k, len(task)), 1) + 0.01
    p = rough / rough.sum(axis=1, keepdims=True)
    ours, y, w = Figures(task, p), task.y, {"sample_weight": task.weights}
    average = {"average": "binary" if k == 2 else "macro"} | w
    assert_allclose(task.totals, study.task.totals)
    assert ours.accuracy == pytest.approx(metrics.accuracy_score(y, ours.labels, **w))
    assert ours.recall == pytest.approx(metrics.recall_score(y, ours.labels, **average))
    assert ours.precision == pytest.approx(metrics.precision_score(y, ours.labels, **average))
    assert ours.log_loss == pytest.approx(metrics.log_loss(y, p, **w))
    auc = metrics.roc_auc_score(y, p[:, 1] if k == 2 else p, multi_class="ovr", **w)
    assert ours.auc == pytest.approx(auc)


def test_a_large_table_with_a_rare_class_keeps_its_base_rate(monkeypatch):
    for name, value in ("_MOST_TO_SEARCH", 600), ("_MOST_TO_VALIDATE", 2000):
        monkeypatch.setattr(plan, name, value)
    monkeypatch.setattr("leastloss.jobs.classify.candidates._KERNEL_WORK", 22 * 4000**2)
    frame = simulated(20_000, lambda a, b: -4 * (a**2 + b**2) - 1.5)
    result = classify(frame, "y")
    assert "The SVM is approximate" in said(result)
    assert result.metrics["baseline_accuracy"] == pytest.approx(1 - frame["y"].mean())
    assert result.rows()["probability_true"].mean() == pytest.approx(frame["y"].mean(), rel=0.3)


@pytest.mark.parametrize(
    "leak",
    [
        pl.col("y") * 10 + pl.col("b"),
        pl.when("y").then(pl.col("b")),
        pl.when("y").then(pl.lit("closed")).when(pl.col("b") > 0).then(pl.lit("new")),
    ],
)
def test_a_column_that_gives_the_answer_away_is_named(leak):
    result = classify(simulated(200).with_columns(later=leak).sort("y"), "y")
    assert "later alone gives the answer away" in result.summary.answer


def test_a_formula_is_fitted_as_written_and_skips_rows_with_gaps():
    result = classify(EXAMPLE, formula="status ~ log(fee) + hours")
    frame = pl.read_csv(EXAMPLE).drop_nulls()
    direct = leastloss.LogisticRegression().fit(
        frame.select(pl.col("fee").log(), "hours"), frame["status"] == "left"
    )
    for column in "estimate", "std_error":
        assert_allclose(result.terms()[column], direct.terms()[column], rtol=1e-6)
    assert "780 of 800 rows used" in said(result)
    assert result.rows()["prediction"].null_count() == 20


def three_classes(n=300):
    y = np.array(["low", "mid", "High"])[np.arange(n) % 3]
    return simulated(n).with_columns(a=pl.col("a") + 2 * (np.arange(n) % 3), y=y)


@pytest.mark.parametrize("method", ["logistic", "linear-svm", "rbf-svm"])
def test_a_saved_model_predicts_alike_and_one_row_as_in_a_batch(tmp_path, method):
    frame = three_classes()
    result = classify(frame, "y", method=method)
    result.save(tmp_path / "model")
    model, rows = leastloss.load(tmp_path / "model"), result.rows()
    assert_frame_equal(model.predict(frame), rows)
    assert_frame_equal(model.predict(frame[7]), rows[7])
    probabilities = rows.select("^probability_.*$").to_numpy()
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(
        np.array(["High", "low", "mid"])[probabilities.argmax(1)], rows["prediction"]
    )
    assert result.metrics["accuracy"] > 0.7
    with pytest.raises(InputError, match="no column 'a'"):
        model.predict(frame.drop("a"))


def test_one_of_many_classes_can_be_set_against_the_rest():
    result = classify(three_classes(), "y", positive="high", method="logistic")
    assert set(result.rows()["prediction"]) == {"High", "not High"}


@pytest.mark.parametrize("method", ["auto", "linear-svm", "rbf-svm"])
@pytest.mark.parametrize(
    "frame",
    [
        pl.DataFrame({"a": [0.1, 0.5, 0.4, 0.9], "y": list("aabb")}),
        pl.DataFrame({"a": [3.0] * 30, "b": [None] * 30, "y": list("aab") * 10}),
        pl.DataFrame(np.random.default_rng(0).normal(size=(24, 60))).with_columns(
            y=np.arange(24) % 3
        ),
        simulated(60).with_columns(y=np.array(["rare"] * 2 + ["a", "b"] * 29)),
        simulated(60).with_columns(y=np.arange(60) < 2, a=pl.col("a") * 1e9 + 1e15),
    ],
    ids=["four rows", "no columns", "wide", "a class of two", "two positives"],
)
def test_awkward_tables_get_probabilities_and_sections(tmp_path, frame, method):
    result = classify(frame, "y", method=method)
    assert_allclose(result.rows().select("^probability_.*$").sum_horizontal(), 1)
    result.save(tmp_path / "model")
    assert leastloss.load(tmp_path / "model").metrics == result.metrics


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (["a"] * 6, {}, "'y' is 'a' in every row"),
        (list("aabbbc"), {}, r"Class 'c' of 'y' has only one row \(row 6\)"),
        (["a"], {}, "at least 4 rows"),
        (np.arange(200) / 7, {}, "For a quantity, use regress"),
        ([0, 0, 1, 1, np.inf], {}, "is infinite"),
        (list("aabb"), {"positive": "c"}, "is not a class of 'y', which has 'a' and 'b'"),
        (list("aabbcc"), {"cost_miss": 2}, "Costs need two classes"),
        (list("aabb"), {"cost_miss": 0}, "--cost-miss must be a number, above 0"),
        (list("aabb"), {"method": "forest"}, "--method must be one of"),
        (list("aabb"), {"formula": "y ~ a"}, "either --target or --formula"),
    ],
)
def test_what_cannot_be_done_gets_one_clear_message(y, options, message):
    with pytest.raises(InputError, match=message):
        classify(simulated(len(y)).with_columns(y=pl.Series(y, strict=False)), "y", **options)


def test_the_thread_count_changes_nothing(monkeypatch):
    found = []
    for count in "1", "3":
        monkeypatch.setenv("LEASTLOSS_NUM_THREADS", count)
        found.append(classify(simulated(300, ring), "y").to_json())
    assert found[0] == found[1]


def test_the_command_writes_json_rows_and_a_model(tmp_path, example):
    rows, model = tmp_path / "rows.csv", tmp_path / "model"
    words = ["classify", EXAMPLE, "--target", "status", "--cost-miss", 4, "--json"]
    ran = CliRunner().invoke(app, list(map(str, [*words, "-o", rows, "--save", model])))
    assert json.loads(ran.stdout)["metrics"] == pytest.approx(example.metrics)
    again = CliRunner().invoke(app, ["predict", str(model), str(EXAMPLE)])
    assert again.stdout == rows.read_text()


def test_the_page_has_every_section(tmp_path, example):
    example.report(tmp_path / "page.html")
    page = open_page(tmp_path / "page.html")
    assert (page.errors, page.requests, page.overflows) == ([], [], False)
    for title in (
        "moves the odds",
        "ROC",
        "be trusted",
        "Cost by threshold",
        "Bias against variance",
    ):
        assert title in page.text


def test_hostile_names_stay_text_on_the_page(tmp_path):
    script = "<script>alert(1)</script> $x^$"
    frame = (
        three_classes().with_columns(pl.col("y").replace("mid", script)).rename({"a": "<b>a</b>"})
    )
    classify(frame, "y").report(tmp_path / "page.html")
    page = open_page(tmp_path / "page.html", width=400)
    assert (page.errors, page.requests, page.overflows) == ([], [], False)
    assert script in page.text


def test_the_page_shows_a_narrow_kernel_learning_noise(tmp_path):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.normal(size=(120, 6))).with_columns(y=rng.random(120) < 0.3)
    classify(frame, "y", method="rbf-svm").save(tmp_path / "model")
    sections = leastloss.load(tmp_path / "model").summary.sections
    [section] = (section for section in sections if section.title == "Bias against variance")
    held_out, trained_on = section.exhibits[1].series
    assert trained_on.y[0] < 0.05 < 0.2 < held_out.y[0]
