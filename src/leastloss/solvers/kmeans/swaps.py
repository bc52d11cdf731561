"""Lower the k-means cost past a local optimum, by moving centres across the data.

Lloyd's steps cannot take a centre from where two share a cluster to where one covers two. So split
the clusters that gain most from a second centre, let all settle, join the pairs that lose least by
it, and let all settle again. Keep the result if it is better, and go on while that helps. This is
Fritzke's breathing k-means, with measured gains and Ward's costs to choose the clusters.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.kernels.jit import given
from leastloss.kernels.tallies import cheapest_merges
from leastloss.solvers.kmeans.lloyd import Solution, Steps, lloyd
from leastloss.solvers.kmeans.partition import Clusters, Partition

_WORTHWHILE = 0.02  # of an average cluster's cost: a smaller gain does not prolong the search
_HOPE = 5.0  # neighbours take over part of a lost centre's rows, so Ward's cost is too high
_BREATH = 3  # clusters split in a try, unless more are sure to gain
_SETTLING = 5  # Lloyd's steps before the joining
_PATIENCE = 3  # fruitless tries in a row that end the search
_MOST_MOVES = 50


@dataclass(frozen=True)
class Splits:
    """For each cluster, two centres to replace its own, and what they would save."""

    gains: Floats
    halves: Floats  # (2, k, d)


def swap(partition: Partition, found: Solution, steps: Steps) -> Solution:
    best, k = found, len(found.centres)
    steps = replace(steps, gain=max(steps.gain, _WORTHWHILE / k / 8))
    for _ in range(_MOST_MOVES if k > 1 else 0):
        splits = best_splits(partition, partition.clusters(found.centres))
        for chosen in islice(_worth_splitting(found, splits.gains), _PATIENCE):
            tried = _breathe(partition, found, splits, chosen, steps)
            best = min(best, tried, key=lambda solution: solution.cost)
            if tried.cost < found.cost * (1 - _WORTHWHILE / k):
                found = tried
                break
        else:
            break
    return best


def _worth_splitting(found: Solution, gains: Floats) -> Iterator[Ints]:
    """Clusters whose split might pay for a join, a few at a time and the likeliest first."""
    ranked = np.argsort(-gains, kind="stable")
    losses = np.sort(cheapest_merges(given(found.centres), given(found.weights))[0])
    n_sure = np.count_nonzero(gains[ranked[: len(gains) // 2]] > losses[1::2])
    hopeful, size = ranked[gains[ranked] * _HOPE > losses[0]], max(int(n_sure), _BREATH)
    return (hopeful[first : first + size] for first in range(0, len(hopeful), size))


def _breathe(
    partition: Partition, found: Solution, splits: Splits, chosen: Ints, steps: Steps
) -> Solution:
    centres = np.concatenate([found.centres, splits.halves[1, chosen]])
    centres[chosen] = splits.halves[0, chosen]
    more = lloyd(partition, centres, replace(steps, max_iter=_SETTLING))
    return lloyd(partition, merged(more, len(found.centres)), steps)


def merged(found: Solution, k: int) -> Floats:
    """The k centres that are left after joining the pairs of clusters that cost least to join."""
    centres, weights = found.centres.copy(), found.weights.copy()
    while len(centres) > k:
        costs, partners = cheapest_merges(given(centres), given(weights))
        kept, touched, n_wanted = np.ones(len(centres), bool), set[int](), 2 * (len(centres) - k)
        for a in np.argsort(costs, kind="stable")[:n_wanted].tolist():
            if touched.isdisjoint((a, b := int(partners[a]))) and len(touched) < n_wanted:
                touched |= {a, b}
                weights[b] += weights[a]
                centres[b] += (centres[a] - centres[b]) * (weights[a] and weights[a] / weights[b])
                kept[a] = False
        centres, weights = centres[kept], weights[kept]
    return centres


def best_splits(partition: Partition, clusters: Clusters) -> Splits:
    """Two-means within every cluster at once, from two starts that face its farthest row.

    A cut through the centre finds two bodies of rows, and one half-way out finds a few strays.
    """
    outward = partition.farthest(clusters) - clusters.centres
    stray_gains, strays = partition.cut(clusters, outward, np.vecdot(outward, outward) / 2)
    gains, parts = partition.cut(clusters, outward, np.zeros(len(outward)))
    for _ in range(2):
        normals = parts[1] - parts[0]
        gains, parts = partition.cut(clusters, normals, np.vecdot(normals, parts[1] + parts[0]) / 2)
    offsets = np.where((stray_gains > gains)[:, None], strays, parts)
    return Splits(np.maximum(stray_gains, gains), clusters.centres + offsets)
