"""A logistic regression in the original units, with its odds ratios."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from msgspec.structs import replace

from leastloss.arrays import Floats
from leastloss.estimators.logistic import LogisticRegression, SeparationWarning
from leastloss.jobs import effects
from leastloss.jobs.classify.candidates import Candidate, as_linear
from leastloss.jobs.classify.model import Linear
from leastloss.jobs.classify.scaled import Scaled
from leastloss.jobs.classify.task import Task
from leastloss.tables.features import Design
from leastloss.tables.features.wording import listing
from leastloss.views.summary import Estimate

_REMEDIES = {
    "firth": "The estimates are Firth's, which are finite.",
    "standardised": "The fit has a mild L2 penalty (C = 1 on standardised columns).",
}


@dataclass(frozen=True)
class Odds:
    design: Design
    scorer: Linear
    terms: pl.DataFrame  # for each class after the first, against the first
    spreads: Floats  # of the features
    notes: list[str]

    @classmethod
    def of(cls, task: Task, scaled: Scaled, candidate: Candidate) -> "Odds":
        design, rows = scaled.design, scaled.rows
        rows.names = design.names
        spreads = effects.spreads_of(design, task.columns)
        estimator = LogisticRegression(C=candidate.C, fit_intercept=design.intercept)
        with warnings.catch_warnings(action="ignore", category=SeparationWarning):
            estimator.fit(rows)

        names = ["intercept"] * design.intercept + design.names
        units = np.tile(np.append([1.0] * design.intercept, scaled.units), task.n_classes - 1)
        terms = estimator.terms().with_columns(
            pl.col("estimate", "std_error", "ci_low", "ci_high") / pl.Series(units),
            pl.Series("term", names * (task.n_classes - 1)),
            pl.Series("class", np.repeat(task.classes.names[1:], len(names)).tolist()),
        )
        terms = terms.with_columns(odds_ratio=pl.col("estimate").exp())
        terms = terms.drop("odds_ratio_low", "odds_ratio_high")
        notes = list(_notes(estimator))
        return cls(design, as_linear(estimator, scaled.units), terms, spreads, notes)

    def strongest(self, count: int) -> list[Estimate]:
        """Changes in log odds. With many classes, each term's for the class that it moves most."""
        by_class = self.terms.partition_by("class", maintain_order=True)
        slopes = [terms["estimate"].to_numpy()[int(self.design.intercept) :] for terms in by_class]
        most = np.append([0] * self.design.intercept, np.abs(slopes).argmax(axis=0)).astype(int)
        terms = self.terms[most * len(most) + np.arange(len(most))]
        found = []
        for j in effects.strongest(self.design, terms, self.spreads, count):
            moved = f", for {terms['class'][int(j) + self.design.intercept]}" * (len(by_class) > 1)
            shown = effects.effects(self.design, terms, np.array([j]))
            found += [replace(effect, label=effect.label + moved) for effect in shown]
        return found


def _notes(estimator: LogisticRegression) -> Iterator[str]:
    if estimator.method_ in _REMEDIES:
        cause = "There are more terms than rows"
        if estimator.separating_:
            verb = "separates" if len(estimator.separating_) == 1 else "separate"
            cause = f"{listing(estimator.separating_)} {verb} the classes, in some rows or all"
        yield f"{cause}, so the likelihood has no maximum. {_REMEDIES[estimator.method_]}"
    if np.inf > estimator.C:
        yield "The penalty shrinks the coefficients, so they have no valid standard errors."
    if estimator.redundant_:
        yield effects.note_on_redundant(estimator.redundant_)
