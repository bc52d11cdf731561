import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from leastloss.kernels.project import dot, project
from tests.kernels.ragged import both_floats, ragged


@both_floats
def test_dot_matches_numpy(dtype):
    for X, _, origin, rng in ragged(dtype):
        vector = rng.normal(size=len(origin))
        assert_allclose(dot(X, origin, vector), (X - origin) @ vector, rtol=0, atol=1e-12)


@both_floats
@pytest.mark.parametrize("k", [0, 1, 2, 8, 9, 16, 17, 35])
def test_project_matches_numpy(dtype, k):
    for X, _, origin, rng in ragged(dtype):
        matrix = rng.normal(size=(len(origin), k))
        assert_allclose(project(X, origin, matrix), (X - origin) @ matrix, rtol=0, atol=1e-12)
        level = rng.normal(size=k)
        assert_allclose(project(X, origin, matrix, level), project(X, origin, matrix) + level)


@pytest.mark.parametrize("k", [1, 5])
def test_a_row_gives_the_same_bits_alone_as_in_a_batch(k):
    for X, _, origin, rng in ragged():
        matrix = rng.normal(size=(len(origin), k))
        assert_array_equal(project(X[-1:], origin, matrix), project(X, origin, matrix)[-1:])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("k", [1, 6, 25])
def test_columns_are_projected_as_rows_are(dtype, k):
    rng = np.random.default_rng(0)
    X = np.asfortranarray(rng.normal(size=(9_403, 7)) + 1e3, dtype)[2:, ::-1]
    origin, matrix, level = X[0].astype(float), rng.normal(size=(7, k)), rng.normal(size=k)
    assert_allclose(project(X, origin, matrix, level), (X - origin) @ matrix + level, atol=1e-12)
