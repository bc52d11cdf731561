"""Minimise Σ w·|x − its nearest centre|² by Lloyd's algorithm: assign the rows, move to the means.

With momentum, a centre runs on past its mean in the direction that the mean is drifting. Where
clusters overlap and Lloyd's steps creep, that takes a fraction of the passes.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from leastloss.arrays import Floats
from leastloss.kernels import tallies
from leastloss.solvers.kmeans.partition import Clusters, Partition


@dataclass(frozen=True)
class Steps:
    max_iter: int
    gain: float  # a step that lowers the cost by at most this share is the last …
    shift: float = np.inf  # … if also Σ|move|² is at most this
    momentum: float = 0.0


MOMENTUM = 0.8
ROUGHLY = Steps(max_iter=40, gain=1e-4, momentum=MOMENTUM)
"""Close enough to tell which of two arrangements of centres is the better."""


class Solution(NamedTuple):
    centres: Floats  # the means of the last clusters
    weights: Floats  # of those clusters
    cost: float  # likewise: assigning the rows again can only lower it
    n_iter: int
    converged: bool


def lloyd(partition: Partition, centres: Floats, steps: Steps) -> Solution:
    found, coasting = Solution(centres, np.zeros(len(centres)), np.inf, 0, False), False
    for n_iter in range(1, steps.max_iter + 1):
        clusters = partition.clusters(centres)
        means, cost, gain, shift, n_empty = tallies.means(clusters.tallies, clusters.centres)
        if coasting and (cost > found.cost or n_empty):  # it overshot, as a plain step cannot
            found, centres, coasting = found._replace(n_iter=n_iter), found.centres, False
            continue
        if coasting:  # momentum's own gain counts too
            gain = max(gain, found.cost - cost)
        refilled = n_empty > 0 and _refill(partition, clusters, means)
        settled = not refilled and gain <= steps.gain * cost and shift <= steps.shift
        coasting = steps.momentum > 0 and n_iter > 2 and not n_empty
        centres = means + steps.momentum * (means - found.centres) if coasting else means
        found = Solution(means, clusters.weights, cost, n_iter, settled)
        if settled:
            break
    return found


def _refill(partition: Partition, clusters: Clusters, means: Floats) -> bool:
    """Give the worst served rows to the empty clusters. False if none lies off a centre."""
    empty, left = np.flatnonzero(clusters.weights == 0), clusters.weights.copy()
    taken = list(zip(empty, *partition.worst_served(clusters, len(empty)), strict=False))
    for c, row, weight, donor in taken:
        means[c] = row
        if weight < 0.99 * left[donor]:  # or too little of the donor is left to have a mean
            left[donor] -= weight
            means[donor] += (means[donor] - row) * (weight / left[donor])
    return bool(taken)
