"""From some rows of a table to a density of the normal ones."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from leastloss.arrays import Floats
from leastloss.errors import InputError
from leastloss.estimators.gaussian_detector import GaussianDetector
from leastloss.jobs.detect.model import Fitted
from leastloss.jobs.population import Population
from leastloss.jobs.warnings import as_notes
from leastloss.rows.base import Rows
from leastloss.rows.memory import MemoryRows, SeparateColumns
from leastloss.solvers.gaussian.fitting import Solution
from leastloss.tables.features import Columns, prepare
from leastloss.tables.features.design import Input
from leastloss.tables.features.steps import Levels
from leastloss.tables.features.wording import listing

_WIDEST_FULL = 2_000  # columns: beyond this, a full covariance takes minutes
_ROWS_A_VALUE = 1_000  # a column with fewer values than this allows may have none in a sample


@dataclass(frozen=True)
class Learnt:
    model: Fitted  # without its threshold
    solution: Solution | None  # None if no column is a number
    notes: list[str]

    def threshold(self, rate: float, sample: Columns) -> float:
        """The score that this share of normal rows exceed."""
        evidence = self.model.evidence(sample)
        if self.solution:
            return -self.solution.threshold(rate, evidence)
        return within_budget(-evidence, rate)


def learn(
    columns: Columns, keep: list[str], population: Population | None = None, **settings: Any
) -> Learnt:
    """`keep` are the columns that were asked for by name, and `settings` are the estimator's."""
    inputs, notes = _useful(columns, keep)
    numbers = [column for column in inputs if column.kind != "text"]
    categories = [_category(columns, column.name) for column in inputs if column.kind == "text"]
    values = [columns.finite(column.name) for column in numbers]
    whole = [not (column > np.floor(column)).any() for column in values]
    if not numbers:
        none = np.empty((0, 0))
        model = Fitted([], [], [], np.empty(0), none, none, categories, columns.n_rows)
        return Learnt(model, None, notes)

    covariance = settings.pop("covariance") or (
        "diagonal" if len(values) > _WIDEST_FULL else "full"
    )
    names = [column.name for column in numbers]
    rows: Rows = MemoryRows(SeparateColumns(values))
    if population:
        rows, _ = population.rows(
            lambda some: np.column_stack(list(map(some.finite, names))), len(names)
        )
    rows.names = names
    with as_notes() as warnings:
        try:
            solution = GaussianDetector(covariance, **settings).fit(rows).solution_
        except InputError as error:  # the estimator knows its columns by number
            named = re.sub(r"(\d+) of X", lambda j: repr(numbers[int(j[1])].name), str(error))
            raise InputError(named) from None
    found = solution.detector
    means = np.array([gaussian.mean for gaussian in found.gaussians])
    covariances = np.array([gaussian.covariance for gaussian in found.gaussians])
    model = Fitted(
        numbers, whole, found.warps, found.shares, means, covariances, categories, columns.n_rows
    )
    return Learnt(model, solution, notes + warnings)


def within_budget(scores: Floats, rate: float) -> float:
    """The threshold that flags as many rows as that share allows. Tied rows stay together."""
    count = min(int(rate * len(scores) + 1e-9), len(scores) - 1)
    passed = np.partition(scores, -1 - count)[-1 - count]
    flagged = scores[scores > passed + 1e-9 * max(abs(passed), 1)]
    return between(passed, flagged.min() if len(flagged) else passed + 1, float(np.median(scores)))


def between(low: float, high: float, typical: float) -> float:
    """Halfway on a scale that is logarithmic far from the typical score, where gaps are wide."""
    return float(typical + np.sinh(np.arcsinh([low - typical, high - typical]).mean()))


def _useful(columns: Columns, keep: list[str]) -> tuple[list[Input], list[str]]:
    """The columns worth scoring, and notes on the others."""
    design, fewest = prepare(columns, keep=keep), max(columns.n_rows // _ROWS_A_VALUE, 2)
    notes = [note for note in design.notes if note.startswith("Set aside")]
    dates = [c.name for c in design.inputs if c.kind == "date" and c.name not in keep]
    if dates:
        notes.append(
            f"Set aside {listing(dates)}, since every later date would look unusual. "
            "Name a date in --features to use it."
        )
    if empty := [c.name for c in design.inputs if (~columns.missing(c.name)).sum() < fewest]:
        notes.append(f"Set aside {listing(empty)} (almost empty).")
    if not (inputs := [c for c in design.inputs if c.name not in dates + empty]):
        raise InputError(" ".join(["No column is left to judge the rows by.", *notes]))
    return inputs, notes


def _category(columns: Columns, name: str) -> Levels:
    labels = columns.labels(name)
    counts = np.bincount(labels.groups, labels.counts())[:-1]  # the last are the gaps
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    levels = tuple((labels.spellings[code],) for code in labels.groups.searchsorted(order))
    return Levels(name, levels, tuple((counts[order] / columns.n_rows).tolist()))
