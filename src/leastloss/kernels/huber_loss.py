"""Huber's loss of each row, and its terms of a Newton step."""

import numpy as np

from leastloss.arrays import Floats
from leastloss.kernels.jit import given, kernel
from leastloss.kernels.simd import item, put
from leastloss.kernels.tiles import or_unweighted


def huber_loss(
    residuals: Floats, weights: Floats | None, threshold: float, damping: float
) -> tuple[Floats, Floats, Floats]:
    """Σw·[loss, inliers' r², is an outlier], each row's weighted curvature c, and two targets.

    c times the targets is w·[an inlier's r, an outlier's sign]. An outlier has no curvature of its
    own. Damping gives it some of the weight, threshold / |r|, that reweighted least squares would.
    """
    curvature, targets = np.empty(len(residuals)), np.empty((len(residuals), 2))
    rows = given(residuals), or_unweighted(weights)
    sums = _huber_loss(*rows, float(threshold), float(damping), curvature, targets)
    return np.array(sums), curvature, targets


@kernel
def _huber_loss(
    residuals: Floats,
    weights: Floats,
    threshold: float,
    damping: float,
    curvature: Floats,
    targets: Floats,
) -> tuple[float, float, float]:
    loss = inside = beyond = 0.0
    stretch = 1 / (damping * threshold)
    for row in range(len(residuals)):
        w = item(weights, row) if len(weights) else 1.0
        residual = item(residuals, row) if w > 0 else 0.0
        clipped = min(max(residual, -threshold), threshold)
        is_outlier = np.float64(clipped != residual)  # multiplying by it saves a branch
        within, excess = (1 - is_outlier) * residual, is_outlier * residual * stretch
        loss += w * clipped * (2 * residual - clipped)
        inside, beyond = inside + w * within * within, beyond + w * is_outlier
        put(curvature, row, w / (abs(excess) + (1 - is_outlier)))
        put(targets, 2 * row, within)
        put(targets, 2 * row + 1, excess)
    return loss, inside, beyond
