import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import datasets
from sklearn.metrics import roc_auc_score
from sklearn.mixture import GaussianMixture

from leastloss import GaussianDetector, InputError


@pytest.fixture
def r():
    return np.random.default_rng(0)


def correlated(r, n, d):
    return r.normal(size=(n, d)) + r.normal(size=(n, 1))


def flagged(model, X):
    return model.predict(X) == -1


def groups(r, n):
    which = r.choice(3, n, p=[0.6, 0.3, 0.1])
    centres = np.array([[0, 0, 0], [12, 0, 5], [0, 20, 0]])
    return centres[which] + r.normal(size=(n, 3)) * np.array([1, 0.3, 2])[which, None]


@pytest.mark.parametrize("n", [50, 25_000])
def test_the_textbook_settings_equal_scipy(r, n):
    X = np.exp(correlated(r, n, 5) / 2) * [1, 1e-6, 1e6, 3, 1] + [0, 0, 0, 1000, 0]
    diagonal = GaussianDetector("diagonal", robust=False).fit(X)
    expected = stats.norm.logpdf(X, X.mean(axis=0), X.std(axis=0)).sum(axis=1)
    assert_allclose(diagonal.score_samples(X), expected, rtol=0, atol=1e-10)

    Z = X / X.std(axis=0)  # SciPy takes columns of such different sizes for singular
    density = stats.multivariate_normal(Z.mean(axis=0), np.cov(Z.T, bias=True))
    expected = density.logpdf(Z) - np.log(X.std(axis=0)).sum()
    full = GaussianDetector(robust=False).fit(X)
    assert_allclose(full.score_samples(X), expected, rtol=0, atol=1e-10)


def test_the_plain_threshold_is_hotellings(r):
    model = GaussianDetector(robust=False).fit(correlated(r, n := 60, d := 7))
    distance = 2 * (model.score_samples([model.location_])[0] - model.threshold_)
    assert distance == pytest.approx(d * (n + 1) / (n - d) * stats.f.isf(0.001, d, n - d))


@pytest.mark.parametrize("robust", [True, False])
@pytest.mark.parametrize("covariance", ["full", "diagonal"])
@pytest.mark.parametrize(("n", "d"), [(100, 10), (500, 50), (20_000, 6)])
def test_clean_rows_are_flagged_at_the_stated_rate(r, n, d, covariance, robust):
    model, own, new = GaussianDetector(covariance, robust=robust, false_alarm_rate=0.02), [], []
    for _ in range(max(12_000 // n, 1)):
        X = correlated(r, 2 * n, d) if covariance == "full" else r.normal(size=(2 * n, d))
        own.append(model.fit_predict(X[:n]) == -1)
        new.append(flagged(model, X[n:]))
    assert [np.mean(own), np.mean(new)] == pytest.approx([0.02, 0.02], rel=0.3)
    assert (model.flagged_share_, model.threshold_rule_) == (own[-1].mean(), "gaussian")


@pytest.mark.parametrize("d", [2, 10])
def test_a_fit_to_thirty_rows_flags_new_rows_at_the_stated_rate(r, d):
    model, draws = GaussianDetector(false_alarm_rate=0.01), range(400)
    rates = [flagged(model.fit(correlated(r, 30, d)), correlated(r, 500, d)).mean() for _ in draws]
    assert np.mean(rates) == pytest.approx(0.01, rel=0.25)


@pytest.mark.parametrize("d", [2, 50])
def test_about_none_of_500_clean_rows_is_flagged(r, d):
    X = r.normal(size=(500, d))
    assert flagged(GaussianDetector().fit(X), X).sum() <= 3


def test_a_heavy_tail_sets_its_own_threshold(r):
    X = r.normal(size=(8000, 6)) / np.sqrt(r.chisquare(5, (8000, 1)))
    model = GaussianDetector().fit(X[:4000])
    assert model.threshold_rule_ == "tail"
    bare = 2 * (model.score_samples([model.location_]) - model.score_samples(X[4000:]))
    assert flagged(model, X[4000:]).mean() < 0.02 < (bare > stats.chi2.isf(0.001, 6)).mean() / 3


def test_a_tail_without_a_gap_is_not_flagged_wholesale(r):
    X = np.column_stack([r.normal(size=(5000, 8)), r.poisson(r.lognormal(0, 1.5, 5000))])
    assert GaussianDetector().fit(X).flagged_share_ < 0.055


def test_a_threshold_of_ones_own_is_a_log_density(r):
    model = GaussianDetector(threshold=-6.5).fit(X := correlated(r, 200, 3))
    assert_array_equal(flagged(model, X), model.score_samples(X) < -6.5)
    assert model.flagged_share_ == flagged(model, X).mean() > 0


def test_the_density_of_400_columns_does_not_underflow(r):
    model = GaussianDetector("diagonal").fit(r.normal(0, 50, (20_000, 400)))
    scores = model.score_samples([np.zeros(400), np.full(400, 500)])
    assert_allclose(scores, [-1932, -21932], rtol=0.015)


@pytest.mark.parametrize("typo", [1e6, 1e300])
def test_a_mistyped_cell_does_not_hide_its_column(r, typo):
    X = r.normal(size=(500, 4))
    X[[7, 9], 2] = typo, 10
    model = GaussianDetector().fit(X)
    assert model.score_samples(X).argsort()[:2].tolist() == [7, 9]
    assert flagged(model, X)[[7, 9]].all()
    assert model.explain(X[[7]])["expected"][0] == pytest.approx(0, abs=0.5)


@pytest.mark.parametrize("count", [100, 200])
def test_a_clump_of_anomalies_cannot_mask_itself(r, count):
    X = correlated(r, 1000, 5)
    X[:count] = [9, -9, 9, 0, 0] + 0.3 * r.normal(size=(count, 5))
    assert not flagged(GaussianDetector(robust=False).fit(X), X)[:count].any()
    found = flagged(GaussianDetector().fit(X), X)
    assert found[:count].all()
    assert found[count:].mean() < 0.005


def test_only_the_full_covariance_catches_an_odd_combination(r):
    X = r.normal(size=(500, 1)) + 0.15 * r.normal(size=(500, 2))
    assert flagged(GaussianDetector().fit(X), [[1.5, -1.5]])
    assert not flagged(GaussianDetector("diagonal").fit(X), [[1.5, -1.5]])


@pytest.mark.parametrize("robust", [True, False])
@pytest.mark.parametrize("covariance", ["full", "diagonal"])
def test_awkward_columns_neither_break_the_fit_nor_raise_alarms(r, covariance, robust):
    a, b = r.normal(size=(2, 1000))
    binary, sparse = r.random(1000) < 0.08, r.uniform(1, 2, 1000) * (r.random(1000) < 0.15)
    X = np.column_stack([a, b, a + b, binary, sparse, np.zeros(1000), [0.3, 0.1 + 0.2] * 500])
    model = GaussianDetector(covariance, robust=robust).fit(X)
    assert model.flagged_share_ < 0.015
    odd = np.tile([0, 0, 0, 0, 0, 0, 0.3], (4, 1))
    odd[[1, 2, 3], [0, 5, 6]] = 9, 1, 0.4
    assert flagged(model, odd).tolist() == [False, True, True, True]


@pytest.mark.parametrize("robust", [True, False])
def test_more_columns_than_rows(r, robust):
    model = GaussianDetector(robust=robust).fit(r.normal(size=(40, 120)))
    new = r.normal(size=(500, 120))
    new[0, 5] = 25
    assert flagged(model, new)[0]
    assert flagged(model, new).mean() < 0.03


def test_identical_rows_are_all_normal():
    model = GaussianDetector().fit(np.ones((30, 3)))
    assert flagged(model, [[1, 1, 1], [1, 2, 1]]).tolist() == [False, True]


def test_a_skewed_column_far_from_zero_is_gaussianised(r):
    x = 5000 + r.exponential(20, (40, 1))
    z = GaussianDetector().fit(x).gaussianized(x).ravel()
    assert len(np.unique(z)) == 40
    assert z.std() == pytest.approx(1, abs=0.05)
    assert abs(stats.skew(z)) < 0.5


def test_transforms_spare_a_normal_long_tail_and_still_catch_what_is_beyond_it(r):
    Z = correlated(r, 6000, 3)
    X = np.column_stack([np.exp(Z[:, 0]), Z[:, 1], -np.exp(Z[:, 2])])
    model = GaussianDetector().fit(X[:2000])
    assert model.transforms_ == {"x0": "log", "x2": "log"}
    assert flagged(model, X[2000:]).mean() < 0.004
    assert flagged(model, [[1e3, 0, -1], [-5, 0, -1], [1, 0, 5]]).all()
    assert not GaussianDetector(gaussianize=False).fit(X).transforms_


def test_transforms_are_refused_where_they_would_bend_a_linear_relation(r):
    parts = r.gamma(2, size=(2000, 3))
    assert GaussianDetector().fit(parts).transforms_
    assert not GaussianDetector().fit(np.column_stack([parts, parts.sum(axis=1)])).transforms_


def test_a_planted_cell_is_named_with_a_range_around_its_true_value(r):
    Z = correlated(r, 1200, 12)
    columns, rows = r.integers(0, 12, 200), np.arange(200)
    true = np.exp(Z[rows, columns] / 2)
    Z[rows, columns] += 8
    model = GaussianDetector().fit(np.exp(Z[200:] / 2))
    top = model.explain(np.exp(Z[:200] / 2)).group_by("row", maintain_order=True).first()
    assert top["column"].to_list() == [f"x{j}" for j in columns]
    assert ((top["low"].to_numpy() < true) & (top["high"].to_numpy() > true)).mean() > 0.9


def test_expectations_are_the_regression_on_the_other_columns(r):
    X = correlated(r, 300, 4)
    model = GaussianDetector(robust=False).fit(pl.DataFrame(X, list("abcd"), orient="row"))
    found = model.explain(pl.DataFrame(X, list("abcd"), orient="row"))
    others = np.column_stack([X[:, 1:], np.ones(300)])
    fitted = others @ np.linalg.lstsq(others, X[:, 0])[0]
    own = found.filter(column="a")
    assert_allclose(own["expected"], fitted, atol=1e-10)
    assert_allclose(own["high"] - fitted, 1.96 * (X[:, 0] - fitted).std(), rtol=1e-4)
    assert_allclose(found.group_by("row").agg(pl.sum("share"))["share"], 1)


@pytest.mark.parametrize("robust", [True, False])
def test_gaps_bias_neither_the_fit_nor_the_rate(r, robust):
    X = correlated(r, 24_000, 4)
    X[X[:, 1] > 0.5, 0] = np.nan  # the known values of this column are too low
    X[:, 2:][r.random((len(X), 2)) < 0.2] = np.nan
    model = GaussianDetector(robust=robust, false_alarm_rate=0.02).fit(X[:12_000])
    assert_allclose(model.location_, 0, atol=0.06)
    assert_allclose(model.covariance_, np.eye(4) + 1, atol=0.13)
    for rows in np.isnan(X).sum(axis=1) == np.arange(3)[:, None]:
        assert 0.008 < flagged(model, X[rows]).mean() < 0.03
    assert flagged(model, [[np.nan] * 4, [np.nan, 9, np.nan, np.nan]]).tolist() == [False, True]


def test_the_plain_mixture_reaches_scikit_learns_likelihood(r):
    X = groups(r, 1500) / [3, 3, 1] + r.normal(size=(1500, 3))
    peer = GaussianMixture(3, tol=1e-9, max_iter=1000, random_state=0).fit(X)
    model = GaussianDetector(robust=False, n_components=3).fit(X)
    assert model.score(X) == pytest.approx(peer.score(X), abs=1e-6)


def test_a_mixture_flags_what_lies_between_groups_and_little_else(r):
    X, between = groups(r, 2000), [[6, 0, 2.5]]
    X[:20] = r.uniform(-1e4, 1e4, (20, 3))
    model = GaussianDetector(n_components=3, false_alarm_rate=0.01).fit(X)
    assert_allclose(np.sort(model.weights_), [0.1, 0.3, 0.6], atol=0.03)
    assert flagged(model, X[:20]).all()
    assert flagged(model, between)
    assert not flagged(GaussianDetector().fit(X), between)
    assert flagged(model, groups(r, 20_000)).mean() == pytest.approx(0.01, rel=0.35)


def test_a_small_clump_gets_no_component_of_its_own(r):
    X = r.normal(size=(1000, 1)) * 0.1 + r.choice([0, 1], (1000, 1))
    X[:10] = 50
    with pytest.warns(UserWarning, match="Only 2 of the 3 groups"):
        assert (GaussianDetector(n_components=3).fit_predict(X)[:10] == -1).all()


@pytest.mark.parametrize(
    ("settings", "X", "message"),
    [
        ({}, [[1.0, 2.0]], "too few rows"),
        ({}, [[1, 2], [3, np.inf], [np.nan, 1]], "infinity in row 1, column 1"),
        ({}, [[1, np.nan], [3, np.nan]], "Column 1 of X is NaN"),
        ({}, [[1, 1e200], [3, 3e200]], "Column 1 of X is too large"),
        ({"robust": False}, [[x] for x in [*range(50), 1e200]], "Column 0 of X is too large"),
        ({"false_alarm_rate": 1}, [[1], [2]], "false_alarm_rate must be"),
        ({"covariance": "tied"}, [[1], [2]], "covariance must be"),
    ],
)
def test_bad_input_is_named(settings, X, message):
    with pytest.raises(InputError, match=message):
        GaussianDetector(**settings).fit(X)


@pytest.mark.parametrize("load", [datasets.load_wine, datasets.load_iris])
def test_a_class_made_rare_is_found(load):
    X, y = load(return_X_y=True)
    rows = (y != 2) | (np.cumsum(y == 2) <= 5)
    assert roc_auc_score(y[rows] != 2, GaussianDetector().fit(X[rows]).score_samples(X[rows])) > 0.9


def test_the_default_ranks_the_public_sets_well_with_few_false_alarms(shared):
    areas, alarms = [], []
    for path in (shared / "data" / "anomaly").glob("*.parquet"):
        table = pl.read_parquet(path)
        X, normal = table.drop("label"), table["label"].to_numpy() == 0
        margins = GaussianDetector().fit(X).decision_function(X)
        areas.append(roc_auc_score(normal, margins))
        alarms.append((margins[normal] < 0).mean())
    assert len(areas) == 14
    assert np.mean(areas) >= 0.9
    assert np.median(alarms) < 0.02


def test_a_few_rows_over_many_powers_of_ten_are_not_anomalies():
    samples = (np.random.default_rng(seed).lognormal(0, 3, (62, 3)) for seed in range(10))
    assert np.mean([GaussianDetector().fit_predict(X) < 0 for X in samples]) < 0.015
