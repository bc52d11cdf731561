"""Firth's logistic regression: maximise the log likelihood + ½·log det(information).

The estimate is finite whatever the data. Its gradient is that of the likelihood after adding to
each row h/2 of a row of each class, where h is the row's leverage; the information of those
enlarged rows stands in for the Hessian.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from leastloss.arrays import Floats
from leastloss.rows.base import Block, add_each
from leastloss.solvers.likelihood import Likelihood
from leastloss.solvers.quasi_newton import Descent, descend
from leastloss.solvers.whitened import times_weights


def firth(likelihood: Likelihood, strength: float, tol: float, max_iter: int) -> Descent:
    """`strength` multiplies the penalty. The result's curvature is the plain information."""
    design = likelihood.design
    at_zero = np.linalg.slogdet(likelihood.first_curvature())[1]

    def objective(point: Floats, curved: bool) -> tuple[float, Floats, Floats | None]:
        loss, gradient, information = likelihood(point, True)
        assert information is not None
        root, singular = dpotrf(information)
        if singular:
            return np.inf, gradient, None
        log_odds, squared_lengths = design.values(point), design.squared_lengths(dtrtri(root)[0])

        def of_block(block: Block) -> tuple[Floats, Floats | float]:
            block = block.counted()
            lean = np.tanh(log_odds(block) / 2) / 2  # p − ½
            variance = 1 / 4 - lean**2
            leverage = strength * times_weights(block, variance) * squared_lengths(block)
            products = design.products(block.X, leverage * variance) if curved else 0.0
            return design.sums(block, leverage * lean), products

        pull, products = design.rows.reduce(of_block, add_each)
        penalty = strength * (at_zero / 2 - np.log(root.diagonal()).sum())  # not negative
        curvature = information + design.narrowed(products) if curved else None
        return loss + penalty, gradient + pull, curvature

    # Steps cost less without the leverages, and a mild L2 penalty ends near the same place.
    mild = replace(likelihood, ridge=strength * design.mean_squares / 4)
    zero, guess = np.zeros(design.size), mild.first_curvature()
    start = descend(mild, zero, lambda here: here.gap <= 1e-7, 50, mild.patience, guess).point
    found = descend(objective, start, lambda here: here.gap <= tol, max_iter, 3)
    information = likelihood(found.best, True)[2]
    assert information is not None
    return replace(found, curvature=information)
