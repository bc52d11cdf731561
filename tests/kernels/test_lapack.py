import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from leastloss.kernels.lapack import lapack


@pytest.mark.parametrize("integer", [int, np.int64])
def test_a_corner_is_factored_in_place_and_the_rest_is_left_alone(integer):
    S = np.asfortranarray(np.eye(5) + 1)
    expected = np.linalg.cholesky(S[:3, :3])
    assert lapack("dpotrf", "L", integer(3), S[:3, :3]) == 0
    assert_allclose(np.tril(S[:3, :3]), expected)
    assert_array_equal(S[3:], (np.eye(5) + 1)[3:])


def test_a_failure_is_returned():
    assert lapack("dpotrf", "L", 2, np.diag([1.0, -1.0]).T) == 2


@pytest.mark.parametrize(
    "S", [np.eye(3), np.eye(3).T[:, ::-1], np.broadcast_to(np.ones((3, 1)), (3, 3))]
)
def test_a_layout_that_fortran_cannot_read_is_refused(S):
    with pytest.raises(ValueError, match="Fortran needs"):
        lapack("dpotrf", "L", 3, S)
