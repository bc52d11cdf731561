"""What `regress` decided, and what the reader should know before trusting it."""

from collections.abc import Iterator

import numpy as np

from leastloss.jobs.effects import note_on_redundant
from leastloss.jobs.regress.study import Study
from leastloss.solvers.losses import Squared
from leastloss.tables.table import Table
from leastloss.views.numbers import number

_FEW_CLUSTERS = 10


def notes_on(study: Study, table: Table) -> Iterator[str]:
    yield from study.solution.model.design.notes
    yield from _model(study)
    yield from _validation(study, table)
    yield from _standard_errors(study, table.n_sampled < table.n_read)
    yield from study.solution.warnings


def _model(study: Study) -> Iterator[str]:
    task, solution, chosen = study.task, study.solution, study.chosen
    method, terms = chosen.describe(task), solution.model.design.terms
    if (count := len(study.candidates)) > 1:
        yield f"Compared {count} models and chose {method}, the simplest within noise of the best."
    else:
        yield f"Fitted {method}" + (f": {task.formula.text}" if task.formula else ".")
    if chosen.log and isinstance(task.loss, Squared):
        factor = number(solution.model.correction)
        yield f"Predictions are of {task.name} itself, multiplied by {factor} to make them means."
    elif chosen.log:
        yield f"Predictions are of {task.name} itself, not of its logarithm."
    if len(solution.terms) > len(task) and not chosen.ridge:
        yield "There are more terms than rows, so other coefficients would fit just as well."
    if terms and (redundant := getattr(solution.estimator, "redundant_", [])):
        yield note_on_redundant(redundant)
    if len(task) > 4 and np.isin(task.y, [task.y.min(), task.y.max()]).all():
        yield f"{task.name} takes only two values. For their probabilities, use classify."


def _validation(study: Study, table: Table) -> Iterator[str]:
    task, validation = study.sample, study.validation
    if validation is None:
        yield f"Not validated, since a fold is too small for the formula: {study.why_unvalidated}"
        return
    yield (
        f"Errors are from {validation.folds.max() + 1}-fold cross-validation"
        + (f" on a random {len(task):,} rows" if len(task) < len(study.task) else "")
        + (", holding out whole clusters" if task.clusters is not None else "")
        + (", with the choice made afresh in each fold." if len(study.candidates) > 1 else ".")
    )
    squares = (task.y - validation.honest) ** 2 * (1 if task.weights is None else task.weights)
    if len(task) >= 30 and squares.max() > squares.sum() / 2 and not study.is_exact:
        place = table.locate(int(task.columns.rows[squares.argmax()]))
        share = number(round(squares.max() / squares.sum(), 2), "percent")
        yield f"{place.capitalize()} alone makes {share} of the squared error. Is it a mistake?"


def _standard_errors(study: Study, is_sample: bool) -> Iterator[str]:
    task, solution = study.task, study.solution
    if study.chosen.ridge:
        yield "Ridge shrinks the coefficients, so they have no valid standard errors."
    elif solution.terms["std_error"].is_null().all():
        yield "There are no standard errors: too few rows lie off the fit to estimate them."
    elif task.clusters is not None:
        counts = [len(np.unique(way)) for way in task.clusters.T]
        yield (
            "Standard errors allow for dependence within "
            + "at least " * is_sample
            + " and ".join(f"{count:,}" for count in counts)
            + " clusters"
            + (", which are too few to rely on." if min(counts) < _FEW_CLUSTERS else ".")
        )
    elif not isinstance(task.loss, Squared):
        yield "Standard errors allow for errors of uneven size (a sandwich estimate)."
    elif solution.estimator.summary().cov_type == "hc3":
        yield "Standard errors allow for errors of uneven size (HC3)."
