"""The choice among the least-squares solvers."""

from leastloss.errors import InputError
from leastloss.solvers.factor import WELL_CONDITIONED, condition
from leastloss.solvers.gradient_descent import Descent, gradient_descent
from leastloss.solvers.linear import LinearFit, Problem
from leastloss.solvers.minimum_norm import minimum_norm
from leastloss.solvers.normal_equation import cholesky, normal_equation
from leastloss.solvers.qr import qr

SOLVERS = "auto", "normal", "qr", "gradient"


def least_squares(
    problem: Problem, solver: str = "auto", descent: Descent | None = None
) -> LinearFit:
    """`auto` takes the normal equation where that keeps ten digits, and QR elsewhere.

    With more columns than rows, every choice gives the fit of least norm.
    """
    if problem.is_wide:
        return minimum_norm(problem)
    if solver == "qr":
        return qr(problem)
    factor = cholesky(problem)
    if solver == "auto" and (factor is None or condition(problem.xx, factor) > WELL_CONDITIONED):
        return qr(problem)
    if factor is None:
        raise InputError(
            f"The columns are too nearly collinear for the {solver} solver. Use auto or qr."
        )
    if solver == "gradient":
        return gradient_descent(problem, factor, descent or Descent())
    return normal_equation(problem, factor)
