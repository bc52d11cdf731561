import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from leastloss.kernels import similarity as tile
from tests.kernels.ragged import SHAPES, both_floats

FORMS = [(tile.POWER, 1), (tile.POWER, 3), (tile.EXPONENTIAL, 0), (tile.DIFFERENCES, 0)]
every_form = pytest.mark.parametrize("shape", FORMS)


def points(rng, n, d, dtype):
    u = rng.normal(size=(n, d)) / np.sqrt(d)
    return np.column_stack([u, -(u**2).sum(axis=1) / 2]).astype(dtype)


def twin(shape, centres, others):
    u, v = centres.astype(float), others.astype(float)
    if shape[0] == tile.DIFFERENCES:
        return 2 ** (-((u[:, None, :-1] - v[:, :-1]) ** 2).sum(axis=2) / 2)
    inner = u[:, :-1] @ v[:, :-1].T + u[:, -1:] + v[:, -1]
    return inner ** shape[1] if shape[0] == tile.POWER else 2**inner


@both_floats
@every_form
def test_rows_and_their_sums_match_numpy(dtype, shape):
    rng = np.random.default_rng(0)
    for (n, d), (m, _) in zip(SHAPES, SHAPES[::-1], strict=True):
        centres, others = points(rng, m, d, dtype), points(rng, n, d, dtype)
        K, coef = twin(shape, centres, others), rng.normal(size=(d % 7 + 1, m))
        rounding = 100 * np.finfo(dtype).eps * max(np.abs(K).max(), 1)

        out, slots = np.zeros((m, n + 128), dtype), rng.permutation(m)
        tile.fill_rows(shape, centres, others, out, slots, 64)
        assert_allclose(out[slots, 64 : 64 + n], K, rtol=0, atol=rounding)
        assert not out[:, :64].any()

        sums = np.zeros(n + 128)
        tile.add_rows(out, slots, coef[0], 64, 64 + n, sums)
        assert_allclose(sums[64 : 64 + n], coef[0] @ K, rtol=0, atol=m * rounding)
        ends = np.array([0, m // 3, m // 3, m])
        found = tile.expand(shape, centres, coef.astype(dtype), ends, others)
        wanted = [coef[:, run] @ K[run] for run in map(slice, ends, ends[1:])]
        assert_allclose(found, wanted, rtol=0, atol=m * rounding)


@both_floats
def test_the_exponential_is_right_to_rounding_and_far_points_give_next_to_nothing(dtype):
    exponents = np.append(np.linspace(-79, 0, 5000), [-1e3, -1e30]).astype(dtype)
    others = np.column_stack([0 * exponents, exponents])
    centre, coef = np.zeros((1, 2), dtype), np.ones((1, 1), dtype)
    [[found]] = tile.expand((tile.EXPONENTIAL, 0), centre, coef, np.array([0, 1]), others)
    assert_allclose(found[:-2], 2 ** exponents[:-2].astype(float), rtol=2 * np.finfo(dtype).eps)
    assert found[-3] == 1
    assert_allclose(found[-2:], 0, atol=1e-24)


def test_a_point_has_the_same_bits_in_any_company():
    rng = np.random.default_rng(0)
    centres, others = points(rng, 150, 9, float), points(rng, 70, 9, float)
    shape, coef, ends = (tile.EXPONENTIAL, 0), rng.normal(size=(2, 150)), np.array([0, 150])
    alone = [tile.expand(shape, centres, coef, ends, point[None]) for point in others]
    assert_array_equal(np.dstack(alone), tile.expand(shape, centres, coef, ends, others))
