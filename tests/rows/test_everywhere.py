"""Memory, a stream and Dask's worker processes give the same model."""

import os
import pickle
import signal
import socket
from contextlib import ExitStack
from functools import cache
from itertools import pairwise

import cloudpickle
import dask
import dask.array as da
import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from polars.testing import assert_frame_equal
from sklearn.base import clone, is_classifier
from threadpoolctl import threadpool_info

import leastloss as ll
from benchmarks.traffic import Meter, metered_rows
from leastloss.errors import InputError
from leastloss.estimators import inputs
from leastloss.rows.dask import local_cluster, on_cluster
from leastloss.rows.parts import Part, PartRows
from leastloss.rows.stream import stream
from leastloss.rows.threads import thread_count

N = 6000
CUTS = [slice(*ends) for ends in pairwise([0, 0, 1, 700, 700, 4100, 5600, N])]


@pytest.fixture(scope="module", autouse=True)
def client():
    with local_cluster(2, 2) as cluster, distributed.Client(cluster) as client:
        yield client


@cache
def table():
    """Sorted by y. Only the last partition holds the dummy and the class "a"."""
    random = np.random.default_rng(0)
    X = random.standard_normal((N, 4)) * [1, 3, 0.5, 1] + [0, 10, 0, 0]
    y = X @ [1, 0.3, -1, 0] + random.standard_t(5, N)
    X, y = X[np.argsort(y)], np.sort(y)
    is_last = np.arange(N) >= CUTS[-1].start
    X[:, 3] = is_last & (random.random(N) < 0.5)
    noisy = X[:, 0] + random.logistic(size=N) > 0
    return pd.DataFrame(X, columns=list("pqrs")).assign(
        y=y,
        two=np.where(noisy ^ (X[:, 3] * random.random(N) > 0.6), "yes", "no"),
        three=np.where(is_last & (random.random(N) < 0.4), "a", np.where(noisy, "b", "c")),
        weight=random.integers(0, 4, N) / 2,
        firm=random.integers(0, 30, N).astype(str),
        date=np.datetime64("2020-01-01") + random.integers(0, 12, N),
    )


def features():
    return table()[list("pqrs")]


def as_dask_array(values):
    values = np.asarray(values)
    return da.from_array(values, ([cut.stop - cut.start for cut in CUTS], *values.shape[1:]))


def as_dask_frame(frame):
    parts = [dask.delayed(frame.iloc[cut]) for cut in CUTS]
    return dd.from_delayed(parts, frame.iloc[:0])


@pytest.fixture
def streamed():
    """From columns to `Rows` that hold them all, with labels as their places in order."""

    def rows(X, y=None, sample_weight=None, groups=None):
        X = np.ascontiguousarray(X)
        y = np.empty((N, 0)) if y is None else (y if y.dtype == float else places(y)).to_numpy()
        weights = None if sample_weight is None else sample_weight.to_numpy()
        keys = None if groups is None else places(groups).to_numpy(np.int64)[:, None]

        def part(cut, _=None):
            return Part(*(a if a is None else a[cut] for a in (X, y.reshape(N, -1), weights, keys)))

        parts = stack.enter_context(stream(CUTS)).map(part, keep=True)
        return PartRows.counted(parts, part(slice(1)))

    def places(labels):
        return labels.rank(method="dense") - 1

    with ExitStack() as stack:
        yield rows


Y, WEIGHTED = {"y": "y"}, {"sample_weight": "weight"}
LINE, ERRORS = ["coef_", "intercept_"], ["coef_", "intercept_", "std_errors_"]
CENTRES = ["cluster_centers_", "inertia_", "labels_"]
FITS = {  # the estimator, the columns that fit takes, and what must agree
    "least squares": (ll.LinearRegression(), Y | WEIGHTED, ERRORS),
    "qr, hc1": (ll.LinearRegression(solver="qr", cov_type="hc1"), Y, ERRORS),
    "hc3": (ll.LinearRegression(cov_type="hc3"), Y, ERRORS),
    "cluster": (ll.LinearRegression(cov_type="cluster"), Y | {"groups": "firm"}, ERRORS),
    "newey-west": (ll.LinearRegression(cov_type="newey-west"), Y, ERRORS),
    "ridge": (ll.Ridge("auto"), Y | WEIGHTED, [*LINE, "alpha_"]),
    "quantile": (ll.QuantileRegressor(quantile=0.3), Y, ERRORS),
    "huber": (ll.HuberRegressor(), Y | WEIGHTED, ERRORS),
    "fama-macbeth": (ll.FamaMacBeth(), Y | {"groups": "date"}, [*ERRORS, "date_coef_"]),
    "logistic": (ll.LogisticRegression(), {"y": "two"}, ERRORS),
    "multinomial": (
        ll.LogisticRegression(C=1, class_weight="balanced"),
        {"y": "three"} | WEIGHTED,
        LINE,
    ),
    "squared hinge": (ll.LinearSVC(), {"y": "three"}, LINE),
    "hinge": (ll.LinearSVC(loss="hinge", C=0.1), {"y": "two"} | WEIGHTED, LINE),
    "landmarks": (ll.SVC(n_landmarks=12, tol=1e-9), {"y": "three"} | WEIGHTED, ["support_"]),
    "landmarks, not held": (
        ll.SVC(n_landmarks=8, tol=1e-9, cache_size=0.01),
        {"y": "two"},
        ["support_", "gamma_", "dual_coef_"],
    ),
    "lloyd": (ll.KMeans(3, init=features().to_numpy()[::2000], max_iter=8), WEIGHTED, CENTRES),
    "k-means": (ll.KMeans(4, random_state=0), {}, CENTRES),
    "pca": (ll.PCA(3, whiten=True), {}, ["components_", "explained_variance_", "mean_"]),
    "detector": (ll.GaussianDetector(), {}, ["covariance_", "threshold_", "flagged_share_"]),
}
ANSWERS = "predict", "transform", "predict_proba", "decision_function", "score_samples"


def arguments(name, form=lambda column: column):
    return {argument: form(table()[column]) for argument, column in FITS[name][1].items()}


@cache
def in_memory(name):
    return clone(FITS[name][0]).fit(features(), **arguments(name))


def assert_same(found, expected):
    if np.asarray(expected).dtype.kind == "f":
        assert_allclose(np.asarray(found), expected, rtol=1e-6, atol=1e-7)
    else:
        assert_array_equal(np.asarray(found), expected)


def assert_same_model(name, model):
    for attribute in FITS[name][2]:
        assert_same(getattr(model, attribute), getattr(in_memory(name), attribute))


@pytest.mark.parametrize("where", ["stream", "dask array", "dask frame"])
@pytest.mark.parametrize("name", FITS)
def test_the_model_is_the_same_wherever_the_rows_lie(name, where, streamed):
    model, expected = clone(FITS[name][0]), in_memory(name)
    if where == "stream":
        model.fit(X := streamed(features(), **arguments(name)))
    else:
        form = as_dask_array if where == "dask array" else as_dask_frame
        model.fit(X := form(features()), **arguments(name, form))
    assert_same_model(name, model)
    for method in filter(lambda method: hasattr(model, method), ANSWERS):
        found, wanted = getattr(model, method)(X), getattr(expected, method)(features())
        assert isinstance(found, np.ndarray if where == "stream" else da.Array)
        is_numbered = where == "stream" and is_classifier(model) and method == "predict"
        assert_same(expected.classes_[found] if is_numbered else found, wanted)


@pytest.mark.parametrize("name", FITS)
def test_predictions_compute_nothing_and_take_no_estimator_along(name):
    def unreadable():
        raise OSError("computed")

    model = in_memory(name)
    X = dd.from_delayed([dask.delayed(unreadable)()], features().iloc[:0])
    for method in filter(lambda method: hasattr(model, method), ANSWERS):
        lazy = getattr(model, method)(X)
        assert b"feature_names_in_" not in cloudpickle.dumps(lazy)
    with pytest.raises(OSError, match="computed"):
        lazy.compute(scheduler="sync")


@pytest.mark.parametrize("name", ["hc3", "logistic", "squared hinge", "lloyd", "pca"])
def test_what_goes_to_the_workers_is_far_smaller_than_the_rows(name):
    meter, y = (
        Meter(),
        {"hc3": table().y, "lloyd": None, "pca": None}.get(name, table().two == "no"),
    )
    rows = metered_rows(meter, np.ascontiguousarray(features()), y, n_parts=2)
    clone(FITS[name][0]).fit(rows)
    assert max(meter.sent) < features().to_numpy().nbytes / 8


def test_rows_bring_their_own_target_weights_and_class_numbers(streamed):
    X, repeats = features(), (2 * table().weight).astype(int)
    y = table().two.map({"no": -3.0, "yes": 7.0})
    rows = streamed(X, y, repeats.astype(float))
    expected = ll.PCA().fit(X.loc[X.index.repeat(repeats)])
    assert_same(ll.PCA().fit(rows).components_, expected.components_)
    model = ll.LogisticRegression(class_weight={7: 2}).fit(rows)
    assert model.classes_.tolist() == [-3, 7]
    assert_same(model.coef_, clone(model).fit(X, y, repeats).coef_)


def test_arguments_that_are_cut_differently_are_lined_up():
    y = table().y.to_numpy()
    for cut in y, da.from_array(y, -(-N // len(CUTS))), dd.from_pandas(table().y, 3):
        model = ll.LinearRegression(cov_type="hc3").fit(as_dask_frame(features()), cut)
        assert_same_model("hc3", model)


def test_dates_and_labels_come_back_in_their_own_type():
    frame = as_dask_frame(table().astype({"date": str, "three": "category", "p": "Float64"}))
    X = frame[list("pqrs")]
    assert_same(
        ll.FamaMacBeth().fit(X, frame.y, groups=frame.date).dates_, in_memory("fama-macbeth").dates_
    )
    model = ll.LinearSVC().fit(X, frame.three)
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert model.score(X, frame.three) == in_memory("squared hinge").score(
        features(), table().three
    )


def test_scores_are_turned_back_lazily():
    model = in_memory("pca")
    found = model.inverse_transform(model.transform(as_dask_frame(features())))
    assert isinstance(found, da.Array)
    assert_same(found, model.inverse_transform(model.transform(features())))


@cache
def events():
    """With repeats, gaps, and a user and an item that only the last partition holds."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "user": pd.array(2**60 + np.sort(random.integers(0, 150, N)), "Int64"),
            "item": np.char.add("item ", random.integers(0, 80, N).astype(str)),
            "value": random.uniform(1, 5, N),
        }
    )
    frame.loc[N - 1, ["user", "item"]] = 5, "last"
    frame.loc[0, "value"], frame.loc[900, "user"], frame.loc[5000, "item"] = np.nan, None, None
    return frame


@pytest.mark.parametrize(
    "model",
    [
        ll.MatrixFactorization(3, solver="als", alpha=2, max_iter=3),
        ll.ImplicitFactorization(3, max_iter=3),
    ],
    ids=["explicit", "implicit"],
)
def test_als_is_the_same_on_the_workers(model):
    def fitted(frame):
        with pytest.warns(UserWarning, match="Left out 3 of 6,000"):
            return clone(model).fit(frame[["user", "item"]], frame["value"])

    expected, found = fitted(events()), fitted(frame := as_dask_frame(events()))
    assert found.users_.equals(expected.users_)
    assert found.items_.equals(expected.items_)
    assert found.n_repeats_ == expected.n_repeats_ > 0
    assert_allclose(found.user_factors_, expected.user_factors_, atol=1e-5)
    predicted = found.predict(frame[["item", "user"]])
    assert isinstance(predicted, da.Array)
    assert_allclose(predicted.compute(), expected.predict(events()[["user", "item"]]), atol=1e-5)
    users = [2**60 + 140, "stranger", 5, 2**60 + 140]
    for copy in found, pickle.loads(pickle.dumps(found)):
        assert_frame_equal(copy.recommend(users), expected.recommend(users), abs_tol=1e-5)
    for each in found, expected:
        each.add_user(6, ["last", "item 3"], [2, 4])
    assert_frame_equal(found.recommend(), expected.recommend(), abs_tol=1e-5)


def test_a_recommender_whose_cluster_is_closed_says_so(client):
    pairs = as_dask_array(np.arange(2 * N).reshape(N, 2) % 7)
    with distributed.Client(client.scheduler.address):
        model = ll.ImplicitFactorization(2, max_iter=1).fit(pairs)
    with pytest.raises(InputError, match="now closed"):
        model.recommend(0)


@pytest.mark.parametrize(
    ("model", "alternative"),
    [
        (ll.SVC(), "n_landmarks"),
        (ll.MatrixFactorization(), 'solver="als"'),
        (ll.ContentRecommender({0: [1.0]}), 'solver="als"'),
    ],
)
def test_what_cannot_scale_says_so_before_reading_a_row(model, alternative):
    X = da.from_delayed(dask.delayed(pytest.fail)("computed"), (9, 2), float)
    with pytest.raises(InputError, match=alternative):
        model.fit(X, X[:, 0])


def test_bad_input_on_a_worker_gets_a_clear_error():
    X, y = features().to_numpy(copy=True), table().y
    with pytest.raises(InputError, match="only one class"):
        ll.LogisticRegression().fit(as_dask_array(X), np.ones(N))
    with pytest.raises(InputError, match="continuous"):
        ll.LogisticRegression().fit(as_dask_array(X), as_dask_array(y))
    with pytest.raises(InputError, match="Column 'date'"):
        ll.PCA().fit(as_dask_frame(table()[["p", "date"]]))
    with pytest.raises(InputError, match="inconsistent"):
        ll.Ridge().fit(as_dask_frame(features()), (lazy := as_dask_frame(y))[lazy > 3])
    X[4321, 2] = np.nan
    with pytest.raises(InputError, match="NaN in row 4321, column 2"):
        ll.Ridge().fit(as_dask_array(X), y)


def test_a_task_uses_one_thread_whatever_the_workers_environment_allows(client):
    def threads(_):
        blas = (pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")
        return {(os.getpid(), thread_count(), max(blas))}

    client.run(lambda: os.environ.update(LEASTLOSS_NUM_THREADS="8"))
    rows = inputs.rows(ll.PCA(), as_dask_array(features()), fitting=True)
    found = rows.reduce(threads, set.union)
    assert {counts[1:] for counts in found} == {(1, 1)}
    assert os.getpid() not in {counts[0] for counts in found}


def test_an_unreachable_scheduler_gets_a_clear_error(monkeypatch):
    monkeypatch.setattr("leastloss.rows.dask._PATIENCE", 0.5)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and not listening
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(InputError, match=f"Cannot reach .* {address}"):
            on_cluster([0], address, None).__enter__()


def test_a_worker_that_dies_in_the_middle_of_a_fit_changes_nothing(client, tmp_path):
    """Lloyd's steps keep labels and bounds beside the rows, and those are lost with the worker."""
    model, marker = clone(FITS["lloyd"][0]), tmp_path / "killed"
    given = arguments("lloyd", as_dask_array)
    rows = inputs.rows(model, as_dask_array(features()), fitting=True, **given)
    over_parts, passes = rows.over_parts, []

    def fatal(function, merge):
        passes.append(None)
        is_fatal = len(passes) == 4

        def of_part(part, start):
            if is_fatal and start == CUTS[-2].start and not marker.exists():
                marker.touch()
                os.kill(os.getpid(), signal.SIGKILL)  # the worker that holds this part
            return function(part, start)

        return over_parts(of_part, merge)

    rows.over_parts, before = fatal, set(client.run(os.getpid).values())
    assert_same_model("lloyd", model.fit(rows))
    assert len(passes) > 5
    client.wait_for_workers(2)
    assert len(before - set(client.run(os.getpid).values())) == 1
