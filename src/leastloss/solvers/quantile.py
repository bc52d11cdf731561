"""Exact quantile regression on many rows: minimise Σ w·loss(r) + penalty·Σw·|coef|₁.

Portnoy and Koenker's preprocessing. A fit to a sample shows which rows lie surely above the optimum
and which surely below. The loss is linear on each side, so either group collapses into its mean
row, and only the band between them is solved in full. Collapsing can only lower the loss: if every
collapsed row is then still on its side, the solution is the exact optimum of the whole problem.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from leastloss import progress
from leastloss.arrays import Floats, Ints, Mask
from leastloss.errors import InputError
from leastloss.rows.base import GATHER_LIMIT, Block
from leastloss.solvers.interior_point import EXACT, interior_point
from leastloss.solvers.losses import Quantile
from leastloss.solvers.robust import RobustFit, Start
from leastloss.solvers.whitened import Whitened, times_weights

_REACH = 3.7  # of the band, in standard errors of the sample's fit: few rows then need mending
_MOST_MENDS = 4
_ROUGH = 1e-3  # the sample's own error is far larger than this gap
_GOLDEN = (np.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class _Held:
    """Some rows in memory, in orthonormal coordinates."""

    numbers: Ints  # among all rows, or -1 for a row that stands for others
    Z: Floats
    y: Floats
    w: Floats

    @classmethod
    def of(
        cls, design: Whitened, block: Block, which: Mask, inflate: Floats | None = None
    ) -> "_Held":
        rows = np.flatnonzero(which if block.weights is None else which & (block.weights > 0))
        part = block.select(rows)
        weights = times_weights(part, np.ones(len(rows)) if inflate is None else inflate[rows])
        return cls(block.start + rows, design.coordinates(part), part.y[:, 0], weights)

    @classmethod
    def join(cls, parts: list["_Held"]) -> "_Held":
        return cls(
            *map(np.concatenate, zip(*((p.numbers, p.Z, p.y, p.w) for p in parts), strict=True))
        )

    @classmethod
    def means(cls, sums: Floats) -> "_Held":
        """From rows of weighted sums, [Σwz, Σwy, Σw]."""
        sums = sums[sums[:, -1] > 0]
        means = sums / sums[:, -1:]
        return cls(np.full(len(sums), -1), means[:, :-2], means[:, -2], sums[:, -1])

    def select(self, which: Mask) -> "_Held":
        return _Held(self.numbers[which], self.Z[which], self.y[which], self.w[which])


@dataclass(frozen=True)
class _Band:
    """The rows with low·|z| − tied ≤ r ≤ high·|z| + tied: the fit is vaguer at large |z|."""

    low: float
    high: float
    tied: float  # rows that the sample's exact fit may pass through have no side

    @classmethod
    def of(cls, sample: _Held, fit: RobustFit, share: float) -> "_Band":
        """Wide enough to hold this share of the rows, half on each side of the fit."""
        residuals = sample.y - sample.Z @ fit.theta
        ratios = residuals / np.sqrt(np.einsum("ij,ij->i", sample.Z, sample.Z) + 1e-300)
        order = np.argsort(ratios)
        ratios, shares = ratios[order], np.cumsum(sample.w[order]) / sample.w.sum()
        ends = shares[min(ratios.searchsorted(0), len(ratios) - 1)] + np.array([-share, share]) / 2
        low, high = np.interp(ends, shares, ratios, -np.inf, np.inf)
        return cls(min(low, 0), max(high, 0), fit.exact)


def quantile(design: Whitened, loss: Quantile, penalty: float, start: Start) -> RobustFit:
    n, k = design.basis.moments.count, design.size
    as_rows = _penalty_rows(design, penalty)

    def solve(parts: list[_Held], theta: Floats, tol: float = EXACT) -> RobustFit:
        held = _Held.join([*parts, as_rows])
        return interior_point(held.Z, held.y, held.w, loss, replace(start, theta=theta), tol)

    theta = _shifted_to_quantile(design, loss, start.theta)
    size = (3 * n * np.sqrt(k)) ** (2 / 3)  # about balances the work on the sample and on the band
    while size + (width := _band_width(loss, n, k, size)) < n / 1.5 and n > 3_000:
        progress.report("Fitting a sample")
        sample = _Held.join(_sample(design, size))
        rough = solve([sample], theta, _ROUGH)
        theta = rough.theta
        kept, sums = _collapse(design, theta, _Band.of(sample, rough, width / n))
        for _ in range(_MOST_MENDS):
            progress.report("Fitting the rows near the line")
            fit = solve([*kept, _Held.means(sums)], theta)
            crossed = _crossed(design, theta, fit, width)
            if crossed is None or not fit.converged:
                break
            wrong = crossed.select(
                ~np.isin(crossed.numbers, np.concatenate([p.numbers for p in kept]))
            )
            if not len(wrong.y):
                return fit
            kept, sums = [*kept, wrong], sums - _side_sums(wrong, theta)
        size *= 3
    everything = design.rows.reduce(
        lambda b: [_Held.of(design, b, np.full(len(b), True))], _bounded
    )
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


def _penalty_rows(design: Whitened, penalty: float) -> _Held:
    """loss(c) + loss(−c) = |c|, so an L1 penalty is two more rows for each coefficient."""
    slopes = design.slopes[design.slopes.any(axis=1) & (penalty > 0)]
    weight = design.basis.moments.weight
    lengths = np.linalg.norm(slopes, axis=1) * np.sqrt(weight / max(design.size, 1))  # as data rows
    Z, w = slopes / lengths[:, None], penalty * weight * lengths
    return _Held(np.full(2 * len(w), -1), np.vstack([Z, -Z]), np.zeros(2 * len(w)), np.tile(w, 2))


def _shifted_to_quantile(design: Whitened, loss: Quantile, theta: Floats) -> Floats:
    if not design.basis.has_intercept:
        return theta
    residuals, weights = design.glimpse(lambda block: design.residuals(block, theta))
    shift = loss.best_constant(residuals, None if np.ptp(weights) == 0 else weights)
    return np.append(theta[0] + shift * np.sqrt(design.basis.moments.weight), theta[1:])


def _band_width(loss: Quantile, n: int, k: int, size: float) -> float:
    """The rows within reach of a fit to `size` rows. The second term matters in the far tails."""
    variance = loss.quantile * (1 - loss.quantile) * k * max(1 / size - 1 / n, 0)
    return n * (2 * _REACH * np.sqrt(variance) + _REACH * k / size)


def _sample(design: Whitened, size: float) -> list[_Held]:
    """Rows of high leverage, such as those of a rare level, are drawn more often or for certain."""
    even = size / design.basis.moments.count

    def of_block(block: Block) -> list[_Held]:
        leverage = times_weights(block, design.squared_lengths(block))
        chance = np.minimum(even / 2 + size / (2 * design.size) * leverage, 1)
        # Multiples of the golden ratio spread evenly over the rows, in whatever order they are.
        draw = np.arange(block.start, block.start + len(block)) * _GOLDEN
        draw -= np.floor(draw)
        return [_Held.of(design, block, draw < chance, 1 / chance)]

    return design.rows.reduce(of_block, _bounded)


def _collapse(design: Whitened, theta: Floats, band: _Band) -> tuple[list[_Held], Floats]:
    """The rows in the band, and [Σwz, Σwy, Σw] of those below it and of those above."""

    def of_block(block: Block) -> tuple[list[_Held], Floats]:
        lengths = np.maximum(np.sqrt(design.squared_lengths(block)), 1e-300)
        residuals = design.residuals(block, theta)
        below, above = (
            residuals < band.low * lengths - band.tied,
            residuals > band.high * lengths + band.tied,
        )
        sums = []
        for side in below.astype(np.float64), above.astype(np.float64):
            weights = times_weights(block, side)
            sums.append([*design.sums(block, side), weights @ block.y[:, 0], weights.sum()])
        return [_Held.of(design, block, ~(below | above))], np.array(sums)

    return design.rows.reduce(of_block, lambda a, b: (_bounded(a[0], b[0]), a[1] + b[1]))


def _side_sums(held: _Held, theta: Floats) -> Floats:
    above = held.y > held.Z @ theta
    return (
        held.w * np.array([~above, above]) @ np.column_stack([held.Z, held.y, np.ones(len(above))])
    )


def _crossed(design: Whitened, before: Floats, fit: RobustFit, most: float) -> _Held | None:
    """The rows that are now on the other side of the fit, unless there are very many."""

    def of_block(block: Block) -> list[_Held]:
        old, new = design.residuals(block, before), design.residuals(block, fit.theta)
        return [_Held.of(design, block, np.where(old > 0, -new, new) > fit.exact)]

    def merge(left: list[_Held], right: list[_Held]) -> list[_Held]:
        return left if _count(left) > 2 * most else left + right

    parts = design.rows.reduce(of_block, merge)
    return None if _count(parts) > 2 * most else _Held.join(parts)


def _count(parts: list[_Held]) -> int:
    return sum(len(part.y) for part in parts)


def _bounded(left: list[_Held], right: list[_Held]) -> list[_Held]:
    if sum(part.Z.size for part in left + right) > GATHER_LIMIT:
        raise InputError(
            f"More than {GATHER_LIMIT:,} numbers lie in rows on or near the fitted quantile, which "
            "is more than can be held at once. Use fewer rows or columns."
        )
    return left + right
