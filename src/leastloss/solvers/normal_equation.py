"""Least squares from the normal equation X'X·coef = X'y, by Cholesky on centred columns.

Cholesky's rounding does not depend on the columns' scales, and rank is judged on scaled columns.
The error is about the machine's precision times the condition number of the correlations.
"""

import numpy as np

from leastloss.solvers.factor import RESOLUTION, Factor, factor_scatter
from leastloss.solvers.linear import LinearFit, Problem, centred_product


def cholesky(problem: Problem) -> Factor | None:
    """The factor of X'X, or None if it would have to leave out a column that is not redundant."""
    factor = factor_scatter(problem.xx, problem.rounding)
    if factor.rank == problem.d:
        return factor
    suspects = factor.redundant
    suspects = suspects[problem.xx[suspects, suspects] > problem.rounding[suspects] ** 2]
    if not len(suspects):  # constants only
        return factor
    # X'X cannot tell a column that is redundant from one that nearly is. Its residuals can.
    combinations = -factor.solve(problem.xx[:, suspects])
    combinations[suspects, np.arange(len(suspects))] = 1
    about = problem.moments
    left = problem.squares_of(lambda block: centred_product(block, about, combinations))
    left += problem.penalty * (combinations**2).sum(axis=0)
    noise = problem.rounding + RESOLUTION * np.sqrt(np.abs(problem.xx.diagonal()))
    return factor if (left <= noise**2 @ combinations**2).all() else None


def normal_equation(problem: Problem, factor: Factor) -> LinearFit:
    return problem.fit(factor.solve(problem.xy), factor, "normal")
