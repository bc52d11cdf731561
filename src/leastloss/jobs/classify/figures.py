"""How good some probabilities are, on rows that may each stand for several."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.jobs.classify.model import decide
from leastloss.jobs.classify.task import Task
from leastloss.jobs.classify.trial import WORST_LOSS


@dataclass(frozen=True)
class Sweep:
    """What is flagged as a threshold falls through every probability."""

    thresholds: Floats  # a row is flagged at or above it; the first flags none
    hits: Floats
    false_alarms: Floats

    @classmethod
    def of(cls, probabilities: Floats, is_positive: Floats, weights: Floats) -> "Sweep":
        levels, level = np.unique(-probabilities, return_inverse=True)
        hits, false_alarms = (
            np.append(0, np.bincount(level, weights * which).cumsum())
            for which in (is_positive, 1 - is_positive)
        )
        return cls(np.append(np.inf, -levels), hits, false_alarms)

    @property
    def recall(self) -> Floats:
        return self.hits / self.hits[-1]

    @property
    def false_alarm_rate(self) -> Floats:
        return self.false_alarms / self.false_alarms[-1]

    @property
    def precision(self) -> Floats:
        """NaN at the first threshold."""
        return _ratio(self.hits, self.hits + self.false_alarms)

    @property
    def auc(self) -> float:
        return float(np.diff(self.false_alarm_rate) @ (self.recall[1:] + self.recall[:-1]) / 2)


@dataclass(frozen=True)
class Figures:
    """Recall, precision and AUC are the positive class's, or else the mean over the classes."""

    task: Task
    probabilities: Floats

    @classmethod
    def of_guessing(cls, task: Task) -> "Figures":
        """For giving every row the classes' shares, and so the same label."""
        return cls(task, np.tile(task.totals / task.totals.sum(), (len(task), 1)))

    @cached_property
    def labels(self) -> Ints:
        return decide(self.probabilities, self.task.costs.threshold)

    @cached_property
    def confusion(self) -> Floats:
        """(actual, predicted), in rows of the table."""
        k = self.task.n_classes
        cells = np.bincount(self.task.y * k + self.labels, self.task.weights, k * k)
        return cells.astype(np.float64).reshape(k, k)

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.confusion.sum())

    @property
    def recalls(self) -> Floats:
        return self.confusion.diagonal() / self.confusion.sum(axis=1)

    @property
    def precisions(self) -> Floats:
        """NaN for a class that is never predicted."""
        return _ratio(self.confusion.diagonal(), self.confusion.sum(axis=0))

    @property
    def recall(self) -> float:
        return float(self.recalls[self._reported].mean())

    @property
    def precision(self) -> float:
        found = self.precisions[self._reported]
        return float(found[0] if len(found) == 1 else np.nan_to_num(found).mean())

    @property
    def auc(self) -> float:
        return float(np.mean([self.sweep(c).auc for c in self._reported]))

    @cached_property
    def losses(self) -> Floats:
        own = self.probabilities[np.arange(len(self.task)), self.task.y]
        return -np.log(np.maximum(own, np.exp(-WORST_LOSS)))

    @property
    def log_loss(self) -> float:
        return float(self.task.mean(self.losses))

    @property
    def cost(self) -> float:
        """For each row, with two classes."""
        costs, counts = self.task.costs, self.confusion
        return float((costs.miss * counts[1, 0] + costs.false_alarm * counts[0, 1]) / counts.sum())

    def sweep(self, positive: int) -> Sweep:
        is_positive = 1.0 * (self.task.y == positive)
        return Sweep.of(self.probabilities[:, positive], is_positive, self.task.weights)

    @property
    def _reported(self) -> list[int]:
        return [1] if self.task.n_classes == 2 else list(range(self.task.n_classes))


def _ratio(part: Floats, whole: Floats) -> Floats:
    return np.divide(part, whole, out=np.full(len(part), np.nan), where=whole > 0)
