"""KMeans as its users see it."""

import tracemalloc

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.cluster import KMeans as Peer
from sklearn.exceptions import ConvergenceWarning

from leastloss.errors import InputError
from leastloss.estimators.kmeans import KMeans
from tests.solvers.kmeans.clouds import blobs, cost, grid, same_groups, squared_distances

SETS = ["s1", "s2", "s3", "s4", "a1", "a2", "a3", "unbalance", "birch1", "birch2"]
NOISE = np.random.default_rng(0).normal(size=(600, 5))


def published(shared, name):
    """The rows, the true k, and the cost at which Lloyd's steps stop from the true means."""
    folder = shared / "data/clustering"
    _, _, k, _, best = pl.read_csv(folder / "reference.csv").row(
        by_predicate=pl.col("name") == name
    )
    path = next(folder.glob(f"{name}.*"))
    table = pl.read_csv(path) if path.suffix == ".csv" else pl.read_parquet(path)
    return table.select("x", "y").to_numpy(), k, best


@pytest.mark.parametrize("name", SETS)
def test_the_default_fit_finds_the_best_known_clustering_for_every_seed(shared, name):
    X, k, best = published(shared, name)
    assert max(KMeans(k, random_state=seed).fit(X).inertia_ for seed in range(10)) < 1.001 * best


@pytest.mark.parametrize("name", SETS[:8])
def test_automatic_k_is_the_true_one(shared, name):
    X, k, best = published(shared, name)
    model = KMeans("auto", random_state=0).fit(X)
    assert model.n_clusters_ == model.elbow_.choice == k
    assert model.inertia_ < 1.001 * best


@pytest.mark.parametrize("most", [1, 2, 10, 57, 100, 1000])
def test_uniform_noise_has_no_clear_clusters_whatever_the_range(most):
    X = np.random.default_rng(0).random((300, 2))
    model = KMeans("auto", max_clusters=most, random_state=0).fit(X)
    assert model.n_clusters_ == 1
    assert_allclose(model.cluster_centers_, [X.mean(axis=0)])


@pytest.mark.parametrize("options", [{}, {"tol": 0}, {"max_iter": 3}])
def test_from_given_centres_the_fit_is_scikit_learns(options):
    weights = np.random.default_rng(1).random(len(NOISE))
    ours, theirs = (
        kind(7, init=NOISE[:7], **options).fit(NOISE, sample_weight=weights)
        for kind in (KMeans, Peer)
    )
    assert ours.n_iter_ == theirs.n_iter_
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)
    assert_allclose(ours.transform(NOISE + 1), theirs.transform(NOISE + 1))
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert ours.score(NOISE + 1, None, weights) == pytest.approx(
        theirs.score(NOISE + 1, None, weights)
    )


@pytest.mark.parametrize("places", [(1e5, 1e5 + 4), (0, 4, 1e5, 1e5 + 4)])
@pytest.mark.parametrize("d", [1, 2, 20])
def test_float32_blobs_far_from_the_origin_are_told_apart(places, d):
    X, truth = blobs(np.outer(places, np.ones(d)), 100, 0.2)
    X = X.astype(np.float32)
    model = KMeans(len(places), random_state=0).fit(X)
    assert model.cluster_centers_.dtype == model.transform(X).dtype == np.float32
    assert same_groups(model.labels_, truth)
    assert_array_equal(model.predict(X), model.labels_)
    assert model.inertia_ == pytest.approx(cost(X, model.cluster_centers_), rel=1e-10)


@pytest.mark.parametrize("seed", range(5))
def test_blobs_that_float32_cannot_tell_apart_are_found(seed):
    X, truth = blobs(np.vstack([grid(2, 4) + far for far in (0, 1e11, -1e12)]), 30, 0.2)
    assert same_groups(KMeans(12, random_state=seed).fit_predict(X), truth)


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_every_blob_of_a_grid_is_found_for_every_seed(init):
    X, _ = blobs(grid(5, 6), 40, 0.7)
    for seed in range(30):
        centres = KMeans(25, init=init, random_state=seed).fit(X).cluster_centers_
        assert squared_distances(grid(5, 6), centres).min(axis=1).max() < 0.5


@pytest.mark.parametrize("init", ["k-means++", "random", np.arange(10.0).reshape(5, 2)])
@pytest.mark.parametrize("repeats", [4, 5000])
def test_fewer_distinct_rows_than_clusters_cost_nothing_and_warn(init, repeats):
    X = np.repeat([[0.1, 0.7], [0.3, 1e3], [-5.3, 0.2]], repeats, axis=0)
    with pytest.warns(ConvergenceWarning, match="Only 3 distinct clusters.*no more distinct rows"):
        model = KMeans(5, init=init, random_state=0).fit(X)
    assert model.inertia_ == 0
    assert model.n_iter_ < 10
    assert_array_equal(model.cluster_centers_[model.predict(X)], X)


@pytest.mark.parametrize("k", [6, "auto"])
@pytest.mark.parametrize("n_junk", [1, 30_000])
def test_rows_of_weight_zero_are_labelled_but_leave_no_trace(k, n_junk):
    X = np.vstack([np.full((n_junk, 5), 1e7), NOISE])
    weights = np.arange(len(X)) >= n_junk
    model = KMeans(k, max_clusters=9, random_state=0)
    expected = model.fit(NOISE).cluster_centers_
    assert_allclose(model.fit(X, sample_weight=weights).cluster_centers_, expected, atol=1e-12)
    assert_array_equal(model.labels_, model.predict(X))


def test_a_weight_is_as_many_repeats():
    counts = np.random.default_rng(1).integers(0, 4, len(NOISE))
    weighted = KMeans(6, random_state=0).fit(NOISE, sample_weight=counts)
    repeated = KMeans(6, random_state=0).fit(np.repeat(NOISE, counts, axis=0))
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_)


def test_more_starts_find_a_lower_cost_on_noise():
    one, many = (KMeans(12, n_init=n, random_state=0).fit(NOISE).inertia_ for n in (1, 20))
    assert many < one


@pytest.mark.parametrize(
    "form", [sparse.csr_array, sparse.csc_matrix, np.asfortranarray, pl.DataFrame]
)
def test_every_form_of_input_gives_the_same_fit(form):
    X = np.maximum(NOISE, 0)
    expected, found = (KMeans(4, random_state=0).fit(given) for given in (X, form(X)))
    assert_array_equal(found.cluster_centers_, expected.cluster_centers_)
    assert_array_equal(found.predict(form(X)), expected.labels_)


def thin_rows(n=400, offset=0.0):
    """Three groups that favour their own columns, with empty and repeated rows among them."""
    random = np.random.default_rng(0)
    favoured = np.arange(60) % 3 == np.arange(n)[:, None] % 3
    X = (random.random((n, 60)) < 0.02 + 0.4 * favoured) * random.uniform(1, 2, (n, 60))
    X[:5], X[5:9] = 0, X[9]
    X[:, 7] += offset
    return X, random.integers(0, 3, n).astype(float)


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("k", [3, 20])
def test_sparse_rows_take_the_same_steps_as_dense_ones(k, offset):
    X, weights = thin_rows(offset=offset)
    start = X[4 : 4 + k]  # with twins, which leave clusters empty
    expected, found = (
        KMeans(k, init=start, tol=0).fit(given, sample_weight=weights)
        for given in (X, sparse.csr_array(X))
    )
    assert_array_equal(found.labels_, expected.labels_)
    assert_allclose(found.cluster_centers_, expected.cluster_centers_, rtol=1e-12, atol=1e-12)
    assert_allclose(found.inertia_, expected.inertia_, rtol=1e-9)
    for method in found.predict, found.transform, found.score:
        assert_allclose(method(sparse.csr_array(X)), method(X), rtol=1e-10)


@pytest.mark.parametrize("n", [400, 12_000])
def test_a_search_on_sparse_rows_finds_the_groups_and_leaves_them_sparse(n):
    X, weights = thin_rows(n)
    wide = sparse.hstack([sparse.csr_array(X), sparse.csr_array((n, 100_000))], "csr")
    found = KMeans(3, random_state=0).fit(wide, sample_weight=weights)  # dense, up to 10 GB
    expected = KMeans(3, random_state=0).fit(X, sample_weight=weights)
    assert_allclose(found.inertia_, expected.inertia_, rtol=1e-3)


def test_sparse_rows_break_ties_as_dense_ones_and_add_up_repeated_cells():
    X = (thin_rows()[0] > 0) * 0.1
    model, once = KMeans(20, init=X[10:30]).fit(X[10:30]), sparse.csr_array(X)
    twice = sparse.csr_array((once.data.repeat(2) / 2, once.indices.repeat(2), 2 * once.indptr))
    assert_array_equal(model.predict(twice), model.predict(X))


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("method", ["fit", "predict", "transform", "score"])
def test_a_missing_value_is_named_by_every_method(form, method):
    X, _ = thin_rows()
    model = KMeans(3, random_state=0).fit(X)
    X[123, 45] = np.nan
    with pytest.raises(InputError, match="NaN in row 123, column 45"):
        getattr(model, method)(form(X))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_row_of_no_weight_adds_nothing_to_the_score_however_far_it_lies(form):
    model, X = KMeans(3, random_state=0).fit(NOISE), NOISE.copy()
    X[0, 0] = 1e200
    weights = np.minimum(np.arange(len(X)), 1)
    assert_allclose(model.score(form(X), sample_weight=weights), model.score(X[1:]))


def test_the_thread_count_changes_no_bit(monkeypatch):
    X, fits = np.random.default_rng(0).normal(size=(40_000, 30)), []
    for count in "1", "3":
        monkeypatch.setenv("LEASTLOSS_NUM_THREADS", count)
        fits.append(KMeans(5, max_iter=10, random_state=0).fit(X))
    assert_array_equal(fits[0].cluster_centers_, fits[1].cluster_centers_)
    assert fits[0].inertia_ == fits[1].inertia_


def test_a_fit_needs_less_memory_than_a_copy_of_the_rows():
    X, _ = blobs(np.random.default_rng(0).normal(size=(100, 20)) * 5, 2000, 1)
    KMeans(2).fit(X[::10].copy())  # compiles
    tracemalloc.start()
    KMeans(100, random_state=0).fit(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < X.nbytes / 2


@pytest.mark.parametrize("method", ["fit", "predict", "transform", "score"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_value_that_is_not_finite_is_named(method, value):
    X = NOISE.copy()
    X[67, 3] = value
    with pytest.raises(InputError, match="row 67, column 3"):
        getattr(KMeans(3).fit(NOISE), method)(X)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 0}, "n_clusters"),
        ({"n_clusters": "best"}, "n_clusters"),
        ({"n_clusters": 601}, "n_samples=600 should be >= n_clusters=601"),
        ({"init": "kmeans"}, "init, unless an array"),
        ({"init": len}, "init, unless an array"),
        ({"init": NOISE[:3]}, r"\(3, 5\) does not match \(8, 5\)"),
        ({"init": np.full((8, 5), np.nan)}, "init contains NaN"),
        ({"init": NOISE[:3], "n_clusters": "auto"}, "cannot start from given centres"),
        ({"n_init": 0}, "n_init"),
        ({"tol": -1}, "tol"),
        ({"random_state": "seed"}, "random_state"),
    ],
)
def test_a_bad_parameter_is_named(options, message):
    with pytest.raises(InputError, match=message):
        KMeans(**options).fit(NOISE)
