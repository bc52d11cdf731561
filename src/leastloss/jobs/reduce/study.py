"""Find the components, and see how much of them is more than chance."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from leastloss import progress
from leastloss.arrays import Floats, Ints
from leastloss.errors import InputError
from leastloss.estimators.pca import PCA
from leastloss.jobs.population import Census
from leastloss.jobs.reduce.model import Fitted
from leastloss.jobs.space import Cloud
from leastloss.jobs.validation import N_FOLDS, assign_folds
from leastloss.rows.base import Rows
from leastloss.solvers.moments import column_moments

SHUFFLES = 19  # so that chance comes out on top one time in twenty
_SAMPLE = 20_000
_SCREE = 30  # components that are compared with chance


@dataclass(frozen=True)
class Study:
    cloud: Cloud
    census: Census | None
    keep: int | float
    model: Fitted
    shares: Floats  # of the variance, for each kept component
    column_shares: Floats  # of each term's variance, kept by them all
    sample: Ints
    points: Floats  # of the sample, on which the rest is measured
    scree: Floats  # the shares of the first components, kept or not
    chance: Floats  # the greatest of those among the shuffles
    chance_kept: float  # by as many components of shuffled columns
    held_out: Floats | None  # the share kept by 1, 2, … components on unseen rows

    @classmethod
    def run(cls, cloud: Cloud, keep: int | float, rng: np.random.Generator) -> "Study":
        progress.report("Finding the components")
        space, rows, census = cloud.learn_whole()
        pca = _fit(rows, keep)
        model = Fitted(space, pca.components_[: pca.rank_])
        count, squares = pca.rank_, column_moments(rows).squares
        kept_squares = pca.singular_values_**2 @ pca.components_**2
        column_shares = np.divide(kept_squares, squares, np.ones_like(squares), where=squares > 0)

        sample = cloud.sample(_SAMPLE, space, rng)
        points, shown = space.points(cloud.columns.take(sample)), max(count, _SCREE)
        scree = _fit(points, _SCREE)
        shuffles = np.array([
            _fit(space.shuffled(points, rng), shown).explained_variance_ratio_
            for _ in progress.track("Comparing with shuffled columns", range(SHUFFLES))
        ])  # fmt: skip
        return cls(
            cloud,
            census,
            keep,
            model,
            pca.explained_variance_ratio_[:count],
            column_shares.clip(0, 1),
            sample,
            points,
            scree.explained_variance_ratio_[: scree.rank_],
            shuffles.max(axis=0)[: scree.rank_],
            float(shuffles[:, :count].sum(axis=1).mean()),
            _held_out(cloud.take(sample), max(count, scree.rank_), rng),
        )

    @property
    def count(self) -> int:
        return len(self.shares)

    @property
    def n_beyond_chance(self) -> int:
        """How many components in a row, from the first, beat every shuffle (Horn's test)."""
        return int(np.cumprod(self.scree > self.chance * (1 + 1e-9)).sum())


def _fit(points: Floats | Rows, keep: int | float) -> PCA:
    most = min((points.n_rows, points.n_columns) if isinstance(points, Rows) else points.shape)
    if isinstance(keep, int):
        return PCA(min(keep, most)).fit(points)
    return PCA(keep if keep < 1 else most).fit(points)


def _held_out(cloud: Cloud, count: int, rng: np.random.Generator) -> Floats | None:
    """Scales, fills and components are all learnt without the rows that they are tried on."""
    if len(cloud) < 2 * N_FOLDS:
        return None
    folds, kept, total = assign_folds(len(cloud), rng), np.zeros(count), 0.0
    for fold in progress.track("Validating", range(N_FOLDS)):
        with suppress(InputError):  # the other folds may have no column that varies
            train, test = cloud.take(folds != fold), cloud.take(folds == fold)
            space = train.learn()
            pca, unseen = _fit(space.points(train.columns), count), space.points(test.columns)
            kept[: pca.rank_] += (pca.transform(unseen)[:, : pca.rank_] ** 2).sum(axis=0)
            total += (unseen**2).sum()
    return np.minimum(np.cumsum(kept) / total, 1) if total else None
