"""Choose k, find the clusters, and see how far they can be trusted."""

from dataclasses import dataclass

import numpy as np

from leastloss import progress
from leastloss.arrays import Floats, Ints
from leastloss.errors import InputError
from leastloss.estimators.kmeans import KMeans
from leastloss.jobs.cluster.choice import Choice, choose
from leastloss.jobs.cluster.model import Fitted
from leastloss.jobs.cluster.profiles import Profiles
from leastloss.jobs.cluster.stability import Stability, resample
from leastloss.jobs.population import Census, n_typical
from leastloss.jobs.space import Cloud
from leastloss.jobs.warnings import as_notes
from leastloss.kernels.nearest import nearest
from leastloss.solvers.moments import column_moments

_SAMPLE = 10_000


@dataclass(frozen=True)
class Study:
    cloud: Cloud
    census: Census | None
    asked: int | None  # the k that was given
    choice: Choice  # made even then, as a second opinion
    model: Fitted
    sizes: Ints
    profiles: Profiles
    explained: float  # the share of the variance that lies between clusters
    points: Floats  # a sample, on which the rest is measured
    labels: Ints  # of that sample
    chance: float  # the share explained in shuffled columns
    stability: Stability | None  # one cluster has none
    warnings: list[str]

    @classmethod
    def run(cls, cloud: Cloud, asked: int | None, rng: np.random.Generator) -> "Study":
        if asked and asked > len(cloud):
            raise InputError(f"-k is {asked:,}, but there are only {len(cloud):,} rows to cluster.")
        space, rows, census = cloud.learn_whole()
        sample = cloud.sample(_SAMPLE, space, rng)
        points = space.points(cloud.columns.take(sample))
        choice = choose(space, points, rng)

        progress.report("Finding the clusters")
        with as_notes() as warnings:
            found = KMeans(asked or choice.k, random_state=rng).fit(rows)
        centres = np.asarray(found.cluster_centers_, np.float64)
        typical = cloud.columns.take(np.arange(n_typical(cloud.columns, cloud.population)))
        if census:
            labels = found.predict(space.points(typical))
            sizes = rows.reduce(lambda b: np.bincount(nearest(b.X, centres), None, len(centres)))
        else:
            labels, sizes = found.labels_, np.bincount(found.labels_, None, len(centres))
        by_size = np.argsort(-sizes, kind="stable")
        labels, k = np.argsort(by_size)[labels], int(np.count_nonzero(sizes))
        explained = 1 - found.inertia_ / column_moments(rows).squares.sum() if k > 1 else 0.0

        chance, stability = np.nan, None
        if 1 < k <= len(sample):
            with as_notes():
                shuffled = KMeans(k, random_state=rng).fit(space.shuffled(points, rng))
            chance = 1 - shuffled.inertia_ / (points**2).sum()
            stability = resample(cloud.take(sample), labels[sample], k, rng)
        return cls(
            cloud,
            census,
            asked,
            choice,
            Fitted(space, centres[by_size[:k]]),
            sizes[by_size[:k]],
            Profiles.of(space, typical, labels, k),
            explained,
            points,
            labels[sample],
            chance,
            stability,
            warnings,
        )

    @property
    def k(self) -> int:
        return len(self.sizes)

    @property
    def overlaps(self) -> Floats:
        return self.stability.overlaps if self.stability else np.full(self.k, np.nan)
