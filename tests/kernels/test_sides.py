import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from leastloss.kernels.sides import sides
from tests.kernels.ragged import both_floats, or_ones, ragged, with_and_without_weights


@both_floats
@with_and_without_weights
@pytest.mark.parametrize(("band", "stretched"), [((-0.5, 1), False), ((-0.3, np.inf), True)])
def test_sides_matches_numpy(dtype, weighted, band, stretched):
    for X, weights, origin, rng in ragged(dtype, weighted):
        A, w = np.column_stack([X - origin, np.ones(len(X))]), or_ones(weights, X)
        line, y = rng.normal(size=A.shape[1]), rng.normal(size=(len(X), 1))
        widths = 3 * rng.random(len(X)) if stretched else None
        r = y[:, 0] - A @ line
        below, above = r < band[0] * or_ones(widths, X), r > band[1] * or_ones(widths, X)

        sums, within = sides(X, y, weights, origin, line, band, widths)
        assert_allclose(sums, w * [below, above] @ np.column_stack([A, r]), 1e-12, 1e-11)
        assert_array_equal(within, np.flatnonzero(~below & ~above & (w > 0)))
