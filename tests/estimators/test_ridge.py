import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model

from leastloss import LinearRegression, Ridge
from tests.truth import regression

pytestmark = [
    pytest.mark.parametrize("intercept", [True, False]),
    pytest.mark.parametrize("weighted", [True, False]),
    pytest.mark.parametrize("shape", [(80, 4), (15, 30)], ids=["tall", "wide"]),
]


@pytest.fixture
def data(shape, weighted):
    X, y, weights = regression(*shape)
    noise = np.random.default_rng(1).normal(size=len(y))
    return X, np.column_stack([y, y + 9 * noise]), weights if weighted else None


@pytest.mark.parametrize("alpha", [0.01, 30, np.array([5.0, 0.5])], ids=str)
@pytest.mark.parametrize("solver", ["auto", "qr", "gradient"])
def test_a_given_penalty_matches_scikit_learn(data, intercept, alpha, solver):
    ours = Ridge(alpha, fit_intercept=intercept, solver=solver).fit(*data)
    peer = linear_model.Ridge(alpha, fit_intercept=intercept, solver="svd").fit(*data)
    assert_allclose(ours.coef_, peer.coef_, atol=1e-7)
    assert_allclose(ours.intercept_, peer.intercept_, atol=1e-7)


def test_the_automatic_penalty_is_ridgecvs_choice_for_each_target(data, intercept):
    X, targets, weights = data
    both = Ridge("auto", fit_intercept=intercept).fit(*data)
    for k, y in enumerate(targets.T):
        ours = Ridge("auto", fit_intercept=intercept).fit(X, y, weights)
        peer = linear_model.RidgeCV(ours.alphas_, fit_intercept=intercept, store_cv_results=True)
        peer.fit(X, y, weights)
        total = len(X) if weights is None else weights.sum()
        assert_allclose(ours.cv_errors_, peer.cv_results_.sum(axis=0) / total, 1e-6)
        assert_allclose([ours.alpha_, both.alpha_[k]], peer.alpha_)
        assert_allclose([ours.coef_, both.coef_[k]], [peer.coef_] * 2, atol=1e-8)


def test_no_penalty_is_least_squares(data, intercept):
    expected = LinearRegression(fit_intercept=intercept).fit(*data).coef_
    assert_allclose(Ridge(0, fit_intercept=intercept).fit(*data).coef_, expected)
