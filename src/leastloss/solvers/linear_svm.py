"""A linear SVM: minimise Σ w·loss(1 − margin) + ½·penalty·|coef|², for a hinge or its square.

No one method is quickest for every shape of table, but each finds a feasible point of the dual as
well as a fit. So a shortcut can be tried, and is believed only if its duality gap has closed.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

import numpy as np

from leastloss.arrays import Floats
from leastloss.rows.abandon import in_parallel
from leastloss.rows.base import Rows
from leastloss.rows.threads import alone
from leastloss.solvers.centred import PLAIN_STEPS, Centred, is_very_sparse, survey
from leastloss.solvers.dual_descent import by_dual_descent
from leastloss.solvers.margin import Hinge, widest_margin
from leastloss.solvers.support_set import by_support_set
from leastloss.solvers.svm_stages import by_stages
from leastloss.solvers.working_set import Attempt, Svm, weights_of

_SMALL, _SMALL_SQUARED = 1.2e7, 3e6  # about rows × columns², up to which all rows are held
_LEAST_SHARED = 10_000  # about rows × columns, under which threads cost more than they save
_FEW_COLUMNS, _MANY_COLUMNS = 64, 300

Method = Callable[[Svm, Floats | None, float, int], Attempt]
"""It takes a start, a tolerance and a limit on its steps."""


@dataclass(frozen=True)
class MarginFit:
    coef: Floats
    intercept: float
    n_iter: int
    gap: float  # the objective less a lower bound on it, as a share of the objective
    converged: bool


def linear_svms(
    rows: Rows,
    hinge: Hinge,
    positives: Sequence[int],
    tol: float = 1e-7,
    max_iter: int = 10_000,
    starts: tuple[Floats, Floats] | None = None,
) -> list[MarginFit]:
    """For each of `positives`, the rows with that y against the rest.

    `starts` are the coefs and intercepts of fits under a nearby penalty.
    """
    fits: dict[int, MarginFit] = {}

    def attempt(design: Centred, method: Method, left: list[int], which: int) -> None:
        k = left[which]
        start = None if starts is None else design.parameters(starts[0][k], starts[1][k])
        bounds, n_iter = method(Svm(design, hinge, positives[k]), start, tol, max_iter)
        coef, intercept = design.coefficients(bounds.theta)
        if k not in fits or bounds.gap <= fits[k].gap:
            fits[k] = MarginFit(coef, float(intercept), n_iter, bounds.gap, bounds.gap <= tol)

    left = list(range(len(positives)))
    with alone() if rows.n_rows * (rows.n_columns + 10) < _LEAST_SHARED else nullcontext():
        for design, method in _methods(rows, hinge):
            in_parallel(partial(attempt, design, method, left), len(left))
            if not (left := [k for k in left if not fits[k].converged]):
                break
    return [fits[k] for k in range(len(positives))]


def _methods(rows: Rows, hinge: Hinge) -> Iterator[tuple[Centred, Method]]:
    """Any shortcut that suits the rows' shape, and then the method that suits all rows."""
    n, d = rows.n_rows, rows.n_columns
    plain = partial(Centred.plain, rows, hinge.has_intercept)
    if d <= _FEW_COLUMNS and n * (d + 30) ** 2 <= (_SMALL_SQUARED if hinge.squared else _SMALL):
        yield plain(), _at_once
    elif is_very_sparse(rows):
        yield plain(), _briefly_by_stages if hinge.squared and n > d else by_dual_descent
    elif n <= (3 if d < _MANY_COLUMNS else 10) * d:  # the classes may well be separable
        yield plain(), by_support_set
    yield Centred.penalised(survey(rows, hinge.has_intercept), hinge.penalty), by_stages


def _at_once(svm: Svm, _start: Floats | None, _tol: float, _max_iter: int) -> Attempt:
    block = svm.design.rows.take(np.arange(svm.design.rows.n_rows)).counted()
    A = svm.design.coordinates(block) * svm.signs(block)[:, None]
    return widest_margin(A, weights_of(block), svm.hinge), 1


def _briefly_by_stages(svm: Svm, start: Floats | None, tol: float, max_iter: int) -> Attempt:
    return by_stages(svm, start, tol, min(max_iter, PLAIN_STEPS))
