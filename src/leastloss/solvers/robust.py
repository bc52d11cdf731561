"""What quantile and Huber regression share: a start that outliers cannot spoil, and errors."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from leastloss.arrays import Floats
from leastloss.rows.base import Block, Rows, add_each
from leastloss.solvers import sandwich
from leastloss.solvers.covariance import Covariance
from leastloss.solvers.factor import factor_scatter
from leastloss.solvers.whitened import Whitened, times_weights

EPSILON = np.finfo(np.float64).eps


@dataclass(frozen=True)
class RobustFit:
    theta: Floats
    scale: float  # of the errors, where the loss estimates one
    exact: float  # a residual within this is zero but for rounding
    n_iter: int
    gap: float  # how far the objective may be above its least value, as a share of its size
    converged: bool


@dataclass(frozen=True)
class Start:
    theta: Floats
    spread: float  # a typical distance of y from its median
    exact: float

    @classmethod
    def of(cls, design: Whitened) -> "Start":
        """Least squares on a target whose far tails are clipped."""
        y, _ = design.glimpse(lambda block: block.y[:, 0])
        middle = float(np.median(y))
        spread = typical_size(y - middle) or abs(middle) or 1.0
        low, high = middle - 20 * spread, middle + 20 * spread
        theta = design.rows.reduce(lambda block: design.sums(block, block.y[:, 0].clip(low, high)))
        return cls(theta, spread, 1e-12 * spread + 8 * EPSILON * abs(middle))


def typical_size(values: Floats) -> float:
    """The median size of the values that are not zero."""
    sizes = np.abs(values[values != 0])
    return (
        float(np.partition(sizes, (len(sizes) - 1) // 2)[(len(sizes) - 1) // 2])
        if len(sizes)
        else 0.0
    )


def covariance(
    raw: Rows,
    design: Whitened,
    fit: RobustFit,
    slope: Callable[[Floats], Floats],
    curvature: Callable[[Floats], Floats],
    *,
    clustered: bool,
    slope_variance: float | None = None,
) -> Covariance | None:
    """H⁻¹·J·H⁻¹, with H from the loss's curvature at each residual and J from its slope.

    `slope_variance` is for a loss whose slope has the same known variance in every row.
    """
    basis, k = design.basis, design.size
    df = basis.moments.count - k
    if not design.identified or df <= 0 or k == 0:
        return None

    def sums(block: Block) -> tuple[Floats, Floats, Floats]:
        residuals = design.residuals(block, fit.theta)
        bends = curvature(residuals)
        near, exact = np.flatnonzero(bends), np.flatnonzero(np.abs(residuals) <= 10 * fit.exact)
        if slope_variance is None:
            meat = design.products(block, times_weights(block, slope(residuals) ** 2))
        else:  # Σ w zz' is the identity, so only weights call for a sum
            meat = np.zeros(()) if block.weights is None else design.products(block, block.weights)
        hessian, of_exact = (
            design.products(block.select(rows), bends[rows]) for rows in (near, exact)
        )
        return hessian, of_exact, meat

    hessian, of_exact_rows, meat = design.rows.reduce(sums, add_each)
    if clustered:

        def slopes(block: Block) -> Floats:
            return slope(block.y[:, 0] - basis.coordinates(block.X) @ fit.theta)

        found = sandwich.clustered(sandwich.Scores(raw, basis, slopes))
    elif slope_variance is None:
        found = Covariance("robust", basis, meat * (df + k) / df, df)
    else:
        found = Covariance("robust", basis, slope_variance * (meat if meat.ndim else np.eye(k)), df)

    # A direction with no curvature is given a little, and so shows as one that nothing measures.
    slight = 1e-9 * np.abs(hessian).max(initial=EPSILON) * np.eye(k)
    bread = factor_scatter(hessian + slight, np.zeros(k)).solve(np.eye(k))
    # Rows that the fit passes through say nothing about the errors' size or density.
    pulled = basis.terms @ bread
    blind = ((pulled @ (of_exact_rows + slight)) * pulled).sum(axis=1)
    unmeasured = blind > 0.9 * (pulled * basis.terms).sum(axis=1)
    return replace(found, meat=bread @ found.meat @ bread, unmeasured=unmeasured)
