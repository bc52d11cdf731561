import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal

from leastloss.kernels.layout import row_major

LAYOUTS = {
    "Fortran": np.asfortranarray,
    "some rows of Fortran": lambda X: np.asfortranarray(X)[3:-2],
    "some columns of Fortran": lambda X: np.asfortranarray(X)[:, ::2],
    "reversed columns": lambda X: np.asfortranarray(X)[:, ::-1],
    "strided": lambda X: X[::-2, ::2],
    "overlapping windows": lambda X: sliding_window_view(X.ravel(), 3),
    "one column repeated": lambda X: np.broadcast_to(X[:, :1].copy(), X.shape),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, ">f8"])
def test_any_layout_becomes_rows_of_floats(layout, dtype):
    for n, d in (11, 3), (40_001, 7), (37, 8_001):
        X = LAYOUTS[layout](np.arange(n * d).reshape(n, d).astype(dtype))
        found = row_major(X)
        assert found.flags.c_contiguous
        assert found.dtype == (np.float32 if dtype == np.float32 else np.float64)
        assert_array_equal(found, X)


def test_rows_of_floats_are_not_copied():
    X = np.ones((5, 3))
    assert row_major(X) is X
