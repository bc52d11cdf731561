"""An approximate kernel SVM: the same objective, over functions that are sums at a few landmarks.

With K(L, L) = V·Λ·V', the features K(x, L)·V·Λ^(−1/2) turn such a function's norm into that of its
coefficients (Nyström), which leaves a linear SVM for each pair of classes.
"""

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import TypeVar

import numpy as np

from leastloss.arrays import Floats
from leastloss.rows.abandon import abandoning, give_up_if_abandoned
from leastloss.rows.base import Block, Rows
from leastloss.rows.memory import MemoryRows
from leastloss.solvers.linear_svm import linear_svms
from leastloss.solvers.margin import Hinge
from leastloss.solvers.pairwise import Machine, Training, pairs
from leastloss.solvers.similarity import Similarity
from leastloss.solvers.smo import Limits

T = TypeVar("T")

_NEGLIGIBLE = 1e-12  # an eigenvalue, as a share of the largest
_PIECE = 2048  # rows


def train_on_landmarks(
    rows: Rows, n_classes: int, similarity: Similarity, landmarks: Block, C: float, limits: Limits
) -> Training:
    """y holds class numbers. The gap is the linear solver's: a share of the objective."""
    codes = landmarks.y[:, 0].astype(np.intp)
    order = np.argsort(codes, kind="stable")
    centres = similarity.points(landmarks.X[order])
    values, vectors = np.linalg.eigh(centres.matrix(centres)[:, : len(centres)])
    kept = values >= min(_NEGLIGIBLE * values[-1], values[-1])
    whitener = vectors[:, kept] / np.sqrt(np.where(values > 0, values, 1)[kept])

    def with_features(block: Block) -> Block:
        assert block.weights is not None
        features, counted = np.zeros((len(block), kept.sum())), np.flatnonzero(block.weights)
        for part in np.array_split(counted, len(counted) // _PIECE + 1):
            give_up_if_abandoned()
            K = similarity.points(block.X[part]).matrix(centres)[:, : len(part)]
            features[part] = K.T @ whitener
        return replace(block, X=features)

    fits, hinge = [], Hinge(squared=False, penalty=1 / C, has_intercept=True)
    for first, second in zip(*pairs(n_classes), strict=True):
        pair = rows.view(partial(_only, (first, second)))
        if 8 * kept.sum() * pair.reduce(lambda b: len(b.counted())) <= limits.cache_bytes:
            pair = MemoryRows.of(with_features(pair.gather()))
        else:
            pair = _InPieces(pair).view(with_features, kept.sum())
        fits += linear_svms(pair, hinge, [first], limits.tol, limits.steps)

    coef: Floats = np.array([whitener @ fit.coef for fit in fits])
    intercepts = np.array([fit.intercept for fit in fits])
    machine = Machine(centres, np.bincount(codes, minlength=n_classes), coef, intercepts)
    steps = np.array([fit.n_iter for fit in fits])
    return Training(machine, order, steps, max(fit.gap for fit in fits))


def _only(pair: tuple[int, int], block: Block) -> Block:
    """The rows of other classes get no weight."""
    inside = np.isin(block.y[:, 0], pair)
    return replace(block, weights=inside * (1.0 if block.weights is None else block.weights))


class _InPieces(Rows):
    """A block of a few columns is too tall to be given hundreds of features all at once."""

    def __init__(self, rows: Rows) -> None:
        self._rows, self.n_rows, self.n_columns = rows, rows.n_rows, rows.n_columns

    def reduce(
        self, function: Callable[[Block], T], merge: Callable[[T, T], T] = operator.add
    ) -> T:
        def of_block(block: Block) -> T:
            pieces = (
                replace(block.select(slice(top, top + _PIECE)), start=block.start + top)
                for top in range(0, len(block), _PIECE)
            )
            return reduce(merge, map(function, pieces))

        with abandoning(of_block) as watched:
            return self._rows.reduce(watched, merge)
