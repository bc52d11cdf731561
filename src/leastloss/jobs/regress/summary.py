"""What `regress` says on one screen."""

from collections.abc import Iterator

import numpy as np

from leastloss.arrays import Floats
from leastloss.jobs import effects
from leastloss.jobs.exhibits import grid_of, metric
from leastloss.jobs.regress import intervals
from leastloss.jobs.regress.model import LEVEL
from leastloss.jobs.regress.study import Solution, Study
from leastloss.jobs.regress.task import Task
from leastloss.jobs.validation import within_noise
from leastloss.solvers.losses import Absolute, Loss, Quantile, Squared
from leastloss.tables.features.wording import listing
from leastloss.tables.table import Table
from leastloss.views.numbers import number
from leastloss.views.summary import Estimate, Metric, Style, Summary

_HIGHLIGHTS = 6


def summarise(study: Study, table: Table, notes: list[str]) -> Summary:
    task, solution = study.task, study.solution
    shown = largest_effects(solution, _HIGHLIGHTS)
    highlights = effects.as_grid(shown, f"Effect on {task.name}", effect_style(solution))
    return Summary(
        title=f"A model of {task.name}",
        source=table.name,
        answer=" ".join(_answer(study, shown)),
        rows_read=table.n_rows,
        rows_used=len(task),
        metrics=list(_metrics(study)),
        baseline_label=f"always the {task.loss.constant_name}",
        highlights=highlights if shown else None,
        notes=[*table.notes, *notes, *solution.model.design.decisions(), *_notes(study)],
        terms=grid_of(solution.terms),
    )


def effect_style(solution: Solution) -> Style:
    return "percent" if solution.model.log else "number"


def largest_effects(
    solution: Solution, count: int, beside: Solution | None = None
) -> list[Estimate]:
    """A solution's effects, or those of `beside` with the solution's own as their rivals."""
    model = solution.model
    which = effects.strongest(model.design, solution.terms, solution.spreads, count)
    shown = np.expm1 if model.log else np.asarray
    if beside:
        return effects.effects(model.design, beside.terms, which, shown, model.coef)
    return effects.effects(model.design, solution.terms, which, shown)


def scores(task: Task, predictions: Floats) -> dict[str, Floats]:
    """Mean errors by their keys in JSON. The rows are the last axis."""
    errors = task.y - predictions
    found = {"rmse": np.sqrt(task.mean(Squared()(errors))), "mae": task.mean(Absolute()(errors))}
    if task.loss.name not in ("squared", "absolute"):
        found = {f"{task.loss.name}_loss": task.mean(task.loss(errors))} | found
    return found


SCORE_LABELS = {
    "rmse": "RMSE",
    "mae": "MAE",
    "quantile_loss": "Quantile loss",
    "huber_loss": "Huber loss",
}


def _metrics(study: Study) -> Iterator[Metric]:
    task, validation = study.sample, study.validation
    if validation is None:
        yield from (metric(key, f"{SCORE_LABELS[key]}, held out", None) for key in ("rmse", "mae"))
        return
    ours, naive = scores(task, validation.honest), scores(task, study.baseline)
    for key in ours:
        yield metric(key, f"{SCORE_LABELS[key]}, held out", ours[key], naive[key])
    if isinstance(task.loss, Squared):
        total = task.mean((task.y - task.mean(task.y)) ** 2)
        yield metric("r2", "R², held out", 1 - ours["rmse"] ** 2 / total if total else None)
    if isinstance(task.loss, Quantile) and task.loss.quantile != 0.5:
        below = task.mean(1.0 * (task.y <= validation.honest))
        yield metric("share_below", "Rows below the prediction", below, style="percent")
    coverage = intervals.covered(task.y, study.candidates, validation, LEVEL).mean()
    yield metric("coverage", f"Inside the {LEVEL:.0%} interval", coverage, style="percent")


def _answer(study: Study, shown: list[Estimate]) -> Iterator[str]:
    task, model, constant = study.sample, study.solution.model, study.task.loss.constant_name
    if not model.design.terms:
        value = number(model.from_features(np.empty((1, 0)))[0])
        yield f"Under {task.loss.name} loss the best constant is {value}, the {constant}."
        return
    if study.validation is None:
        yield f"The model of {task.name} was fitted, but there are too few rows to validate it."
        return

    both = np.array([study.validation.honest, study.baseline])
    ours, naive = scores(task, both)["mae"]
    if isinstance(task.loss, Quantile) and task.loss.quantile != 0.5:
        ours, naive = scores(task, both)["quantile_loss"]
        yield (
            f"On rows that it had not seen, the model of the {constant} of {task.name} has a "
            f"quantile loss of {number(ours)}, against {number(naive)} for a constant."
        )
    else:
        yield (
            f"On rows that it had not seen, the model misses {task.name} by {number(ours)} on "
            f"average, against {number(naive)} for always guessing the {constant}."
        )
    errors = task.y - both
    yardsticks: list[Loss] = (
        [task.loss, Absolute()] if isinstance(task.loss, Squared) else [task.loss]
    )
    if all(within_noise(loss(errors), task.weights)[1] for loss in yardsticks):
        yield "That is not clearly better: these columns do little to predict it."
    elif shown:
        size = number(abs(shown[0].value), effect_style(study.solution))
        yield (
            f"The strongest effect: {shown[0].label} goes with {task.name} "
            f"{'higher' if shown[0].value > 0 else 'lower'} by {size}, other things equal."
        )


def _notes(study: Study) -> Iterator[str]:
    task, solution, chosen = study.task, study.solution, study.chosen
    method, design = chosen.describe(task), solution.model.design
    if len(study.candidates) > 1:
        yield f"Chose {method}: the simplest of {len(study.candidates)} within noise of the best."
    else:
        yield f"Fitted {method}" + (f": {task.formula.text}" if task.formula else ".")
    if chosen.log and isinstance(task.loss, Squared):
        factor = number(solution.model.correction)
        yield f"Predictions are of {task.name} itself, multiplied by {factor} to make them means."
    elif chosen.log:
        yield f"Predictions are of {task.name} itself, not of its logarithm."

    if study.validation is None:
        yield f"Not validated, since a fold is too small for the formula: {study.why_unvalidated}"
    else:
        yield (
            f"Errors are from {study.validation.folds.max() + 1}-fold cross-validation"
            + (f" on a random {len(study.sample):,} rows" if len(study.sample) < len(task) else "")
            + (", holding out whole clusters" if task.clusters is not None else "")
            + (", with the choice made afresh in each fold." if len(study.candidates) > 1 else ".")
        )

    if chosen.ridge:
        yield "Ridge shrinks the coefficients, so they have no valid standard errors."
    elif solution.terms["std_error"].is_null().all():
        yield "There are no standard errors: too few rows lie off the fit to estimate them."
    elif task.clusters is not None:
        counts = " and ".join(f"{len(np.unique(way)):,}" for way in task.clusters.T)
        yield f"Standard errors allow for dependence within {counts} clusters."
    elif not isinstance(task.loss, Squared):
        yield "Standard errors allow for errors of uneven size (a sandwich estimate)."
    elif solution.estimator.summary().cov_type == "hc3":
        yield "Standard errors allow for errors of uneven size (HC3)."
    if design.terms and (redundant := getattr(solution.estimator, "redundant_", [])):
        names = [design.terms[int(name[1:])].name for name in redundant]
        yield f"Redundant, since earlier terms explain them exactly: {listing(names)}."
    yield from solution.warnings
