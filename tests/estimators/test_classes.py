import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.utils.class_weight import compute_sample_weight

from leastloss import InputError
from leastloss.estimators.classes import encode


@pytest.mark.parametrize(
    "y",
    [
        ["b", "a", "c", "a"],
        [True, False, False, True],
        np.array([3.0, -1.0, 3.0, 7.0]),
        pd.Series(["b", "a", "c", "a"], dtype="category"),
        pl.Series(["b", "a", "c", "a"]),
        np.arange(300) % 200,
        np.where(np.arange(50_000) == 1, 5, np.arange(50_000) % 2),
    ],
)
def test_codes_point_to_the_sorted_classes(y):
    labels = encode(None, y, len(y))
    assert labels.classes.tolist() == sorted(set(y))
    assert labels.classes[labels.codes].tolist() == list(y)


def test_a_class_without_weight_leaves_no_trace():
    labels = encode(None, list("abccd"), 5, [0, 1, 1, 2, 1], {"d": 0})
    assert labels.classes.tolist() == ["b", "c"]
    assert labels.codes[1:4].tolist() == [0, 1, 1]
    assert labels.weights.tolist() == [0, 1, 1, 2, 0]


def test_balanced_weights_are_those_of_repeated_rows():
    y, counts = np.array([0, 0, 1, 2, 2, 3]), np.array([1, 3, 2, 1, 5, 0])
    weights = encode(None, y, 6, counts, "balanced").weights
    repeated = compute_sample_weight("balanced", y.repeat(counts))
    np.testing.assert_allclose(weights, np.bincount(np.arange(6).repeat(counts), repeated, 6))


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (["a", "a"], {}, "only one class, 'a'"),
        ([0, 1], {"sample_weight": [0, 1]}, "only one class, 1, .* of positive weight"),
        ([0.5, 1], {}, "continuous"),
        ([np.inf, 1], {}, "continuous"),
        ([np.nan, 1], {}, "missing"),
        (["a", np.nan], {}, "missing"),
        (pd.Series(["a", pd.NA], dtype="string"), {}, "missing"),
        (["a", 1], {}, "int and str"),
        ([0, 1, 1], {}, "inconsistent"),
        ([0, 1], {"class_weight": {"1": 2}}, "names"),
        ([0, 1], {"class_weight": {1: -2}}, "at least 0"),
        ([0, 1], {"class_weight": "even"}, "balanced"),
    ],
)
def test_unusable_labels_get_a_clear_message(y, options, message):
    with pytest.raises(InputError, match=message):
        encode(None, y, 2, **options)
