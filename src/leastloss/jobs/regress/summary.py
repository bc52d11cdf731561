"""What `regress` says on one screen."""

from collections.abc import Iterator

import numpy as np

from leastloss.arrays import Floats
from leastloss.jobs import effects
from leastloss.jobs.exhibits import grid_of, metric
from leastloss.jobs.regress import intervals
from leastloss.jobs.regress.model import LEVEL
from leastloss.jobs.regress.notes import notes_on
from leastloss.jobs.regress.study import Solution, Study
from leastloss.jobs.regress.task import Task
from leastloss.jobs.validation import within_noise
from leastloss.solvers.losses import Absolute, Loss, Quantile, Squared
from leastloss.tables.table import Table
from leastloss.views.numbers import number
from leastloss.views.summary import Estimate, Metric, Style, Summary

_HIGHLIGHTS = 6
_FEWEST_TO_JUDGE = 10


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
        notes=[*table.notes, *notes, *notes_on(study, table)],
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
        if not task.formula:
            yield f"There is no column to predict {task.name} from."
        value = number(model.from_features(np.empty((1, 0)))[0])
        loss = task.loss.name.replace("huber", "Huber")
        yield f"Under {loss} loss the best constant is {value}, the {constant}."
    elif study.validation is None:
        yield f"The model of {task.name} was fitted, but there are too few rows to validate it."
    elif study.is_exact:
        yield (
            f"The model predicts {task.name} exactly, even on rows that it had not seen. If that "
            f"is a surprise, a column was probably computed from {task.name}: leave it out."
        )
    else:
        both = np.array([study.validation.honest, study.baseline])
        yield _comparison(task, both)
        yardsticks: list[Loss] = [task.loss, *[Absolute()] * isinstance(task.loss, Squared)]
        if len(task) < _FEWEST_TO_JUDGE:
            yield f"With only {len(task)} rows, both figures are rough."
        elif all(within_noise(loss(task.y - both), task.weights)[1] for loss in yardsticks):
            yield "That is not clearly better."
        elif shown:
            yield from _strongest_effect(study, shown[0])


def _comparison(task: Task, both: Floats) -> str:
    constant = task.loss.constant_name
    if isinstance(task.loss, Quantile) and task.loss.quantile != 0.5:
        ours, naive = scores(task, both)["quantile_loss"]
        return (
            f"On rows that it had not seen, the model of the {constant} of {task.name} has a "
            f"quantile loss of {number(ours)}, against {number(naive)} for a constant."
        )
    ours, naive = scores(task, both)["mae"]
    return (
        f"On rows that it had not seen, the model misses {task.name} by {number(ours)} on "
        f"average, against {number(naive)} for always guessing the {constant}."
    )


def _strongest_effect(study: Study, effect: Estimate) -> Iterator[str]:
    if effect.low is not None and effect.high is not None and effect.low <= 0 <= effect.high:
        yield "No one column's effect is certain, with the others held equal."
    elif not has_linked_terms(study):
        size = number(abs(effect.value), effect_style(study.solution))
        yield (
            f"The strongest effect: {effect.label} goes with {study.task.name} "
            f"{'higher' if effect.value > 0 else 'lower'} by {size}, other things equal."
        )


def has_linked_terms(study: Study) -> bool:
    """Whether some terms cannot change alone, as the parts of a curve or an interaction cannot."""
    if not (formula := study.task.formula):
        return False
    names = [name for term in formula.terms for factor in term for name in set(factor.x.inputs)]
    curves = [term.source for term in study.solution.model.design.terms if not term.indicator]
    return any(len(set(found)) < len(found) for found in (names, curves))
