import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from leastloss import InputError
from leastloss.solvers.moments import column_moments, moments
from tests.truth import rational, regression
from tests.uneven import UnevenRows

either_pass = pytest.mark.parametrize("find", [moments, column_moments])


def assert_exact(found, X, y, weights):
    A, w = rational(np.column_stack([X, y])), rational(weights)
    mean = w @ A / w.sum()
    scatter = ((A - mean).T * w @ (A - mean)).astype(float)
    assert found.count == np.count_nonzero(weights)
    assert_allclose(found.weight, weights.sum(), rtol=1e-14)
    assert_allclose(found.log_weight, np.log(weights[weights > 0]).sum(), atol=1e-10)
    assert_allclose(found.mean, mean.astype(float), rtol=1e-13)
    assert_allclose(found.scatter, scatter if found.scatter.ndim == 2 else np.diag(scatter), 1e-12)


@either_pass
@pytest.mark.parametrize("shift", [0, 1e9, 1e14])
def test_moments_are_exact_however_far_the_data_lie_from_zero(find, shift):
    X, y, weights = regression()
    weights[:30] = 0
    rows = UnevenRows(X + shift, y - shift, weights)
    assert_exact(find(rows), X + shift, y - shift, weights)
    assert rows.passes == 1


@either_pass
@pytest.mark.parametrize(("far", "light"), [(1e30, 0), (1e300, 0), (1e40, 1e-100)])
def test_distant_rows_of_little_weight_cost_no_digits(find, far, light):
    X, y, weights = regression()
    most = np.arange(len(X)) % 4 > 0
    X[most], y[most], weights[most] = far, -far, light
    assert_exact(find(UnevenRows(X, y, weights)), X, y, weights)


@either_pass
def test_a_constant_has_no_scatter_at_all(find):
    X, _, weights = regression()
    found = find(UnevenRows(np.full_like(X, 0.1), weights=weights))
    assert_array_equal(found.scatter, 0)
    assert_array_equal(found.mean, 0.1)


def test_moments_about_zero_are_plain_products():
    X, *_ = regression()
    assert_allclose(moments(UnevenRows(X)).about_zero().scatter, X.T @ X, rtol=1e-12)


@either_pass
@pytest.mark.parametrize("row", [0, 37, 79])
@pytest.mark.parametrize("weight", [0, 1])
@pytest.mark.parametrize(("bad", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_a_value_that_is_not_finite_is_named(find, row, weight, bad, word):
    X, y, weights = regression()
    X[row, 2], weights[row] = bad, weight
    with pytest.raises(InputError, match=f"X contains {word} in row {row}, column 2"):
        find(UnevenRows(X, y, weights))


@pytest.mark.parametrize(
    ("unit", "weight"), [(1e200, 1), (1e-200, 1), (1e-100, 1e-150), (1, 1e-320), (1, 1e305)]
)
def test_squares_that_float64_cannot_hold_are_refused(unit, weight):
    X, y, weights = regression()
    with pytest.raises(InputError, match="too large or too small"):
        moments(UnevenRows(X * unit, y, weights * weight))
