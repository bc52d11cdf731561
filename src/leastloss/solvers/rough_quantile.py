"""A rough quantile fit to many rows: a sample to start from, and Newton steps on all of them."""

from dataclasses import replace

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.rows.base import Block, add_each
from leastloss.solvers.factor import Factor, factor_scatter
from leastloss.solvers.held import Held, both
from leastloss.solvers.losses import Quantile
from leastloss.solvers.whitened import Whitened, times_weights

_MOST_STEPS = 6
_CLOSE = 0.002  # of the rows: nearer than this, a pass costs more than a narrower band saves


def evenly(numbers: Ints, irrational: float) -> Floats:
    """Its multiples' fractions spread evenly over [0, 1), in whatever order the rows are."""
    multiples = numbers * irrational
    return np.subtract(multiples, np.floor(multiples), out=multiples)


def drawn_sample(design: Whitened, size: float) -> Held:
    """Rows of high leverage, such as those of a rare level, are drawn more often or for certain."""
    even = size / design.basis.moments.count

    def of_piece(piece: Block) -> list[Held]:
        chance = times_weights(piece, design.squared_lengths(piece))
        chance *= size / (2 * design.size)
        chance += even / 2
        draw = evenly(np.arange(piece.start, piece.start + len(piece)), (np.sqrt(5) - 1) / 2)
        drawn = Held.where(design, piece, draw < chance)
        return [replace(drawn, w=drawn.w / np.minimum(chance[drawn.numbers - piece.start], 1))]

    return Held.join(design.reduce(of_piece, both))


def around_zero(values: Floats, weights: Floats, share: float) -> tuple[float, float]:
    """Bounds that hold half of this share of the weight on each side of zero."""
    order = np.argsort(values)
    values, shares = values[order], np.cumsum(weights[order]) / weights.sum()
    ends = shares[min(values.searchsorted(0), len(values) - 1)] + np.array([-share, share]) / 2
    low, high = np.interp(ends, shares, values, -np.inf, np.inf)
    return min(low, 0), max(high, 0)


def improved(
    design: Whitened, loss: Quantile, penalty_rows: Held, sample: Held, theta: Floats, error: float
) -> tuple[Floats, float]:
    """The best of a few Newton steps, and its error as a share of the rows.

    In orthonormal coordinates, |gradient| / √Σw is the root mean square of the share of rows that
    lies between the fit and the optimum. The Hessian is the density of the rows near the fit.
    """
    about, k, q = design.basis.moments, design.size, loss.quantile
    share = min(max(200 * k / about.count, 0.03), q, 1 - q)
    low, high = around_zero(sample.residuals(theta), sample.w, share)
    if not 0 < high - low < np.inf:
        return theta, error
    slopes = np.array([q - 1, q])  # below the fit and above it

    def with_curvature(piece: Block) -> tuple[Floats, Floats]:
        sums, within = design.sides(piece, theta, (low, high))
        near = piece.select(within)
        of_near = loss.slope(design.residuals(near, theta))
        return sums, design.products(near, near.weights, of_near[:, None])

    def descent(at: Floats) -> Floats:
        return slopes @ design.reduce(lambda b: design.sides(b, at, (0, 0))[0])[:, :k]

    sums, products = design.reduce(with_curvature, add_each)
    near = design.lifted(products)
    # A rare level may have no row near the fit, so each direction is given a little density.
    hessian = (near[:, :k] + share / 20 * np.eye(k)) / (high - low)
    factor, trial = factor_scatter(hessian, np.zeros(k)), theta
    for step in range(_MOST_STEPS):
        downhill = descent(trial) if step else slopes @ sums[:, :k] + near[:, k]
        if len(penalty_rows):
            downhill -= _resistance(penalty_rows, factor, downhill + hessian @ trial)
        left, before = np.linalg.norm(downhill) / np.sqrt(about.weight), error
        if not left:
            return trial, 0.0
        if left < error:
            theta, error = trial, float(left)
        trial = trial + factor.solve(downhill)
        # A step that did well predicts the next, to within the noise of the rows that it crosses.
        expected = 2 * left * left / before + np.sqrt(left * k / about.count)
        if step and expected < min(error, _CLOSE):
            return trial, float(expected)
        if step and (error < _CLOSE or left > 0.7 * before):
            break
    return theta, error


def _resistance(penalty_rows: Held, hessian: Factor, pull: Floats) -> Floats:
    """The penalty's gradient at the minimum of θ'Hθ / 2 − pull·θ + penalty, from its dual."""
    from scipy.optimize import lsq_linear  # slow to import, and only a penalty needs it

    forces = (penalty_rows.w[:, None] * penalty_rows.Z)[: len(penalty_rows) // 2].T
    root = hessian.whitener.T
    unit = np.linalg.norm(root @ pull) or 1.0
    return forces @ lsq_linear(root @ forces / unit, root @ pull / unit, (-1, 1), "bvls").x
