from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from leastloss.kernels.row_regressions import Regressions, solve_rows
from leastloss.rows.ratings import Ratings, Scale, Side, lists_of, pair_means
from leastloss.solvers.alternating import alternate, solve_exactly, step_downhill
from leastloss.solvers.content import content
from leastloss.solvers.gibbs import gibbs
from leastloss.solvers.implicit import implicit
from leastloss.solvers.low_rank_mean import LowRankMean
from tests.ratings import planted, random_lists


class UnevenSide(Side):
    """Blocks of any size, empty ones too, visited last to first."""

    def __init__(self, side):
        self.counts, self._lists = side.counts, side.lists

    def stack(self, function):
        ends = pairwise([0, 1, 1, 20, 23, len(self._lists)])
        parts = [function(self._lists.between(*own)) for own in reversed(list(ends))]
        return tuple(map(np.concatenate, zip(*parts[::-1], strict=True)))


@pytest.mark.parametrize(
    "solve",
    [
        lambda ratings, rng: gibbs(ratings, 3, 12, rng),
        lambda ratings, rng: alternate(ratings, solve_exactly, 3, None, 4, rng),
        lambda ratings, rng: alternate(ratings, step_downhill, 3, None, 4, rng),
        lambda ratings, rng: implicit(ratings, 3, 1.0, 4, rng),
        lambda ratings, rng: content(ratings, rng.normal(size=(60, 3)), None),
    ],
)
def test_how_the_lists_are_partitioned_changes_no_bit(solve):
    X, y, whole, _ = planted()
    pairs = pair_means(*X.T, np.abs(y), whole.shape)
    memory = Ratings.in_memory(lists_of(pairs, pairs.data), 60, Scale())
    uneven = Ratings(UnevenSide(memory.users), UnevenSide(memory.items), Scale())
    one, other = (solve(ratings, np.random.default_rng(0)) for ratings in (memory, uneven))
    assert_array_equal(one.factors.users, other.factors.users)
    assert_array_equal(one.factors.items, other.factors.items)
    assert_array_equal(one.losses, other.losses)


def test_the_mean_of_products_is_kept_however_their_factors_turn():
    random = np.random.default_rng(0)
    left, right = random.normal(size=(40, 3)), random.normal(size=(25, 3))
    mean, products = LowRankMean(3, (random.uniform(1, 9, 40), random.uniform(1, 9, 25))), []
    for _ in range(30):
        mix, turn = (
            np.eye(3) + 0.3 * random.normal(size=(3, 3)),
            np.linalg.qr(random.normal(size=(3, 3)))[0],
        )
        mean.add(left @ mix @ turn, right @ turn)
        products.append(left @ mix @ right.T)
    users, items = mean.factors()
    assert_allclose(users @ items.T, np.mean(products, axis=0), atol=1e-3)


def test_short_and_long_rows_are_solved_alike_with_many_factors():
    random = np.random.default_rng(0)
    lists = random_lists([0, 100, 1, 31, 32, 33, 200, 5], 300, random)
    shared = Regressions(random.normal(0, 0.4, (300, 48)), np.diag([3.0] * 47 + [4, 0]))
    for found, wanted in zip(
        solve_exactly(shared, None)(lists), solve_rows(lists, shared)[::2], strict=True
    ):
        assert_allclose(found, wanted, rtol=1e-4, atol=2e-5)
