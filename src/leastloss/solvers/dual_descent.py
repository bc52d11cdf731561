"""A linear SVM on sparse rows in memory, by coordinate descent on its dual.

A visit to a row costs only as much as the row holds. How many visits are needed depends on the
columns' scales, so this suits counts and indicators, and other solvers take over where it crawls.
"""

from typing import Any, cast

import numpy as np

from leastloss.arrays import Floats
from leastloss.kernels.dual_sweeps import FORCE, sweep
from leastloss.kernels.jit import given
from leastloss.rows.abandon import give_up_if_abandoned
from leastloss.solvers.working_set import Attempt, Svm, by_row, weights_of

_LEVEL_SHARE = 0.02  # of a typical row's stiffness
_SHARE_OF_GAP = 0.03  # at which the rows that were set aside are looked at again
_MOST_SWEEPS = 10  # between two such looks
_MOST_STEPS = 2000
_VISIT = 15  # a visit costs as much as this many more stored numbers
_PRODUCTS = 200  # made by a matrix kernel in the time that a visit spends on one stored number


def by_dual_descent(svm: Svm, _start: Floats | None, tol: float, max_iter: int) -> Attempt:
    """A step is as many visits as there are rows."""
    design, hinge, block = svm.design, svm.hinge, cast(Any, svm.design.rows.whole())
    X, weights = block.X, weights_of(block)
    lengths = X.power(2) @ np.ones(X.shape[1]) / hinge.penalty
    per_level = design.has_intercept * _LEVEL_SHARE * (lengths.mean() or 1.0)
    table = np.column_stack([svm.signs(block), weights, lengths + per_level, 0 * weights])
    order, line = np.flatnonzero(weights), np.zeros(X.shape[1] + 1)
    csr = given(X.data), given(X.indices), given(X.indptr)
    state = csr, table, order, line, (1 / hinge.penalty, per_level), bool(hinge.squared)
    n, visits, value, aim = len(order), 0, 0.0, tol / 2

    while True:
        give_up_if_abandoned()
        gap, loss, more = sweep(*state, (aim * value / 2, _SHARE_OF_GAP, _MOST_SWEEPS * n), visits)
        visits, value = visits + more, loss + hinge.penalty * (line[:-1] @ line[:-1]) / 2
        theta, a = line[design.free], table[:, FORCE] / np.where(weights, weights, 1)
        n_bent = int(np.count_nonzero((a > 0) & (hinge.squared | (a < 1))))
        # Once the sweeps have cost as much as an exact solution would, that is the better bet.
        is_dear = visits * (X.nnz / n + _VISIT) * _PRODUCTS > svm.finishing_work(n_bent)
        is_over = visits >= min(max_iter, _MOST_STEPS) * n or (is_dear and gap < value / 100)
        if gap <= aim * value or is_over:
            bounds, aim = svm.bounds(theta, by_row(a)), aim / 4
            if bounds.gap <= tol:
                return bounds, visits // n
            if is_over:
                return bounds & svm.finish(theta, n_bent, tol), visits // n
