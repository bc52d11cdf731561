import tracemalloc
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from leastloss import InputError, LinearRegression
from leastloss.estimators.groups import cluster_keys, hashed_keys

FORMS = [
    np.asarray,
    lambda codes: codes * 1_000_003 - 7,
    lambda codes: codes / 8,
    lambda codes: codes.astype(str),
    lambda codes: [code if code % 2 else str(code) for code in codes.tolist()],
    lambda codes: pd.Series(codes.astype(str)),
    lambda codes: pd.Series(codes).astype("category"),
    lambda codes: pl.Series(codes.astype(str)),
    lambda codes: pl.Series(codes.astype(str)).cast(pl.Categorical),
    lambda codes: pl.Series(codes).cast(pl.Date),
]


def assert_same_clusters(keys, labels):
    counts = Counter(labels)
    assert_array_equal(keys < 0, [counts[label] == 1 for label in labels])
    matches = {(key, label) for key, label in zip(keys.tolist(), labels, strict=True) if key >= 0}
    assert len(matches) == len(set(keys[keys >= 0])) == sum(n > 1 for n in counts.values())


@pytest.mark.parametrize("form", FORMS)
def test_labels_of_any_form_give_the_same_clusters(form):
    codes = np.random.default_rng(0).integers(0, 300, 500)
    assert_same_clusters(cluster_keys(form(codes), 500)[:, 0], codes.tolist())
    assert_array_equal(hashed_keys(form(codes[400:]), 100), hashed_keys(form(codes), 500)[400:])


@pytest.mark.parametrize(
    ("n", "counts"), [(40, (30, 3)), (900, (127, 2)), (900, (1, 128)), (70_000, (40_000, 200))]
)
def test_two_ways_also_name_their_pairs(n, counts):
    labels = np.random.default_rng(0).integers(0, counts, (n, 2))
    ways = *labels.T.tolist(), list(map(tuple, labels.tolist()))
    for keys, way in zip(cluster_keys(labels, n).T, ways, strict=True):
        assert_same_clusters(keys, way)


@pytest.mark.parametrize(
    "gappy",
    [pl.Series(["a", None]), pd.Series(["a", None]), pd.Series([1, None], dtype="category")],
)
def test_a_missing_label_is_refused(gappy):
    with pytest.raises(InputError, match="missing values"):
        cluster_keys(gappy, 2)


def test_two_way_clusters_of_a_panel_need_little_memory_beyond_x():
    X = np.random.default_rng(0).normal(size=(1_000_000, 10))
    model, groups = LinearRegression(cov_type="cluster"), np.c_[np.divmod(np.arange(len(X)), 200)]
    model.fit(X[:20_000], X[:20_000, 0] ** 2, groups=groups[:20_000])
    y = X[:, 0] ** 2
    tracemalloc.start()
    model.fit(X, y, groups=groups)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4


def test_a_list_is_refused_as_a_label():
    with pytest.raises(InputError, match="one value"):
        cluster_keys([[1], [1, 2], [3]], 3)
