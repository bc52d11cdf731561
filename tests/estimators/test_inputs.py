"""What users pass to an estimator, and what they put an estimator into."""

import functools
import pickle
import tracemalloc
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from leastloss import InputError, LinearRegression, Ridge, Scaler
from tests.truth import regression

X, Y, WEIGHTS = regression()

FORMS = {
    "float64": np.asarray,
    "float32": lambda X: X.astype(np.float32),
    "integer": lambda X: X.astype(np.int8),
    "big-endian": lambda X: X.astype(">f8"),
    "Fortran": np.asfortranarray,
    "Fortran float32": lambda X: np.asfortranarray(X, np.float32),
    "strided": lambda X: np.repeat(X[::-1], 2, axis=1)[::-1, ::2],
    "CSR": sparse.csr_array,
    "CSC": sparse.csc_matrix,
    "pandas": pd.DataFrame,
    "pandas mixed": lambda X: pd.DataFrame(X).astype({0: "int8", 1: "Int64", 2: "float32"}),
    "Polars": pl.DataFrame,
    "Polars mixed": lambda X: pl.DataFrame(X).cast({"column_0": pl.Int8, "column_1": pl.Float32}),
}


@functools.cache
def whole_numbers(n):
    """Data that every form holds exactly, and NumPy's least-squares fit."""
    X, y, _ = regression(n, d=11)
    X = np.round(X)
    design = np.column_stack([X, np.ones(n)])
    return X, y, design @ np.linalg.lstsq(design, y)[0]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("n", [50, 100_001])
def test_every_form_of_x_gives_the_same_answer(form, n):
    X, y, expected = whole_numbers(n)
    given = FORMS[form](X)
    assert abs(LinearRegression().fit(given, y).predict(given) - expected).max() < 1e-10
    assert abs(Scaler().fit_transform(given) - (X - X.mean(axis=0)) / X.std(axis=0)).max() < 1e-6


@pytest.mark.parametrize("form", [list, pd.Series, pl.Series, np.float32, np.uint8], ids=str)
def test_every_form_of_target_and_weights_gives_the_same_answer(form):
    y, weights = np.round(abs(Y)), np.ceil(WEIGHTS)
    expected = LinearRegression().fit(X, y, weights).coef_
    assert_array_equal(LinearRegression().fit(X.tolist(), form(y), form(weights)).coef_, expected)


def test_a_grid_search_over_a_pipeline_scores_as_scikit_learns_does():
    def scores(scaler, ridge):
        pipeline = Pipeline([("scale", scaler), ("ridge", ridge)])
        search = GridSearchCV(pipeline, {"ridge__alpha": [0.1, 10, 1000]}, cv=3)
        return search.fit(pd.DataFrame(X), Y).cv_results_["mean_test_score"]

    assert_allclose(scores(Scaler(), Ridge()), scores(StandardScaler(), linear_model.Ridge()))


def test_a_pickled_model_keeps_its_inference_and_none_of_its_rows():
    X, y, _ = regression(n=5000)
    model = LinearRegression(cov_type="cluster").fit(X, y, groups=np.arange(5000) // 2)
    saved = pickle.dumps(model)
    assert len(saved) < y.nbytes / 4
    assert repr(pickle.loads(saved).summary()) == repr(model.summary())
    assert_array_equal(pickle.loads(saved).predict_interval(X), model.predict_interval(X))


def spoiled(array, value):
    array = array.copy()
    array.flat[5] = value
    return array


BAD_X = [
    (spoiled(X, np.nan), "NaN in row 1, column 1"),
    (spoiled(X, np.inf), "infinity in row 1, column 1"),
    (pl.DataFrame({"a": [1, None] * 40}), "NaN in row 1"),
    (pd.DataFrame({"a": [1, None] * 40}, dtype="Int64"), "NaN in row 1"),
    (pl.DataFrame({"a": Y, "b": ["one", "two"] * 40}), "could not convert"),
    (pl.DataFrame({"a": Y, "day": [date(2020, 1, 1)] * 80}), "'day' holds dates"),
    (pd.DataFrame({"a": Y, "day": pd.date_range("2020", periods=80)}), "'day' holds dates"),
    (pd.DataFrame(X, columns=list("aabc")), "unique"),
    (np.ma.masked_less(X, 0), "masked"),
    (X * 1j, "Complex"),
    (X * 1e200, "too large"),
    (X[:, 0], "2D"),
    (X[:0], "0 sample"),
]


@pytest.mark.parametrize("estimator", [LinearRegression(), Ridge("auto"), Scaler()], ids=str)
@pytest.mark.parametrize(("X", "message"), BAD_X, ids=[message for _, message in BAD_X])
def test_bad_columns_are_refused(estimator, X, message):
    with pytest.raises(InputError, match=message):
        clone(estimator).fit(X, Y)


@pytest.mark.parametrize(
    ("y", "weights", "message"),
    [
        (None, None, "requires y"),
        (3.0, None, "inconsistent"),
        (Y[1:], None, "inconsistent"),
        (spoiled(Y, np.nan), None, "y contains NaN in row 5"),
        (np.ma.masked_less(Y, Y.mean()), None, "y has masked"),
        (np.arange(80).astype("M8[D]"), None, "must hold numbers"),
        (["a"] * 80, None, "could not convert"),
        (Y, WEIGHTS[1:], "inconsistent"),
        (Y, X, "1D"),
        (Y, spoiled(WEIGHTS, -1), "row 5 has -1"),
        (Y, spoiled(WEIGHTS, np.nan), "row 5 has nan"),
        (Y, np.ma.masked_less(WEIGHTS, 1), "sample_weight has masked"),
        (Y, WEIGHTS * 1j, "Complex"),
        (Y, 0 * WEIGHTS, "weight is zero"),
    ],
)
def test_bad_targets_and_weights_are_refused(y, weights, message):
    with pytest.raises(InputError, match=message):
        LinearRegression().fit(X, y, weights)


@pytest.mark.parametrize(
    "estimator",
    [
        LinearRegression(solver="svd"),
        LinearRegression(cov_type="hc9"),
        LinearRegression(fit_intercept="no"),
        LinearRegression(max_lags=1.5),
        LinearRegression(learning_rate=0),
        LinearRegression(learning_rate=np.ones(2)),
        LinearRegression(max_iter=0),
        LinearRegression(tol=np.nan),
        Ridge(alpha=-1),
        Ridge(alpha="best"),
        Ridge(alpha=[1, 2]),
        Scaler(by="max"),
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(estimator):
    name = repr(estimator).split("(")[1].split("=")[0]
    with pytest.raises(InputError, match=name):
        estimator.fit(X, Y)


@pytest.mark.parametrize(
    ("estimator", "method"),
    [
        (LinearRegression(), "predict"),
        (LinearRegression(), "predict_interval"),
        (Scaler(), "transform"),
    ],
)
def test_new_rows_must_be_finite_and_have_the_fitted_columns(estimator, method):
    frame = pd.DataFrame(X, columns=list("abcd"))
    answer = getattr(estimator.fit(frame, Y), method)
    with pytest.raises(InputError, match="infinity in row 0"):
        answer(frame.assign(b=np.inf))
    with pytest.raises(InputError, match="feature names"):
        answer(frame.rename(columns={"a": "z"}))


@pytest.mark.parametrize(("estimator", "method"), [(Ridge(), "predict"), (Scaler(), "transform")])
def test_a_failed_fit_does_not_leave_the_old_model_on_the_new_columns(estimator, method):
    estimator.fit(X, Y)
    with pytest.raises(InputError):
        estimator.fit(spoiled(X[:, :2], np.nan), Y)
    with pytest.raises(NotFittedError):
        getattr(estimator, method)(X[:, :2])


@pytest.fixture(scope="module")
def large():
    rng = np.random.default_rng(0)
    return rng.random((420_000, 20)), *rng.random((2, 420_000))


@pytest.mark.parametrize(
    ("estimator", "form"),
    [
        *((LinearRegression(), form) for form in ["float64", "float32", "Fortran", "Polars"]),
        (LinearRegression(solver="qr"), "float64"),
        (LinearRegression(cov_type="hc1"), "float64"),
        (LinearRegression(cov_type="hc3"), "float32"),
        (LinearRegression(cov_type="newey-west"), "float64"),
        (LinearRegression(cov_type="cluster"), "float64"),
        (Ridge("auto"), "float64"),
        (Scaler("range"), "float64"),
    ],
    ids=str,
)
def test_a_fit_needs_under_a_quarter_of_x_beyond_x(large, estimator, form, monkeypatch):
    monkeypatch.setenv("LEASTLOSS_NUM_THREADS", "2")
    X, y, weights = FORMS[form](large[0]), *large[1:]
    is_clustered = getattr(estimator, "cov_type", None) == "cluster"
    groups = {"groups": np.arange(len(y)) % 500} if is_clustered else {}
    estimator.fit(X, y, weights, **groups)  # compiling allocates too
    tracemalloc.start()
    try:
        estimator.fit(X, y, weights, **groups)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < large[0].size * (4 if form == "float32" else 8) / 4


@pytest.mark.parametrize("width", [3, 400])
def test_float32_in_the_other_byte_order_is_judged_by_its_own_rounding(width):
    X = np.random.default_rng(0).normal(size=(500, width)).astype(np.float32)
    X[:, 2] = X[:, 0] + X[:, 1]
    swapped = X.astype(X.dtype.newbyteorder())
    assert LinearRegression().fit(swapped, np.arange(500.0)).redundant_ == ["x2"]
    assert_array_equal(Scaler().fit_transform(swapped), Scaler().fit_transform(X), strict=True)
