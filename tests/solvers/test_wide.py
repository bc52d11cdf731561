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
