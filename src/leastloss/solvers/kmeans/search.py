"""Minimise Σ w·|x − its nearest centre|² from no given start.

The search for a good arrangement of centres takes many passes, so it runs on a coreset. Only its
best result is then refined on all the rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from leastloss.arrays import Floats
from leastloss.rows.base import Block, Rows
from leastloss.rows.memory import MemoryRows
from leastloss.solvers.kmeans.coreset import coreset
from leastloss.solvers.kmeans.elbow import Elbow, choose_k
from leastloss.solvers.kmeans.lloyd import MOMENTUM, ROUGHLY, Solution, Steps, lloyd
from leastloss.solvers.kmeans.partition import Partition
from leastloss.solvers.kmeans.swaps import swap
from leastloss.solvers.moments import Moments

_ROWS_PER_CENTRE = 100, 1000  # in the coreset, which between these is an eighth of the rows


@dataclass(frozen=True)
class Search:
    rows: Rows
    partition: Partition  # of those rows
    moments: Moments
    seeding: Callable[[Block, int, np.random.Generator], Floats]
    n_init: int
    steps: Steps
    rng: np.random.Generator

    def for_k(self, k: int) -> Solution:
        fewest, most = (k * rows for rows in _ROWS_PER_CENTRE)
        size = min(max(self.moments.count // 8, fewest), most)
        return self._finish(self._best_start(self._coreset(k, size), k))

    def up_to(self, most_clusters: int) -> tuple[Solution, Elbow]:
        sample = self._coreset(most_clusters, most_clusters * _ROWS_PER_CENTRE[0])
        elbow, centres = choose_k(sample, most_clusters, self.rng)
        found = _improve(Partition(MemoryRows.of(sample), len(centres)), centres)
        return self._finish(found), elbow

    def _best_start(self, sample: Block, k: int) -> Solution:
        is_all = len(sample) == self.rows.n_rows and isinstance(self.rows, MemoryRows)
        partition = self.partition if is_all else Partition(MemoryRows.of(sample), k)
        starts = (self.seeding(sample, k, self.rng) for _ in range(self.n_init))
        return min((_improve(partition, start) for start in starts), key=lambda found: found.cost)

    def _coreset(self, k: int, size: int) -> Block:
        return coreset(self.rows, self.partition, self.moments, k, size, self.rng)

    def _finish(self, found: Solution) -> Solution:
        # From so near an optimum the first steps are already short, so a short step proves less.
        closely = replace(self.steps, gain=self.steps.gain / 10, momentum=MOMENTUM)
        in_order = np.array(sorted(found.centres.tolist()))  # so that one optimum has one numbering
        return lloyd(self.partition, in_order, closely)


def _improve(partition: Partition, centres: Floats) -> Solution:
    return swap(partition, lloyd(partition, centres, ROUGHLY), ROUGHLY)
