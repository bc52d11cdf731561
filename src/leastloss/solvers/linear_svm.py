"""A linear SVM: minimise Σ w·loss(1 − margin) + ½·penalty·|coef|², for a hinge or its square.

Newton's method minimises the squared hinge as it is, and the hinge with its corner rounded over a
width that shrinks by stages. Once few rows are near the margin, the problem is solved exactly on
those. Every stage can give a feasible point of the dual, so the gap is a true duality gap.

With too many columns for a Hessian, a narrow corner makes quasi-Newton steps crawl. There each
stage instead shifts every row's corner by its last slope, which is the method of multipliers.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice

import numpy as np

from leastloss.arrays import Floats
from leastloss.solvers.centred import Centred
from leastloss.solvers.margin import Hinge
from leastloss.solvers.rounded_hinge import Rounded
from leastloss.solvers.working_set import Bounds, Svm

_FIRST_WIDTH, _NARROWING, _N_STAGES = 2.5, 4, 24

Stages = Iterator[tuple[Bounds, int]]
"""What each stage found, and in how many steps."""


@dataclass(frozen=True)
class MarginFit:
    coef: Floats
    intercept: float
    n_iter: int
    gap: float  # the objective less a lower bound on it, as a share of the objective
    converged: bool


def linear_svm(
    design: Centred,
    penalty: float,
    squared: bool = False,
    positive: int = 1,
    tol: float = 1e-7,
    max_iter: int = 10_000,
    start: tuple[Floats, Floats] | None = None,
) -> MarginFit:
    """The rows whose y is `positive` against the rest. `penalty` is 1/C.

    `start` is the coef and intercept of a fit under a nearby penalty.
    """
    svm = Svm(design, Hinge(squared, penalty, design.has_intercept), positive)
    theta = design.parameters(*start) if start else np.zeros(design.size)
    best, n_iter = Bounds(theta), 0
    stages = _squared if squared else _narrowing if design.is_dense else _multipliers
    for bounds, n_steps in islice(stages(svm, theta, bool(start), tol, max_iter), _N_STAGES):
        best, n_iter = best & bounds, n_iter + n_steps
        if best.gap <= tol or n_iter >= max_iter:
            break
    coef, intercept = design.coefficients(best.theta)
    return MarginFit(coef, float(intercept), n_iter, best.gap, best.gap <= tol)


def _squared(svm: Svm, theta: Floats, _is_warm: bool, tol: float, max_iter: int) -> Stages:
    while True:
        rounded = Rounded(svm, np.inf)
        found = rounded.minimise(theta, 1e-4 * tol, max_iter, exact=True)
        theta, bounds = found.best, rounded.bounds(found)
        if bounds.gap > tol:
            bounds &= svm.finish(theta, rounded.n_bent, tol)
        yield bounds, found.n_iter


def _narrowing(svm: Svm, theta: Floats, is_warm: bool, tol: float, max_iter: int) -> Stages:
    n_bent, previous = svm.design.moments.count, None
    few = max(2 * svm.design.size, 500, n_bent // 200)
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
        if is_tied or n_bent <= few:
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
        if bounds.gap > tol and len(history) > 2:
            bounds &= svm.finish(theta, rounded.n_bent, tol)
        yield bounds, found.n_iter
        width, gap = width / (_NARROWING if bounds.gap > gap / 4 else 1), min(gap, bounds.gap)
