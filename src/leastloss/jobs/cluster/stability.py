"""Whether the same clusters come back from other samples (Hennig's bootstrap of Jaccard scores)."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from leastloss import progress
from leastloss.arrays import Floats, Ints
from leastloss.errors import InputError
from leastloss.estimators.kmeans import KMeans
from leastloss.jobs.space import Cloud
from leastloss.jobs.warnings import as_notes
from leastloss.kernels.layout import row_major

RESAMPLES = 20
STABLE = 0.75


@dataclass(frozen=True)
class Stability:
    overlaps: Floats  # each cluster's mean overlap with its best match; NaN if it was never drawn
    explained: float  # the share of the variance, in the rows that a resample left out


def resample(cloud: Cloud, labels: Ints, k: int, rng: np.random.Generator) -> Stability:
    """Learn everything again on each resample, and compare its clusters of all the rows."""
    n, overlaps, left, total = len(cloud), [], 0.0, 0.0
    for _ in progress.track("Resampling", range(RESAMPLES)):
        drawn = rng.integers(n, size=n)
        # A resample may have too few distinct rows, or no column that varies.
        with as_notes(), suppress(InputError):
            # Repeats would make an identifier or a rare label look common, so they are weights.
            rows, repeats = np.unique(drawn, return_counts=True)
            points = row_major(cloud.take(rows).learn().points(cloud.columns))
            again = KMeans(min(k, len(rows)), random_state=rng)
            again.fit(points[rows], sample_weight=repeats)
            overlaps.append(_best_overlaps(labels, again.predict(points), k))
            if len(unseen := np.delete(points, rows, axis=0)):
                left, total = left - again.score(unseen), total + (unseen**2).sum()
    mean = np.mean(overlaps, axis=0) if overlaps else np.full(k, np.nan)
    return Stability(mean, 1 - left / total if total else np.nan)


def _best_overlaps(labels: Ints, others: Ints, k: int) -> Floats:
    """For each cluster, the most that the rows it shares with another are of the rows in either."""
    both = np.bincount(labels * k + others, minlength=k * k).reshape(k, k)
    either = both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both
    return np.where(both.any(axis=1), (both / np.maximum(either, 1)).max(axis=1), np.nan)
