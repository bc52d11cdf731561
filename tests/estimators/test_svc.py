"""The kernel SVM, against LIBSVM as scikit-learn wraps it."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel

from leastloss import SVC, InputError, LinearSVC


def blobs(n=240, k=2, d=4):
    rng = np.random.default_rng(0)
    y = rng.integers(0, k, n)
    return rng.normal(size=(n, d)) + rng.normal(size=(k, d))[y], y


@pytest.mark.parametrize("cells", [[1e3], [1e6, -1e9, 1e4]])
def test_mistyped_cells_do_not_set_the_width_of_the_kernel(cells):
    (X, y), n = blobs(), len(cells)
    clean = SVC().fit(X[n:], y[n:])
    X[:n, 0] = cells
    model = SVC().fit(X, y)
    assert model.gamma_ == pytest.approx(clean.gamma_)
    assert (model.predict(X[n:]) == clean.predict(X[n:])).mean() > 0.98


def dual_objective(model, gamma):
    """Summed over the pairs."""
    classes = np.repeat(np.arange(len(model.classes_)), model.n_support_)
    K, total = rbf_kernel(model.support_vectors_, gamma=gamma), 0
    for i, j in zip(*np.triu_indices(len(model.classes_), 1), strict=True):
        coef = model.dual_coef_[j - 1] * (classes == i) + model.dual_coef_[i] * (classes == j)
        [used] = coef.nonzero()
        total += coef[used] @ K[np.ix_(used, used)] @ coef[used] / 2 - np.abs(coef).sum()
    return total


@pytest.mark.parametrize("k", [2, 3, 5])
@pytest.mark.parametrize(
    "settings",
    [
        {"gamma": "scale"},
        {"gamma": 0.7, "C": 5, "class_weight": "balanced", "decision_function_shape": "ovo"},
        {"gamma": "auto", "class_weight": {0: 3}, "break_ties": True},
        {"kernel": "linear"},
        {"kernel": "poly", "gamma": 0.3, "degree": 3, "coef0": 1.5},
    ],
    ids=str,
)
def test_attributes_and_answers_are_libsvms(k, settings):
    X, y = blobs(k=k)
    new = 2 * np.random.default_rng(1).normal(size=(500, 4))
    ours, theirs = (kind(tol=1e-8, **settings).fit(X, y) for kind in (SVC, svm.SVC))
    for name in "support_", "n_support_", "support_vectors_", "classes_":
        assert_array_equal(getattr(ours, name), getattr(theirs, name))
    for name in ["dual_coef_", "intercept_", "class_weight_", "coef_"]:
        assert_allclose(getattr(ours, name, 0), getattr(theirs, name, 0), atol=2e-3)
    assert_allclose(ours.decision_function(new), theirs.decision_function(new), 1e-3, 1e-3)
    assert_array_equal(ours.predict(new), theirs.predict(new))


def test_a_tied_vote_goes_to_the_earliest_class():
    X, y = blobs(k=5, d=2)
    new = 3 * np.random.default_rng(1).normal(size=(5000, 2))
    model = SVC(C=100, tol=1e-6).fit(X, y)
    votes = model.decision_function(new).round()
    assert ((votes == votes.max(axis=1, keepdims=True)).sum(axis=1) > 1).any()
    assert_array_equal(model.predict(new), votes.argmax(axis=1))


def test_sample_weights_are_libsvms():
    X, y = blobs(k=3)
    weights = np.random.default_rng(1).uniform(0.1, 5, len(y))
    ours, theirs = (kind(gamma=0.2, tol=1e-8).fit(X, y, weights) for kind in (SVC, svm.SVC))
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)


@pytest.mark.parametrize(
    ("name", "n"),
    [("a9a", 3000), ("letter", 3000), ("magic", 4000), ("mnist5k", 1000), ("spambase", 3000)],
)
def test_real_data_gives_libsvms_objective_and_predictions(shared, name, n):
    table = pl.read_parquet(shared / f"data/classify/{name}.parquet").sample(n + 1000, seed=0)
    X, y = table.drop("label", "split", strict=False).to_numpy(), table["label"].to_numpy()
    X = X / 255 if name == "mnist5k" else X / (X.std(axis=0) + (X.std(axis=0) == 0))
    gamma = 1 / X.var(axis=0).sum()
    ours, theirs = (kind(C=5, gamma=gamma).fit(X[:n], y[:n]) for kind in (SVC, svm.SVC))
    assert dual_objective(ours, gamma) == pytest.approx(dual_objective(theirs, gamma), rel=1e-5)
    assert (ours.predict(X[n:]) == theirs.predict(X[n:])).mean() >= 0.998


def test_a9a_scores_its_published_accuracy(shared):
    table = pl.read_parquet(shared / "data/classify/a9a.parquet")
    train, test = (table.filter(split=split).drop("split") for split in ("train", "test"))
    model = SVC(C=5, gamma=1 / 123).fit(train.drop("label"), train["label"])
    assert model.score(test.drop("label"), test["label"]) == pytest.approx(0.8497, abs=3e-4)


@pytest.mark.parametrize("gamma", ["spread", "scale"])
@pytest.mark.parametrize("n_landmarks", [None, 10])
def test_a_row_of_no_weight_changes_neither_gamma_nor_the_model(gamma, n_landmarks):
    X, y = blobs(30)
    X[7], weights = 300, 1.0 * (np.arange(30) != 7)
    with_it = SVC(gamma=gamma, n_landmarks=n_landmarks).fit(X, y, weights)
    without = SVC(gamma=gamma, n_landmarks=n_landmarks).fit(X[weights > 0], y[weights > 0])
    assert with_it.gamma_ == pytest.approx(without.gamma_, rel=1e-12)
    assert_allclose(with_it.decision_function(X), without.decision_function(X), atol=1e-6)
    assert_array_equal(X[with_it.support_], without.support_vectors_)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_data_far_from_the_origin_gives_the_same_model(kernel):
    X, y = blobs()
    X = np.round(X * 1024) / 1024
    near, far = (SVC(kernel=kernel, tol=1e-8).fit(X + s, y) for s in (0, [1e11, 0, -1e9, 0]))
    found = far.decision_function(X + np.array([1e11, 0, -1e9, 0]))
    assert_allclose(found, near.decision_function(X), atol=1e-4)


@pytest.mark.parametrize("apart", [30, 200, 1e4, 1e9])
def test_groups_far_from_each_other_are_each_resolved(apart):
    X, y = blobs()
    X, shift = np.round(X * 1024) / 1024, np.arange(len(X))[:, None] % 2
    found, expected = (
        SVC(gamma=0.5, tol=1e-5).fit(X + s * shift, y).decision_function(X + s * shift)
        for s in (apart, 15)
    )
    assert_allclose(found, expected, atol=1e-4)


def test_a_linear_kernel_on_unscaled_columns_reaches_the_optimum_promptly():
    X, y = np.random.default_rng(0).normal(size=(30, 2)) * 1e4, np.arange(30) % 2
    ours, primal = SVC(kernel="linear").fit(X, y), LinearSVC(loss="hinge").fit(X, y)
    assert ours.n_iter_ < 100_000
    assert_allclose(ours.decision_function(X), primal.decision_function(X), atol=1e-2)


def test_an_unfinished_fit_warns_of_its_gap():
    with pytest.warns(ConvergenceWarning, match="stopped at a gap"):
        model = SVC(max_iter=5).fit(*blobs())
    assert (model.fit_status_, model.n_iter_.tolist()) == (1, [5])
    assert model.gap_ > model.tol


@pytest.mark.parametrize(("k", "d"), [(2, 6), (2, 200), (3, 6)])
def test_the_thread_count_changes_no_bit_of_a_large_fit(monkeypatch, k, d):
    X, y = blobs(5000, k, d)
    X += np.random.default_rng(1).normal(size=X.shape) * np.sqrt(d / 6)
    answers = []
    for count in "1", "3":
        monkeypatch.setenv("LEASTLOSS_NUM_THREADS", count)
        answers.append(SVC().fit(X, y).decision_function(X))
    assert_array_equal(*answers)


def test_sparse_and_float32_input_give_the_same_model():
    X, y = blobs()
    X = X.astype(np.float32)
    expected = SVC(tol=1e-8).fit(X.astype(float), y).decision_function(X)
    for form in X, csr_array(X):
        assert_allclose(SVC(tol=1e-8).fit(form, y).decision_function(form), expected, atol=1e-6)


@pytest.mark.parametrize("k", [2, 4])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_with_every_row_a_landmark_the_fit_is_the_exact_one(k, kernel):
    X, y = blobs(100, k)
    settings = {"kernel": kernel, "tol": 1e-8, "decision_function_shape": "ovo"}
    exact, approximate = (SVC(**settings, n_landmarks=m).fit(X, y) for m in (None, 1000))
    assert (exact.approximate_, approximate.approximate_) == (False, True)
    assert_allclose(approximate.decision_function(X), exact.decision_function(X), atol=5e-3)


def test_a_few_landmarks_come_close():
    X, y = blobs(4000, 3)
    exact, approximate = (SVC(n_landmarks=m).fit(X, y) for m in (None, 60))
    assert len(approximate.support_) == 60
    assert (approximate.predict(X) == exact.predict(X)).mean() > 0.97


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("n_landmarks", [None, 5])
def test_constant_columns_give_the_majority(kernel, n_landmarks):
    X, y = np.zeros((9, 2)), np.arange(9) % 3 == 0
    assert not SVC(kernel=kernel, n_landmarks=n_landmarks).fit(X, y).predict(X).any()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"C": 0}, "C must be a number, above 0"),
        ({"kernel": "sigmoid"}, "kernel must be one of"),
        ({"gamma": "wide"}, "gamma, unless a number"),
        ({"n_landmarks": 0}, "n_landmarks must be a whole number"),
        ({"kernel": "poly", "degree": 400, "gamma": 10}, "kernel overflows"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        SVC(**settings).fit(*blobs())


def test_one_class_and_missing_values_are_refused():
    X, y = blobs()
    model = SVC().fit(X, y)
    with pytest.raises(InputError, match="only one class"):
        SVC().fit(X, 0 * y)
    X[3, 1] = np.nan
    for use in model.predict, lambda X: SVC(gamma=1).fit(X, y):
        with pytest.raises(InputError, match="NaN in row 3, column 1"):
            use(X)
