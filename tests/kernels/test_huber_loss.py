import numpy as np
from numpy.testing import assert_allclose

from leastloss.kernels.huber_loss import huber_loss
from leastloss.solvers.losses import Huber
from tests.kernels.ragged import or_ones, ragged, with_and_without_weights


@with_and_without_weights
def test_huber_loss_matches_numpy(weighted):
    for X, weights, _, rng in ragged(weighted=weighted):
        r, w = rng.standard_t(2, len(X)), or_ones(weights, X)
        beyond = np.abs(r) > 0.8

        sums, curvature, targets = huber_loss(r, weights, 0.8, 0.01)
        assert_allclose(sums, np.array([Huber(0.8)(r), ~beyond * r**2, beyond]) @ w)
        assert_allclose(curvature, w * np.where(beyond, 0.01 * 0.8 / np.abs(r), 1))
        assert_allclose(curvature * targets.T, w * [~beyond * r, beyond * np.sign(r)])
