import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from leastloss.kernels.columns import column_range, column_sums, rescale
from tests.kernels.ragged import both_floats, or_ones, ragged, with_and_without_weights


@both_floats
@with_and_without_weights
def test_column_sums_match_numpy_with_weights_of_either_sign(dtype, weighted):
    for X, weights, origin, _ in ragged(dtype, weighted):
        weights = weights - 0.5 if weighted else None
        sums, squares = column_sums(X, weights, origin)
        assert_allclose(sums, or_ones(weights, X) @ (X - origin), atol=1e-11)
        assert_allclose(squares, or_ones(weights, X) @ (X - origin) ** 2, atol=1e-10)


@both_floats
def test_column_range_matches_numpy(dtype):
    for X, *_ in ragged(dtype):
        assert_array_equal(column_range(X), [-X.min(axis=0), X.max(axis=0)])


@both_floats
def test_rescale_matches_numpy_and_keeps_the_type(dtype):
    for X, _, before, rng in ragged(dtype):
        factor, after = rng.normal(size=(2, X.shape[1]))
        found, finite = rescale(X, before, factor, after)
        assert finite
        assert found.dtype == dtype
        assert_allclose(found, (X - before) * factor + after, np.finfo(dtype).eps, 1e-14)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_rescale_notices_a_value_that_is_not_finite(bad):
    for X, _, origin, _ in ragged():
        X[-1, -1] = bad
        assert not rescale(X, origin, origin, origin)[1]


@pytest.mark.parametrize("d", [1, 3])
def test_column_sums_of_tall_narrow_rows_match_numpy(d):
    X = np.random.default_rng(0).normal(size=(200_003, d))
    assert_allclose(column_sums(X, None, X[0]), [((X - X[0]) ** p).sum(axis=0) for p in (1, 2)])
