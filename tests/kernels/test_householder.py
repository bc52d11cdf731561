import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from leastloss.kernels.householder import triangular_factor
from tests.kernels.ragged import both_floats, ragged


@both_floats
def test_the_factor_matches_numpy_up_to_the_signs_of_its_rows(dtype):
    for X, *_ in ragged(dtype):
        R, expected = triangular_factor(X), np.linalg.qr(X.astype(float), mode="r")
        assert_array_equal(R, np.triu(R))
        assert_allclose(abs(R[: len(expected)]), abs(expected), rtol=0, atol=1e-9)
        assert_allclose(R[len(expected) :], 0, atol=1e-9)


def test_a_very_wide_matrix_gets_a_square_factor_too():
    A = np.random.default_rng(0).normal(size=(20, 300))
    R = triangular_factor(A)
    assert R.shape == (300, 300)
    assert_allclose(R.T @ R, A.T @ A, atol=1e-12)


def test_a_column_of_zeros_is_passed_over():
    A = np.random.default_rng(0).normal(size=(90, 3)) * [1, 0, 1]
    R = triangular_factor(A)
    assert_allclose(R.T @ R, A.T @ A, atol=1e-12)


def test_it_resolves_what_cross_products_would_round_away():
    R = triangular_factor(np.array([[1, 1], [1e-10, 0], [0, 1e-10]]))
    assert_allclose(abs(R[1, 1]), np.sqrt(2) * 1e-10, rtol=1e-5)
