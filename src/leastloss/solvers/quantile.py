"""Exact quantile regression on many rows: minimise Σ w·loss(r) + penalty·Σw·|coef|₁.

Portnoy and Koenker's preprocessing. A rough fit shows which rows lie surely above the optimum and
which surely below. The loss is linear on each side, so either group collapses into its mean row,
and only the band between them is solved in full. Collapsing can only lower the loss: if every
collapsed row is then still on its side, the solution is the exact optimum of the whole problem.

The rough fit is that of a sample, improved by Newton steps on all the rows, which narrow the band
several times over. Where many rows lie on the fit itself, a tiny jitter gives each of them a side.
The band is solved and the sides are verified without it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from leastloss import progress
from leastloss.arrays import Floats, Ints
from leastloss.rows.base import Block
from leastloss.solvers.held import Held, both
from leastloss.solvers.interior_point import EXACT, interior_point
from leastloss.solvers.linear import Problem
from leastloss.solvers.losses import Quantile
from leastloss.solvers.robust import RobustFit, Start, order_statistic
from leastloss.solvers.rough_quantile import around_zero, drawn_sample, evenly, improved
from leastloss.solvers.screening import useful_columns
from leastloss.solvers.whitened import Whitened

_REACH = 4.0  # of the band, in the rough fit's standard errors: few rows then need mending
_ROUGH = 1e-3  # a gap far smaller than a sample's own error
_LEAST_SAMPLE = 1_000
_MANY_TIES = 0.05  # of a sample
_MOST_MENDS = 4
_TAIL = 8  # rows for each coefficient that a sample needs on the rarer side of its fit
_JITTER = 1e3  # times a residual that is all rounding

Solve = Callable[[list[Held], Floats], RobustFit]


@dataclass(frozen=True)
class _Band:
    """The rows with low·|z| ≤ r ≤ high·|z|, after any jitter: a fit is vaguer at large |z|."""

    theta: Floats
    ends: tuple[float, float]
    jitter: float

    @classmethod
    def of(cls, sample: Held, theta: Floats, share: float, jitter: float) -> "_Band":
        """Wide enough to hold this share of the rows, half on each side of the fit."""
        lengths = np.sqrt(np.einsum("ij,ij->i", sample.Z, sample.Z) + 1e-300)
        return cls(theta, around_zero(sample.residuals(theta) / lengths, sample.w, share), jitter)

    def holds(self, theta: Floats) -> bool:
        """Whether this fit stays inside it for any z, by Cauchy and Schwarz."""
        low, high = self.ends
        return not self.jitter and bool(np.linalg.norm(theta - self.theta) < min(-low, high))


def whitened(problem: Problem, losses: list[Quantile], penalty: float) -> Whitened:
    """One design for all of these losses."""
    if not penalty:
        return Whitened.of(problem)
    useful = [useful_columns(problem, loss.quantile, penalty) for loss in losses]
    return Whitened.penalised(problem, np.logical_or.reduce(useful))


def quantile(
    design: Whitened, loss: Quantile, penalty: float, start: Start, ridge: Floats | float = 0.0
) -> RobustFit:
    """A `ridge` adds ½·Σ ridge·θ² to the objective."""
    n, k, q = design.basis.moments.count, design.size, loss.quantile
    penalty_rows = _penalty_rows(design, penalty)

    def solve(parts: list[Held], theta: Floats, at: float = q, tol: float = EXACT) -> RobustFit:
        held, first = Held.join([*parts, penalty_rows]), replace(start, theta=theta)
        return interior_point(held.Z, held.y, held.w, Quantile(at), first, tol, ridge)

    # A sample that would be costly with enough rows in its tail fits a milder quantile.
    wanted = min(_TAIL * k / (q * (1 - q)), 6 * np.sqrt(n * k))
    size, caution = max(wanted, 32 * k, 10 * np.sqrt(n), _LEAST_SAMPLE), 1
    while k and size < n / 3:
        progress.report("Fitting a sample")
        sample, jitter = drawn_sample(design, size), 0.0
        mild = min(max(q, _TAIL * k / size), 1 - _TAIL * k / size)
        rough = solve([sample], _shifted(design, sample, start.theta, mild), mild, _ROUGH)
        if np.mean(np.abs(sample.residuals(rough.theta)) <= rough.exact) > _MANY_TIES + k / size:
            jitter = _JITTER * start.exact
            sample = replace(sample, y=sample.y + _noise(sample.numbers, jitter))
            rough = solve([sample], rough.theta, mild)
        theta, error = rough.theta, np.sqrt(mild * (1 - mild) * k / size)
        if mild == q and not np.any(ridge):
            jittered = replace(design, rows=design.rows.view(partial(_jittered, jitter)))
            theta, error = improved(jittered, loss, penalty_rows, sample, theta, error)
        share = caution * (2 * _REACH * error + 4 * k / n + 20 / size)
        if share < 2 / 3:
            progress.report("Fitting the rows near the line")
            band = _Band.of(sample, theta, share, jitter)
            del sample
            if fit := _within(design, band, solve, most_crossing=2 * share * n):
                return fit
        size, caution = 3 * size, 2 * caution
    everything = Held.join(
        design.rows.reduce(lambda b: [Held.where(design, b, np.full(len(b), True))], both)
    )
    return solve([everything], _shifted(design, everything, start.theta, q))


def _penalty_rows(design: Whitened, penalty: float) -> Held:
    """loss(c) + loss(−c) = |c|, so an L1 penalty is two more rows for each coefficient."""
    if not penalty:
        return Held.made_up(np.empty((0, design.size)), np.empty(0), np.empty(0))
    slopes, weight = design.slopes[design.slopes.any(axis=1)], design.basis.moments.weight
    lengths = np.linalg.norm(slopes, axis=1) * np.sqrt(weight / max(design.size, 1))  # as data rows
    Z, w = slopes / lengths[:, None], penalty * weight * lengths
    return Held.made_up(np.vstack([Z, -Z]), np.zeros(2 * len(w)), np.tile(w, 2))


def _shifted(design: Whitened, rows: Held, theta: Floats, q: float) -> Floats:
    """With the intercept that leaves a share q of these rows below the fit."""
    if not design.basis.has_intercept:
        return theta
    shift = order_statistic(rows.residuals(theta), q) * np.sqrt(design.basis.moments.weight)
    return np.concatenate([theta[:1] + shift, theta[1:]])


def _noise(numbers: Ints, jitter: float) -> Floats:
    return jitter * (evenly(numbers, np.sqrt(2) - 1) - 0.5)


def _jittered(jitter: float, block: Block) -> Block:
    if not jitter:
        return block
    return replace(block, y=block.y + _noise(block.start + np.arange(len(block)), jitter)[:, None])


def _within(design: Whitened, band: _Band, solve: Solve, most_crossing: float) -> RobustFit | None:
    """The optimum, if it lies in or near the band. Rows found on the wrong side join the band."""
    kept, sums = _collapse(design, band)
    for _ in range(_MOST_MENDS):
        sides = np.flatnonzero(sums[:, -2] > 0)
        means = sums[sides] / sums[sides, -2:-1]
        # A jittered mean is moved outward, so that it has a side whenever its rows keep theirs.
        y = means[:, :-2] @ band.theta + means[:, -1] + 1e3 * band.jitter * (2 * sides - 1)
        fit = solve([*kept, Held.made_up(means[:, :-2], y, sums[sides, -2])], band.theta)
        if not fit.converged:
            return None
        if band.holds(fit.theta):
            return fit
        if (crossed := _crossed(design, band, fit, most_crossing)) is None:
            return None
        held = np.concatenate([part.numbers for part in kept])
        if not len(wrong := crossed.select(~np.isin(crossed.numbers, held))):
            return fit
        was_below = wrong.residuals(fit.theta) > 0
        before = wrong.residuals(band.theta) + _noise(wrong.numbers, band.jitter)
        terms = np.column_stack([wrong.Z, np.ones(len(wrong)), before])
        kept, sums = [*kept, wrong], sums - wrong.w * np.array([was_below, ~was_below]) @ terms
    return None


def _collapse(design: Whitened, band: _Band) -> tuple[list[Held], Floats]:
    """The rows in the band, and Σ w·[z, 1, r] of those below it and of those above."""

    def of_piece(piece: Block) -> tuple[list[Held], Floats]:
        lengths = np.sqrt(design.squared_lengths(piece))
        sums, within = design.sides(_jittered(band.jitter, piece), band.theta, band.ends, lengths)
        return [Held.of(design, piece, within)], sums

    return design.reduce(of_piece, lambda a, b: (both(a[0], b[0]), a[1] + b[1]))


def _crossed(design: Whitened, band: _Band, fit: RobustFit, most: float) -> Held | None:
    """The rows that are now on the other side of the fit, unless there are very many."""

    def of_piece(piece: Block) -> list[Held]:
        old = design.residuals(_jittered(band.jitter, piece), band.theta)
        new = design.residuals(piece, fit.theta)
        return [Held.where(design, piece, new * np.sign(old) < -fit.exact)]

    def merge(left: list[Held], right: list[Held]) -> list[Held]:
        return left if sum(map(len, left)) > most else left + right

    parts = design.reduce(of_piece, merge)
    return None if sum(map(len, parts)) > most else Held.join(parts)
