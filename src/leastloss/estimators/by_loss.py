"""From the name of a loss to the loss, its regressor and its best constant."""

from typing import Any

import numpy as np

from leastloss.arrays import Floats
from leastloss.errors import InputError
from leastloss.estimators import inputs
from leastloss.estimators.checks import as_numbers
from leastloss.estimators.huber import HuberRegressor
from leastloss.estimators.linear_regression import LinearRegression
from leastloss.estimators.parameters import require_choice, require_number
from leastloss.estimators.quantile import QuantileRegressor
from leastloss.solvers.losses import Absolute, Huber, Loss, Quantile, Squared


def loss_named(name: str, quantile: float | None = None, epsilon: float = 1.35) -> Loss:
    require_choice("loss", name, ("squared", "absolute", "huber", "quantile"))
    if name == "quantile":
        quantile = 0.5 if quantile is None else quantile
        require_number("quantile", quantile, above=0, below=1)
        return Quantile(float(quantile))
    if quantile is not None:
        raise InputError(f"A quantile goes with the quantile loss, not with {name} loss.")
    return Squared() if name == "squared" else Absolute() if name == "absolute" else Huber(epsilon)


def regressor_for(loss: Loss) -> Any:
    """An estimator that minimises the loss, and spends no time on standard errors."""
    match loss:
        case Squared():
            return LinearRegression()
        case Quantile():
            return QuantileRegressor(loss.quantile, cov_type=None)
        case Huber():
            return HuberRegressor(loss.epsilon, cov_type=None)


def constant_for(loss: Loss, y: Floats, weights: Floats | None) -> float:
    if isinstance(loss, Huber):  # it alone has no closed form
        return float(regressor_for(loss).fit(np.zeros((len(y), 1)), y, weights).intercept_)
    return loss.best_constant(y, weights)


def best_constant(
    y: Any,
    loss: str = "squared",
    *,
    quantile: float | None = None,
    epsilon: float = 1.35,
    sample_weight: Any = None,
) -> float:
    """The number that minimises a loss on a sample.

    That is the mean for "squared", the median for "absolute", the given `quantile` for "quantile",
    and for "huber" the intercept that `HuberRegressor(epsilon)` would find. Where every number in a
    range is best, it is the middle one.
    """
    chosen, values = loss_named(loss, quantile, epsilon), as_numbers("y", y)
    if values.ndim != 1 or not len(values) or not np.isfinite(values).all():
        raise InputError("y must be a list of one or more numbers, none of them NaN or infinity.")
    weights = inputs.weights(sample_weight, len(values))
    if weights is not None and not weights.any():
        raise InputError("Every sample weight is zero: at least one must be positive.")
    return constant_for(chosen, values, weights)
