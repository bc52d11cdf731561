import numpy as np
from numpy.testing import assert_allclose

from leastloss.kernels.double_double import DoubleDouble, residual_products
from tests.kernels.ragged import both_floats, or_ones, ragged, with_and_without_weights
from tests.truth import rational


@both_floats
@with_and_without_weights
def test_residual_products_match_rational_arithmetic_where_residuals_cancel(dtype, weighted):
    for X, weights, coef, rng in ragged(dtype, weighted):
        y = 0.1 + X @ coef + 1e-9 * rng.normal(size=len(X))
        exact_X = rational(X)
        r = rational(y) - rational(0.1) - exact_X @ rational(coef)
        wr = rational(or_ones(weights, X)) * r
        expected = np.array([*wr @ exact_X, wr.sum(), wr @ r], float)
        assert_allclose(residual_products(X, y, weights, coef, 0.1).rounded(), expected, 1e-13)


def test_a_sum_keeps_what_float64_would_lose():
    large, one, opposite = (DoubleDouble(np.array([x]), np.zeros(1)) for x in (1e20, 1.0, -1e20))
    assert (large + one + opposite).rounded() == 1
