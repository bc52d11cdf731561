"""What `classify` says on one screen."""

from collections.abc import Iterator

import numpy as np

from leastloss.jobs.classify.figures import Figures
from leastloss.jobs.classify.leaks import gives_away
from leastloss.jobs.classify.notes import notes_on
from leastloss.jobs.classify.study import Study
from leastloss.jobs.exhibits import finite, grid_of, metric
from leastloss.jobs.validation import within_noise
from leastloss.tables.features.wording import listing
from leastloss.tables.table import Table
from leastloss.views.numbers import number
from leastloss.views.summary import Cell, Estimate, Grid, Heading, Metric, Style, Summary

_HIGHLIGHTS = 4
_SMALL_MATRIX = 6  # classes
_RATES: dict[str, tuple[str, Style]] = {
    "accuracy": ("Accuracy", "percent"),
    "recall": ("Recall", "percent"),
    "precision": ("Precision", "percent"),
    "auc": ("AUC", "number"),
    "log_loss": ("Log loss", "number"),
    "cost": ("Cost per row", "number"),
}


def summarise(study: Study, table: Table, notes: list[str]) -> Summary:
    task, leak = study.task, list(_leak(study))
    guess = Figures.of_guessing(study.comparison.task if study.comparison else task)
    ours = Figures(guess.task, study.held_out) if study.comparison else None
    highlights = None
    if ours and task.n_classes > 2:
        highlights = confusion_grid(ours) if task.n_classes <= _SMALL_MATRIX else mistakes(ours, 6)
    elif study.odds and (shown := study.odds.strongest(_HIGHLIGHTS)):
        highlights = odds_grid(shown)
    return Summary(
        title=f"A classifier of {task.name}",
        source=table.name,
        answer=" ".join([*_answer(study, ours, guess), *leak]),
        rows_read=table.n_rows,
        rows_used=len(task),
        metrics=list(_metrics(ours, guess)),
        baseline_label=f"always {task.classes.names[guess.labels[0]]}",
        highlights=highlights,
        notes=[*leak, *table.notes, *notes, *notes_on(study)],
        terms=grid_of(study.odds.terms.drop(["class"] * (task.n_classes == 2)))
        if study.odds
        else None,
    )


def odds_grid(effects: list[Estimate]) -> Grid:
    """From changes in log odds."""
    headings = [Heading("Change", "text"), Heading("Odds ratio")]
    if any(effect.low is not None for effect in effects):
        headings += [Heading("95% from"), Heading("to")]
    with np.errstate(over="ignore"):
        ratios = np.exp(np.array([[e.value, e.low, e.high] for e in effects], float))
    rows: list[list[Cell]] = [
        [effect.label, *map(finite, row[: len(headings) - 1])]
        for effect, row in zip(effects, ratios, strict=True)
    ]
    return Grid(headings, rows)


def confusion_grid(figures: Figures) -> Grid:
    names = figures.task.classes.names
    headings = [Heading("Actual", "text"), *(Heading(f"Called {n}", "count") for n in names)]
    counts = figures.confusion.round().astype(int).tolist()
    return Grid(headings, [[name, *row] for name, row in zip(names, counts, strict=True)])


def mistakes(figures: Figures, count: int) -> Grid | None:
    """The commonest ones."""
    names, wrong = figures.task.classes.names, figures.confusion.round()
    np.fill_diagonal(wrong, 0)
    places = np.transpose(np.unravel_index(np.argsort(-wrong, None, kind="stable"), wrong.shape))
    rows: list[list[Cell]] = [
        [names[i], names[j], int(wrong[i, j])] for i, j in places[:count] if wrong[i, j]
    ]
    headings = [
        Heading("Actual", "text"),
        Heading("Mistaken for", "text"),
        Heading("Rows", "count"),
    ]
    return Grid(headings, rows) if rows else None


def _metrics(ours: Figures | None, guess: Figures) -> Iterator[Metric]:
    task = guess.task
    for key, (label, style) in _RATES.items():
        if key == "cost" and not task.costs.given:
            continue
        is_mean = task.n_classes > 2 and key in ("recall", "precision", "auc")
        label += ", mean of classes" if is_mean else ", held out"
        yield metric(key, label, getattr(ours, key, None), getattr(guess, key), style)
        if key == "accuracy" and guess.labels[0] != (most := task.totals.argmax()):
            share, name = task.totals[most] / task.totals.sum(), task.classes.names[most]
            yield metric("majority_accuracy", f"Accuracy of always {name}", share, style=style)
    if ours and task.n_classes == 2:
        for key, label, cell in (
            ("true_positives", "Found (true positives)", (1, 1)),
            ("false_negatives", "Missed (false negatives)", (1, 0)),
            ("false_positives", "False alarms (false positives)", (0, 1)),
            ("true_negatives", "Cleared (true negatives)", (0, 0)),
        ):
            counts = ours.confusion[cell].round(), guess.confusion[cell].round()
            yield metric(key, label, *counts, style="count")


def _answer(study: Study, ours: Figures | None, guess: Figures) -> Iterator[str]:
    task, names = guess.task, guess.task.classes.names
    always = f"always saying {names[guess.labels[0]]}"
    if not study.model.design.terms:
        yield f"There is no column to predict {task.name} from, so the model is {always}."
        return
    if ours is None:
        yield f"The model of {task.name} was fitted, but there are too few rows to validate it."
        return
    if task.costs.given:
        yield (
            f"On rows that it had not seen, the model's mistakes cost {number(ours.cost)} a row, "
            f"against {number(guess.cost)} for {always}."
        )
    else:
        yield (
            f"On rows that it had not seen, the model is right {_percent(ours.accuracy)} of the "
            f"time, against {_percent(guess.accuracy)} for {always}."
        )
    if task.n_classes > 2:
        worst = int(ours.recalls.argmin())
        if (found := ours.recalls[worst]) < 1:
            share = _percent(found) if found else "none"
            yield f"The hardest class is {names[worst]}: it finds {share} of those rows."
    elif np.isnan(ours.precision):
        yield f"It never says {names[1]}, so it finds none of those rows."
    else:
        yield (
            f"It finds {_percent(ours.recall)} of the rows where {task.name} is {names[1]}, and "
            f"{_percent(ours.precision)} of the rows that it picks are such rows."
        )
    if within_noise(np.array([ours.losses, guess.losses]), task.weights)[1]:
        yield "Its probabilities are not clearly better than a constant guess."
    elif task.n_classes == 2 and ours.recall < 0.25 and not task.costs.given:
        yield "If a miss is worse than a false alarm, --cost-miss will find more."


def _leak(study: Study) -> Iterator[str]:
    task = study.comparison.task if study.comparison else study.task
    if names := [name for name in study.model.design.kinds if gives_away(task, name)]:
        subject = f"{names[0]} alone gives" if len(names) == 1 else f"{listing(names)} each give"
        yield (
            f"Warning: {subject} the answer away. If that is known only once {task.name} is, "
            "leave it out with --ignore."
        )


def _percent(share: float) -> str:
    return number(share, "percent")
