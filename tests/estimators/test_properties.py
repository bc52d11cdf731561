"""An answer must not depend on what it should not. One table puts every estimator to the test.

Each property fits a subject twice, on a case and on a changed copy, asks both models about the
same new rows (changed likewise), and compares the answers.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import has_fit_parameter

from leastloss import (
    PCA,
    SVC,
    GaussianDetector,
    HuberRegressor,
    KMeans,
    LinearRegression,
    LinearSVC,
    LogisticRegression,
    QuantileRegressor,
    Ridge,
    Scaler,
)


def method(name):
    return lambda model, X: getattr(model, name)(X)


def predictions(model, X):
    return model.predict(X)


def intervals(model, X):
    return model.predict_interval(X, kind="confidence")


def up_to_sign(model, X):
    """For components, whose signs are arbitrary."""
    return abs(model.transform(X))


def nearest_distance(model, X):
    """For clusters, whose numbers are arbitrary."""
    return model.transform(X).min(axis=1)


@dataclass(frozen=True)
class Subject:
    estimator: BaseEstimator
    target: str | None  # "number", "class" or None
    answer: Callable = predictions  # (model, X) -> a number or a row of numbers for each row
    tolerance: float = 1e-9  # as a share of the answers' spread
    lacks: tuple[str, ...] = ()  # the PROPERTIES that the mathematics does not grant
    blobs: bool = False  # whether the rows form three clusters
    shape: tuple[int, int] = (120, 4)


SCORES = method("decision_function")
PENALISED = "column scale", "weight scale"

SUBJECTS = [
    Subject(LinearRegression(), "number"),
    Subject(LinearRegression(solver="qr"), "number"),
    Subject(LinearRegression(solver="gradient"), "number", tolerance=1e-7),
    Subject(LinearRegression(), "number", shape=(12, 60)),
    Subject(LinearRegression(), "number", intervals, lacks=("repeats",)),
    Subject(LinearRegression(cov_type="hc1"), "number", intervals, lacks=("repeats",)),
    Subject(LinearRegression(cov_type="hc3"), "number", intervals, lacks=("repeats",)),
    Subject(
        LinearRegression(cov_type="newey-west"), "number", intervals, lacks=("repeats", "row order")
    ),
    Subject(LinearRegression(fit_intercept=False), "number", lacks=("shift",)),
    Subject(Ridge(), "number", lacks=PENALISED),
    Subject(Ridge(), "number", lacks=PENALISED, shape=(12, 60)),
    Subject(Ridge("auto"), "number", lacks=("column scale", "repeats")),
    Subject(Scaler(), None, method("transform")),
    Subject(Scaler("range"), None, method("transform")),
    Subject(QuantileRegressor(), "number"),
    Subject(QuantileRegressor(0.83), "number"),
    Subject(QuantileRegressor(), "number", shape=(12, 60)),
    Subject(HuberRegressor(), "number"),
    Subject(HuberRegressor(), "number", shape=(12, 60)),
    Subject(KMeans(3, random_state=0), None, nearest_distance, lacks=("column scale",), blobs=True),
    Subject(
        KMeans("auto", random_state=0), None, nearest_distance, lacks=("column scale",), blobs=True
    ),
    Subject(PCA(3), None, method("transform"), lacks=("column scale",)),
    Subject(
        PCA(3, whiten=True), None, method("transform"), lacks=("column scale",), shape=(12, 60)
    ),
    Subject(PCA(), None, method("score_samples"), lacks=("column scale",)),
    Subject(LogisticRegression(), "class", SCORES),
    Subject(LogisticRegression(C=1), "class", SCORES, lacks=PENALISED),
    Subject(LogisticRegression(C=1), "class", SCORES, lacks=PENALISED, shape=(12, 60)),
    Subject(LinearSVC(), "class", SCORES, lacks=PENALISED),
    Subject(LinearSVC(), "class", SCORES, lacks=PENALISED, shape=(12, 60)),
    Subject(LinearSVC(loss="hinge"), "class", SCORES, 1e-7, lacks=PENALISED),
    Subject(SVC(tol=1e-9), "class", SCORES, 1e-7, PENALISED),
    Subject(SVC(kernel="linear", tol=1e-9), "class", SCORES, 1e-7, PENALISED),
    Subject(
        SVC(n_landmarks=20, tol=1e-9), "class", SCORES, 1e-5, (*PENALISED, "repeats", "row order")
    ),
    Subject(GaussianDetector(), None, SCORES),
    Subject(GaussianDetector(), None, SCORES, shape=(12, 60)),
    Subject(GaussianDetector(robust=False), None, SCORES),
    Subject(GaussianDetector("diagonal", robust=False), None, SCORES),
    Subject(GaussianDetector(n_components=3), None, SCORES, blobs=True),
]

WEIGHTED = {"repeats", "zero weight", "weight scale"}
PROPERTIES = {"shift", "column scale", "target scale", "row order", "column order", *WEIGHTED}
PROPERTIES |= {"threads", "batch"}


@dataclass(frozen=True)
class Case:
    subject: Subject
    X: np.ndarray
    y: np.ndarray
    new: np.ndarray
    weights: np.ndarray | None = None

    @classmethod
    def of(cls, subject, seed, n=None):
        rng = np.random.default_rng(seed)
        n, d = n or subject.shape[0], subject.shape[1]
        X = rng.normal(size=(n + 20, d)) * np.linspace(1, 2, d) + rng.normal(size=(n + 20, 1))
        if subject.blobs:
            X += 30 * np.eye(3, d)[np.arange(n + 20) % 3]
        X = np.round(X * 2**20) / 2**20  # so that adding 1e9 rounds nothing
        y = (X[:n] - X.mean(axis=0)) @ rng.normal(size=d) / d + rng.logistic(size=n)
        return cls(subject, X[:n], y > 0 if subject.target == "class" else y + 3, X[n:])

    def fit(self):
        weights = {} if self.weights is None else {"sample_weight": self.weights}
        y = self.y if self.subject.target else None
        return clone(self.subject.estimator).fit(self.X, y, **weights)

    def answer(self):
        return self.subject.answer(self.fit(), self.new)

    def columns(self, change):
        return replace(self, X=change(self.X), new=change(self.new))

    def rows(self, which):
        return replace(self, X=self.X[which], y=self.y[which])

    def assert_answers(self, found, at_least=0.0):
        expected = np.asarray(self.answer(), float)
        assert np.isfinite(expected).all()
        assert expected.std() > 0
        tolerance = max(self.subject.tolerance, at_least)
        assert_allclose(found, expected, rtol=0, atol=tolerance * expected.std())


def has(subject, name):
    assert {name, *subject.lacks} <= PROPERTIES
    if name in WEIGHTED and not has_fit_parameter(subject.estimator, "sample_weight"):
        return False
    return name not in subject.lacks and (name != "target scale" or subject.target == "number")


def cases(name, seeds=(0, 1)):
    return pytest.mark.parametrize(
        "case",
        [
            pytest.param(Case.of(subject, seed), id=f"{number}-{subject.estimator}-{seed}")
            for number, subject in enumerate(SUBJECTS)
            if has(subject, name)
            for seed in seeds
        ],
    )


def second(case):
    return np.arange(case.X.shape[1]) == 1


@cases("shift")
def test_shifting_a_column_changes_nothing(case):
    # An intercept or a centre near 1e9 is itself rounded to about 1e-7.
    case.assert_answers(case.columns(lambda X: X + 1e9 * second(case)).answer(), at_least=2e-6)


@cases("column scale")
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_scaling_a_column_changes_nothing(case, unit):
    case.assert_answers(case.columns(lambda X: X * unit ** second(case)).answer())


@cases("target scale")
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_scaling_the_target_scales_the_answer(case, unit):
    case.assert_answers(replace(case, y=case.y * unit).answer() / unit)


@cases("row order")
def test_reordering_rows_changes_nothing(case):
    case.assert_answers(case.rows(np.random.default_rng(0).permutation(len(case.X))).answer())


@cases("column order")
def test_reordering_named_columns_changes_nothing(case):
    named = case.columns(lambda X: pl.DataFrame(X, orient="row"))
    new, backwards = named.new, named.X.columns[::-1]
    case.assert_answers(replace(named, new=new[backwards]).answer())
    model = replace(named, X=named.X[backwards]).fit()
    found = case.subject.answer(model, new)
    is_by_column = found.shape == new.shape and set(model.get_feature_names_out()) == set(backwards)
    case.assert_answers(found[:, ::-1] if is_by_column else found)


@cases("repeats")
def test_a_whole_weight_is_that_many_repeats(case):
    counts = np.random.default_rng(0).integers(0, 4, len(case.X))
    repeated = case.rows(np.repeat(np.arange(len(case.X)), counts))
    repeated.assert_answers(replace(case, weights=counts).answer())


@cases("zero weight")
@pytest.mark.parametrize(("count", "far"), [(1, 300), (200, 1e30)])
def test_rows_of_no_weight_change_nothing(case, count, far):
    at = np.full(count, 5)
    X, y = np.insert(case.X, at, far, axis=0), np.insert(case.y, at, -far)
    weights = np.insert(np.ones(len(case.X)), at, 0)
    case.assert_answers(replace(case, X=X, y=y, weights=weights).answer())


@cases("weight scale")
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_scaling_the_weights_changes_nothing(case, unit):
    case = replace(case, weights=np.random.default_rng(0).uniform(0.5, 2, len(case.X)))
    case.assert_answers(replace(case, weights=case.weights * unit).answer())


@cases("threads", seeds=[0])
def test_the_thread_count_changes_no_bit(case, monkeypatch):
    monkeypatch.setattr("leastloss.rows.memory._LEAST_NUMBERS", 256)  # many blocks from few rows
    case = Case.of(case.subject, seed=0, n=5 * len(case.X))
    answers = []
    for count in "1", "2", "5":
        monkeypatch.setenv("LEASTLOSS_NUM_THREADS", count)
        answers.append(case.answer())
    assert_array_equal(answers[1:], [answers[0]] * 2)


@cases("batch")
def test_a_row_is_scored_alone_as_in_a_batch(case):
    model = case.fit()
    case.assert_answers(np.concatenate([case.subject.answer(model, row[None]) for row in case.new]))
