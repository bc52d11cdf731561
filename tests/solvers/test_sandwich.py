"""Each covariance on uneven blocks, against its formula on whole matrices."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from leastloss import InputError
from leastloss.solvers import sandwich
from leastloss.solvers.covariance import Basis, Covariance
from leastloss.solvers.least_squares import least_squares
from leastloss.solvers.linear import Problem
from tests.truth import regression
from tests.uneven import UnevenRows

N = 80
FIRM, YEAR = np.arange(N) // 7, np.arange(N) % 5


def fit_scores(X, y, weights=None, groups=None, intercept=True):
    rows = UnevenRows(X, y, weights, groups)
    fit = least_squares(Problem.of(rows, intercept))
    basis = Basis(fit.moments, fit.factor, intercept)
    return fit, sandwich.Scores(rows, basis, lambda block: fit.residuals(block)[:, 0])


class Textbook:
    def __init__(self, intercept, weighted):
        X, y, weights = regression(N)
        weights[:3] = weights[40:50] = 0
        self.data, self.intercept = (X, y, weights if weighted else None), intercept
        root = np.sqrt(weights) if weighted else np.ones(N)
        self.counted = root > 0
        A = (np.column_stack([np.ones(N), X])[:, 1 - intercept :] * root[:, None])[self.counted]
        self.A, self.y, (self.n, self.k) = A, (y * root)[self.counted], A.shape
        self.bread = np.linalg.inv(A.T @ A)
        self.coef = self.bread @ A.T @ self.y
        self.residuals = self.y - A @ self.coef

    def scores(self, groups=None):
        return fit_scores(*self.data, groups, self.intercept)[1]

    def within(self, keys):
        """Which pairs of rows share a cluster, times the small-sample factor."""
        keys = np.where(keys < 0, -1 - np.arange(N), keys)[self.counted]
        count = len(set(keys))
        return (keys[:, None] == keys) * count / (count - 1) * (self.n - 1) / (self.n - self.k)

    def check(self, found, covariance_of_errors):
        expected = self.bread @ self.A.T @ covariance_of_errors @ self.A @ self.bread
        assert_allclose(found.standard_errors(), np.sqrt(expected.diagonal()), 1e-9)
        slopes, of_slopes = self.coef[-4:], expected[-4:, -4:]
        f = slopes @ np.linalg.solve(of_slopes, slopes) / 4
        is_definite = np.linalg.eigvalsh(of_slopes)[0] > 0
        assert_allclose(found.wald(slopes), f if is_definite else np.nan, 1e-7)

    def check_pairs(self, found, pairs):
        self.check(found, pairs * np.outer(self.residuals, self.residuals))


@pytest.fixture(params=[(True, True), (True, False), (False, True), (False, False)], ids=str)
def book(request):
    return Textbook(*request.param)


def test_a_classical_covariance_is_a_multiple_of_the_bread(book):
    book.check(Covariance("classical", book.scores().basis, 3.0, 1), 3 * np.eye(book.n))


def test_hc1_weighs_each_squared_residual_alike(book):
    found = sandwich.hc1(book.scores())
    book.check_pairs(found, np.eye(book.n) * book.n / (book.n - book.k))
    assert found.df == book.n - book.k


def test_hc3_inflates_residuals_by_their_leverage(book):
    leverage = (book.A @ book.bread * book.A).sum(axis=1)
    book.check_pairs(sandwich.hc3(book.scores()), np.diag((1 - leverage) ** -2))


@pytest.mark.parametrize("keys", [FIRM, YEAR, np.where(YEAR < 2, -1, FIRM), np.full(N, -1)])
def test_clusters_may_span_blocks_or_be_single_rows(book, keys):
    book.check_pairs(sandwich.clustered(book.scores(keys)), book.within(keys))


def test_two_way_clusters_count_each_pair_of_rows_once(book):
    both = FIRM * 5 + YEAR
    found = sandwich.clustered(book.scores(np.column_stack([FIRM, YEAR, both])))
    book.check_pairs(found, book.within(FIRM) + book.within(YEAR) - book.within(both))
    assert found.df == 4


@pytest.mark.parametrize("lags", [None, 0, 1, 7, 60])
def test_newey_west_reaches_across_blocks_shorter_than_its_lags(book, lags):
    apart = abs(np.arange(book.n)[:, None] - np.arange(book.n))
    bartlett = np.maximum(1 - apart / (4 if lags is None else lags + 1), 0)
    book.check_pairs(sandwich.newey_west(book.scores(), lags), bartlett)


def test_one_cluster_or_too_many_lags_is_refused(book):
    with pytest.raises(InputError, match="two clusters"):
        sandwich.clustered(book.scores(np.zeros(N)))
    with pytest.raises(InputError, match="max_lags"):
        sandwich.newey_west(book.scores(), book.n)


def test_a_row_of_leverage_one_gives_hc1_and_no_error_for_its_own_term():
    X, y, _ = regression(N)
    X[:, 1] = np.arange(N) == 9
    _, scores = fit_scores(X, y)
    found, expected = sandwich.hc3(scores), sandwich.hc1(scores).standard_errors()
    expected[2] = np.nan
    assert found.kind == "hc1"
    assert_array_equal(found.standard_errors(), expected)


def test_a_redundant_column_has_no_error_and_changes_no_other():
    X, y, _ = regression(N)
    expected = sandwich.hc3(fit_scores(X, y)[1]).standard_errors()
    found = sandwich.hc3(fit_scores(np.insert(X, 2, X[:, 0] - X[:, 1], axis=1), y)[1])
    assert_allclose(found.standard_errors(), np.insert(expected, 3, np.nan), 1e-10)


def test_too_few_clusters_for_the_slopes_give_no_f_statistic():
    fit, scores = fit_scores(*regression(N), groups=np.arange(N) % 3)
    assert np.isnan(sandwich.clustered(scores).wald(fit.coef[:, 0]))
