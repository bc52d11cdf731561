import numpy as np
import pytest
from numpy.testing import assert_allclose

from leastloss.kernels.left_out import inverse_diagonals


@pytest.mark.parametrize(("d", "n", "k"), [(1, 1, 1), (9, 5, 19)])
def test_inverse_diagonals_match_numpy(d, n, k):
    rng = np.random.default_rng(0)
    basis, multipliers, pivots = rng.normal(size=(d, n)), *rng.uniform(0.5, 1, (2, d, k))
    found = inverse_diagonals(basis, multipliers, pivots)
    for j in range(k):
        L = np.eye(d) + np.diag(multipliers[1:, j], -1)
        expected = basis * np.linalg.solve(L * pivots[:, j] @ L.T, basis)
        assert_allclose(found[:, j], expected.sum(axis=0))
