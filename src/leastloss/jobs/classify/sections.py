"""The evidence on the page of `classify`."""

from collections.abc import Iterator

import numpy as np

from leastloss import progress
from leastloss.jobs.classify.candidates import METHODS
from leastloss.jobs.classify.figures import Figures
from leastloss.jobs.classify.odds import Odds
from leastloss.jobs.classify.scaled import Scaled
from leastloss.jobs.classify.search_charts import bias_and_variance
from leastloss.jobs.classify.study import Study
from leastloss.jobs.classify.summary import mistakes, odds_grid
from leastloss.jobs.classify.trial import ALL, Trial
from leastloss.jobs.exhibits import ON_CHOOSING, finite, series
from leastloss.jobs.warnings import as_notes
from leastloss.views.numbers import number
from leastloss.views.summary import (
    Axis,
    Cell,
    Estimates,
    Grid,
    Heading,
    Heatmap,
    Plot,
    Section,
    Series,
)

_EFFECTS, _MISTAKES = 12, 10
_LARGEST_MATRIX = 12  # classes
_CURVES = 4  # classes in one chart
_CURVE_POINTS = 300


def sections(study: Study) -> list[Section]:
    progress.report("Examining the fit")
    with as_notes():
        if not (study.search and study.comparison and study.model.design.terms):
            return list(_odds(study))
        figures = Figures(study.comparison.task, study.held_out)
        return [
            *_odds(study),
            _confusion(figures),
            _ranking(figures),
            _calibration(figures),
            *(_cost(figures) if study.task.n_classes == 2 else ()),
            *_methods(study.comparison),
            *bias_and_variance(study.search),
        ]


def _odds(study: Study) -> Iterator[Section]:
    odds, names, aside = study.odds, study.task.classes.names, ""
    if not odds and len(names) == 2 and (trial := study.comparison):
        finalist = trial.verdicts[ALL].finalists[0]
        if finalist.method == "logistic" and (design := trial.task.design(finalist.tame)).terms:
            odds = Odds.of(trial.task, Scaled.of(trial.task, design), finalist)
            aside = " The chosen model has no such terms, so these are logistic regression's."
    if not odds or not (shown := odds.strongest(_EFFECTS)):
        return
    subject = f"class {names[1]}" if len(names) == 2 else f"a class against {names[0]}"
    text = (
        f"How the odds of {subject} differ between rows that differ in one thing only: by one "
        "standard deviation for a number, or from the reference for a category. A ratio of 2 "
        "doubles the odds. These are associations, not proven causes."
    )
    if any(effect.low is not None for effect in shown):
        text += " Bars are 95% intervals."
    chart = Estimates(Axis("Log of the odds ratio"), shown)
    yield Section("What moves the odds", text + aside, [chart, odds_grid(shown)])


def _confusion(figures: Figures) -> Section:
    names = figures.task.classes.names
    columns = figures.task.totals.round(), figures.recalls, figures.precisions
    rows: list[list[Cell]] = [
        [n, *map(finite, row)] for n, *row in zip(names, *columns, strict=True)
    ]
    is_small = len(names) <= _LARGEST_MATRIX
    if not is_small:
        rows = [rows[c] for c in np.argsort(figures.recalls, kind="stable")[:_MISTAKES]]
    headings = [
        Heading("Class" if is_small else "Hardest classes", "text"),
        Heading("Rows", "count"),
    ]
    by_class = Grid(
        [*headings, Heading("Recall", "percent"), Heading("Precision", "percent")], rows
    )
    counts = figures.confusion.round().tolist()
    matrix = Heatmap("Actual", "Predicted", names, names, counts, "count")
    first = matrix if is_small else mistakes(figures, _MISTAKES)
    return Section(
        "Right and wrong",
        "Each row was labelled by a model that had not seen it. Recall is the share of a class "
        "that was found, and precision the share of the calls of that class that were right.",
        [first, by_class] if first else [by_class],
    )


def _ranking(figures: Figures) -> Section:
    task, names = figures.task, figures.task.classes.names
    sweeps = {c: figures.sweep(c) for c in range(task.n_classes == 2, task.n_classes)}
    shown = sorted(sweeps, key=lambda c: sweeps[c].auc)[:_CURVES]
    roc, precision = [], []
    for c in shown:
        sweep, label = sweeps[c], names[c] * (len(shown) > 1)
        along = sweep.recall + sweep.false_alarm_rate
        kept = np.unique(np.searchsorted(along, np.linspace(0, 2, _CURVE_POINTS)))
        roc.append(series(label, sweep.false_alarm_rate[kept], sweep.recall[kept], "line"))
        precision.append(series(label, sweep.recall[kept], sweep.precision[kept], "line"))
    roc.append(series("", [0, 1], [0, 1], "guide"))
    if task.n_classes == 2:
        share = task.totals[1] / task.totals.sum()
        precision.append(series("", [0, 1], [share, share], "guide"))
        roc.append(series("This threshold", [1 - figures.recalls[0]], [figures.recall]))
        precision.append(series("This threshold", [figures.recall], [figures.precision]))
        text = (
            f"A lower threshold finds more of class {names[1]} and raises more false alarms. "
            f"Given one row of each class, the model ranks them rightly "
            f"{number(figures.auc, 'percent')} of the time (the AUC). Dashed lines are chance."
        )
    else:
        which = (
            "Each class" if len(shown) == len(sweeps) else f"The {len(shown)} hardest classes, each"
        )
        text = f"{which} against the rest, as the threshold on its probability falls."
    recall = Axis("Recall", "percent")
    return Section(
        "ROC and precision against recall",
        text,
        [
            Plot(Axis("False alarms, of the other rows", "percent"), recall, roc),
            Plot(recall, Axis("Precision", "percent"), precision),
        ],
    )


def _calibration(figures: Figures) -> Section:
    task = figures.task
    if task.n_classes == 2:
        stated, happened, what = figures.probabilities[:, 1], task.y == 1, task.classes.names[1]
    else:
        stated, happened = figures.probabilities.max(axis=1), task.y == figures.labels
        what = "the predicted class"
    order = np.lexsort((np.random.default_rng(0).random(len(task)), stated))
    groups = np.array_split(order, np.clip(len(task) // 60, 2, 15))
    said, found = (
        np.array([np.average(values[rows], weights=task.weights[rows]) for rows in groups])
        for values in (stated, happened)
    )
    ends = [min(said.min(), found.min()), max(said.max(), found.max())]
    apart = np.average(np.abs(said - found), weights=[task.weights[rows].sum() for rows in groups])
    return Section(
        "Can the probabilities be trusted?",
        f"Unseen rows in {len(groups)} groups, by their probability of {what}. On the diagonal, "
        "what is given 30% happens 30% of the time. The groups lie "
        f"{100 * apart:.1f} percentage points from it on average, some of that by chance.",
        [
            Plot(
                Axis(f"Probability of {what}", "percent"),
                Axis("Share that turned out so", "percent"),
                [series("", said, found, "line"), series("", ends, ends, "guide")],
            )
        ],
    )


def _cost(figures: Figures) -> Iterator[Section]:
    costs, sweep = figures.task.costs, figures.sweep(1)
    thresholds = np.union1d(np.linspace(0, 1, 101), [costs.threshold])
    flagged = np.searchsorted(-sweep.thresholds, -thresholds) - 1
    missed, false_alarms = sweep.hits[-1] - sweep.hits[flagged], sweep.false_alarms[flagged]
    per_row = (costs.miss * missed + costs.false_alarm * false_alarms) / figures.confusion.sum()
    chosen = Series("This threshold", [costs.threshold], [figures.cost])
    yield Section(
        "Cost by threshold",
        f"A miss costs {number(costs.miss)} and a false alarm {number(costs.false_alarm)}, so the "
        f"expected cost is least at a threshold of {number(costs.threshold, 'percent')}. That "
        "follows from the costs alone: chasing this curve's lowest point would fit its noise.",
        [
            Plot(
                Axis("Threshold", "percent"),
                Axis("Cost per row"),
                [series("", thresholds, per_row, "line"), chosen],
            )
        ],
    )


def _methods(trial: Trial) -> Iterator[Section]:
    verdict = trial.verdicts[ALL]
    if len(verdict.finalists) < 2:
        return
    every = [{c.method for c in other.finalists} for other in trial.verdicts.values()]
    shown = [c for c in verdict.finalists if all(c.method in methods for methods in every)]
    rows: list[list[Cell]] = []
    for finalist in shown:
        found = Figures(trial.task, trial.probabilities(finalist.method))
        rows.append(
            [finalist.describe().removeprefix("a "), found.log_loss, found.accuracy, found.auc]
        )
    headings = [Heading("Method", "text"), Heading("Log loss"), Heading("Accuracy", "percent")]
    marked = shown.index(verdict.chosen) if verdict.chosen in shown else None
    text = (
        "Held-out figures on the same folds, the simplest method first. Taming takes the log of "
        f"skewed columns and caps extreme values. {ON_CHOOSING}"
    )
    if len(shown) < len(METHODS):
        text += " A linear SVM is left out, since the search did not always favour it."
    yield Section("Methods compared", text, [Grid([*headings, Heading("AUC")], rows, marked)])
