"""How many clusters a table has, when some of its columns may be labels.

Labels always split rows cleanly, so any table with labels seems to have clusters: one for each
combination. They count as evidence only as far as they go with other columns.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from leastloss import progress
from leastloss.arrays import Floats
from leastloss.estimators.kmeans import KMeans
from leastloss.jobs.space import Space
from leastloss.jobs.warnings import as_notes
from leastloss.solvers.kmeans.elbow import Elbow

_MOST_SHUFFLED = 30  # clusters
_FLOOR = 0.05  # of the cost at k = 1: a cost near 0 means only that the combinations have run out


@dataclass(frozen=True)
class Choice:
    k: int
    elbow: Elbow
    basis: Literal["every column", "numbers", "shuffled labels"]


def choose(space: Space, points: Floats, rng: np.random.Generator) -> Choice:
    is_number = ~space.is_label

    def by_numbers() -> Choice:
        elbow = _trace(points[:, is_number], rng)
        return Choice(elbow.choice, elbow, "every column" if is_number.all() else "numbers")

    def with_labels() -> Choice:
        elbow = _trace(points, rng)
        k = _beyond_shuffled_labels(space, points, elbow.choice, rng)
        return Choice(k, elbow, "every column" if k == elbow.choice else "shuffled labels")

    ways = [by_numbers] * bool(is_number.any()) + [with_labels] * (not is_number.all())
    if 2 * is_number.sum() < len(space.design.steps):  # most of the columns speak first
        ways.reverse()
    first = ways[0]()
    if first.k > 1 or len(ways) == 1:
        return first
    second = ways[1]()
    return second if second.k > 1 else first


def _trace(points: Floats, rng: np.random.Generator) -> Elbow:
    elbow = KMeans("auto", random_state=rng).fit(points).elbow_
    assert elbow is not None
    return elbow


def _beyond_shuffled_labels(
    space: Space, points: Floats, most: int, rng: np.random.Generator
) -> int:
    """The k, up to `most`, at which the lead over shuffled labels stops growing, or else 1."""
    shuffled = space.shuffled(points, rng, labels_only=True)
    floor, least_lead = _FLOOR * (points**2).sum(), 0.05 + 2 / np.sqrt(len(points))
    lead = 0.0
    for k in progress.track(
        "Comparing with shuffled labels", range(2, min(most, _MOST_SHUFFLED) + 1)
    ):
        with as_notes():  # shuffling may leave fewer than k distinct rows
            real, null = (KMeans(k, random_state=rng).fit(X).inertia_ for X in (points, shuffled))
        before, lead = lead, np.log((null + floor) / (real + floor))
        if before > least_lead and lead - before < before / (k - 2) / 2:  # half its mean pace
            return k - 1
    return most if lead > least_lead else 1
