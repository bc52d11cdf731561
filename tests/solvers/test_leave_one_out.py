import numpy as np
import pytest
from numpy.testing import assert_allclose

from leastloss.solvers.leave_one_out import leave_one_out
from leastloss.solvers.linear import Problem
from tests.truth import regression
from tests.uneven import UnevenRows


def refitted_errors(X, y, weights, intercept, penalty):
    A = np.column_stack([X, np.full(len(X), intercept)])
    prior = np.sqrt(penalty) * np.eye(X.shape[1], A.shape[1])
    errors = []
    for i in range(len(X)):
        root = np.sqrt(weights * (np.arange(len(X)) != i))[:, None]
        design, targets = np.vstack([A * root, prior]), np.vstack([y * root, 0 * prior[:, :2]])
        errors.append(y[i] - A[i] @ np.linalg.lstsq(design, targets)[0])
    return np.average(np.square(errors), axis=0, weights=weights)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize("awkward", [False, True])
@pytest.mark.parametrize(("n", "d"), [(25, 5), (8, 7), (8, 8), (8, 15)])
def test_leave_one_out_equals_refitting_without_each_row(n, d, awkward, weighted, intercept):
    X, y, weights = regression(n, d)
    y, weights[2] = np.column_stack([y, np.sin(y)]), 0
    weights = weights if weighted else np.ones(n)
    if awkward:  # a copied row and column, a column for one row alone, and a huge column
        X[0], X[:, 2] = X[1], np.arange(n) == 5
        X[:, 0], X[:, 3] = X[:, 1], X[:, 3] * 1e6
    rows = UnevenRows(X, y, weights if weighted else None)
    penalties, errors = leave_one_out(Problem.of(rows, intercept))
    for penalty, found in zip(penalties[::9], errors[::9], strict=True):
        assert_allclose(found, refitted_errors(X, y, weights, intercept, penalty), 1e-6)


def test_the_penalties_run_from_no_shrinkage_to_total_shrinkage():
    X, y, _ = regression()
    X *= [1e-5, 1, 1, 1e5]
    squares = np.linalg.svd(X - X.mean(axis=0), compute_uv=False) ** 2
    penalties, _ = leave_one_out(Problem.of(UnevenRows(X, y), True))
    assert (np.diff(penalties) > 0).all()
    assert penalties[0] < squares[-1] / 100
    assert penalties[-1] > squares[0] * 100
