"""The evidence on the page of `regress`."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from leastloss import progress
from leastloss.arrays import Floats
from leastloss.errors import InputError
from leastloss.jobs.exhibits import ON_CHOOSING, finite, series
from leastloss.jobs.regress import intervals
from leastloss.jobs.regress.candidates import predict_with_each, with_a_column
from leastloss.jobs.regress.model import LEVEL
from leastloss.jobs.regress.study import Solution, Study
from leastloss.jobs.regress.summary import (
    SCORE_LABELS,
    effect_style,
    has_linked_terms,
    largest_effects,
    scores,
)
from leastloss.jobs.validation import Validation
from leastloss.jobs.warnings import as_notes
from leastloss.solvers.losses import Absolute, Squared
from leastloss.views.numbers import number
from leastloss.views.summary import Axis, Cell, Estimates, Grid, Heading, Plot, Section, Series

_EFFECTS, _INFLUENTIAL = 15, 5


def sections(study: Study, locate: Callable[[int], str]) -> list[Section]:
    progress.report("Examining the fit")
    task, design = study.task, study.solution.model.design
    unpenalised = replace(study.chosen, ridge=False)
    squared = isinstance(task.loss, Squared)
    least_squares = study.solution
    if study.chosen.ridge or not squared:
        least_squares = Solution.of(replace(task, loss=Squared()), design, unpenalised)
    validation = study.validation
    with as_notes():
        return [
            *_effects(study, least_squares),
            *(_fit(study, validation) if validation else ()),
            *(_coverage(study, validation) if validation else ()),
            *_influence(study, least_squares, locate),
            *_mean_against_median(study),
            *(_learning_curve(study, validation) if validation and design.terms else ()),
            *_descent(study),
            *(_candidates(study, validation) if validation and len(study.candidates) > 1 else ()),
        ]


def _effects(study: Study, least_squares: Solution) -> Iterator[Section]:
    name, solution = study.task.name, study.solution
    beside = study.chosen.ridge and least_squares.terms["std_error"].is_not_null().any()
    if shown := largest_effects(solution, _EFFECTS, least_squares if beside else None):
        text = (
            f"How {name} differs between rows that differ in one thing only: by one standard "
            "deviation for a number, or from the reference for a category. These are associations, "
            "not proven causes."
        )
        if has_linked_terms(study):
            text += " The terms of one curve or interaction move together, so read them together."
        if any(estimate.low is not None for estimate in shown):
            text += " Bars are 95% intervals."
        if beside:
            text += (
                " Ridge has none of its own, so they are those of least squares on the same terms."
            )
        axis = Axis(f"Effect on {name}", effect_style(solution))
        legend = ("Least squares", "Ridge (this model)") if beside else ("", "")
        yield Section(f"What moves {name}", text, [Estimates(axis, shown, *legend)])


def _fit(study: Study, validation: Validation) -> Iterator[Section]:
    task, predicted = study.sample, validation.honest
    errors, ends = task.y - predicted, [predicted.min(), predicted.max()]
    if study.is_exact:
        return
    half, most = np.quantile(np.abs(errors), [0.5, 0.9])
    across = Axis(f"Predicted {task.name}")
    yield Section(
        "Predicted against actual",
        "Each point is a row, predicted by a model that had not seen it. Half of the misses are "
        f"under {number(half)}, and nine in ten under {number(most)}. A curve or a funnel among "
        "the residuals is a pattern that the model does not capture.",
        [
            Plot(
                across,
                Axis(f"Actual {task.name}"),
                [series("", predicted, task.y), _guide(ends, ends)],
            ),
            Plot(
                across,
                Axis("Residual: actual − predicted"),
                [series("", predicted, errors), _guide(ends, [0, 0])],
            ),
        ],
        shows_rows=True,
    )


def _coverage(study: Study, validation: Validation) -> Iterator[Section]:
    task, levels = study.sample, [0.5, 0.6, 0.7, 0.8, 0.9, LEVEL]
    if len(task) < 20 or study.is_exact:
        return
    inside = [intervals.covered(task.y, study.candidates, validation, level) for level in levels]
    fifths = np.array_split(np.argsort(validation.honest), 5)
    middles = [validation.honest[rows].mean() for rows in fifths]
    by_fifth = [inside[-1][rows].mean() for rows in fifths]
    # A guide of one point draws nothing, but stops the axis from magnifying noise.
    guides = [_guide(middles[::4], [LEVEL] * 2), *(_guide(middles[:1], [end]) for end in (0.85, 1))]
    yield Section(
        "Do the intervals hold?",
        f"Each prediction comes with a {LEVEL:.0%} interval, made from held-out errors. It held "
        f"the actual {task.name} for {number(inside[-1].mean(), 'percent')} of unseen rows, and "
        f"for {number(min(by_fifth), 'percent')} to {number(max(by_fifth), 'percent')} within "
        "each fifth of them, from the lowest predictions to the highest.",
        [
            Plot(
                Axis("Stated level", "percent"),
                Axis("Rows inside", "percent"),
                [series("", levels, np.mean(inside, axis=1), "line"), _guide([0.5, 1], [0.5, 1])],
            ),
            Plot(
                Axis(f"Predicted {task.name}"),
                Axis(f"Rows inside the {LEVEL:.0%} interval", "percent"),
                [series("", middles, by_fifth, "line"), *guides],
            ),
        ],
    )


def _influence(study: Study, fitted: Solution, locate: Callable[[int], str]) -> Iterator[Section]:
    task, model = study.task, fitted.model
    if fitted.terms["std_error"].is_null().all() or study.is_exact:
        return
    X, y = model.design.matrix(task.columns), np.log(task.y) if model.log else task.y
    residual, leverage, distance = (
        fitted.estimator.influence(with_a_column(X), y, task.weights).to_numpy().T
    )
    worst = np.argsort(-np.nan_to_num(distance))[:_INFLUENTIAL]
    places = [locate(int(row)) for row in task.columns.rows[worst]]
    cells = np.column_stack(
        [task.y[worst], model.from_features(X[worst]), leverage[worst], distance[worst]]
    )
    headings = ["Actual", "Fitted", "Leverage", "Cook's distance"]
    strong = int((distance > 0.5).sum())
    verdict = (
        f"{strong} {'row is' if strong == 1 else 'rows are'} above it: check for mistakes there."
        if strong
        else "No row is above it; these come closest."
    )
    if len(alone := task.columns.rows[np.isnan(distance) & (leverage > 0.99)]):
        verdict += (
            " A row of leverage 1 decides a coefficient alone and has no distance: "
            + ", ".join(locate(int(row)) for row in alone[:3])
            + (f" and {len(alone) - 3:,} more." if len(alone) > 3 else ".")
        )
    yield Section(
        "Rows that pull the fit",
        "A row pulls a least-squares fit when it is both unusual (leverage) and badly fitted "
        "(residual). Cook's distance joins the two, and 0.5 is the usual limit. " + verdict,
        [
            Plot(
                Axis("Leverage"),
                Axis(f"Residual of log({task.name})" if model.log else "Residual"),
                [
                    series("", leverage, residual),
                    Series(
                        "Most influential",
                        leverage[worst].tolist(),
                        residual[worst].tolist(),
                        names=places,
                    ),
                ],
            ),
            Grid(
                [Heading("Where", "text"), *map(Heading, headings)],
                [[place, *map(finite, row)] for place, row in zip(places, cells, strict=True)],
            ),
        ],
        shows_rows=True,
    )


def _mean_against_median(study: Study) -> Iterator[Section]:
    task, design = study.sample, study.solution.model.design
    n, k = len(task), len(design.terms) + design.intercept
    if n <= k:
        return
    unpenalised, X = replace(study.chosen, ridge=False), design.matrix(task.columns)
    mean, median = (
        Solution.of(replace(task, loss=loss, clusters=None), design, unpenalised)
        for loss in (Squared(), Absolute())
    )
    mean_line, median_line = (X @ fit.model.coef + fit.model.intercept for fit in (mean, median))
    y = np.log(task.y) if unpenalised.log else task.y
    # The median fit passes through k rows, which say nothing about the spread.
    spread = 1.4826 * np.median(np.sort(np.abs(y - median_line))[k:]) + 1e-9 * y.std()
    apart = np.sqrt(task.mean((mean_line - median_line) ** 2)) / spread
    by_chance = np.sqrt((np.pi / 2 - 1) * k / n)  # with normal errors
    gap = task.mean(np.abs(mean.model.from_features(X) - median.model.from_features(X)))
    text = (
        f"Squared loss aims at the mean {task.name} and absolute loss at the median. The two fits' "
        f"predictions differ by {number(float(gap))} on average. "
    )
    if apart > max(by_chance * (1 + 2 / np.sqrt(k)), 0.25):
        text += (
            "Outliers or skewed errors pull them apart, by more than chance would. The squared fit "
            "follows those rows and suits totals; --loss absolute describes the typical row."
        )
    else:
        text += "That is small beside the errors: the choice of loss matters little here."
    axis = Axis(f"Effect on {task.name}", effect_style(mean))
    shown = largest_effects(mean, 8, beside=median)
    charts = [Estimates(axis, shown, "Absolute loss", "Squared loss")] if shown else []
    yield Section("Squared loss against absolute loss", text, [*charts])


def _learning_curve(study: Study, validation: Validation) -> Iterator[Section]:
    task, folds = study.sample, validation.folds
    key = next(iter(scores(task, task.y))) if task.loss.name in ("quantile", "huber") else "mae"
    order = np.random.default_rng(0).permutation(len(task))
    points = []
    for share in 1 / 8, 1 / 4, 1 / 2, 1:
        with suppress(InputError):  # too few rows for the formula
            runs: list[list[Any]] = []
            for fold in range(folds.max() + 1):
                rows = order[folds[order] != fold]
                train, test = task.take(rows[: max(int(share * len(rows)), 1)]), folds == fold
                [both] = predict_with_each([study.chosen], train, task)
                seen = scores(train, both[rows[: len(train)]])[key]
                runs.append([len(train), seen, scores(task.take(test), both[test])[key]])
            points.append(np.mean(runs, axis=0))
    points = [point for point in points if point[0] >= 5]
    if len(points) < 2:
        return
    sizes, seen, unseen = np.transpose(points)
    gain = 1 - unseen[-1] / unseen[-2] if unseen[-2] > 1e-9 * task.y.std() else 0.0
    verdict = (
        f"The last doubling cut the held-out error by {gain:.0%}, so more rows would probably help."
        if gain >= 0.03
        else "The held-out error has levelled off: better columns would help more than more rows."
    )
    curves = [series("Held out", sizes, unseen, "line"), series("Trained on", sizes, seen, "line")]
    yield Section(
        "Would more rows help?",
        f"The same model, fitted to fewer rows. {verdict}",
        [Plot(Axis("Rows fitted", "count", log=True), Axis(SCORE_LABELS[key]), curves)],
    )


def _descent(study: Study) -> Iterator[Section]:
    if (costs := getattr(study.solution.estimator, "loss_curve_", None)) is not None:
        steps = np.unique(np.geomspace(1, len(costs), 200).round().astype(int))
        curve = series("", steps, costs[steps - 1], "line")
        yield Section(
            "Gradient descent",
            f"The cost, half the mean squared error, before each of {len(costs) - 1:,} steps.",
            [Plot(Axis("Iteration", "count", log=True), Axis("Cost"), [curve])],
        )


def _candidates(study: Study, validation: Validation) -> Iterator[Section]:
    found = scores(study.sample, validation.predictions)
    rows: list[list[Cell]] = [
        [candidate.describe(study.task), *(finite(values[index]) for values in found.values())]
        for index, candidate in enumerate(study.candidates)
    ]
    headings = [Heading("Model", "text"), *(Heading(SCORE_LABELS[key]) for key in found)]
    yield Section(
        "Models compared",
        "Held-out errors on the same folds, the simplest model first. Taming takes the log of "
        f"skewed columns and caps extreme values. {ON_CHOOSING}",
        [Grid(headings, rows, marked=validation.chosen)],
    )


def _guide(x: Floats | list[float], y: Floats | list[float]) -> Series:
    return series("", x, y, "guide")
