"""The steps are judged by where they end: at the optimality conditions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from leastloss.solvers.central_path import Costs, follow_path

LOSSES = {
    "quantile": (Costs(0.3, 0.7), (1, 1, 0.3, 0.7), 0.0),
    "hinge": (Costs(1, 0), (1, 1, 0.5, 0.5), 0.5),
    "squared": (Costs(0, 0, 2), (1, 1, 0, 2), 0.5),
}


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("m", "k"), [(1, 1), (15, 3), (33, 8), (50, 17), (203, 64), (203, 65)])
def test_the_path_ends_where_the_multipliers_are_slopes_and_balance(m, k, loss):
    r, (costs, start, penalty) = np.random.default_rng(m), LOSSES[loss]
    Z, y, w = r.normal(size=(m, k)), r.normal(size=m), r.uniform(0.1, 3, m)
    end = follow_path(Z, y, w, costs, np.full(k, penalty), start, np.zeros(k), 1e-14, floor=1e-16)
    residuals, slopes = y - Z @ end.theta, end.state[3] - costs.below
    off = np.abs(residuals) > 1e-5
    wanted = np.where(residuals > 0, costs.above + costs.bend * residuals, -costs.below)
    assert end.n_iter < 30
    assert_allclose(slopes[off], wanted[off], atol=1e-6)
    assert_allclose((w * slopes) @ Z, penalty * end.theta, atol=1e-7)


def test_a_repeated_column_and_a_column_of_zeros_do_not_stop_it():
    r, (costs, start, _) = np.random.default_rng(0), LOSSES["quantile"]
    Z, y, w = r.normal(size=(40, 2)), r.normal(size=40), np.ones(40)
    plain, padded = (
        follow_path(A, y, w, costs, np.zeros(A.shape[1]), start, np.zeros(A.shape[1]), 1e-12)
        for A in (Z, np.column_stack([Z, Z[:, 0], 0 * y]))
    )
    assert padded.size == pytest.approx(plain.size, rel=1e-10)
