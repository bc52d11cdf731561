"""Sparse input stays sparse, and loses no accuracy by it."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from threadpoolctl import threadpool_limits

from leastloss import PCA, InputError, LinearRegression, Ridge, Scaler

TALL, WIDE = (1200, 450), (450, 1200)
either_shape = pytest.mark.parametrize("shape", [TALL, WIDE], ids=["tall", "wide"])


def thin(n, d, awkward=False):
    """If awkward: a column far from zero, a constant, an empty one, and rows of weight 0."""
    rng = np.random.default_rng(0)
    X = rng.normal(1, size=(n, d)) * (rng.random((n, d)) < 0.03)
    y = X @ rng.normal(size=(d, 2)) + rng.normal(size=(n, 2))
    if not awkward:
        return X, y, None
    X[:, 0], X[:, 1], X[:, 2] = X[:, 0] + 1e9, 0.1, 0
    weights = rng.integers(0, 4, n) / 2
    X[weights == 0, 3] = 1e200
    return X, y, weights


def exact_ridge(X, y, weights, alpha, intercept):
    weights = np.ones(len(X)) if weights is None else weights
    X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
    if intercept:
        X, y = (A - A[0] - np.average(A - A[0], axis=0, weights=weights) for A in (X, y))
    return np.linalg.solve(X.T * weights @ X + alpha * np.eye(X.shape[1]), X.T * weights @ y).T


@either_shape
@pytest.mark.parametrize(("awkward", "intercept"), [(False, False), (False, True), (True, True)])
@pytest.mark.parametrize("solver", ["auto", "normal"])
def test_ridge_keeps_ten_digits(shape, awkward, intercept, solver):
    X, y, weights = thin(*shape, awkward)
    model = Ridge(30, fit_intercept=intercept, solver=solver)
    for k in range(2):
        model.fit(sparse.csr_array(X), y[:, k], weights)
        assert (model.solver_ == "conjugate-gradients") == (solver == "auto")
        expected = exact_ridge(X, y[:, k], weights, 30, intercept)
        assert_allclose(model.coef_, expected, atol=1e-10 * abs(expected).max())


def test_nearly_collinear_columns_go_to_a_direct_solver():
    X = thin(*TALL)[0]
    X[:, 1] = X[:, 0] + 1e-6 * X[:, 1]
    model = Ridge(1e-14).fit(sparse.csr_array(X), X[:, 1])
    assert model.solver_ == "qr"
    assert_allclose(model.coef_, Ridge(1e-14).fit(X, X[:, 1]).coef_, atol=1e-9)


def test_ridge_fits_what_could_never_be_made_dense():
    X = sparse.random_array((30_000, 40_000), density=1e-4, format="csr", rng=0)
    y = np.random.default_rng(0).normal(size=(30_000, 2))
    model = Ridge([1, 5]).fit(X, y)
    residuals = y - model.predict(X)
    assert_allclose(X.T @ residuals, model.coef_.T * [1, 5], atol=1e-9)
    assert_allclose(residuals.mean(axis=0), 0, atol=1e-12)


@either_shape
def test_least_squares_and_its_errors_are_those_of_dense_rows(shape):
    X, y, weights = thin(*shape, awkward=True)
    X[:, 5] = X[:, 4]
    found, expected = (LinearRegression().fit(A, y, weights) for A in (sparse.csr_array(X), X))
    assert (found.rank_, found.redundant_) == (expected.rank_, expected.redundant_)
    assert_allclose(found.coef_, expected.coef_, atol=1e-9)
    assert_allclose(found.std_errors_, expected.std_errors_, 1e-9)


@either_shape
@pytest.mark.parametrize("count", [3, 60])
def test_components_and_scores_are_those_of_an_svd(shape, count):
    X = thin(*shape)[0]
    X[:, 0] += 1e9
    C = X - X[0] - (X - X[0]).mean(axis=0)
    squares, U = np.linalg.eigh(C @ C.T if shape == WIDE else C.T @ C)
    scores = U * np.sqrt(abs(squares)) if shape == WIDE else C @ U
    model = PCA(count).fit(sparse.csr_array(X))
    assert_allclose(model.singular_values_**2, squares[::-1][:count], 1e-10)
    assert_allclose(
        abs(model.transform(sparse.csr_array(X))), abs(scores[:, ::-1][:, :count]), atol=1e-6
    )
    assert_allclose(model.transform(sparse.csr_array(X)), model.transform(X), atol=1e-12)


def test_a_repeated_variance_is_found_as_often_as_it_occurs():
    counts = np.r_[[9] * 4, 5, [2] * 445]
    X = sparse.eye_array(450, format="csr")[np.repeat(np.arange(450), counts)]
    expected = np.linalg.eigvalsh(np.diag(counts) - np.outer(counts, counts) / counts.sum())
    assert_allclose(PCA(4).fit(X).singular_values_ ** 2, expected[::-1][:4], 1e-10)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int8])
def test_a_cell_stored_twice_counts_as_its_sum_and_is_left_so(dtype):
    rng = np.random.default_rng(0)
    parts = rng.integers(1, 5, 900).astype(dtype), rng.integers(40, size=900), np.arange(0, 901, 3)
    X, y = sparse.csr_matrix(parts, shape=(300, 40), copy=True), rng.normal(size=300)
    assert_allclose(Scaler().fit(X).var_, X.toarray().var(axis=0, dtype=float))
    assert_allclose(Ridge().fit(X, y).coef_, Ridge().fit(X.toarray(), y).coef_)
    assert_array_equal(X.indices, parts[1])


def test_scaling_without_the_mean_stays_sparse():
    X = thin(100, 9)[0]
    scaler = Scaler(with_mean=False).fit(sparse.csr_matrix(X))
    scaled = scaler.transform(sparse.csr_matrix(X))
    assert_allclose(scaled.toarray(), scaler.transform(X))
    assert_allclose(scaler.inverse_transform(scaled).toarray(), X)


@pytest.mark.parametrize(
    "estimator", [Ridge(), LinearRegression(), PCA(2), Scaler(with_mean=False)], ids=str
)
def test_a_gap_is_named_in_fitting_and_after(estimator):
    X, y, _ = thin(*TALL)
    estimator.fit(sparse.csr_array(X), y)
    X[700, 8] = np.nan
    for method in (
        getattr(estimator, "predict", None) or estimator.transform,
        lambda X: estimator.fit(X, y),
    ):
        with pytest.raises(InputError, match="NaN in row 700, column 8"):
            method(sparse.csr_array(X))


@pytest.mark.parametrize("estimator", [Ridge(), LinearRegression(), PCA(2)], ids=str)
def test_wide_rows_are_never_made_dense(estimator):
    X = sparse.random_array((300, 40_000), density=1e-3, format="csr", rng=0)
    estimator.fit(X, y := np.arange(300.0))  # compiling allocates too
    tracemalloc.start()
    try:
        estimator.fit(X, y)
        assert tracemalloc.get_traced_memory()[1] < 300 * 40_000 * 8 / 5
    finally:
        tracemalloc.stop()


def test_the_thread_count_of_blas_changes_no_bit_of_the_scores():
    X = sparse.random_array((40, 30_000), density=0.01, format="csr", rng=0)
    model = PCA(20).fit(X)

    def scores(threads):
        with threadpool_limits(threads):
            return model.transform(X)

    assert_array_equal(scores(1), scores(2))
