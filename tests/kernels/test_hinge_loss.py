import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from leastloss.kernels.hinge_loss import hinge_loss
from tests.kernels.ragged import both_floats, or_ones, ragged, with_and_without_weights


@both_floats
@with_and_without_weights
@pytest.mark.parametrize("width", [0.7, np.inf])
def test_hinge_loss_matches_numpy(dtype, weighted, width):
    for X, weights, origin, rng in ragged(dtype, weighted):
        Z = np.column_stack([X - origin, np.ones(len(X))])
        signs, shifts = rng.choice([-1.0, 1.0], len(X)), rng.random(len(X))
        line = rng.normal(size=Z.shape[1])
        past = 1 - signs * (Z @ line) + shifts
        clipped = np.clip(past, 0, width)
        force = or_ones(weights, X) * clipped

        loss, push, bent, n_active = hinge_loss(X, signs, weights, origin, line, shifts, width)
        assert_allclose(loss, force @ (past - clipped / 2), rtol=1e-12)
        assert_allclose(push, force * signs @ Z, rtol=1e-12, atol=1e-11)
        assert_array_equal(bent, np.flatnonzero((force > 0) & (past < width)))
        assert n_active == np.count_nonzero(force)
