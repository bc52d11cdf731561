"""Least squares by batch gradient descent on standardised columns.

The cost is half the weighted mean squared error. Its gradient over all the rows is
(X'X·θ − X'y) / Σw, so after one pass a step costs nothing that grows with their number.
"""

from dataclasses import dataclass, replace

import numpy as np

from leastloss.errors import InputError
from leastloss.solvers.factor import Factor
from leastloss.solvers.linear import LinearFit, Problem


@dataclass(frozen=True)
class Descent:
    learning_rate: float | None = None  # None takes 1 / the greatest curvature
    max_iter: int = 100_000
    tol: float = 1e-9  # distance from the optimum, in standard deviations of y per one of x


def gradient_descent(problem: Problem, factor: Factor, settings: Descent) -> LinearFit:
    kept, weight = factor.kept, problem.moments.weight
    scale = np.sqrt(problem.xx[kept, kept] / weight)
    curvature = problem.xx[np.ix_(kept, kept)] / weight / np.outer(scale, scale)
    pull = problem.xy[kept] / weight / scale[:, None]
    flattest, steepest = np.linalg.eigvalsh(curvature)[[0, -1]] if factor.rank else (1.0, 1.0)
    rate = settings.learning_rate or 1 / steepest
    if rate >= 2 / steepest:
        raise InputError(
            f"Gradient descent diverges with learning_rate={rate:g}: on these columns the rate "
            f"must be below {2 / steepest:.4g}. Lower it, or leave it to be chosen."
        )

    variance = problem.yy / weight
    close_enough = (
        settings.tol * flattest
    ) ** 2 * variance  # since distance ≤ |gradient| / flattest
    theta, gradient = np.zeros_like(pull), -pull
    losses = [variance.sum() / 2]
    while not (converged := ((gradient * gradient).sum(axis=0) <= close_enough).all()):
        if len(losses) > settings.max_iter:
            break
        step = rate * gradient
        theta -= step
        previous, gradient = gradient, curvature @ theta - pull
        losses.append(losses[-1] - np.vdot(step, previous + gradient) / 2)  # exact for a quadratic

    coef = np.zeros_like(problem.xy)
    coef[kept] = theta / scale[:, None]
    fit = problem.fit(coef, factor, "gradient")
    return replace(fit, losses=np.maximum(losses, 0), converged=bool(converged))
