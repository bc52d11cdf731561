"""Fit the density, set the threshold, and score every row."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from msgspec.structs import replace

from leastloss import progress
from leastloss.arrays import Floats, Ints, Mask
from leastloss.jobs.detect.labels import Known, Trial
from leastloss.jobs.detect.learning import learn, within_budget
from leastloss.jobs.detect.model import Fitted
from leastloss.jobs.validation import at_most
from leastloss.tables.features import Columns

FALSE_ALARM_RATE = 0.001
_SAMPLE = 20_000


@dataclass(frozen=True)
class Rule:
    """How to set the threshold. At most one of these is given."""

    known: Known | None = None
    rate: float | None = None
    threshold: float | None = None
    false_alarm_rate: float | None = None

    @property
    def alarm_rate(self) -> float | None:
        """The rate of false alarms, unless something else sets the threshold."""
        if self.known or self.rate is not None or self.threshold is not None:
            return None
        return self.false_alarm_rate or FALSE_ALARM_RATE


@dataclass(frozen=True)
class Study:
    model: Fitted
    rule: Rule
    columns: Columns
    sample: Columns  # of the rows that were fitted
    scores: Floats
    trial: Trial | None
    is_gaussian: bool  # whether the distances follow the law of Gaussian rows
    notes: list[str]

    @classmethod
    def run(
        cls,
        columns: Columns,
        keep: list[str],
        rule: Rule,
        rng: np.random.Generator,
        **settings: Any,
    ) -> "Study":
        progress.report("Fitting")
        normal = columns.take(~rule.known.anomalous) if rule.known else columns
        settings["false_alarm_rate"] = rule.alarm_rate or FALSE_ALARM_RATE
        learnt = learn(normal, keep, **settings)
        sample = normal.take(at_most(_SAMPLE, normal.n_rows, rng))
        scores, trial = learnt.model.scores(columns), None
        if rule.known:
            trial = Trial.run(columns, rule.known, lambda c: learn(c, keep, **settings).model, rng)
            threshold = trial.threshold + float(np.median(scores[~rule.known.anomalous]))
        elif rule.rate is not None:
            threshold = within_budget(scores, rule.rate)
        elif rule.threshold is not None:
            threshold = -rule.threshold
        else:
            threshold = learnt.threshold(settings["false_alarm_rate"], sample)
        is_gaussian = not (learnt.solution and learnt.solution.is_from_scores)
        model = replace(learnt.model, threshold=float(threshold))
        return cls(model, rule, columns, sample, scores, trial, is_gaussian, learnt.notes)

    @property
    def flagged(self) -> Mask:
        return self.scores > self.model.threshold

    @cached_property
    def ranking(self) -> Ints:
        """The rows, the most unusual first."""
        return np.argsort(-self.scores, kind="stable")
