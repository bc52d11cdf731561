import numpy as np
import pytest

from leastloss.solvers.huber import huber
from leastloss.solvers.linear import Problem
from leastloss.solvers.losses import Huber
from leastloss.solvers.whitened import Whitened
from tests.solvers.problems import KINDS, awkward, huber_objective, least_quantile_loss
from tests.uneven import UnevenRows


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n", "d"), [(8, 2), (12, 6), (50, 20), (1000, 10)])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_fit_meets_the_conditions_for_an_optimum(kind, n, d, weighted):
    X, y = awkward(kind, n, d, seed=n)
    w = np.random.default_rng(0).integers(1, 5, n) * 1.0 if weighted else np.ones(n)
    design = Whitened.of(Problem.of(UnevenRows(X, y, w if weighted else None), True))
    fit = huber(design, Huber(), 0.0, 1e-13, 300)
    residuals = y - X @ design.slopes @ fit.theta - design.intercept(fit.theta)

    assert fit.converged
    if fit.scale:
        clipped = np.clip(residuals / fit.scale, -1.35, 1.35)
        A = np.column_stack([np.ones(n), X])
        assert np.abs((w * clipped) @ A).max() < 1e-7 * (w @ np.abs(A)).max()
        assert np.average(clipped**2, weights=w) == pytest.approx(1, abs=1e-7)
    else:  # with no scale left, the objective is a multiple of the absolute loss
        least = 4 * 1.35 * least_quantile_loss(X, y, 0.5, w)
        assert huber_objective(residuals, 0.0, weights=w) == pytest.approx(least, 1e-9, 1e-9)


@pytest.mark.parametrize("kind", ["normal", "cauchy", "leverage", "rare levels"])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_fit_to_many_columns_meets_the_conditions_for_an_optimum(kind, weighted):
    test_the_fit_meets_the_conditions_for_an_optimum(kind, 600, 160, weighted)


def test_hardly_more_rows_than_columns_take_few_steps_to_the_median_fit():
    X, y = awkward("normal", 110, 100, seed=0)
    design = Whitened.of(Problem.of(UnevenRows(X, y), True))
    fit = huber(design, Huber(), 0.0, 1e-13, 25)
    residuals = y - X @ design.slopes @ fit.theta - design.intercept(fit.theta)
    assert fit.converged
    assert fit.scale == 0
    assert np.abs(residuals).sum() / 2 == pytest.approx(least_quantile_loss(X, y, 0.5), 1e-9)
