"""A classifier, as it is saved: features to scores, scores to probabilities, those to a label."""

from typing import Any, Literal

import numpy as np
import polars as pl
from msgspec import Struct

from leastloss.arrays import Floats, Ints
from leastloss.jobs.model import Model, refuse_options, require_array, row_by_row
from leastloss.tables.features import Columns, Design
from leastloss.tables.table import Table

LabelType = Literal["text", "number", "boolean"]


class Linear(Struct, frozen=True, tag=True, forbid_unknown_fields=True):
    coef: np.ndarray  # (classes, terms)
    intercepts: np.ndarray

    def check(self, n_classes: int, n_terms: int) -> None:
        require_array(self.coef, n_classes, n_terms)
        require_array(self.intercepts, n_classes)

    def scores(self, X: Floats) -> Floats:
        return X @ self.coef.T + self.intercepts


class Gaussian(Struct, frozen=True, tag=True, forbid_unknown_fields=True):
    """A machine with a Gaussian kernel for each pair of classes: see `pairwise.Machine`."""

    gamma: float
    steps: np.ndarray  # each term's unit
    origin: np.ndarray  # in those units, like the centres
    centres: np.ndarray
    counts: np.ndarray
    coef: np.ndarray
    intercepts: np.ndarray

    def check(self, n_classes: int, n_terms: int) -> None:
        require_array(self.counts, n_classes, kind="i")
        n_centres, n_pairs = sum(self.counts.tolist()), n_classes * (n_classes - 1) // 2
        require_array(self.steps, n_terms)
        require_array(self.origin, n_terms)
        require_array(self.centres, n_centres, n_terms)
        require_array(self.coef, n_pairs if len(self.coef) == n_pairs else n_classes - 1, n_centres)
        require_array(self.intercepts, n_pairs)
        if not (self.gamma > 0 and self.steps.all() and self.counts.min() >= 0):
            raise ValueError("the kernel's settings are out of range")

    def scores(self, X: Floats) -> Floats:
        """A class's score is its decision value in the contest where it does worst."""
        from leastloss.solvers import pairwise  # a linear model should not wait for Numba
        from leastloss.solvers.similarity import Similarity

        similarity, k = Similarity(self.gamma, self.origin), len(self.counts)
        centres = similarity.points(self.centres)
        machine = pairwise.Machine(centres, self.counts, self.coef, self.intercepts)

        def of_piece(piece: Floats) -> Floats:
            decisions = machine.decisions(similarity.points(piece / self.steps))
            return pairwise.tally(decisions, -decisions, k, np.minimum)

        return pairwise.in_pieces(of_piece, X, k)


class Calibration(Struct, frozen=True, forbid_unknown_fields=True):
    """Probabilities are softmax(slope·scores + offsets). The slope is never negative."""

    slope: float
    offsets: list[float]

    def log_probabilities(self, scores: Floats) -> Floats:
        odds = self.slope * scores + np.array(self.offsets)
        odds -= odds.max(axis=1, keepdims=True)
        return odds - np.log(np.exp(odds).sum(axis=1, keepdims=True))


def decide(probabilities: Floats, threshold: float) -> Ints:
    """The likeliest class; of two, the second if its probability is above the threshold."""
    if probabilities.shape[1] == 2:
        return (probabilities[:, 1] > threshold).astype(np.intp)
    return probabilities.argmax(axis=1)


class Fitted(Model, frozen=True):
    design: Design
    classes: list[str]  # of two, the positive one is second
    label_type: LabelType
    scorer: Linear | Gaussian
    calibration: Calibration
    threshold: float

    def __post_init__(self) -> None:
        k = len(self.classes)
        self.scorer.check(k, len(self.design.terms))
        if not 2 <= len(set(self.classes)) == len(self.calibration.offsets) == k:
            raise ValueError("the classes do not fit the rest of the model")
        self._labels()

    @property
    def compiles(self) -> bool:
        return isinstance(self.scorer, Gaussian)

    def predict(self, table: Table, **options: Any) -> pl.DataFrame:
        refuse_options(options)
        return row_by_row(table, self.design, self._answers)

    def _answers(self, columns: Columns) -> dict[str, Any]:
        X = self.design.matrix(columns)
        known = np.asarray(np.isfinite(X).all(axis=1))
        probabilities = np.full((len(X), len(self.classes)), np.nan)
        scores = self.scorer.scores(X if known.all() else X[known])
        probabilities[known] = np.exp(self.calibration.log_probabilities(scores))
        labels = self._labels().gather(decide(probabilities, self.threshold))
        names = [f"probability_{name}" for name in self.classes]
        answers = {"prediction": labels.set(pl.Series(~known), None)}
        return answers | dict(zip(names, np.ascontiguousarray(probabilities.T), strict=True))

    def _labels(self) -> pl.Series:
        if self.label_type == "boolean":
            return pl.Series([name.casefold() == "true" for name in self.classes])
        if self.label_type == "number":
            numbers = np.array([float(name) for name in self.classes])
            is_whole = (np.abs(numbers) < 2**53).all() and (numbers % 1 == 0).all()
            return pl.Series(numbers.astype(np.int64) if is_whole else numbers)
        return pl.Series(self.classes)
