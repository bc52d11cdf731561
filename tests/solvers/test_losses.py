import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leastloss.solvers.losses import Absolute, Huber, Quantile, Squared
from tests.solvers.problems import huber_objective

samples = st.lists(
    st.tuples(st.integers(-9, 9), st.integers(0, 4)), min_size=1, max_size=12
).filter(lambda pairs: any(weight for _, weight in pairs))


@given(samples, st.sampled_from([Squared(), Absolute(), Quantile(0.25), Quantile(0.9)]))
def test_no_constant_costs_less_than_the_best_and_a_weight_is_a_repeat(pairs, loss):
    y, w = np.array(pairs, float).T
    best = loss.best_constant(y, w)
    assert w @ loss(y - best) <= min(w @ loss(y - c) for c in np.arange(-9, 9.1, 0.25)) + 1e-9
    assert best == pytest.approx(loss.best_constant(np.repeat(y, w.astype(int)), None))


@given(samples)
def test_the_huber_scale_minimises_the_joint_objective(pairs):
    residuals, w = np.array(pairs, float).T
    scale = Huber().scaled_to(residuals, w).scale
    rivals = [huber_objective(residuals, s, weights=w) for s in np.linspace(0, 10, 201)]
    assert huber_objective(residuals, scale, weights=w) <= min(rivals) + 1e-9


def test_huber_loss_is_squared_near_and_linear_far():
    assert Huber(1.5, scale=2)(np.array([-1.0, 3, -10])).tolist() == [1, 9, 2 * 3 * 10 - 9]
