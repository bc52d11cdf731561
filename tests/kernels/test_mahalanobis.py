import numpy as np
import pytest
from numpy.testing import assert_allclose

from leastloss.kernels.mahalanobis import squared_lengths
from tests.kernels.ragged import both_floats, ragged


@both_floats
@pytest.mark.parametrize("triangular", [False, True])
def test_squared_lengths_match_numpy(dtype, triangular):
    for X, _, origin, rng in ragged(dtype):
        d = X.shape[1]
        matrix = rng.normal(size=(d + 1, d + 2))
        if triangular:
            matrix[:-1] = np.triu(matrix[:-1])
        expected = (((X - origin) @ matrix[:-1] + matrix[-1]) ** 2).sum(axis=1)
        assert_allclose(squared_lengths(X, origin, matrix), expected, rtol=1e-11)
