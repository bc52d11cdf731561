"""A linear SVM with fewer support vectors than columns, by Newton's method on their forces.

The slopes are Σ force·sign·z / penalty, and under the squared hinge a support vector falls short of
its margin by force / 2w. So a guess at the support vectors leaves a linear system in their products
with each other. Rows whose force comes out negative are let go, and the worst of the rest taken in.

With no shortfalls at all, the same steps find the hard margin. That is the optimum under the plain
hinge too, unless some force exceeds its row's weight.
"""

import numpy as np

from leastloss.arrays import Floats, Ints, Mask
from leastloss.rows.abandon import give_up_if_abandoned
from leastloss.solvers.curvature import inverse
from leastloss.solvers.margin import CLEARANCE, Bounds
from leastloss.solvers.working_set import Attempt, Svm, by_row, weights_of

_LEAST_BATCH = 128  # rows
_SQUARED, _HARD = 0.5, 1e-11  # the shortfall of a row whose force equals its weight
_MOST_STEPS = 40
_MOST_PER_COLUMN = 1.3


def by_support_set(svm: Svm, _start: Floats | None, _tol: float, max_iter: int) -> Attempt:
    """It gives up, with no bounds, where the support vectors are too many or the margin is soft."""
    support = _Support(svm, min(max_iter, _MOST_STEPS))
    if support.settle(_SQUARED) and (svm.hinge.squared or support.settle(_HARD)):
        return support.bounds(), support.n_iter
    return Bounds(support.theta), support.n_iter


class _Support:
    """Some rows A, their products K = AA' / penalty, and their forces times their signs."""

    def __init__(self, svm: Svm, max_iter: int) -> None:
        design = svm.design
        self._svm, self._max_iter, self.n_iter = svm, max_iter, 0
        self._signs, self._weights = np.hstack(
            design.rows.reduce(lambda block: [[svm.signs(block), weights_of(block)]])
        )
        # Signed forces sum to zero, so a constant added to K does no more than keep it definite.
        self._constant = design.mean_squares.mean() if design.has_intercept else 0.0
        most = int(_MOST_PER_COLUMN * design.size) if svm.hinge.squared else design.size
        room = min(design.moments.count, most, svm.most_held)
        self._A, self._K = np.empty((room, design.rows.n_columns)), np.empty((room, room))
        self._numbers: Ints = np.empty(0, np.intp)
        self._multipliers, self.theta = np.empty(0), np.zeros(design.size)  # force / w, and θ

    def settle(self, give: float) -> bool:
        """Whether the support vectors were found, for so much shortfall per unit of multiplier."""
        if self.n_iter:
            self._solve(give)
        while self._svm.hinge.squared or (self._multipliers <= 1).all():
            give_up_if_abandoned()
            new, is_pushing = self._worst(), self._multipliers >= 0
            if not len(new) and is_pushing.all():
                return True
            room = len(self._K) - np.count_nonzero(is_pushing)
            if self.n_iter >= self._max_iter or room < len(new) / 2:
                break
            self._keep(is_pushing)
            self._take_in(np.sort(new[:room]))
            self._solve(give)
        return False

    def bounds(self) -> Bounds:
        a = np.zeros(len(self._signs))
        a[self._numbers] = self._multipliers
        return self._svm.bounds(CLEARANCE * self.theta, by_row(a))

    def _worst(self) -> Ints:
        """The other rows that fall furthest short, taken from each class in turn."""
        scores = self._svm.design.values(self.theta)
        margins = self._signs * np.hstack(self._svm.design.rows.reduce(lambda b: [scores(b)]))
        margins[self._numbers] = margins[self._weights == 0] = np.inf
        short = np.flatnonzero(margins < 1 - _HARD)
        short = short[np.argsort(margins[short])]
        is_positive = self._signs[short] > 0
        turns = np.where(is_positive, 2 * is_positive.cumsum(), 2 * (~is_positive).cumsum() + 1)
        batch = max(_LEAST_BATCH, np.count_nonzero(self._multipliers > 0) // 2)
        return short[np.argsort(turns)[:batch]]

    def _keep(self, kept: Mask) -> None:
        """The last rows move into the gaps, so that little is copied."""
        m, A, K = np.count_nonzero(kept), self._A, self._K[: len(kept), : len(kept)]
        gaps, last = np.flatnonzero(~kept[:m]), m + np.flatnonzero(kept[m:])
        A[gaps], K[gaps], self._numbers[gaps] = A[last], K[last], self._numbers[last]
        K[:m, gaps] = K[:m, last]
        self._numbers = self._numbers[:m]

    def _take_in(self, numbers: Ints) -> None:
        if not len(numbers):
            return
        design, A, K = self._svm.design, self._A, self._K
        m, end = len(self._numbers), len(self._numbers) + len(numbers)
        new = design.shifted(design.rows.take(numbers), out=A[m:end])
        K[m:end, :m], K[m:end, m:end] = new @ A[:m].T, new @ new.T
        K[m:end, :end] = (K[m:end, :end] + self._constant) / self._svm.hinge.penalty
        K[:m, m:end] = K[m:end, :m].T
        self._numbers = np.append(self._numbers, numbers)

    def _solve(self, give: float) -> None:
        """(K + give / w)·forces + level = signs, where the forces sum to 0 if there is a level."""
        design, m = self._svm.design, len(self._numbers)
        signs, weights = self._signs[self._numbers], self._weights[self._numbers]
        solve = inverse(self._K[:m, :m], give / weights)
        forces, per_level = solve(np.append(signs, np.ones(m))).reshape(2, m)
        level = forces.sum() / per_level.sum() if design.has_intercept else 0.0
        forces -= level * per_level
        self.theta = np.append(forces @ self._A[:m] / self._svm.hinge.penalty, level)[design.free]
        self._multipliers, self.n_iter = forces * signs / weights, self.n_iter + 1
