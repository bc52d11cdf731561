"""Every estimator gives bad input a finite answer or an `InputError`, and never another error."""

import warnings

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone, is_classifier, is_regressor

import leastloss as ll

SUPERVISED = [
    ll.LinearRegression(),
    ll.Ridge("auto"),
    ll.QuantileRegressor(),
    ll.HuberRegressor(),
    ll.FamaMacBeth(),
    ll.LogisticRegression(),
    ll.LinearSVC(),
    ll.SVC(),
]
ON_MATRICES = [*SUPERVISED, ll.Scaler(), ll.KMeans(2), ll.PCA(), ll.GaussianDetector()]
FILMS = pl.DataFrame({"film": range(8), "year": range(1990, 1998)})
RECOMMENDERS = [ll.MatrixFactorization(), ll.ImplicitFactorization(), ll.ContentRecommender(FILMS)]

RNG = np.random.default_rng(0)
X = pl.DataFrame(RNG.normal(size=(60, 3)), ["age", "fee", "hours"])
PAIRS = pl.DataFrame({"viewer": np.arange(60) % 11, "film": np.arange(60) % 8})
Y = RNG.permutation(60) % 2 + 1.0


def each(estimators):
    return pytest.mark.parametrize("estimator", estimators, ids=lambda e: type(e).__name__)


def fitted(estimator, X, y):
    dates = {"groups": np.arange(len(y)) % 3} if isinstance(estimator, ll.FamaMacBeth) else {}
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # which advise the user
        return clone(estimator).fit(X, y, **dates)


def answers(model, X):
    return np.asarray(model.predict(X) if hasattr(model, "predict") else model.transform(X))


def rows_for(estimator):
    return PAIRS if estimator in RECOMMENDERS else X


def assert_finite_or_refused(estimator, X, y, cause):
    try:
        model = fitted(estimator, X, y)
    except ll.InputError as error:
        refusal = error
    else:
        assert np.isfinite(answers(model, X)).all()
        return
    with pytest.raises(ll.InputError, match=cause):
        raise refusal


@each(ON_MATRICES + RECOMMENDERS)
def test_no_rows_are_refused(estimator):
    with pytest.raises(ll.InputError, match=r"0 sample|no row"):
        fitted(estimator, rows_for(estimator).head(0), Y[:0])


@each(ON_MATRICES + RECOMMENDERS)
def test_one_row_is_fitted_or_said_to_be_too_few(estimator):
    assert_finite_or_refused(estimator, rows_for(estimator).head(1), Y[:1], "sample|class|row|date")


@each(SUPERVISED + RECOMMENDERS)
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_target_that_is_missing_or_infinite_is_refused(estimator, value):
    with pytest.raises(ll.InputError, match=r"NaN|infinit|such as inf|no row with"):
        fitted(estimator, rows_for(estimator), np.full(60, value))


@each([e for e in SUPERVISED if is_regressor(e)] + RECOMMENDERS[::2])
def test_a_constant_target_is_predicted(estimator):
    rows = rows_for(estimator)
    assert answers(fitted(estimator, rows, np.full(60, 3.0)), rows) == pytest.approx(3)


@each([e for e in SUPERVISED if is_classifier(e)])
def test_one_class_is_refused(estimator):
    with pytest.raises(ll.InputError, match="class"):
        fitted(estimator, X, np.full(60, 3.0))


@each(ON_MATRICES)
def test_an_infinity_is_refused_in_fitting_and_afterwards(estimator):
    infinite = X.with_columns(X["fee"].clone().scatter(7, np.inf))
    with pytest.raises(ll.InputError, match="infinit"):
        fitted(estimator, infinite, Y)
    with pytest.raises(ll.InputError, match="infinit"):
        answers(fitted(estimator, X, Y), infinite)


@each(ON_MATRICES)
def test_a_column_too_large_to_square_is_fitted_or_refused(estimator):
    assert_finite_or_refused(estimator, X.with_columns(pl.col("fee") * 1e200), Y, "large")


@each(ON_MATRICES)
def test_more_columns_than_rows_are_fitted_or_refused(estimator):
    wide = np.random.default_rng(1).normal(size=(12, 40))
    assert_finite_or_refused(estimator, wide, Y[:12], "rows")


@each(ON_MATRICES)
def test_a_category_is_refused_however_many_levels_it_has(estimator):
    labels = pl.select(town=pl.format("T{}", pl.int_range(100_000)))
    with pytest.raises(ll.InputError, match=r"town|could not convert"):
        fitted(estimator, labels, np.resize(Y, 100_000))


@each(ON_MATRICES + RECOMMENDERS)
def test_a_missing_column_is_refused_at_prediction(estimator):
    rows = rows_for(estimator)
    with pytest.raises(ll.InputError, match=r"hours|needs 2 columns"):
        answers(fitted(estimator, rows, Y), rows[:, :-1])
