"""What `classify` decided, and what the reader should know before trusting it."""

from collections.abc import Iterator

from leastloss.jobs.classify.candidates import METHODS, kernel_rows
from leastloss.jobs.classify.study import Study
from leastloss.tables.features.wording import listing
from leastloss.views.numbers import number

_FEW_ROWS = 10  # in a class


def notes_on(study: Study) -> Iterator[str]:
    yield from study.model.design.notes
    yield from _model(study)
    yield from _validation(study)
    yield from study.odds.notes if study.odds else ()
    yield from study.warnings


def _model(study: Study) -> Iterator[str]:
    task, chosen, candidates = study.task, study.chosen, study.plan.candidates
    if len({candidate.method for candidate in candidates}) == len(METHODS):
        yield (
            f"Compared three methods in {len(candidates)} settings and chose {chosen.describe()}, "
            "the simplest within noise of the best log loss."
        )
    elif len(candidates) > 1:
        yield f"Compared {len(candidates)} settings by log loss and chose {chosen.describe()}."
    else:
        yield f"Fitted {chosen.describe()}" + (f": {task.formula.text}" if task.formula else ".")
    most = kernel_rows(len(study.model.design.terms))
    if chosen.method == "rbf-svm" and most < (study.census.n_used if study.census else len(task)):
        yield f"The SVM is approximate: a sample of about {round(most, -2):,} rows stood for all."
    if chosen.method != "logistic":
        yield "Columns were scaled, and probabilities are calibrated on held-out scores."
    if task.n_classes == 2:
        costs = task.costs
        reason = (
            f", which costs least when a miss costs {number(costs.miss)} and a false alarm "
            f"{number(costs.false_alarm)}."
        )
        yield (
            f"A row is called {task.classes.names[1]} when its probability is above "
            f"{number(costs.threshold, 'percent')}"
            + (reason if costs.given else "; --cost-miss and --cost-false-alarm move that.")
        )


def _validation(study: Study) -> Iterator[str]:
    task, search, comparison = study.task, study.search, study.comparison
    if not (search and comparison):
        yield f"Not validated, since a fold is too small for the formula: {study.why_unvalidated}"
        return
    if search is not comparison:
        yield f"Settings were searched on a sample of {len(search.task):,} rows."
    sample = f" on a sample of {len(comparison.task):,} rows (counts are scaled up)"
    yield (
        f"Figures are from stratified {comparison.folds.max() + 1}-fold cross-validation"
        + sample * (len(comparison.task) < len(task))
        + (", with every choice made afresh in each fold." if len(search.scores) > 1 else ".")
    )
    if rare := [
        n for n, rows in zip(task.classes.names, task.totals, strict=True) if rows < _FEW_ROWS
    ]:
        yield f"The figures are rough, with fewer than {_FEW_ROWS} rows of {listing(rare)}."
