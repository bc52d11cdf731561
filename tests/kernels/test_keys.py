import numpy as np
import pytest
from numpy.testing import assert_array_equal

from leastloss.kernels.keys import add_at, numbered
from tests.kernels.ragged import ragged


@pytest.mark.parametrize(
    "keys",
    [
        np.array([5, -3, 5, 9, 0]),
        np.arange(-128, 128, 3).astype(np.int8)[::-1],
        np.array([2**63 - 1, -(2**63), 0, 0]),
        np.array([2**63 - 1, 2**63 - 3]),
        np.array([0.5, 0.25, 0.5]),
        np.array([], int),
    ],
)
def test_keys_are_numbered_as_by_numpy(keys):
    for found, expected in zip(numbered(keys), np.unique(keys, return_inverse=True), strict=True):
        assert_array_equal(found, expected)


def test_rows_are_added_as_by_numpy():
    for X, _, _, rng in ragged():
        places, (found, expected) = rng.integers(0, 5, len(X)), np.ones((2, 5, X.shape[1]))
        add_at(found, places, X)
        np.add.at(expected, places, X)
        assert_array_equal(found, expected)
