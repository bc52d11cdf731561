import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from leastloss.rows.memory import MemoryRows
from leastloss.solvers.gaussian.density import Gaussian
from leastloss.solvers.gaussian.fitting import fit_detector
from leastloss.solvers.gaussian.law import Law
from leastloss.solvers.gaussian.reasons import reasons
from leastloss.solvers.gaussian.spread import in_order
from leastloss.solvers.gaussian.warps import propose
from tests.uneven import UnevenRows


def gaussian_and_rows(d, gaps=0.3):
    r = np.random.default_rng(0)
    A = r.normal(size=(d, 2 * d)) * r.uniform(0.1, 10, (d, 1))
    gaussian = Gaussian(r.normal(size=d), A @ A.T)
    X = r.multivariate_normal(gaussian.mean, 3 * gaussian.covariance, 60)
    X[:, 1:][r.random((60, d - 1)) < gaps] = np.nan
    return gaussian, X


def marginal_distance(gaussian, x):
    known = ~np.isnan(x)
    miss = (x - gaussian.mean)[known]
    return miss @ np.linalg.solve(gaussian.covariance[np.ix_(known, known)], miss)


def test_a_row_with_gaps_is_as_unlikely_as_its_known_values():
    gaussian, X = gaussian_and_rows(8)
    marginals = [marginal_distance(gaussian, x) for x in X]
    assert_allclose(gaussian.distances(gaussian.completed(X)[0]), marginals)
    expected = stats.chi2.isf(stats.chi2.sf(marginals, (~np.isnan(X)).sum(axis=1)), 8)
    assert_allclose(gaussian.distances(X), expected, rtol=0.03)


@pytest.mark.parametrize("d", [1, 5, 30])
def test_the_columns_parts_add_up_to_the_distance(d):
    gaussian, X = gaussian_and_rows(d)
    parts = reasons(gaussian, X).parts
    assert_allclose(parts.sum(axis=1), [marginal_distance(gaussian, x) for x in X])
    assert (parts >= 0).all()
    assert not parts[np.isnan(X)].any()


def test_two_wild_cells_are_each_judged_without_the_other():
    gaussian = Gaussian(np.zeros(3), np.eye(3) * 0.1 + 0.9)
    found = reasons(gaussian, np.array([[1e9, 1.0, -8]]))
    assert found.parts[0].argsort().tolist() == [1, 2, 0]
    assert_allclose(found.given_rest[0, 2], 0.9 + np.sqrt(0.19) * np.array([-1.96, 0, 1.96]), 1e-3)
    assert found.witness[0].tolist() == [1, -1, 1]


def test_wild_cells_that_agree_do_not_put_the_blame_on_a_sound_one():
    gaussian = Gaussian(np.zeros(4), np.eye(4) * 0.05 + 0.95)
    assert reasons(gaussian, np.array([[-7, -7, -7, 1.0]])).parts[0].argmin() == 3


def test_a_left_out_distance_is_that_from_a_refit():
    def fitted(X):
        return Gaussian(X.mean(axis=0), np.cov(X.T, bias=True))

    X = np.random.default_rng(0).normal(size=(15, 4))
    found = Law.of(fitted(X), np.zeros(4), 15).left_out(fitted(X).distances(X), 1.0)
    assert_allclose(found, [fitted(np.delete(X, i, 0)).distances(X[[i]])[0] for i in range(15)])


@pytest.mark.parametrize("side", [1, -1])
def test_a_warp_rises_everywhere_and_can_be_undone(side):
    [warp] = propose(in_order(side * np.random.default_rng(0).lognormal(size=(500, 1))))
    x = np.sinh(np.linspace(-12, 12, 500))
    assert_allclose(warp.inverse(warp(x)), x, atol=1e-9)
    assert_allclose(warp.slope(x), (warp(x + 1e-5) - warp(x - 1e-5)) / 2e-5, rtol=1e-3)
    assert (warp.slope(x) > 0).all()


def test_no_warp_is_proposed_for_anomalies_ties_or_two_humps():
    r = np.random.default_rng(0)
    z, u = r.normal(size=1000), r.random(1000)
    columns = [z, z + 30 * (u < 0.03), z + 10 * (u < 0.2), r.poisson(1, 1000), z**2 * (u < 0.3)]
    assert propose(in_order(np.column_stack(columns))) == []


@pytest.mark.parametrize("kept", [0.975, 1])
def test_the_fit_takes_three_passes_however_the_rows_are_cut(kept):
    r = np.random.default_rng(0)
    X = np.exp(r.normal(size=(12_000, 3)) + r.normal(size=(12_000, 1)))
    X[r.random(X.shape) < 0.02] = np.nan
    settings = {"diagonal": False, "kept": kept, "gaussianize": True, "partition": None, "seed": 0}
    rows = UnevenRows(X)
    uneven, even = fit_detector(rows, **settings), fit_detector(MemoryRows(X), **settings)
    assert_allclose(uneven.detector.log_density(X), even.detector.log_density(X), atol=1e-9)
    assert uneven.threshold(0.001) == pytest.approx(even.threshold(0.001))
    assert rows.passes == 3
