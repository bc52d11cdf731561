from itertools import pairwise

import numpy as np
import pytest

from leastloss.kernels.gram_runs import gram_runs


@pytest.mark.parametrize("d", [1, 2, 7, 8, 19])
@pytest.mark.parametrize("weighted", [False, True])
def test_each_run_gets_the_gram_matrix_of_its_own_rows(d, weighted):
    r = np.random.default_rng(d)
    edges = np.array([0, 1, 4, 4, 600, 777])
    X, y, origins = r.normal(size=(777, d)), r.normal(size=(777, 1)), r.normal(size=(5, d + 1))
    w = r.random(777) if weighted else np.ones(777)
    found = gram_runs(X, y, w if weighted else None, edges, origins)
    for G, origin, (top, end) in zip(found, origins, pairwise(edges), strict=True):
        A = np.c_[np.c_[X, y][top:end] - origin, np.ones(end - top)]
        np.testing.assert_allclose(G, A.T * w[top:end] @ A, atol=1e-10)
