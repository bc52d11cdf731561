from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from leastloss.rows.memory import MemoryRows
from leastloss.solvers.factor import factor_scatter
from leastloss.solvers.leave_one_out import leave_one_out
from leastloss.solvers.linear import Problem
from leastloss.solvers.minimum_norm import centred_and_scaled, minimum_norm, wide_svd


def graded(decades, n=30, d=2100):
    """Rows whose singular values fall evenly over so many powers of ten, and a target."""
    rng = np.random.default_rng(0)
    U, V = (np.linalg.qr(rng.normal(size=(size, n)))[0] for size in (n, d))
    return U * np.logspace(0, -decades, n) @ V.T, rng.normal(size=n)


def ridge(X, y, penalty):
    U, s, Vt = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    return (s / (s**2 + penalty) * ((y - y.mean()) @ U))[:-1] @ Vt[:-1]


@pytest.mark.parametrize("has_intercept", [True, False])
@pytest.mark.parametrize("decades", [1, 2.9, 7])
def test_wide_svd_has_orthonormal_axes_however_the_rows_are_conditioned(decades, has_intercept):
    X, y = graded(decades)
    problem = Problem.of(MemoryRows(X, y, np.linspace(1, 2, len(y))), has_intercept)
    block = problem.rows.gather()
    X = centred_and_scaled(problem, block, standardise=False)[0]
    U, singular, V = wide_svd(problem, block, X, problem.rounding)
    assert_allclose(V.T @ V, np.eye(len(X) - has_intercept), atol=1e-9)
    assert_allclose(U * singular @ V.T, X, atol=1e-13)


@pytest.mark.parametrize("penalty", [1e-3, 1e-7, 1e-9, 1e-12])
def test_a_slight_penalty_on_nearly_dependent_rows_keeps_nine_digits(penalty):
    X, y = graded(5)
    about = Problem.of(MemoryRows(X, y), True)
    found = minimum_norm(Problem(about.rows, about.moments, True, penalty)).coef[:, 0]
    expected = ridge(X, y, penalty)
    assert_allclose(found, expected, atol=1e-9 * np.abs(expected).max())


def test_leave_one_out_on_nearly_dependent_rows_matches_refitting():
    X, y = graded(4.8, d=60)
    penalties, errors = leave_one_out(Problem.of(MemoryRows(X, y), True))

    def miss(row, penalty):
        A, b = np.delete(X, row, axis=0), np.delete(y, row)
        return y[row] - b.mean() - (X[row] - A.mean(axis=0)) @ ridge(A, b, penalty)

    expected = [np.mean([miss(row, p) ** 2 for row in range(len(y))]) for p in penalties[::8]]
    assert_allclose(errors[::8, 0], expected, rtol=1e-4)


def test_a_large_factor_whitens_its_columns():
    X = np.random.default_rng(0).normal(size=(400, 301))
    Z = X @ factor_scatter(X.T @ X, np.zeros(301)).whitener
    assert_allclose(Z.T @ Z, np.eye(301), atol=1e-12)


def test_rows_that_are_nearly_dependent_keep_nine_digits_without_a_penalty():
    X, y = graded(4)
    X /= X.std(axis=0)
    found = minimum_norm(Problem.of(MemoryRows(X, y), True)).coef[:, 0]
    assert_allclose(found, expected := ridge(X, y, 0), atol=1e-9 * np.abs(expected).max())


@pytest.mark.parametrize("shape", [(390, 420), (450, 390)])
def test_leave_one_out_of_many_rows_and_columns_matches_the_hat_matrix(shape):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=shape), rng.normal(size=shape[0])
    problem = Problem.of(MemoryRows(X, y), True)
    penalties, errors = leave_one_out(problem)
    U, s, _ = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    for penalty, found in zip(penalties[::9], errors[::9, 0], strict=True):
        rest = np.eye(len(y)) - 1 / len(y) - U * (s**2 / (s**2 + penalty)) @ U.T
        assert_allclose(found, np.mean((rest @ y / rest.diagonal()) ** 2), 1e-6)
    if problem.is_wide:  # from the form that the search left
        found = minimum_norm(replace(problem, penalty=0.1)).coef[:, 0]
        assert_allclose(found, ridge(X, y, 0.1), atol=1e-11)
