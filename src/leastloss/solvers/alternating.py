"""Factorise ratings by minimising, over the rated cells of the standardised matrix,

    Σ (r − p·q − a − b)² + penalty·(Σ |p|² + Σ |q|²) + min(penalty, 4)·(Σ a² + Σ b²).

With the items held still this is a ridge regression for each user, and the other way round. A sweep
improves every user and then every item: exactly, or by one step down the gradient.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from leastloss import progress
from leastloss.arrays import Floats
from leastloss.kernels.lists import Lists
from leastloss.kernels.row_duals import solve_short_rows
from leastloss.kernels.row_regressions import Regressions, row_gradients, solve_rows
from leastloss.rows.ratings import Answers, Ratings
from leastloss.solvers.factors import Factors, RatingsFit, small_random

BIAS_PENALTY = 4.0
"""A bias is believed by half after this many ratings."""

_SHARE_OF_NOISE = 0.65  # of the noise's largest singular value: the penalty takes it off each
_FEW_COEFFICIENTS = 40  # up to here, sixteen rows at once are quicker however short they are

HalfSweep = Callable[[Regressions, Floats], Callable[[Lists], Answers]]
"""From the other side and this side's rows, the block function for new rows and objectives."""


def solve_exactly(shared: Regressions, _: Floats) -> Callable[[Lists], Answers]:
    return partial(_minimisers, shared)


def _minimisers(shared: Regressions, block: Lists) -> Answers:
    """Each row is solved for its coefficients or, if they are far fewer, for its entries."""
    penalties = shared.prior.diagonal()[:-1]
    short = len(penalties) * 2 // 3
    long = np.flatnonzero(block.counts > short)
    if len(penalties) <= _FEW_COEFFICIENTS or len(long) == len(block):
        return solve_rows(block, shared)[::2]
    best, objectives = solve_short_rows(block, shared.other, penalties, short)
    if len(long):
        best[long], objectives[long] = solve_rows(block.take(long), shared)[::2]
    return best, objectives


def step_downhill(shared: Regressions, rows: Floats) -> Callable[[Lists], Answers]:
    return partial(_downhill, shared, rows)


def _downhill(shared: Regressions, rows: Floats, block: Lists) -> Answers:
    """Each row goes to the lowest point along its own gradient, so there is no rate to choose."""
    gradients, curvatures, objectives = row_gradients(block, shared, rows[block.rows])
    slopes = np.einsum("ij,ij->i", gradients, gradients)
    rates = np.divide(slopes, curvatures, out=np.zeros_like(slopes), where=curvatures > 0)
    moved = rows[block.rows] - rates[:, None] * gradients
    return moved.astype(np.float32), objectives - rates * slopes / 2


def alternate(
    ratings: Ratings,
    half_sweep: HalfSweep,
    n_factors: int,
    penalty: float | None,
    sweeps: int,
    rng: np.random.Generator,
) -> RatingsFit:
    penalty = penalty or _SHARE_OF_NOISE * ratings.noise_level
    penalties = np.append(np.full(n_factors, penalty), min(penalty, BIAS_PENALTY))
    prior = np.diag([*penalties, 0])
    users = small_random(len(ratings.users.counts), n_factors + 1, rng)
    items = small_random(len(ratings.items.counts), n_factors + 1, rng)
    losses = np.empty(sweeps)
    for sweep in progress.track("Factorising", range(sweeps)):
        users, _ = ratings.users.stack(half_sweep(Regressions(items, prior), users))
        items, rest = ratings.items.stack(half_sweep(Regressions(users, prior), items))
        losses[sweep] = rest.sum(dtype=np.float64) + np.einsum("ij,ij->j", users, users) @ penalties
    factors = Factors.of(users, items, ratings.scale, ratings.items.counts)
    return RatingsFit(factors, losses, penalty, prior)


def biases_alone(ratings: Ratings) -> Factors:
    """The mean, plus a bias for each user and one for each item."""
    return alternate(ratings, solve_exactly, 0, BIAS_PENALTY, 10, np.random.default_rng(0)).factors
