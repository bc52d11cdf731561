import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from leastloss.kernels.gram import cross_products, gram, rough_gram
from tests.kernels.ragged import both_floats, or_ones, ragged, with_and_without_weights


@both_floats
@with_and_without_weights
@pytest.mark.parametrize("n_targets", [0, 1, 3, 18])
def test_gram_matches_numpy(dtype, weighted, n_targets):
    for X, weights, origin, rng in ragged(dtype, weighted):
        y = rng.normal(size=(len(X), n_targets))
        origin = np.append(origin, rng.normal(size=n_targets))
        A = np.column_stack([np.hstack([X, y]) - origin, np.ones(len(X))])
        found = gram(X, y, weights, origin)
        assert_allclose(found, A.T * or_ones(weights, X) @ A, rtol=1e-12, atol=1e-11)
        assert_array_equal(found, found.T)


@with_and_without_weights
def test_cross_products_match_numpy(weighted):
    for X, weights, _, _ in ragged(weighted=weighted):
        assert_allclose(cross_products(X, weights), X.T * or_ones(weights, X) @ X, rtol=1e-13)


def test_no_rows_give_zeros():
    assert_array_equal(cross_products(np.empty((0, 3))), np.zeros((3, 3)))


@with_and_without_weights
@pytest.mark.parametrize("unit", [1, 2.0**80, 2.0**-80])
def test_rough_gram_keeps_six_digits_in_any_unit(weighted, unit):
    for X, weights, origin, rng in ragged(np.float32, weighted):
        X *= unit
        y = rng.normal(size=(len(X), 1)) * unit
        origin = np.append(origin.astype(np.float32), 0.0) * unit
        exact = gram(X, y, weights, origin)
        norms = np.sqrt(exact.diagonal())
        assert (
            abs(rough_gram(X, y, weights, origin) - exact) <= 1e-6 * np.outer(norms, norms)
        ).all()


@both_floats
@with_and_without_weights
def test_gram_of_very_wide_rows_matches_numpy(dtype, weighted):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1031, 1207)).astype(dtype), rng.normal(size=(1031, 1))
    weights, origin = rng.random(1031) if weighted else None, rng.normal(size=1208)
    A = np.column_stack([np.hstack([X, y]) - origin, np.ones(len(X))])
    assert_allclose(gram(X, y, weights, origin), A.T * or_ones(weights, X) @ A, atol=1e-10)
