"""Factorise clicks or purchases by minimising, over every cell of the users-by-items matrix,

    Σ (1 + w)·(happened − p·q)² + penalty·(Σ |p|² + Σ |q|²),

where `happened` is 1 or 0, and the extra confidence w is 0 wherever nothing happened. Users and
items are solved in turn. All the cells add the same Q'Q to every user's regression and only the
events differ, so a sweep costs no more than they do.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
from scipy.linalg import lapack

from leastloss import progress
from leastloss.arrays import Floats
from leastloss.kernels.lists import Lists, single
from leastloss.kernels.row_corrections import STEP, correct_rows
from leastloss.kernels.tiles import aligned_zeros, round_up
from leastloss.rows.ratings import Ratings
from leastloss.solvers.factors import Factors, Fit, small_random

N_FACTORS, CONFIDENCE, SWEEPS = 64, 2.0, 15

_SHARE_OF_NOISE = 1.25  # of the noise's largest singular value: the penalty takes it off each
_ROUNDING = 1e-6  # of the largest in a float32 Gram matrix


def extra_confidence(strengths: Floats, confidence: float = CONFIDENCE) -> Floats:
    """`confidence` for an event of strength 1, and slowly more for a stronger one."""
    return confidence * np.log2(1 + strengths)


def usual_penalty(events: Ratings) -> float:
    """Enough to shrink away what events at random would explain."""
    counts = events.users.counts, events.items.counts
    n = counts[0].sum()
    empty_share = max(1 - n / np.count_nonzero(counts[0]) / np.count_nonzero(counts[1]), 0.1)
    return float(
        _SHARE_OF_NOISE * np.sqrt(empty_share * _total_weight(events) / n) * events.noise_level
    )


def implicit(
    events: Ratings, n_factors: int, penalty: float, sweeps: int, rng: np.random.Generator
) -> "ImplicitFit":
    """The values in the lists are the extra confidences."""
    items = _Vectors.of(small_random(len(events.items.counts), n_factors, rng))
    losses = np.full(sweeps, _total_weight(events))  # the objective at zero
    for sweep in progress.track("Factorising", range(sweeps)):
        whitened, basis, _ = items.whitened(penalty)
        users = _Vectors(events.users.stack(partial(correct_rows, whitened=whitened))[0], basis)
        whitened, basis, users_size = users.whitened(penalty)
        coordinates, gains = events.items.stack(partial(correct_rows, whitened=whitened))
        items = _Vectors(coordinates, basis)
        losses[sweep] += gains.sum(dtype=np.float64) + penalty * users_size

    # The average user's scores are the items' popularities, as nearly as the factors can say.
    no_bias = [(0, 1), (0, 1)]
    p, q = (np.pad(side.plain()[:, :n_factors], no_bias) for side in (users, items))
    p[-1] = p.sum(axis=0, dtype=np.float64) / np.count_nonzero(events.users.counts)
    return ImplicitFit(Factors(p, q, support=events.items.counts), losses, penalty)


@dataclass(frozen=True)
class ImplicitFit(Fit):
    penalty: float

    def with_user(self, seen: Lists) -> Self:
        whitened, basis, _ = self._whitened_items
        row = _Vectors(correct_rows(seen, whitened)[0], basis).plain()[0]
        row = np.append(row[: self.factors.items.shape[1] - 1], 0)
        return self._with_same_items(factors=self.factors.with_user(row))

    @cached_property
    def _whitened_items(self) -> tuple[Floats, Floats, float]:
        return _Vectors.of(self.factors.items[:, :-1]).whitened(self.penalty)


@dataclass(frozen=True)
class _Vectors:
    """One side, left in the basis that it was solved in, which saves a product each time."""

    coordinates: Floats
    basis: Floats

    @classmethod
    def of(cls, vectors: Floats) -> "_Vectors":
        d = vectors.shape[1]
        return cls(vectors, np.eye(d, round_up(d, STEP)))  # a factor that starts at 0 stays there

    def plain(self) -> Floats:
        return self.coordinates @ single(self.basis)

    def whitened(self, penalty: float) -> tuple[Floats, Floats, float]:
        """V·L⁻ᵀ for L·L' = V'V + penalty, the basis L⁻¹ of rows solved against it, and Σ |v|²."""
        gram = self.basis.T @ (self.coordinates.T @ self.coordinates) @ self.basis
        size = gram.trace()
        gram.flat[:: len(gram) + 1] += max(penalty, _ROUNDING * size)
        inverse = lapack.dtrtri(np.linalg.cholesky(gram), lower=True)[0]
        whitened = aligned_zeros((len(self.coordinates), len(gram)), np.float32)
        np.matmul(self.coordinates, single(self.basis @ inverse.T), out=whitened)
        return whitened, inverse, size


def _total_weight(events: Ratings) -> float:
    """Σ (1 + w) over the events."""
    (sums,) = events.users.stack(lambda block: (block.sums(block.values) + block.counts,))
    return sums.sum()
