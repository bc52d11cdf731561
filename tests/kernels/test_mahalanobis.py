import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from leastloss.kernels import project
from leastloss.kernels.mahalanobis import Metric, squared_lengths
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


def test_a_metric_that_was_pickled_at_another_vector_width_gives_the_same_lengths(monkeypatch):
    X, matrix = np.split(np.random.default_rng(0).normal(size=(30, 20)), [9])
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(project, "LANES", 2 * project.LANES)
        saved = pickle.dumps(Metric(np.zeros(20), matrix))
    expected = ((X @ matrix[:-1] + matrix[-1]) ** 2).sum(axis=1)
    assert_allclose(pickle.loads(saved).squared_lengths(X), expected)
