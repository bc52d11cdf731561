import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import StandardScaler

from leastloss import InputError, Scaler
from tests.truth import regression

either_way = pytest.mark.parametrize("by", ["std", "range"])


@pytest.mark.parametrize("with_mean", [True, False])
@pytest.mark.parametrize("weighted", [True, False])
def test_standardising_matches_scikit_learn(weighted, with_mean):
    X, _, weights = regression()
    X[:, 2], weights = 5, weights if weighted else None
    ours = Scaler(with_mean=with_mean).fit(X, sample_weight=weights)
    peer = StandardScaler(with_mean=with_mean).fit(X, sample_weight=weights)
    for name in "mean_", "var_", "scale_":
        assert_allclose(getattr(ours, name), getattr(peer, name), atol=1e-13)
    assert_allclose(ours.transform(X), peer.transform(X), atol=1e-13)
    assert_allclose(ours.inverse_transform(X), peer.inverse_transform(X), atol=1e-13)


def test_mean_normalisation_divides_by_the_range():
    X, *_ = regression()
    assert_allclose(Scaler("range").fit_transform(X), (X - X.mean(axis=0)) / np.ptp(X, axis=0))


@either_way
def test_rounding_noise_is_constant_and_a_tiny_spread_is_not(by):
    X = np.column_stack([[0.3, 0.1 + 0.2] * 10, 1e-14 * np.arange(20)])
    scaler = Scaler(by).fit(X)
    noise, tiny = scaler.transform(X).T
    assert_array_equal(scaler.constant_, [True, False])
    assert_allclose(noise, 0, atol=1e-15)
    assert_allclose(tiny.std() if by == "std" else np.ptp(tiny), 1)


def test_float32_far_from_zero_is_centred_in_float64():
    X = (1e5 + regression()[0]).astype(np.float32)
    scaled = Scaler().fit_transform(X)
    assert scaled.dtype == np.float32
    assert_allclose(scaled, StandardScaler().fit_transform(X.astype(float)), atol=1e-6)


def test_a_frame_comes_back_with_the_right_name_on_each_column():
    frame = pd.DataFrame(regression()[0], columns=list("abcd"), index=range(100, 180))
    scaler = Scaler().set_output(transform="pandas").fit(frame)
    expected = (frame - frame.mean()) / frame.std(ddof=0)
    pd.testing.assert_frame_equal(scaler.transform(frame[list("dcba")]), expected)


def test_the_inverse_refuses_the_wrong_width():
    X, *_ = regression()
    with pytest.raises(InputError, match="3 columns, but 4"):
        Scaler().fit(X).inverse_transform(X[:, :3])
