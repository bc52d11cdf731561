"""The mean of many products U·V', kept as one product of bounded rank.

Averaging U and V themselves would be wrong: they drift and turn while their product stays put.
"""

import numpy as np

from leastloss.arrays import Floats

_ROOM = 4  # times the rank
_NEGLIGIBLE = 1e-6  # of the largest squared singular value: float32 products resolve no less


class LowRankMean:
    """New factors are set beside the old, and the whole is cut back when there is no more room.

    The cut is the truncated singular value decomposition, with rows weighted by `weights`.
    """

    def __init__(self, rank: int, weights: tuple[Floats, Floats]) -> None:
        self._rank, self._count, self._width = rank, 0, 0
        self._roots = [np.sqrt(w / w.sum(), dtype=np.float32)[:, None] for w in weights]
        self._sides = [np.zeros((len(w), _ROOM * rank), np.float32) for w in weights]

    def add(self, *factors: Floats) -> None:
        k = factors[0].shape[1]
        if self._width + k > _ROOM * self._rank:
            self._cut()
        for side, root, new in zip(self._sides, self._roots, factors, strict=True):
            np.multiply(new, root, out=side[:, self._width : self._width + k])
        self._count, self._width = self._count + 1, self._width + k

    def factors(self) -> tuple[Floats, Floats]:
        """Both sides, equal in weighted size, the strongest direction first."""
        self._cut()
        left, right = (
            side[:, : self._rank] / (root * np.float32(np.sqrt(self._count)))
            for side, root in zip(self._sides, self._roots, strict=True)
        )
        return left, right

    def _cut(self) -> None:
        """For L·R' with R'R = C·C', the left singular vectors lie along L·C·Q: C'L'LC = Q·S²·Q'."""
        left, right = (side[:, : self._width] for side in self._sides)
        left_gram, right_gram = ((side.T @ side).astype(np.float64) for side in (left, right))
        jitter = _NEGLIGIBLE * np.trace(right_gram) + np.finfo(np.float32).tiny
        root = np.linalg.cholesky(right_gram + jitter * np.eye(self._width))
        squares, turn = np.linalg.eigh(root.T @ left_gram @ root)
        squares, turn = squares[::-1][: self._rank], turn[:, ::-1][:, : self._rank]
        kept = squares > _NEGLIGIBLE * squares.max(initial=0)
        share, turn = squares[kept] ** 0.25, turn[:, kept]
        changes = root @ turn / share, np.linalg.solve(root.T, turn) * share
        for side, old, change in zip(self._sides, (left, right), changes, strict=True):
            side[:, : len(share)] = old @ change.astype(np.float32)
            side[:, len(share) : self._rank] = 0
        self._width = len(share)
