"""The covariance of a quantile or Huber fit: H⁻¹·J·H⁻¹.

H sums the loss's curvature at each residual, and J the square of its slope.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from leastloss.arrays import Floats, Mask
from leastloss.rows.base import Block, Rows, add_each
from leastloss.solvers import sandwich
from leastloss.solvers.covariance import Covariance
from leastloss.solvers.factor import factor_scatter
from leastloss.solvers.linear import with_diagonal
from leastloss.solvers.losses import Huber, Quantile
from leastloss.solvers.robust import EPSILON, RobustFit
from leastloss.solvers.whitened import Whitened, times, times_weights

_BANDWIDTH_ROWS = 50_000

Sums = tuple[Floats, Any, Any]
"""H, its part from rows that the fit passes through, and J. A number stands for that times I."""


def covariance(
    design: Whitened, fit: RobustFit, loss: Quantile | Huber, clusters: Rows | None
) -> Covariance | None:
    """`clusters` are the rows as they were given, if the errors are to allow for their groups."""
    basis, k, exact = design.basis, design.size, 10 * fit.exact
    df = basis.moments.count - k
    if not design.identified or df <= 0 or k == 0:
        return None

    def slopes(block: Block) -> Floats:
        residuals = block.y[:, 0] - basis.coordinates(block.X) @ fit.theta
        if isinstance(loss, Quantile):
            return loss.slope(residuals + exact)  # rounding must not pick a side
        return loss.clipped(residuals)

    if isinstance(loss, Quantile):
        hessian, of_exact_rows, meat = _of_quantile(design, loss.quantile, fit.theta, exact)
    else:
        hessian, of_exact_rows, meat = _of_huber(design, loss, fit.theta, exact)
    if clusters is None:
        found = Covariance("robust", basis, meat, df)
    else:
        found = sandwich.clustered(sandwich.Scores(clusters, basis, slopes))

    # A direction with no curvature is given a little, and so shows as one that nothing measures.
    slight = 1e-9 * np.abs(hessian).max(initial=EPSILON)
    root = factor_scatter(with_diagonal(hessian, slight), np.zeros(k)).whitener
    bread = root @ root.T
    # Rows that the fit passes through say nothing about the errors' size or density.
    pulled = times(basis.terms, bread)
    blind = ((slight * pulled + times(pulled, of_exact_rows)) * pulled).sum(axis=1)
    unmeasured = blind > 0.9 * (pulled * basis.terms).sum(axis=1)
    return replace(found, meat=times(times(bread, found.meat), bread), unmeasured=unmeasured)


def _of_quantile(design: Whitened, q: float, theta: Floats, exact: float) -> Sums:
    """The curvature is the errors' density at the fit, by Powell's kernel estimate."""
    width = max(_bandwidth(design, q, theta), exact)

    def of_piece(piece: Block) -> Sums:
        sizes = np.abs(design.residuals(piece, theta))
        rows = np.flatnonzero(sizes <= width)
        near, sizes = piece.select(rows), sizes[rows]
        density = times_weights(near, 0.75 / width * (1 - (sizes / width) ** 2))
        squares = 0.0 if piece.weights is None else design.products(piece, piece.weights**2)
        return (
            design.products(near, density),
            _among(sizes <= exact, design, near, density),
            squares,
        )

    hessian, of_exact_rows, squares = _summed(design, of_piece)
    # The slope has the same variance in every row. Without weights, Σ zz' is the identity.
    return hessian, of_exact_rows, q * (1 - q) * (squares if np.ndim(squares) else 1.0)


def _bandwidth(design: Whitened, q: float, theta: Floats) -> float:
    """Hall and Sheather's, in the units of the residuals."""
    z, n = ndtri(q), design.basis.moments.count
    density = np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
    reach = (ndtri(0.975) ** 2 * 1.5 * density**2 / (2 * z * z + 1) / n) ** (1 / 3)
    reach = min(reach, 0.9 * min(q, 1 - q))
    residuals = np.sort(design.glimpse(lambda b: design.residuals(b, theta), _BANDWIDTH_ROWS))
    low, high = np.interp([0.25, 0.75], np.linspace(0, 1, len(residuals)), residuals)
    return min(residuals.std(), (high - low) / 1.34) * (ndtri(q + reach) - ndtri(q - reach))


def _of_huber(design: Whitened, loss: Huber, theta: Floats, exact: float) -> Sums:
    threshold, n = max(loss.epsilon * loss.scale, exact), design.basis.moments.count

    def of_piece(piece: Block) -> Sums:
        residuals = design.residuals(piece, theta)
        sizes, slopes = np.abs(residuals), times_weights(piece, loss.clipped(residuals))
        inliers = times_weights(piece, 1.0 * (sizes <= threshold))
        of_exact_rows = _among(sizes <= exact, design, piece, inliers)
        return design.products(piece, inliers), of_exact_rows, design.products(piece, slopes**2)

    hessian, of_exact_rows, meat = _summed(design, of_piece)
    return hessian, of_exact_rows, meat * (n / (n - design.size))


def _among(which: Mask, design: Whitened, block: Block, weights: Floats) -> Floats | float:
    return design.products(block, weights * which) if which.any() else 0.0


def _summed(design: Whitened, function: Callable[[Block], Any]) -> list[Any]:
    return [design.lifted(s) if np.ndim(s) else s for s in design.reduce(function, add_each)]
