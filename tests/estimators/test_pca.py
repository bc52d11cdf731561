import tracemalloc

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn import decomposition

from leastloss import PCA, InputError
from tests.truth import regression

either_float = pytest.mark.parametrize("dtype", [np.float32, np.float64])


@pytest.mark.parametrize("shape", [(80, 6), (12, 40)])
@pytest.mark.parametrize("wanted", [3, 0.8])
@pytest.mark.parametrize("whiten", [False, True])
def test_answers_are_scikit_learns(shape, wanted, whiten):
    X, new = regression(*shape)[0], regression(*shape, seed=1)[0]
    ours = PCA(wanted, whiten=whiten).fit(X)
    theirs = decomposition.PCA(wanted, whiten=whiten, svd_solver="full").fit(X)
    for name in [name for name in vars(theirs) if name.endswith("_")]:
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-10, err_msg=name)
    scores = ours.transform(new)
    assert_allclose(scores, theirs.transform(new), atol=1e-10)
    assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores), atol=1e-10)
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())

    theirs.set_params(whiten=False)  # whitening the scores should not change the density
    assert_allclose(ours.score_samples(new), theirs.score_samples(new))
    assert_allclose(ours.get_covariance(), theirs.get_covariance(), atol=1e-10)
    assert_allclose(ours.get_precision(), theirs.get_precision(), atol=1e-10)


@either_float
@pytest.mark.parametrize("shift", [0, 1e4])
@pytest.mark.parametrize("solver", ["auto", "full", "arpack"])
def test_whitening_does_not_scale_up_rounding_noise(dtype, shift, solver):
    a, b = np.random.default_rng(0).normal(size=(2, 200)) + shift
    X = np.column_stack([a, b, a + b]).astype(dtype)
    model = PCA(whiten=True, svd_solver=solver).fit(X)
    scores = model.transform(X)
    assert (model.rank_, model.explained_variance_[2], scores.dtype) == (2, 0, dtype)
    assert_allclose(np.cov(scores.T), np.diag([1, 1, 0]), atol=1e-5)
    assert_allclose(abs(model.components_[2]), 3**-0.5, atol=1e-3)
    assert_allclose(model.inverse_transform(scores), X, rtol=1e-6, atol=1e-5)
    assert np.isfinite(model.score(X))


def test_a_tiny_column_counts_and_a_constant_does_not():
    X = np.column_stack([[0.3, 0.1 + 0.2] * 10, 1e-20 * np.arange(20)])
    model = PCA().fit(X)
    assert_allclose(model.explained_variance_, [35e-40, 0])
    assert_allclose(model.components_, [[0, 1], [1, 0]], atol=1e-15)


@pytest.mark.parametrize("wanted", [None, 0.9])
def test_identical_rows_have_no_variance_to_explain(wanted):
    model = PCA(wanted, whiten=True).fit(np.full((5, 3), 0.1))
    assert model.rank_ == 0
    assert_array_equal(model.explained_variance_ratio_, 0)
    assert_array_equal(model.transform(np.ones((2, 3))), 0)


@pytest.mark.parametrize("seed", range(8))
def test_rounding_does_not_choose_the_sign_between_equal_loadings(seed):
    X = regression(d=2, seed=seed)[0]
    assert (PCA().fit(X / X.std(axis=0)).components_[:, 0] > 0).all()


def test_reconstruction_error_is_accurate_beside_a_large_component():
    X = regression()[0] * [1e7, 1, 1, 1e-2]
    model = PCA(3).fit(X)
    errors = model.reconstruction_error(X)
    assert_allclose(errors.sum() / (len(X) - 1), PCA().fit(X).explained_variance_[3], rtol=1e-6)


@pytest.mark.parametrize("form", [csr_array, np.asfortranarray, pl.DataFrame])
@pytest.mark.parametrize("shape", [(80, 6), (12, 40)])
def test_the_form_of_the_input_changes_nothing(form, shape):
    X = regression(*shape)[0]
    assert_allclose(PCA(3).fit_transform(form(X)), PCA(3).fit_transform(X), atol=1e-12)


@either_float
def test_a_tall_fit_makes_no_copy(dtype):
    X = np.random.default_rng(0).standard_normal((100_000, 40), dtype)
    PCA(5).fit(X)
    tracemalloc.start()
    PCA(5).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 10


@pytest.mark.parametrize("wanted", [0, -1, 5, 1.0, 2.5, True, "mle"])
def test_an_impossible_number_of_components_is_refused(wanted):
    with pytest.raises(InputError, match="n_components"):
        PCA(wanted).fit(regression()[0])


def test_one_row_is_refused():
    with pytest.raises(InputError, match="two rows"):
        PCA().fit(np.ones((1, 3)))


@pytest.mark.parametrize("method", ["fit", "transform", "inverse_transform", "score_samples"])
def test_a_missing_value_is_named(method):
    X = regression()[0]
    model = PCA().fit(X)
    X[7, 2] = np.nan
    with pytest.raises(InputError, match="NaN in row 7, column 2"):
        getattr(model, method)(X)
