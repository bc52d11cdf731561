"""A few weighted rows on which any k centres cost about what they cost on all the rows.

A uniform sample would miss a handful of distant rows that hold much of the cost. So rows are drawn
by their sensitivity under a rough clustering: partly their share of its cost, partly their share of
their own cluster (Bachem, Lucic and Krause). The rough clustering comes from a first such sample,
drawn about the mean.
"""

import numpy as np

from leastloss.arrays import Floats
from leastloss.rows.base import Block, Rows
from leastloss.solvers.kmeans.partition import Partition, stored_per_row
from leastloss.solvers.kmeans.seeding import greedy_plus_plus
from leastloss.solvers.moments import Moments

_LEAST_ROWS, _MOST_NUMBERS = 5000, 1 << 25


def coreset(
    rows: Rows, partition: Partition, moments: Moments, k: int, size: int, rng: np.random.Generator
) -> Block:
    """About `size` rows, within what memory and k allow. All that count, if that is few more."""
    size = max(min(max(size, _LEAST_ROWS), int(_MOST_NUMBERS / stored_per_row(rows))), 8 * k, 200)
    if moments.count <= 2 * size:
        if rows.is_sparse and (whole := rows.whole()):
            return whole.counted()
        all_count = moments.count == rows.n_rows
        return rows.take(np.arange(rows.n_rows)) if all_count else rows.gather()
    first = _by_sensitivity(partition, moments.mean[None], size // 3, rng)
    return _by_sensitivity(partition, greedy_plus_plus(first, k, rng), size, rng)


def _by_sensitivity(
    partition: Partition, centres: Floats, size: int, rng: np.random.Generator
) -> Block:
    clusters = partition.clusters(centres)
    weights, filled = clusters.weights, clusters.weights > 0
    per_cost = size / 3 / clusters.cost if clusters.cost else 0.0
    of_own = np.divide(1 / filled.sum(), weights, where=filled, out=np.zeros(len(weights)))
    per_weight = size / 3 * (of_own + 1 / weights.sum())
    return partition.draw(clusters, per_cost, per_weight, int(rng.integers(1 << 62)))
