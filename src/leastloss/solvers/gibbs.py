"""Bayesian matrix factorisation: the posterior mean of p·q + a + b, by Gibbs sampling.

A rating is p·q + a + b plus noise of variance σ², which is the user's own. The items' rows [q, b]
come from one normal distribution and the users' [p, a] from another, widened by σ, since bold
raters are bold in both ways. Their means and precisions have a normal-Wishart prior. Given
everything else, a row is normal about the answer of a ridge regression. So a sweep is one of
alternating least squares plus a random step, and the penalty is drawn afresh and not tuned.
"""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from leastloss import progress
from leastloss.arrays import Floats, Ints, Mask
from leastloss.kernels.lists import Lists, single
from leastloss.kernels.row_regressions import Regressions, solve_rows
from leastloss.rows.ratings import Answers, Ratings
from leastloss.solvers.factors import (
    Doubt,
    Factors,
    RatingsFit,
    penalty_on,
    regressors,
    small_random,
)
from leastloss.solvers.low_rank_mean import LowRankMean

N_FACTORS, SWEEPS = 16, 100

_BURN_IN = 0.15  # of the sweeps
_PRIOR_SCATTER = 3.0  # what the Wishart prior adds to each factor's sum of squares
_NOISE_BELIEF = 20  # ratings: the weight of everybody's noise in a user's own
_LEAST_NOISE_SHARE = 0.4  # of everybody's, or one who rates all alike would outvote the rest
_LEAST_NOISE = 1e-4  # a variance: below it, float32 could not tell the prior from rounding


def draw_users(shared: Regressions, key: int, block: Lists) -> Answers:
    return solve_rows(block, shared, None, key)


def draw_items(shared: Regressions, precisions: Floats, key: int, block: Lists) -> Answers:
    return solve_rows(block, shared, precisions.take(block.columns), key)


def gibbs(ratings: Ratings, n_factors: int, sweeps: int, rng: np.random.Generator) -> RatingsFit:
    user_counts, item_counts = ratings.users.counts, ratings.items.counts
    users = small_random(len(user_counts), n_factors + 1, rng)
    items = small_random(len(item_counts), n_factors + 1, rng)
    noise: Floats = np.ones(len(users))
    losses = np.empty(sweeps)
    posterior = _Posterior(user_counts, item_counts, n_factors)
    for sweep in progress.track("Sampling", range(sweeps)):
        user_key, item_key = rng.integers(2**63, size=2).tolist()

        everybody = _Population.drawn(users, (user_counts > 0) / noise, rng)
        draw = partial(draw_users, Regressions(items, everybody.prior), user_key)
        users, user_steps, objectives = ratings.users.stack(draw)
        losses[sweep] = objectives.sum(dtype=np.float64)
        noise = _drawn_noise(np.maximum(objectives, 0), user_counts, rng)
        user_steps *= np.sqrt(noise, dtype=np.float32)[:, None]
        users += user_steps

        everything = _Population.drawn(items, item_counts > 0, rng)
        shared = Regressions(users, everything.prior)
        draw = partial(draw_items, shared, single(1 / noise), item_key)
        item_means, item_steps, _ = ratings.items.stack(draw)
        items = item_means + item_steps

        if sweep >= int(_BURN_IN * sweeps):
            # The items' conditional means have the draws' expectation and less of their noise.
            posterior.add(
                _Draw(users, user_steps, everybody),
                _Draw(item_means, item_steps, everything),
                noise,
            )
    factors = posterior.factors(ratings)
    return RatingsFit(factors, losses, None, _prior_for_new_users(factors, user_counts))


@dataclass(frozen=True)
class _Population:
    """The normal distribution that one side's rows come from."""

    mean: Floats
    precision: Floats

    @classmethod
    def drawn(cls, rows: Floats, weights: Floats | Mask, rng: np.random.Generator) -> Self:
        """Rows without ratings have no weight: they would only slow the chain down."""
        n, d, total = np.count_nonzero(weights), rows.shape[1], weights.sum() + 1
        centre = single(weights / total) @ rows
        centred = rows - centre
        scatter = centred.T @ (centred * single(weights)[:, None]) + np.outer(centre, centre)
        scatter = scatter + _PRIOR_SCATTER * np.eye(d)
        # Bartlett's decomposition of a Wishart matrix with n + d + 1 degrees of freedom.
        bartlett = np.tril(rng.standard_normal((d, d)), -1)
        np.fill_diagonal(bartlett, np.sqrt(rng.chisquare(n + d + 1 - np.arange(d))))
        root = np.linalg.solve(np.linalg.cholesky(scatter).T, bartlett)
        mean = centre + np.linalg.solve(root.T, rng.standard_normal(d)) / np.sqrt(total)
        return cls(mean, root @ root.T)

    @property
    def prior(self) -> Floats:
        return penalty_on(self.precision, self.mean)


def _drawn_noise(objectives: Floats, counts: Ints, rng: np.random.Generator) -> Floats:
    """Each user's σ² with their row integrated out, under a prior centred on everybody's."""
    common = max((objectives.sum(dtype=float) + 1) / (counts.sum() + 1), _LEAST_NOISE)
    own = (objectives + _NOISE_BELIEF * common) / rng.chisquare(counts + _NOISE_BELIEF)
    return np.maximum(own, _LEAST_NOISE_SHARE * common)


@dataclass(frozen=True)
class _Draw:
    rows: Floats
    steps: Floats  # from the conditional means
    population: _Population


class _Posterior:
    """Running sums over the draws. Each side has one more row, for a stranger."""

    def __init__(self, user_counts: Ints, item_counts: Ints, n_factors: int) -> None:
        counts = [np.append(user_counts, 0), np.append(item_counts, 0)]
        self._shares = [single(c / c.sum()) for c in counts]
        self._product = LowRankMean(n_factors, (counts[0] + 1.0, counts[1] + 1.0))
        self._biases, self._variances = ([np.zeros(len(c)) for c in counts] for _ in range(2))
        self._noise, self._count = np.zeros(len(user_counts)), 0

    def add(self, users: _Draw, items: _Draw, noise: Floats) -> None:
        draws = users, items
        sides = [np.vstack([draw.rows, single(draw.population.mean)]) for draw in draws]
        self._product.add(*(side[:, :-1] for side in sides))
        for own, draw in enumerate(draws):
            self._biases[own] += sides[own][:, -1]
            other = regressors(sides[1 - own])
            moments = other.T @ (other * self._shares[1 - own][:, None])  # over the ratings
            self._variances[own][:-1] += np.einsum("ij,ij->i", draw.steps @ moments, draw.steps)
            self._variances[own][-1] += np.linalg.solve(draw.population.precision, moments).trace()
        self._noise += noise
        self._count += 1

    def factors(self, ratings: Ratings) -> Factors:
        users, items = (
            single(np.column_stack([vectors, biases / self._count]))
            for vectors, biases in zip(self._product.factors(), self._biases, strict=True)
        )
        noise = np.append(self._noise, self._noise @ self._shares[0][:-1])
        self._variances[0][-1] *= noise[-1] / self._count
        doubt = Doubt(*(single(sums / self._count) for sums in (noise, *self._variances)))
        return Factors(users, items, ratings.scale, ratings.items.counts, doubt)


def _prior_for_new_users(factors: Factors, counts: Ints) -> Floats:
    """A new user's row is taken to come from where the fitted ones lie."""
    assert factors.doubt
    rows, mean = factors.users[:-1].astype(np.float64), factors.users[-1]
    scatter = ((rows - mean).T * counts) @ (rows - mean) / counts.sum()
    covariance = scatter + np.eye(len(mean)) * (0.1 / np.count_nonzero(counts))
    return penalty_on(factors.doubt.noise[-1] * np.linalg.inv(covariance), mean)
