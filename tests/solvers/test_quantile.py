import numpy as np
import pytest

from leastloss.solvers import quantile as module
from leastloss.solvers.linear import Problem
from leastloss.solvers.losses import Quantile
from leastloss.solvers.quantile import quantile, whitened
from leastloss.solvers.robust import Start
from leastloss.solvers.whitened import Whitened
from tests.solvers.problems import KINDS, awkward, least_quantile_loss, quantile_loss
from tests.uneven import UnevenRows


def assert_optimal(X, y, q, weights=None, intercept=True):
    design = Whitened.of(Problem.of(UnevenRows(X, y, weights), intercept))
    fit = quantile(design, Quantile(q), 0.0, Start.of(design))
    residuals = y - X @ design.slopes @ fit.theta - design.intercept(fit.theta)
    least = least_quantile_loss(X, y, q, weights, intercept)
    assert fit.converged
    assert quantile_loss(residuals, q, weights) == pytest.approx(least, rel=1e-9, abs=1e-11)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("n", "d", "q"), [(8, 2, 0.5), (12, 6, 0.3), (200, 5, 0.01), (1000, 10, 0.25), (6000, 3, 0.5)]
)
def test_the_objective_is_the_linear_programmes_optimum(kind, n, d, q):
    assert_optimal(*awkward(kind, n, d, seed=n), q)


@pytest.mark.parametrize("kind", KINDS)
def test_uneven_weights_and_no_intercept_are_solved_exactly(kind):
    rng = np.random.default_rng(0)
    weights = rng.lognormal(0, 2, 5000) * (rng.random(5000) < 0.9)
    assert_optimal(*awkward(kind, 5000, 4, seed=1), 0.9, weights, intercept=False)


@pytest.mark.parametrize("reach", [0.01, 0.7])
def test_a_band_that_is_too_narrow_is_mended_or_widened(reach, monkeypatch):
    monkeypatch.setattr(module, "_REACH", reach)
    assert_optimal(*awkward("uneven spread", 9000, 4, seed=2), 0.5)


@pytest.mark.parametrize(
    ("kind", "q", "penalty"),
    [
        ("sorted", 0.5, 0),
        ("normal", 0.9995, 0),
        ("normal", 0.5, 0.2),
        ("ties", 0.5, 0),
        ("zeros", 0.3, 0),
        ("exact", 0.6, 0),
    ],
)
def test_few_of_many_rows_are_held_and_the_fit_is_that_of_all(kind, q, penalty, monkeypatch):
    X, y = awkward(kind, 100_000, 5, seed=0)
    design = whitened(Problem.of(UnevenRows(X, y), True), [Quantile(q)], penalty)
    held, solve = [], module.interior_point
    monkeypatch.setattr(module, "interior_point", lambda Z, *a: held.append(len(Z)) or solve(Z, *a))

    def objective():
        theta = quantile(design, Quantile(q), penalty, Start.of(design)).theta
        coef = design.slopes @ theta
        loss = quantile_loss(y - X @ coef - design.intercept(theta), q)
        return loss / len(y) + penalty * np.abs(coef).sum()

    found = objective()
    assert 0 < max(held) < 5000
    monkeypatch.setattr(module, "_LEAST_SAMPLE", np.inf)
    assert found == pytest.approx(objective(), rel=1e-11)
    assert held[-1] >= len(y)
