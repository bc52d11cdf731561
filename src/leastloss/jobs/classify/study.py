"""The work of `classify`: search on a small sample, compare on a larger one, fit to all rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leastloss import progress
from leastloss.arrays import Floats, Ints
from leastloss.errors import InputError
from leastloss.jobs.classify.calibration import as_they_are
from leastloss.jobs.classify.candidates import Candidate, fit_path
from leastloss.jobs.classify.model import Fitted, Gaussian, Linear
from leastloss.jobs.classify.odds import Odds
from leastloss.jobs.classify.plan import Plan, plan_for
from leastloss.jobs.classify.scaled import Scaled
from leastloss.jobs.classify.task import Task
from leastloss.jobs.classify.trial import ALL, Trial
from leastloss.jobs.population import Census, Population
from leastloss.jobs.validation import assign_folds
from leastloss.jobs.warnings import as_notes


@dataclass(frozen=True)
class Study:
    task: Task
    plan: Plan
    search: Trial | None
    comparison: Trial | None  # the search itself, unless that saw only some of the rows
    why_unvalidated: str | None
    chosen: Candidate
    model: Fitted
    odds: Odds | None  # if the model is logistic
    warnings: list[str]
    census: Census | None

    @classmethod
    def run(
        cls, task: Task, method: str, population: Population | None, rng: np.random.Generator
    ) -> "Study":
        typical = task.typical(population)
        plan = plan_for(typical, method, rng)
        search = comparison = why = None
        chosen, calibration = plan.candidates[0], as_they_are(task.n_classes)
        try:
            with as_notes():  # only the final fit's warnings concern the user
                search, comparison = _trials(typical, plan, rng)
        except InputError as error:  # a fold may be too small for a formula
            if not task.formula or chosen.method != "logistic":
                raise
            why = str(error)
        if comparison:
            verdict = comparison.verdicts[ALL]
            chosen, calibration = verdict.chosen, verdict.calibrations[verdict.chosen]

        progress.report("Fitting")
        design, odds = task.design(chosen.tame), None
        scaled = Scaled.of(task, design, population)
        with as_notes() as warnings:
            if chosen.method == "logistic" and design.terms:
                odds = Odds.of(task, scaled, chosen)
                scorer: Linear | Gaussian = odds.scorer
            else:
                n_rows = len(comparison.task if comparison else task)
                [scorer] = fit_path([chosen], scaled, n_rows)
        classes, threshold = task.classes, task.costs.threshold
        model = Fitted(design, classes.names, classes.label_type, scorer, calibration, threshold)
        return cls(
            task, plan, search, comparison, why, chosen, model, odds, warnings, scaled.census
        )

    @cached_property
    def held_out(self) -> Floats:
        """The probabilities for each row of the comparison."""
        assert self.comparison
        return self.comparison.probabilities()


def _trials(task: Task, plan: Plan, rng: np.random.Generator) -> tuple[Trial, Trial]:
    sample, _ = task.sample(plan.validation_rows, rng)
    few, searched = sample.sample(
        plan.search_rows if len(plan.candidates) > 1 else len(sample), rng
    )
    folds = _folds(sample.y, searched, rng)
    left_out = [*range(folds.max() + 1), ALL]
    search = Trial.run(few, folds[searched], dict.fromkeys(left_out, plan.candidates))
    if few is sample:
        return search, search
    return search, Trial.run(sample, folds, {f: search.verdicts[f].contenders for f in left_out})


def _folds(y: Ints, searched: Ints, rng: np.random.Generator) -> Ints:
    """Stratified among the searched rows too. A row keeps its fold from one trial to the next."""
    unsearched = ~np.isin(np.arange(len(y)), searched)
    return assign_folds(len(y), rng, strata=2 * y + unsearched)
