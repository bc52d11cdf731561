import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, log_expit

from leastloss.kernels.log_loss import log_loss
from tests.kernels.ragged import both_floats, or_ones, ragged, with_and_without_weights


@both_floats
@with_and_without_weights
def test_the_loss_and_its_derivatives_match_numpy(dtype, weighted):
    for X, weights, origin, rng in ragged(dtype, weighted):
        Z, w = np.column_stack([X - origin, np.ones(len(X))]), or_ones(weights, X)
        line, y = rng.normal(size=Z.shape[1]), 1.0 * rng.integers(0, 2, (len(X), 1))
        loss, gradient, curvature = log_loss(X, y, weights, origin, line)
        odds, y = Z @ line, y[:, 0]
        assert_allclose(loss, -w @ log_expit((2 * y - 1) * odds), rtol=1e-12)
        assert_allclose(gradient, w * (expit(odds) - y) @ Z, atol=1e-11)
        assert_allclose(curvature, w * expit(odds) * expit(-odds), rtol=1e-12)


@pytest.mark.parametrize("odds", [-1e300, -800, -40, 0, 1e-9, 40, 690, 800, 1e300])
def test_extreme_odds_keep_their_digits(odds):
    one = np.ones((1, 1))
    loss, gradient, _ = log_loss(one, one, None, np.zeros(1), np.array([odds, 0.0]))
    assert_allclose([loss, gradient[0]], [-log_expit(odds), -expit(-odds)], rtol=1e-12)
