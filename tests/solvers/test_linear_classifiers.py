"""The solvers of logistic regression and the linear SVM ask nothing of their rows but passes."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from leastloss.rows.memory import MemoryRows
from leastloss.solvers.linear_svm import linear_svms
from leastloss.solvers.logistic import logistic
from leastloss.solvers.margin import Hinge
from tests.uneven import UnevenRows


def sorted_classes(n, n_classes):
    r = np.random.default_rng(0)
    X = r.normal(size=(n, 4))
    y = (X[:, :n_classes] + r.gumbel(size=(n, n_classes))).argmax(axis=1)
    return X[np.argsort(y)] * [1, 10, 0.1, 1] + 5, np.sort(y), r.integers(0, 3, n) * 1.0


def svm(rows, squared=False):
    return linear_svms(rows, Hinge(squared, 1.0, True), [1])[0]


@pytest.mark.parametrize("penalty", [0, 1])
@pytest.mark.parametrize("separated", [False, True])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_logistic_regression_is_the_same_on_uneven_blocks(n_classes, separated, penalty):
    X, y, weights = sorted_classes(1500, n_classes)
    if separated:
        X[:, 3] = np.arange(len(X)) > len(X) - 20
    whole, uneven = (
        logistic(kind(X, y, weights), n_classes, penalty, True, 1e-12, 100)
        for kind in (MemoryRows, UnevenRows)
    )
    assert uneven.separating.tolist() == ([3] if separated and not penalty else [])
    assert_allclose(uneven.coef, whole.coef, atol=1e-5)


def test_a_fit_to_a_sample_leaves_few_passes():
    rows = UnevenRows(*sorted_classes(100_000, 2)[:2])
    assert logistic(rows, 2, 0, True, 1e-12, 100).converged
    assert rows.passes <= 10


@pytest.mark.parametrize("squared", [False, True])
def test_the_svm_is_the_same_on_uneven_blocks_and_through_a_view(squared):
    X, y, weights = sorted_classes(8000, 2)
    viewed = UnevenRows(X, y, weights).view(lambda b: replace(b, X=np.hstack([b.X, b.X**2])), 8)
    whole, uneven = svm(MemoryRows(np.hstack([X, X**2]), y, weights), squared), svm(viewed, squared)
    assert uneven.converged
    assert_allclose(uneven.coef, whole.coef, atol=1e-6)


@pytest.mark.parametrize("unit", [1, 1e5])
@pytest.mark.parametrize("room", [1 << 23, 1000])
def test_a_rare_class_without_signal_leaves_every_other_row_on_the_margin(room, unit, monkeypatch):
    monkeypatch.setattr("leastloss.solvers.working_set._MOST_HELD", room)
    r = np.random.default_rng(0)
    fit = svm(MemoryRows(r.normal(size=(10_000, 3)) * unit, r.random(10_000) < 0.07))
    assert fit.converged
    assert_allclose([*fit.coef * unit, fit.intercept], [0, 0, 0, -1], atol=1e-6)
