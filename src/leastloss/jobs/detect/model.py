"""A density of normal rows with its threshold, as it is saved."""

from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any

import numpy as np
import polars as pl
from msgspec import Meta

from leastloss.arrays import Floats
from leastloss.jobs.detect.wording import Clue, category_clue, number_clue, reason
from leastloss.jobs.model import Model, beside_input, columns_for, refuse_options, require_array
from leastloss.rows.memory import MemoryRows, SeparateColumns
from leastloss.solvers.gaussian.density import FARTHEST, Gaussian
from leastloss.solvers.gaussian.detector import Detector
from leastloss.solvers.gaussian.warps import POWERS, Warp
from leastloss.tables.features import Columns, Design
from leastloss.tables.features.design import Input
from leastloss.tables.features.steps import Levels, remark, row_notes
from leastloss.tables.table import Table

_MOST_CLUES = 3
_EXPLAINED_NUMBERS = 1 << 20  # at a time


class Fitted(Model, frozen=True, dict=True):
    """A score is minus the log density: of the numbers, and of each category taken alone."""

    numbers: list[Input]
    whole: list[bool]  # for each of those, whether training saw only whole numbers
    warps: list[Warp]
    shares: np.ndarray  # this and the next two have a row for each component
    means: np.ndarray
    covariances: np.ndarray
    categories: list[Levels]  # a level for each label, the most common first
    n_rows: Annotated[int, Meta(gt=0)]
    threshold: float = 0.0  # a higher score is an anomaly

    def __post_init__(self) -> None:
        k, d = self.shares.size, len(self.numbers)
        require_array(self.shares, k)
        require_array(self.means, k, d)
        require_array(self.covariances, *((k, d) if self.covariances.ndim == 2 else (k, d, d)))
        with np.errstate(all="ignore"):
            sound = [
                len(self.whole) == d and (k > 0) == (d > 0) and (d or self.categories),
                all(column.span and column.kind != "text" for column in self.numbers),
                all(min(category.shares) > 0 for category in self.categories),
                all(0 <= w.column < d and w.power in POWERS for w in self.warps),
                all(w.unit and 0 < w.low <= w.high for w in self.warps),
                np.isfinite(self.detector.peaks).all(),
            ]
        if not all(sound):
            raise ValueError("the parts of the density do not fit together")

    @cached_property
    def detector(self) -> Detector:
        pairs = zip(self.means.astype(np.float64), self.covariances.astype(np.float64), strict=True)
        return Detector(self.warps, [Gaussian(*pair) for pair in pairs], self.shares)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.numbers] + [c.column for c in self.categories]

    def predict(self, table: Table, **options: Any) -> pl.DataFrame:
        refuse_options(options)
        inputs = [*self.numbers, *(Input(c.column, "text") for c in self.categories)]
        columns = columns_for(table, Design(inputs, [], []))
        scores = self.scores(columns)
        flagged = np.flatnonzero(scores > self.threshold)
        reasons = pl.Series(
            [reason(clues) for clues in self.clues(columns.take(flagged))], dtype=pl.String
        )
        nothing = pl.repeat(None, len(scores), dtype=pl.String, eager=True)
        answers = {
            "score": scores,
            "anomaly": scores > self.threshold,
            "reason": nothing.scatter(flagged, reasons),
            "note": self._notes(columns),
        }
        return beside_input(table, pl.DataFrame(answers))

    def scores(self, columns: Columns) -> Floats:
        total = self.evidence(columns)
        if self.numbers:
            rows = MemoryRows(self.matrix(columns))
            total += rows.stack(lambda block: self.detector.log_density(block.X))
        return np.minimum(-total, FARTHEST)

    def matrix(self, columns: Columns) -> SeparateColumns:
        return SeparateColumns([columns.finite(column.name) for column in self.numbers])

    def evidence(self, columns: Columns) -> Floats:
        """The log probability of each row's categories."""
        terms = (np.log(self._probabilities(category, columns)) for category in self.categories)
        return sum(terms, np.zeros(columns.n_rows))

    def clues(self, columns: Columns) -> Iterator[list[Clue]]:
        """For each row, its most surprising columns, the worst first."""
        height = max(_EXPLAINED_NUMBERS // len(self.names), 1)
        for top in range(0, columns.n_rows, height):
            yield from self._clues(columns.take(np.arange(top, min(top + height, columns.n_rows))))

    def _clues(self, columns: Columns) -> Iterator[list[Clue]]:
        d, names = len(self.numbers), self.names
        labels = [columns.labels(category.column) for category in self.categories]
        chances = [self._probabilities(category, columns) for category in self.categories]
        parts = [
            2 * np.log(category.shares[0] / chance) * ~columns.missing(category.column)
            for category, chance in zip(self.categories, chances, strict=True)
        ]
        if d:
            found = self.detector.explain(X := self.matrix(columns)[:])
            parts = [*found.parts.T, *parts]

        def clue(row: int, j: int) -> Clue:
            if j >= d:
                label = labels[j - d].spellings[labels[j - d].codes[row]]
                count = int(chances[j - d][row] * self.n_rows + 0.25)
                return category_clue(names[j], parts[j][row], label, count, self.n_rows)
            given = names[found.witness[row, j]] if found.witness[row, j] >= 0 else None
            column, expected = self.numbers[j], found.given_rest[row, j]
            return number_clue(column, parts[j][row], X[row, j], expected, self.whole[j], given)

        for row, order in enumerate(np.argsort(-np.array(parts).T, kind="stable")):
            yield [clue(row, j) for j in order[:_MOST_CLUES] if parts[j][row] > 0]

    def _probabilities(self, category: Levels, columns: Columns) -> Floats:
        """An unseen label counts as half a row, and a gap has the average log probability."""
        shares = np.array(category.shares)
        average = np.exp(np.average(np.log(shares), weights=shares))
        found = np.append(shares, 0.5 / self.n_rows)[
            category.positions(columns.labels(category.column))
        ]
        return np.where(columns.missing(category.column), average, found)

    def _notes(self, columns: Columns) -> pl.Series:
        found: list[pl.DataFrame] = []
        for column in self.numbers:
            gaps, words = columns.missing(column.name), f"{column.name} missing, not counted"
            found += remark(gaps, gaps, {True: words}.__getitem__)
            found += column.remarks(columns)
        found += [frame for category in self.categories for frame in category.remarks(columns)]
        return row_notes(found, columns.n_rows)
