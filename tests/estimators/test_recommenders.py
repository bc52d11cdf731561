"""The contract that all three recommenders keep, and then what each one minimises."""

import datetime
import pickle
import tracemalloc
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from polars.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.utils import estimator_checks

from leastloss import ContentRecommender, ImplicitFactorization, InputError, MatrixFactorization
from tests.ratings import planted

X, RATINGS, WHOLE, VECTORS = planted(noise=0.3)
Y = RATINGS - RATINGS.min() + 1  # so that they can be strengths as well
UNSEEN = np.argwhere(~np.isin(np.arange(WHOLE.size), X @ [60, 1]).reshape(WHOLE.shape))


def rmse(errors):
    return np.sqrt(np.mean(np.square(errors)))


def recommenders(name=lambda item: item, vectors=VECTORS):
    return {
        "gibbs": MatrixFactorization(4, max_iter=25),
        "als": MatrixFactorization(4, solver="als"),
        "gradient": MatrixFactorization(4, solver="gradient", max_iter=30),
        "implicit": ImplicitFactorization(4),
        "content": ContentRecommender({name(item): row for item, row in enumerate(vectors)}),
    }


@pytest.fixture(params=list(recommenders()))
def kind(request):
    return request.param


@pytest.fixture
def model(kind):
    return recommenders()[kind]


@pytest.fixture
def fitted(model):
    return clone(model).fit(X, Y)


@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_estimator_tags_renamed",
        "check_valid_tag_types",
        "check_mixin_order",
        "check_no_attributes_set_in_init",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
        "check_estimators_unfitted",
        "check_fit2d_1feature",
        "check_fit1d",
    ],
)
@pytest.mark.parametrize(
    "estimator", [MatrixFactorization, ImplicitFactorization, ContentRecommender]
)
def test_scikit_learns_checks_that_need_no_matrix_of_features(estimator, check):
    model = estimator([[0, 1.0]]) if estimator is ContentRecommender else estimator()
    getattr(estimator_checks, check)(estimator.__name__, model)


def test_fitting_returns_the_model_and_changes_neither_parameters_nor_data(model):
    before, pairs, y = repr(model), X.copy(), Y.copy()
    assert model.fit(pairs, y) is model
    assert (repr(model), model.n_features_in_) == (before, 2)
    assert_array_equal(pairs, X)
    assert_array_equal(y, Y)
    assert_frame_equal(pickle.loads(pickle.dumps(model)).recommend(), model.recommend())


def test_a_pickle_holds_nothing_that_requests_laid_out_for_this_processor(fitted):
    fitted.recommend(3), fitted.similar_items(3)
    fitted.add_user(-1, [1, 2], [3, 4])
    saved = pickle.dumps(fitted)
    assert b"_panels" not in saved
    assert_frame_equal(pickle.loads(saved).recommend([3, -1]), fitted.recommend([3, -1]))


def test_nothing_is_answered_before_a_fit_or_after_a_failed_one(fitted):
    with pytest.raises(InputError):
        fitted.fit(X, Y[:-1])
    for ask in fitted.recommend, fitted.similar_items, lambda: fitted.add_user(-1, [1], [1]):
        with pytest.raises(NotFittedError):
            ask()


def test_lists_hold_the_best_scores_among_unseen_items(fitted):
    lists = fitted.recommend(n=5)
    every = pl.DataFrame(
        {"user": UNSEEN[:, 0], "item": UNSEEN[:, 1], "score": fitted.predict(UNSEEN)}
    )
    wanted = (
        every.sort("user", "score", descending=[False, True])
        .group_by("user", maintain_order=True)
        .head(5)
    )
    assert_allclose(lists["score"], wanted["score"], atol=1e-5)
    assert lists.join(every, ["user", "item"], "anti").is_empty()
    assert lists["rank"].to_list() == [1, 2, 3, 4, 5] * 80
    assert not lists["fallback"].any()


def test_the_reason_is_the_most_similar_item_that_the_user_liked(fitted, kind):
    liked = X[(X[:, 0] == 3) & ((Y.mean() <= Y) | (kind == "implicit")), 1]
    for item, because in fitted.recommend(3).select("item", "because").iter_rows():
        near = fitted.similar_items(item, 60).filter(
            pl.col("similar").is_in(liked), pl.col("similarity") > 0
        )
        assert because == near["similar"].first()


def test_one_row_or_list_is_the_same_as_in_a_batch(fitted):
    assert fitted.predict(X[7:8]) == fitted.predict(X)[7]
    assert_frame_equal(fitted.recommend(9), fitted.recommend().filter(user=9))
    assert fitted.recommend([]).is_empty()


def test_a_user_with_one_unseen_item_gets_one(model):
    pairs = np.vstack([X, [[99, item] for item in range(60) if item != 17]])
    assert model.fit(pairs, np.append(Y, Y[:59])).recommend(99, 3)["item"].to_list() == [17]


def test_similar_items_leave_out_the_item_itself(fitted):
    near = fitted.similar_items(n=100)
    assert len(near) == 60 * 59
    assert (near["item"] != near["similar"]).all()
    assert near.filter(item=0)["similarity"].is_sorted(descending=True)


def test_strangers_get_a_fallback_that_is_marked(fitted):
    pairs = [[1, 1], ["who", 1], [1, "what"], [None, None]]
    assert fitted.is_fallback(pairs).tolist() == [False, True, True, True]
    assert np.isfinite(fitted.predict(pairs)).all()
    assert fitted.recommend([1, "who"], 2)["fallback"].to_list() == [False, False, True, True]
    near = fitted.similar_items("what", 1)
    assert near.row(0) == ("what", 1, np.bincount(X[:, 1]).argmax(), None, True)


def test_ids_are_the_same_as_numbers_and_as_text(fitted, model):
    for pairs in X.astype(str), X.astype(float), pd.DataFrame(X).astype("category"), X.tolist():
        assert_array_equal(fitted.predict(pairs), fitted.predict(X))
        assert_array_equal(model.fit(pairs, Y).predict(X), fitted.predict(X))


@pytest.mark.parametrize(
    "name",
    [
        lambda n: "7".zfill(n + 1),
        lambda n: 2**62 + n,
        lambda n: 2**70 + n,
        lambda n: n / 4 - 3,
        lambda n: (n, "a"),
        lambda n: uuid.UUID(int=n),
        lambda n: datetime.date(2024, 1, 1) + datetime.timedelta(n),
        lambda n: n if n % 2 else f"<é{n}>",
    ],
)
def test_ids_of_any_type_stay_distinct(kind, name):
    pairs = pd.DataFrame([[name(user), name(item)] for user, item in X.tolist()], dtype=object)
    model = recommenders(name)[kind].fit(pairs, Y)
    assert (len(model.users_), len(model.items_)) == (80, 60)
    assert not model.recommend([name(5)])["fallback"].any()
    assert not model.is_fallback(model.recommend().select("user", "item")).any()


def test_named_columns_are_matched_by_name(model):
    frame = pl.DataFrame(X, ["who", "what"])
    model.fit(frame, Y)
    assert_array_equal(model.predict(frame.select("what", "who").to_pandas()), model.predict(X))


def test_row_order_and_thread_count_change_no_bit(kind, monkeypatch):
    pairs, y, _, vectors = planted(900, 200, share=0.3)
    model, order = recommenders(vectors=vectors)[kind], np.random.default_rng(0).permutation(len(y))
    found = []
    for threads, rows in ("1", slice(None)), ("3", order):
        monkeypatch.setenv("LEASTLOSS_NUM_THREADS", threads)
        found.append(model.fit(pairs[rows], np.abs(y)[rows]).recommend())
    assert_frame_equal(*found, check_exact=True)


@pytest.mark.parametrize(("shift", "factor"), [(0, 1e-9), (0, 1e9), (1e9, 1)])
def test_any_rating_scale_gives_the_same_model(fitted, model, kind, shift, factor):
    shift = 0 if kind == "implicit" else shift
    scores = model.fit(X, shift + factor * Y).predict(UNSEEN)
    restored = scores if kind == "implicit" else (scores - shift) / factor
    assert_allclose(restored, fitted.predict(UNSEEN), atol=2e-3)


def test_a_missing_rating_or_id_is_left_out_and_counted(fitted, model):
    with pytest.warns(UserWarning, match=f"Left out 2 of {len(Y) + 2:,} rows"):
        model.fit([*X.tolist(), [0, 59], [None, 3]], [*Y, np.nan, 2])
    assert model.n_left_out_ == 2
    assert_frame_equal(model.recommend(), fitted.recommend())


def test_repeated_ratings_are_averaged_and_repeated_events_add_up(fitted, model, kind):
    parts = [Y[:50] / 4, Y[:50] * 3 / 4] if kind == "implicit" else [Y[:50] - 1, Y[:50] + 1]
    model.fit(np.vstack([X[:50], X]), np.concatenate([*parts, Y[50:]]))
    assert model.n_repeats_ == 50
    assert_allclose(model.predict(UNSEEN), fitted.predict(UNSEEN), atol=1e-3)


def test_an_added_user_is_like_their_twin_and_changes_nobody_else(fitted):
    before, own = fitted.recommend(), X[:, 0] == 4
    fitted.add_user("twin", X[own, 1], Y[own])
    unseen = UNSEEN[UNSEEN[:, 0] == 4]
    original, twin = (
        fitted.predict(unseen),
        fitted.predict([["twin", item] for item in unseen[:, 1]]),
    )
    assert rmse(twin - original) < 0.15 * original.std()
    assert set(fitted.recommend("twin", 60)["item"]) == set(unseen[:, 1])
    assert_frame_equal(fitted.recommend(range(80)), before)
    with pytest.raises(InputError, match="already known"):
        fitted.add_user("4", [1], [2])
    with pytest.raises(InputError, match="any item that the model knows"):
        fitted.add_user("other", ["what"], [2])


@pytest.mark.parametrize("pairs", [[[0, 0]], [[0, 0], [0, 1]], [[0, 0], [1, 0]], X[:200]])
def test_tiny_or_constant_ratings_are_fitted(model, kind, pairs):
    scores = model.fit(pairs, np.full(len(pairs), 4.0)).predict([[0, 0], [500, 500]])
    assert np.isfinite(scores).all() if kind == "implicit" else (scores == 4).all()
    assert 0 not in model.recommend(0)["item"]


@pytest.mark.parametrize(
    ("pairs", "y", "message"),
    [
        (X[:, [0, 1, 1]], Y, "2 columns"),
        (X, Y[1:], "inconsistent"),
        (X, np.append(np.inf, Y[1:]), "infinite in row 0"),
        (X, np.full(len(Y), np.nan), "no row"),
        (X, ["good"] * len(Y), "could not convert"),
        (X[:0], Y[:0], "no row"),
    ],
)
def test_bad_input_gets_a_clear_error(model, pairs, y, message):
    with pytest.raises(InputError, match=message):
        model.fit(pairs, y)


@pytest.mark.parametrize(
    "model",
    [
        MatrixFactorization(-1),
        MatrixFactorization(solver="sgd"),
        MatrixFactorization(alpha=3),
        MatrixFactorization(solver="als", alpha=0),
        MatrixFactorization(max_iter=0),
        ImplicitFactorization(confidence=0),
        ContentRecommender(),
        ContentRecommender([[1, 2.0], ["1", 3.0]]),
        ContentRecommender([[1, "Action"]]),
        ContentRecommender([["other", 1.0]]),
    ],
)
def test_bad_parameters_are_refused(model):
    with pytest.raises(InputError):
        model.fit(X, Y)


def test_lists_for_everybody_need_no_matrix_of_scores():
    pairs = np.random.default_rng(0).integers(5_000, size=(30_000, 2))
    model = ImplicitFactorization(8, max_iter=1).fit(pairs)
    model.recommend(1)
    tracemalloc.start()
    model.recommend()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5_000**2 * 4 / 10


@pytest.mark.parametrize(
    "model",
    [
        MatrixFactorization(),
        MatrixFactorization(2, solver="als", alpha=1e-3, max_iter=40),
        MatrixFactorization(2, solver="gradient", alpha=1e-3),
    ],
)
def test_a_planted_matrix_is_recovered(model):
    pairs, y, whole, _ = planted()
    errors = model.fit(pairs, y).predict(UNSEEN) - whole[*UNSEEN.T].clip(y.min(), y.max())
    assert rmse(errors) < (0.05 if model.solver == "gibbs" else 0.002) * y.std()


@pytest.mark.parametrize("solver", ["als", "gradient"])
def test_the_loss_curve_falls_to_the_stated_objective(solver):
    model = MatrixFactorization(3, solver=solver, alpha=6, max_iter=20).fit(X, Y)
    p, q, a, b = model.user_factors_, model.item_factors_, model.user_biases_, model.item_biases_
    errors = Y - (model.intercept_ + p @ q.T + a[:, None] + b)[*X.T]
    squares = (errors @ errors + 4 * (a @ a + b @ b)) / Y.var()
    assert_allclose(
        model.loss_curve_[-1], squares + 6 * np.sum(np.vstack([p, q]) ** 2) / Y.std(), 1e-4
    )
    assert (np.diff(model.loss_curve_) < 1e-3).all()


def test_uncertainty_is_calibrated_and_grows_for_strangers():
    pairs, y, _, _ = planted(300, 200, share=0.15, noise=0.5)
    held = np.arange(len(y)) % 5 == 0
    model = MatrixFactorization().fit(pairs[~held], y[~held])
    predictions, stds = model.predict(pairs[held], return_std=True)
    assert 0.85 < rmse((y[held] - predictions) / stds) < 1.1
    model.add_user("new", [1, 2, 3], [3, 3, 4])
    known, added, stranger = model.predict([[0, 0], ["new", 0], ["who", 0]], return_std=True)[1]
    assert known < added < stranger
    assert model.user_factors_.shape == (301, 16)
    with pytest.raises(InputError, match="gibbs"):
        MatrixFactorization(solver="als").fit(X, Y).predict(X, return_std=True)


def test_a_grid_search_finds_the_better_penalty():
    search = GridSearchCV(
        MatrixFactorization(2, solver="als"),
        {"alpha": [1000, 1]},
        cv=KFold(3, shuffle=True, random_state=0),
    )
    assert search.fit(X, Y).best_params_ == {"alpha": 1}


def test_implicit_factors_make_the_dense_objective_stationary():
    model = ImplicitFactorization(5, alpha=3, confidence=4, max_iter=100).fit(X, Y)
    p, q = model.user_factors_, model.item_factors_
    happened, weights = np.zeros(WHOLE.shape), np.ones(WHOLE.shape)
    happened[*X.T], weights[*X.T] = 1, 1 + 4 * np.log2(1 + Y / np.median(Y))
    errors = happened - p @ q.T
    assert_allclose(
        model.loss_curve_[-1],
        np.sum(weights * errors**2) + 3 * np.sum(np.vstack([p, q]) ** 2),
        1e-4,
    )
    assert_allclose((weights * errors).T @ p, 3 * q, atol=0.1)
    assert_allclose((weights * errors) @ q, 3 * p, atol=0.1)


def test_implicit_lists_stay_within_a_users_own_kind():
    pairs = X[X[:, 0] % 3 == X[:, 1] % 3]
    lists = ImplicitFactorization().fit(pairs).recommend(n=3)
    assert (lists["user"] % 3 == lists["item"] % 3).all()
    with pytest.raises(InputError, match="cannot be negative"):
        ImplicitFactorization().fit(X, Y - 3)


def test_content_coefficients_are_each_users_ridge_regression():
    model = recommenders()["content"].set_params(alpha=2).fit(X, Y)
    own = X[:, 0] == 6
    design = np.column_stack(
        [model.item_factors_[X[own, 1]] / np.sqrt(Y.std()), np.ones(own.sum())]
    )
    rest = Y[own] - model.intercept_ - model.item_biases_[X[own, 1]]
    wanted = np.linalg.solve(design.T @ design + np.diag([2, 2, 4]), design.T @ rest)
    assert_allclose(
        [*model.user_factors_[6] * np.sqrt(Y.std()), model.user_biases_[6]], wanted, atol=1e-4
    )


@pytest.mark.parametrize("copies", [1, 70])
def test_content_covers_unrated_items_in_any_units(copies):
    features = np.tile(VECTORS * [1e-9, 1] + [0, 1e9], copies)
    table = pl.DataFrame(features).insert_column(0, pl.Series("id", range(60)))
    model = ContentRecommender(table).fit(X[X[:, 1] >= 10], RATINGS[X[:, 1] >= 10])
    new = np.argwhere(np.ones((80, 10)))
    assert not model.is_fallback(new).any()
    assert rmse(model.predict(new) - WHOLE[*new.T]) < 0.55 * WHOLE[:, :10].std()
    assert (model.recommend()["item"] < 10).any()


@pytest.mark.parametrize(("name", "most"), [("movielens_small_ratings", 0.838), ("jester1", 4.02)])
def test_defaults_are_accurate_on_real_ratings(shared, name, most):
    table = pl.read_parquet(shared / f"data/ratings/{name}.parquet")
    held = np.random.default_rng(0).random(len(table)) < 0.2
    train, test = table.filter(~held), table.filter(held)
    model = MatrixFactorization().fit(train[:, :2], train["rating"])
    assert rmse(model.predict(test[:, :2]) - test["rating"].to_numpy()) <= most
