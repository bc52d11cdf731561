"""Edited attributes and odd arguments get the right answer or an `InputError`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import leastloss as ll

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 3))
Y = X @ [1.0, 2.0, 3.0] + RNG.normal(size=60)
PAIRS = np.column_stack([np.arange(60) % 11, np.arange(60) % 8])
DAYS = np.arange(60).astype("M8[D]").astype("M8[ns]")


@pytest.mark.parametrize(
    ("kind", "attribute", "method"),
    [
        (ll.LinearRegression, "coef_", "predict"),
        (ll.LogisticRegression, "coef_", "predict"),
        (ll.KMeans, "cluster_centers_", "predict"),
        (ll.KMeans, "cluster_centers_", "transform"),
        (ll.KMeans, "cluster_centers_", "score"),
        (ll.PCA, "mean_", "transform"),
        (ll.PCA, "components_", "transform"),
        (ll.PCA, "components_", "reconstruction_error"),
        (ll.PCA, "mean_", "score_samples"),
        (ll.Scaler, "mean_", "transform"),
        (ll.Scaler, "scale_", "inverse_transform"),
    ],
)
@pytest.mark.parametrize("width", [1, 6])
def test_a_fitted_array_of_another_width_is_refused(kind, attribute, method, width):
    model = kind().fit(X, np.arange(60) % 2)
    setattr(model, attribute, np.ones((*getattr(model, attribute).shape[:-1], width)))
    with pytest.raises(ll.InputError, match=attribute):
        getattr(model, method)(X)


def test_coefficients_set_by_hand_predict():
    model = ll.LinearRegression()
    model.coef_, model.intercept_ = [1, 2, 3], 4
    assert_allclose(model.predict(X), X @ [1, 2, 3] + 4)


def test_components_cut_by_hand_are_those_of_a_smaller_fit():
    cut, small = ll.PCA().fit(X), ll.PCA(2).fit(X)
    cut.components_ = cut.components_[:2]
    assert_allclose(
        cut.inverse_transform(cut.transform(X)), small.inverse_transform(small.transform(X))
    )


@pytest.mark.parametrize(
    "answers",
    [
        lambda seed: ll.KMeans(3, random_state=seed).fit(X).labels_,
        lambda seed: ll.PCA(2, random_state=seed).fit_transform(X),
        lambda seed: ll.GaussianDetector(random_state=seed).fit(X).score_samples(X),
        lambda seed: ll.SVC(n_landmarks=9, random_state=seed).fit(X, Y > 0).support_,
        lambda seed: ll.MatrixFactorization(random_state=seed).fit(PAIRS, Y).predict(PAIRS),
        lambda seed: ll.ImplicitFactorization(random_state=seed).fit(PAIRS).predict(PAIRS),
    ],
)
def test_every_kind_of_seed_repeats_its_answer_and_anything_else_is_refused(answers):
    for kind in int, np.random.default_rng, np.random.RandomState:
        assert_array_equal(answers(kind(1)), answers(kind(1)))
    for seed in -1, 0.5, "one":
        with pytest.raises(ll.InputError, match="random_state"):
            answers(seed)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: ll.best_constant(["tall"]), "tall"),
        (lambda: ll.best_constant(np.ma.masked_greater(Y, 2)), "masked"),
        (lambda: ll.best_constant(np.arange(3).astype("M8[D]")), "numbers"),
        (lambda: ll.HuberRegressor().fit(X, X), "1d"),
        (lambda: ll.HuberRegressor().fit(X, np.ma.masked_greater(Y, 2)[:, None]), "masked"),
        (lambda: ll.QuantileRegressor([0.1, 0.9]).fit(X, Y).score(X, Y), "number of output"),
        (lambda: ll.LinearSVC().fit(X, Y > 0).score(X, Y[1:] > 0), "numbers of samples"),
        (lambda: ll.KMeans(1, init=[["a", "b", "c"]]).fit(X), "convert"),
        (lambda: list(ll.WalkForward(horizon=np.timedelta64(1, "M")).split(X, Y, DAYS)), "length"),
        (lambda: list(ll.WalkForward(horizon=np.timedelta64(3)).split(X, Y, DAYS)), "length"),
    ],
)
def test_values_that_cannot_be_used_are_refused(call, cause):
    with pytest.raises(ll.InputError, match=cause):
        call()


def test_one_known_name_tells_which_column_is_the_user():
    table = pd.DataFrame(PAIRS, columns=["viewer", "film"])
    model = ll.MatrixFactorization().fit(table, Y)
    asked = table[["film", "viewer"]].rename(columns={"viewer": "member"})
    assert_array_equal(model.predict(asked), model.predict(table))


def test_a_time_is_the_same_id_in_any_type_and_a_missing_time_is_none():
    table = pd.DataFrame({"evening": DAYS[PAIRS[:, 0]], "film": PAIRS[:, 1]})
    model = ll.MatrixFactorization().fit(table, Y)
    alike = [DAYS[1], DAYS[1].astype("M8[s]"), pd.Timestamp(DAYS[1]), np.datetime64("NaT", "s")]
    assert model.is_fallback([[time, 0] for time in alike]).tolist() == [False] * 3 + [True]


def test_a_missing_rating_is_left_out_of_the_score():
    model = ll.MatrixFactorization().fit(PAIRS, Y)
    errors = (Y - model.predict(PAIRS))[1:]
    found = model.score(PAIRS, np.append(np.nan, Y[1:]))
    assert found == pytest.approx(1 - (errors**2).mean() / Y[1:].var())
