"""Known anomalies: reading them, choosing a threshold by them, and testing that choice."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from sklearn.metrics import precision_recall_curve

from leastloss import progress
from leastloss.arrays import Floats, Ints, Mask
from leastloss.errors import InputError
from leastloss.jobs.detect.learning import between
from leastloss.jobs.detect.model import Fitted
from leastloss.jobs.validation import assign_folds, at_most
from leastloss.tables.features import Columns
from leastloss.tables.features.wording import listing
from leastloss.tables.table import Table

_ANOMALOUS = {"1", "true", "yes", "y", "anomaly", "anomalous", "abnormal", "outlier", "fraud"}
_NORMAL = {"0", "false", "no", "n", "normal", "inlier", "ok"}
_MOST_FITTED = 50_000  # rows in a fold's fit


@dataclass(frozen=True)
class Known:
    name: str
    key: str | None  # the label that marks an anomaly
    anomalous: Mask
    labelled: Mask
    note: str

    @classmethod
    def read(cls, table: Table, name: str) -> "Known":
        labels = Columns.of(table.columns([name])).labels(name)
        groups = labels.groups[labels.codes]
        keys = dict(zip(labels.groups.tolist()[:-1], labels.keys, strict=False))
        counts, labelled = np.bincount(groups), groups != labels.groups[-1]
        if len(keys) > 2:
            raise InputError(
                f"--labels needs one value for anomalies and one for normal rows, but {name!r} has "
                f"{listing([repr(key) for key in keys.values()])}."
            )
        # The usual words decide, and otherwise the rarer value. Beside −1, a 1 may mean either.
        said = set() if "-1" in keys.values() else _ANOMALOUS
        ranks = {g: (key not in said, key in _NORMAL, counts[g]) for g, key in keys.items()}
        which = min(ranks, key=ranks.__getitem__, default=-1)
        anomalous = groups == which
        if which < 0 or anomalous.all() or (len(keys) == 1 and keys[which] in _NORMAL):
            raise InputError(
                f"{name!r} must mark some rows as anomalies, but not all. Or leave out --labels."
            )
        note = f"Took {keys[which]!r} in {name} to mean an anomaly"
        note += f": {anomalous.sum():,} rows." if table.n_read == table.n_sampled else "."
        if len(keys) == 1:
            return cls(
                name,
                keys[which],
                anomalous,
                np.ones_like(labelled),
                f"{note} The rest count as normal.",
            )
        if not labelled.all():
            note += f" The {(~labelled).sum():,} unlabelled rows are fitted, but test nothing."
        return cls(name, keys[which], anomalous, labelled, note)

    def head(self, n: int) -> "Known":
        """For the first n rows: the random sample, where the table is large."""
        if not self.anomalous[:n].any():
            raise InputError(
                f"No row of a random {n:,} is marked as an anomaly in {self.name!r}, so the labels "
                "cannot set a threshold. Use --rate, or raise --memory to hold the whole table."
            )
        return replace(self, anomalous=self.anomalous[:n], labelled=self.labelled[:n])

    def marks(self, table: Table) -> Mask:
        """The anomalies among other rows of the same table."""
        labels = Columns.of(table.columns([self.name])).labels(self.name)
        return np.array([key == self.key for key in labels.keys])[labels.codes]


@dataclass(frozen=True)
class Trial:
    """The labelled rows, each scored by a model that had not seen it.

    Scores are less their model's median, so that those of different models compare.
    """

    truth: Mask
    scores: Floats
    folds: Ints

    @classmethod
    def run(
        cls,
        columns: Columns,
        known: Known,
        fit: Callable[[Columns], Fitted],
        rng: np.random.Generator,
    ) -> "Trial":
        folds = assign_folds(columns.n_rows, rng, strata=known.labelled + 2 * known.anomalous)
        scores = np.zeros(columns.n_rows)
        for fold in progress.track("Validating", np.unique(folds[known.labelled]).tolist()):
            normal = np.flatnonzero((folds != fold) & ~known.anomalous)
            train = columns.take(normal[at_most(_MOST_FITTED, len(normal), rng)])
            model, test = fit(train), (folds == fold) & known.labelled
            scores[test] = model.scores(columns.take(test)) - np.median(model.scores(train))
        tested = known.labelled
        return cls(known.anomalous[tested], scores[tested], folds[tested])

    @property
    def threshold(self) -> float:
        return best_threshold(self.truth, self.scores)

    def flags(self) -> Mask | None:
        """Each fold by the threshold that the others choose. None if there is but one anomaly."""
        if self.truth.sum() < 2:
            return None
        flags = np.zeros_like(self.truth)
        for own in (self.folds == fold for fold in np.unique(self.folds)):
            flags[own] = self.scores[own] > best_threshold(self.truth[~own], self.scores[~own])
        return flags


def best_threshold(truth: Mask, scores: Floats) -> float:
    """The one with the best F1, placed in the gap below the last row that it flags."""
    precision, recall, levels = precision_recall_curve(truth, scores)
    f1 = precision * recall / np.maximum(precision + recall, 1e-300)
    best = int(f1[:-1].argmax())
    return between(levels[best - 1] if best else levels[0] - 1, levels[best], 0)
