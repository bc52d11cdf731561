import numpy as np
import pytest
from scipy.optimize import minimize

from leastloss import InputError, best_constant
from tests.solvers.problems import huber_objective

Y = [2, 1, 1.5, 2, 17]


def test_squared_loss_gives_the_mean_and_absolute_loss_the_median():
    assert best_constant(Y, "squared") == pytest.approx(4.7)
    assert best_constant(Y, "absolute") == 2
    assert best_constant(Y, "quantile", quantile=0.9) == 17
    assert best_constant(Y, "absolute", sample_weight=[1, 5, 1, 1, 1]) == 1


def test_the_huber_constant_minimises_the_joint_objective():
    def objective(point):
        return huber_objective(np.array(Y) - point[0], np.exp(point[1]))

    found = minimize(objective, [2, 0], method="Nelder-Mead", tol=1e-12)
    assert best_constant(Y, "huber") == pytest.approx(found.x[0], abs=1e-6)


@pytest.mark.parametrize("loss", ["squared", "absolute", "huber"])
def test_one_value_is_its_own_best_constant(loss):
    assert best_constant([3.5], loss) == pytest.approx(3.5)


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        ({"y": []}, "one or more"),
        ({"y": [1, np.nan]}, "NaN"),
        ({"y": Y, "loss": "cubic"}, "squared"),
        ({"y": Y, "quantile": 0.9}, "quantile loss"),
        ({"y": Y, "loss": "quantile", "quantile": 90}, "below 1"),
        ({"y": Y, "sample_weight": [0] * 5}, "zero"),
    ],
)
def test_bad_input_is_named(arguments, word):
    with pytest.raises(InputError, match=word):
        best_constant(**arguments)
