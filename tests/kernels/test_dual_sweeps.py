import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from leastloss.kernels.dual_sweeps import FORCE, sweep
from leastloss.kernels.jit import given


@pytest.mark.parametrize("squared", [False, True])
@pytest.mark.parametrize("per_level", [0.0, 0.1])
def test_sweeps_end_where_each_force_is_the_slope_of_its_rows_loss(squared, per_level):
    r = np.random.default_rng(0)
    X = sparse.random_array((40, 25), density=0.1, format="csr", rng=r)
    signs, w, line = r.choice([-1.0, 1.0], 40), r.uniform(0.5, 2, 40), np.zeros(26)
    table = np.column_stack([signs, w, X.power(2).sum(axis=1) / 2 + per_level, np.zeros(40)])
    csr = given(X.data), given(X.indices), given(X.indptr)
    for seed in range(40):
        sweep(csr, table, np.arange(40), line, (1 / 2, per_level), squared, (0.0, 0.0, 4000), seed)

    forces, short = table[:, FORCE], 1 - signs * (X @ line[:-1] + line[-1])
    off = np.abs(short) > 1e-8
    slopes = w * (2 * np.maximum(short, 0) if squared else short > 0)
    assert_allclose(forces[off], slopes[off], atol=1e-8)
    assert_allclose(2 * line[:-1], X.T @ (forces * signs), atol=1e-10)
    assert (forces @ signs if per_level else line[-1]) == pytest.approx(0, abs=1e-8)
