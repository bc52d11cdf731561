"""Exact quantile regression on many rows: minimise Σ w·loss(r) + penalty·Σw·|coef|₁.

Portnoy and Koenker's preprocessing. A rough fit shows which rows lie surely above the optimum and
which surely below. The loss is linear on each side, so either group collapses into its mean row,
and only the band between them is solved in full. Collapsing can only lower the loss: if every
collapsed row is then still on its side, the solution is the exact optimum of the whole problem.

The rough fit is that of a sample, improved by Newton steps on all the rows, which narrow the band
several times over.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from leastloss import progress
from leastloss.arrays import Floats
from leastloss.rows.base import Block
from leastloss.solvers.factor import factor_scatter
from leastloss.solvers.held import Held, both
from leastloss.solvers.interior_point import EXACT, interior_point
from leastloss.solvers.losses import Quantile
from leastloss.solvers.robust import RobustFit, Start
from leastloss.solvers.whitened import Whitened, times_weights

_REACH = 4.0  # of the band, in the rough fit's standard errors: few rows then need mending
_ROUGH = 1e-3  # a gap far smaller than a sample's own error
_MOST_MENDS, _MOST_NEWTON_STEPS = 4, 6
_GOLDEN = (np.sqrt(5) - 1) / 2

Solve = Callable[[list[Held], Floats], RobustFit]


@dataclass(frozen=True)
class _Band:
    """The rows with low·|z| − tied ≤ r ≤ high·|z| + tied: a fit is vaguer at large |z|."""

    theta: Floats
    low: float
    high: float
    tied: float  # rows that the fit may pass through have no side

    @classmethod
    def of(cls, sample: Held, theta: Floats, share: float, tied: float) -> "_Band":
        """Wide enough to hold this share of the rows, half on each side of the fit."""
        lengths = np.sqrt(np.einsum("ij,ij->i", sample.Z, sample.Z) + 1e-300)
        return cls(theta, *_around_zero(sample.residuals(theta) / lengths, sample.w, share), tied)


def quantile(design: Whitened, loss: Quantile, penalty: float, start: Start) -> RobustFit:
    n, k, q = design.basis.moments.count, design.size, loss.quantile
    penalty_rows = _penalty_rows(design, penalty)

    def solve(parts: list[Held], theta: Floats, tol: float = EXACT) -> RobustFit:
        held = Held.join([*parts, penalty_rows])
        return interior_point(held.Z, held.y, held.w, loss, replace(start, theta=theta), tol)

    theta = _shifted_to_quantile(design, loss, start.theta)
    size, caution = max(8 * k / (q * (1 - q)), 10 * np.sqrt(n), 1_000), 1
    while k and size < n / 3:
        progress.report("Fitting a sample")
        sample = _sample(design, size)
        rough = solve([sample], theta, _ROUGH)
        theta, error = rough.theta, np.sqrt(q * (1 - q) * k / size)
        if not penalty:
            theta, error = _improved(design, loss, sample, theta, error)
        share = caution * (2 * _REACH * error + 4 * k / n + 20 / size)
        if share < 2 / 3:
            progress.report("Fitting the rows near the line")
            band = _Band.of(sample, theta, share, rough.exact)
            if fit := _within(design, band, solve, most_crossing=2 * share * n):
                return fit
        size, caution = 3 * size, 2 * caution
    everything = design.rows.reduce(lambda b: [Held.of(design, b, np.full(len(b), True))], both)
    return solve(everything, theta)


def density_kernel(design: Whitened, loss: Quantile, fit: RobustFit) -> Callable[[Floats], Floats]:
    """Powell's estimate of the errors' density at the fit, with Hall and Sheather's bandwidth."""
    q, n = loss.quantile, design.basis.moments.count
    z = ndtri(q)
    density = np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
    reach = (ndtri(0.975) ** 2 * 1.5 * density**2 / (2 * z * z + 1) / n) ** (1 / 3)
    reach = min(reach, 0.9 * min(q, 1 - q))
    residuals, _ = design.glimpse(lambda block: design.residuals(block, fit.theta))
    low, high = np.quantile(residuals, [0.25, 0.75])
    spread = min(residuals.std(), (high - low) / 1.34)
    width = max(spread * (ndtri(q + reach) - ndtri(q - reach)), 10 * fit.exact)
    return lambda r: 0.75 / width * (1 - np.minimum(np.abs(r) / width, 1) ** 2)


def _penalty_rows(design: Whitened, penalty: float) -> Held:
    """loss(c) + loss(−c) = |c|, so an L1 penalty is two more rows for each coefficient."""
    slopes = design.slopes[design.slopes.any(axis=1) & (penalty > 0)]
    weight = design.basis.moments.weight
    lengths = np.linalg.norm(slopes, axis=1) * np.sqrt(weight / max(design.size, 1))  # as data rows
    Z, w = slopes / lengths[:, None], penalty * weight * lengths
    return Held.made_up(np.vstack([Z, -Z]), np.zeros(2 * len(w)), np.tile(w, 2))


def _shifted_to_quantile(design: Whitened, loss: Quantile, theta: Floats) -> Floats:
    if not design.basis.has_intercept:
        return theta
    residuals, weights = design.glimpse(lambda block: design.residuals(block, theta))
    shift = loss.best_constant(residuals, None if np.ptp(weights) == 0 else weights)
    return np.append(theta[0] + shift * np.sqrt(design.basis.moments.weight), theta[1:])


def _sample(design: Whitened, size: float) -> Held:
    """Rows of high leverage, such as those of a rare level, are drawn more often or for certain."""
    even = size / design.basis.moments.count

    def of_block(block: Block) -> list[Held]:
        leverage = times_weights(block, design.squared_lengths(block))
        chance = np.minimum(even / 2 + size / (2 * design.size) * leverage, 1)
        # Multiples of the golden ratio spread evenly over the rows, in whatever order they are.
        draw = np.arange(block.start, block.start + len(block)) * _GOLDEN
        draw -= np.floor(draw)
        return [Held.of(design, block, draw < chance, chance)]

    return Held.join(design.rows.reduce(of_block, both))


def _around_zero(values: Floats, weights: Floats, share: float) -> tuple[float, float]:
    """Bounds that hold half of this share of the weight on each side of zero."""
    order = np.argsort(values)
    values, shares = values[order], np.cumsum(weights[order]) / weights.sum()
    ends = shares[min(values.searchsorted(0), len(values) - 1)] + np.array([-share, share]) / 2
    low, high = np.interp(ends, shares, values, -np.inf, np.inf)
    return min(low, 0), max(high, 0)


def _improved(
    design: Whitened, loss: Quantile, sample: Held, theta: Floats, error: float
) -> tuple[Floats, float]:
    """The best of a few Newton steps, and its error as a share of the rows.

    In orthonormal coordinates, |gradient| / √Σw is the root mean square of the share of rows that
    lies between the fit and the optimum. The Hessian is the density of the rows near the fit.
    """
    about, k, q = design.basis.moments, design.size, loss.quantile
    share = min(max(200 * k / about.count, 0.03), q, 1 - q)
    low, high = _around_zero(sample.residuals(theta), sample.w, share)
    if not 0 < high - low < np.inf:
        return theta, error

    def curvature(block: Block) -> Floats:
        residuals = design.residuals(block, theta)
        near = block.select(np.flatnonzero((low <= residuals) & (residuals <= high)))
        return design.products(near, np.ones(len(near)))

    def descent(at: Floats) -> Floats:
        return design.rows.reduce(lambda b: design.sums(b, loss.slope(design.residuals(b, at))))

    # A rare level may have no row near the fit, so each direction is given a little density.
    hessian = (design.rows.reduce(curvature) + share / 20 * np.eye(k)) / (high - low)
    factor, trial = factor_scatter(hessian, np.zeros(k)), theta
    for step in range(_MOST_NEWTON_STEPS):
        downhill = descent(trial)
        left, before = np.linalg.norm(downhill) / np.sqrt(about.weight), error
        if left < error:
            theta, error = trial, float(left)
        if step and (
            left > 0.7 * before or error < 0.002
        ):  # a pass would now cost more than it saves
            break
        trial = trial + factor.solve(downhill)
    return theta, error


def _within(design: Whitened, band: _Band, solve: Solve, most_crossing: float) -> RobustFit | None:
    """The optimum, if it lies in or near the band. Rows found on the wrong side join the band."""
    kept, sums = _collapse(design, band)
    for _ in range(_MOST_MENDS):
        means = sums[sums[:, -1] > 0]
        Z, y, w = means[:, :-2] / means[:, -1:], means[:, -2] / means[:, -1], means[:, -1]
        fit = solve([kept, Held.made_up(Z, y, w)], band.theta)
        crossed = _crossed(design, band.theta, fit, most_crossing)
        if crossed is None or not fit.converged:
            return None
        wrong = crossed.select(~np.isin(crossed.numbers, kept.numbers))
        if not len(wrong):
            return fit
        above = wrong.residuals(band.theta) > 0
        rows = np.column_stack([wrong.Z, wrong.y, np.ones(len(wrong))])
        kept, sums = Held.join([kept, wrong]), sums - wrong.w * np.array([~above, above]) @ rows
    return None


def _collapse(design: Whitened, band: _Band) -> tuple[Held, Floats]:
    """The rows in the band, and [Σwz, Σwy, Σw] of those below it and of those above."""

    def of_block(block: Block) -> tuple[list[Held], Floats]:
        lengths = np.sqrt(design.squared_lengths(block) + 1e-300)
        residuals = design.residuals(block, band.theta)
        below = residuals < band.low * lengths - band.tied
        above = residuals > band.high * lengths + band.tied
        sums = []
        for side in below.astype(np.float64), above.astype(np.float64):
            weights = times_weights(block, side)
            sums.append([*design.sums(block, side), weights @ block.y[:, 0], weights.sum()])
        return [Held.of(design, block, ~(below | above))], np.array(sums)

    kept, sums = design.rows.reduce(of_block, lambda a, b: (both(a[0], b[0]), a[1] + b[1]))
    return Held.join(kept), sums


def _crossed(design: Whitened, before: Floats, fit: RobustFit, most: float) -> Held | None:
    """The rows that are now on the other side of the fit, unless there are very many."""

    def of_block(block: Block) -> list[Held]:
        old, new = design.residuals(block, before), design.residuals(block, fit.theta)
        return [Held.of(design, block, new * np.sign(old) < -fit.exact)]

    def merge(left: list[Held], right: list[Held]) -> list[Held]:
        return left if sum(map(len, left)) > most else left + right

    parts = design.rows.reduce(of_block, merge)
    return None if sum(map(len, parts)) > most else Held.join(parts)
