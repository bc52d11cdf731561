"""Starting centres, drawn from rows in memory."""

import math

import numpy as np

from leastloss.arrays import Floats
from leastloss.kernels.seeds import Seeds, SparseSeeds
from leastloss.rows.base import Block
from leastloss.solvers.kmeans.partition import dense


def greedy_plus_plus(block: Block, k: int, rng: np.random.Generator) -> Floats:
    """Arthur and Vassilvitskii's k-means++, greedily.

    A few rows are drawn in proportion to w·|x − its nearest centre so far|², and the one that
    lowers the cost most becomes the next centre.
    """
    n_trials = 4 * math.ceil((2 + int(math.log(k))) / 4)  # they are tried four at a time
    X, weights = block.X, block.weights
    seeds = Seeds(X, weights, n_trials) if isinstance(X, np.ndarray) else SparseSeeds(X, weights)
    chosen = [seeds.add_best(rng.random(n_trials if c else 1)) for c in range(k)]
    return dense(X[chosen])


def random_rows(block: Block, k: int, rng: np.random.Generator) -> Floats:
    """Rows drawn by weight, and none twice unless there are fewer than k."""
    waits = rng.exponential(size=len(block)) / (1 if block.weights is None else block.weights)
    return dense(block.X[np.resize(np.argsort(waits), k)])


SEEDINGS = {"k-means++": greedy_plus_plus, "random": random_rows}
