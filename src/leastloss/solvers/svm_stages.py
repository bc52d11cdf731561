"""A linear SVM on any rows, by Newton's method on a loss that has a gradient everywhere.

The squared hinge is minimised as it is, and the hinge with its corner rounded over a width that
shrinks by stages. Once few rows are near the margin, the problem is solved exactly on those.

With too many columns for a Hessian, a narrow corner makes quasi-Newton steps crawl. There each
stage instead shifts every row's corner by its last slope, which is the method of multipliers.
"""

from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from leastloss.arrays import Floats
from leastloss.solvers.margin import Bounds
from leastloss.solvers.rounded_hinge import Rounded
from leastloss.solvers.working_set import Attempt, Svm

_FIRST_WIDTH, _NARROWING, _N_STAGES = 2.5, 4, 24
_FEW_ROWS = 500  # on which an exact solution costs less than another stage
Stages = Iterator[Attempt]


def by_stages(svm: Svm, start: Floats | None, tol: float, max_iter: int) -> Attempt:
    theta = np.zeros(svm.design.size) if start is None else start
    best, n_iter = Bounds(theta), 0
    stages = _squared if svm.hinge.squared else _narrowing if svm.design.is_dense else _multipliers
    for bounds, n_steps in islice(stages(svm, theta, start is not None, tol, max_iter), _N_STAGES):
        best, n_iter = best & bounds, n_iter + n_steps
        if best.gap <= tol or n_iter >= max_iter:
            break
    return best, n_iter


def _squared(svm: Svm, theta: Floats, _is_warm: bool, tol: float, max_iter: int) -> Stages:
    for stage in count():
        # Steps crawl where few rows have a loss, and just there an exact solution is cheap.
        rounded, few = Rounded(svm, np.inf), _FEW_ROWS * (stage == 0 and svm.design.is_dense)
        found = rounded.minimise(theta, 1e-4 * tol, max_iter, exact=True, few_active=few)
        theta, bounds = found.best, rounded.bounds(found)
        if bounds.gap > tol:
            bounds &= svm.finish(theta, rounded.n_bent, tol)
        yield bounds, found.n_iter


def _narrowing(svm: Svm, theta: Floats, is_warm: bool, tol: float, max_iter: int) -> Stages:
    n, k = svm.design.moments.count, svm.design.size
    n_bent, previous, few = n, None, max(2 * k, _FEW_ROWS)
    per_pass = n * k / (k * k / 2 + 40 * k + 700)  # rows that are solved exactly in a pass's time
    if n_bent <= 2 * few:
        yield svm.finish(theta, n_bent, tol), 1
    for stage in count(is_warm):
        width = _FIRST_WIDTH / _NARROWING**stage
        rounded = Rounded(svm, width)
        # As closely as the rounding deserves, or exactly if this may be the answer.
        found = rounded.minimise(theta, 1e-4 * min(width, 1) ** 2, max_iter, width < 100 * tol)
        # Where ties keep many rows on the margin, a narrower corner would not thin them out.
        is_tied, n_bent = width < 0.1 and rounded.n_bent > n_bent / 2, rounded.n_bent
        bounds, max_iter = Bounds(found.best), max_iter - found.n_iter
        if is_tied or n_bent <= max(few, min(found.n_iter * per_pass, n / 12)):
            bounds = svm.finish(found.best, n_bent, tol)
        if bounds.gap > tol and (width < 1e-3 or max_iter <= 0):
            bounds &= rounded.bounds(found)
        yield bounds, found.n_iter
        # The optimum is piecewise linear in the width.
        theta = found.best + (0 if previous is None else (found.best - previous) / _NARROWING)
        previous = found.best


def _multipliers(svm: Svm, theta: Floats, is_warm: bool, tol: float, max_iter: int) -> Stages:
    width, gap = _FIRST_WIDTH / _NARROWING**is_warm, 1.0
    history: list[tuple[Floats, float]] = []
    while True:
        rounded = Rounded(svm, width, history)
        found = rounded.minimise(theta, max(1e-4 * gap**2, 1e-20), max_iter)
        theta, bounds, history = found.best, rounded.bounds(found), [*history, (found.best, width)]
        is_stalled = bounds.gap > gap / 4
        if bounds.gap > tol and len(history) > 2 and (is_stalled or rounded.n_bent < 2 * _FEW_ROWS):
            bounds &= svm.finish(theta, rounded.n_bent, tol)
        yield bounds, found.n_iter
        width, gap = width / (_NARROWING if is_stalled else 1), min(gap, bounds.gap)
