"""Fit the density, set the threshold, and score every row."""

import dataclasses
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
from leastloss.jobs.population import Population, n_typical
from leastloss.jobs.source import Spread
from leastloss.jobs.validation import at_most
from leastloss.tables.features import Columns
from leastloss.tables.table import Table

FALSE_ALARM_RATE = 0.001
_SAMPLE = 20_000
WORST = 2_000
"""The most rows that are given reasons in a summary."""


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
    n_rows: int  # of the whole table, like `n_flagged`
    n_flagged: int
    n_typical: int  # the first so many of `columns` are a fair sample

    @classmethod
    def run(
        cls,
        columns: Columns,
        keep: list[str],
        rule: Rule,
        population: Population | None,
        rng: np.random.Generator,
        **settings: Any,
    ) -> "Study":
        progress.report("Fitting")
        normal = columns.take(~rule.known.anomalous) if rule.known else columns
        settings["false_alarm_rate"] = rule.alarm_rate or FALSE_ALARM_RATE
        learnt, n = learn(normal, keep, population, **settings), n_typical(columns, population)
        sample = normal.take(at_most(_SAMPLE, n_typical(normal, population), rng))
        scores, trial = learnt.model.scores(columns), None
        if rule.known:
            typical, known = columns.take(np.arange(n)), rule.known.head(n)
            trial = Trial.run(typical, known, lambda c: learn(c, keep, **settings).model, rng)
            threshold = trial.threshold + float(np.median(scores[~rule.known.anomalous]))
        elif rule.rate is not None:
            threshold = within_budget(scores[:n], rule.rate)
        elif rule.threshold is not None:
            threshold = -rule.threshold
        else:
            threshold = learnt.threshold(settings["false_alarm_rate"], sample)
        is_gaussian = not (learnt.solution and learnt.solution.is_from_scores)
        model = replace(learnt.model, threshold=float(threshold))
        counts = len(scores), int((scores > threshold).sum()), n
        return cls(model, rule, columns, sample, scores, trial, is_gaussian, learnt.notes, *counts)

    def over_all(self, table: Spread) -> tuple["Study", Table]:
        """With every row scored, and the table of the sample and the worst rows that it now has."""
        progress.report("Scoring")
        model, names = self.model, list(self.columns.kinds)

        def read(table: Table) -> Columns:
            return Columns.of(table.columns(names), table.n_rows)

        worst, n_flagged = table.highest(
            lambda rows: model.scores(read(rows)), WORST, model.threshold
        )
        whole = dataclasses.replace(self, n_rows=table.n_read, n_flagged=n_flagged)
        columns = read(worst)
        return dataclasses.replace(whole, columns=columns, scores=model.scores(columns)), worst

    @property
    def flagged(self) -> Mask:
        return self.scores > self.model.threshold

    @cached_property
    def ranking(self) -> Ints:
        """The `WORST` rows and any that tie with them, the most unusual first."""
        rows = np.flatnonzero(self.scores >= np.sort(self.scores)[-WORST:][0])
        return rows[np.argsort(-self.scores[rows], kind="stable")]
