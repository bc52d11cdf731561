"""Large matrices that the threads share."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from leastloss import PCA, InputError, LinearRegression, Ridge
from leastloss.rows.memory import MemoryRows
from leastloss.solvers.eigen import Tridiagonal, eigenpairs
from leastloss.solvers.moments import moments
from leastloss.solvers.strips import gram_of_slabs
from leastloss.solvers.triangles import cholesky_factor, inverted
from tests.uneven import UnevenRows

A = np.random.default_rng(0).normal(size=(801, 403))
S = A.T @ A


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("dtype", "error"), [(np.float64, 1e-11), (np.float32, 1e-3)])
@pytest.mark.parametrize("width", [1, 50, 403])
def test_slabs_add_up_to_the_gram_matrix(order, dtype, error, width):
    found = gram_of_slabs(lambda rows: np.array(A[rows, :width], dtype, order=order), len(A), width)
    assert_allclose(found, S[:width, :width], atol=error)
    assert_array_equal(found, found.T)


@pytest.mark.parametrize("size", [1, 129, 403, 801])
def test_the_factor_and_its_inverse_are_numpys(size):
    S = A[:size] @ A[:size].T + 400 * np.eye(size)
    R = cholesky_factor(S)
    assert_allclose(R, expected := np.linalg.cholesky(S).T, atol=1e-12)
    assert_allclose(inverted(R), np.linalg.inv(expected), atol=1e-14)


@pytest.mark.parametrize("row", [0, 800])
def test_a_matrix_that_is_not_positive_definite_has_no_factor(row):
    assert not cholesky_factor(np.diag(np.where(np.arange(801) == row, -1.0, 1.0))).any()


@pytest.mark.parametrize("unit", [1, 1e-250, 1e250])
def test_the_wanted_eigenpairs_are_found_in_any_unit(unit):
    values, vectors = eigenpairs(S * unit, lambda _: 200)
    assert_allclose(values / unit, np.linalg.eigvalsh(S)[::-1][:200], 1e-12)
    assert_allclose(S @ vectors, vectors * (values / unit), atol=1e-10)
    assert_allclose(vectors.T @ vectors, np.eye(200), atol=1e-13)


def test_threads_that_share_a_few_reflections_do_not_disturb_each_other(monkeypatch):
    form, targets = Tridiagonal(S[:30, :30]), np.tile(A[:30], 10)
    monkeypatch.setenv("LEASTLOSS_NUM_THREADS", "1")
    expected = form.solve(1.0, targets)
    assert_allclose(expected, np.linalg.solve(S[:30, :30] + np.eye(30), targets), atol=1e-15)
    monkeypatch.setenv("LEASTLOSS_NUM_THREADS", "4")
    for _ in range(150):
        assert np.array_equal(form.solve(1.0, targets), expected)


@pytest.mark.parametrize("order", "CF")
def test_the_scatter_of_many_columns_is_that_of_any_blocks(order):
    X, y, weights = np.array(A + 1e9, order=order), A[:, :2] ** 2, np.arange(801) % 3 / 2
    X[::90] += 1e4  # the rows that are probed are not typical
    found, expected = (moments(kind(X, y, weights)) for kind in (MemoryRows, UnevenRows))
    assert_allclose(found.scatter, expected.scatter, atol=1e-10)
    assert_array_equal(found.scatter, found.scatter.T)
    X[700, 400] = np.inf
    with pytest.raises(InputError, match="infinity in row 700, column 400"):
        moments(MemoryRows(X, y, weights))


@pytest.mark.parametrize("X", [A, A.T], ids=["tall", "wide"])
@pytest.mark.parametrize("model", [LinearRegression(), Ridge("auto"), PCA(0.9)], ids=str)
def test_the_thread_count_changes_no_bit(X, model, monkeypatch):
    def answer(threads):
        monkeypatch.setenv("LEASTLOSS_NUM_THREADS", threads)
        model.fit(X, X[:, 0] ** 2)
        return model.components_ if isinstance(model, PCA) else model.coef_

    assert_array_equal(answer("1"), answer("3"))
