"""A ridge regression for each user on the items' known features x, which minimises

    Σ (r − b − a − p·x)² + penalty·|p|² + 4·a².

The item's bias b is found first. It is drawn toward what the features predict of it, and for an
item that nobody has rated it is just that prediction. So p is how a user differs from everybody.
"""

from functools import partial

import numpy as np

from leastloss import progress
from leastloss.arrays import Floats
from leastloss.kernels.lists import Lists
from leastloss.kernels.row_regressions import Regressions, solve_rows
from leastloss.rows.ratings import Answers, Ratings
from leastloss.solvers.alternating import BIAS_PENALTY, biases_alone
from leastloss.solvers.factors import Factors, RatingsFit

MOST_FEATURES = 128
"""More are reduced to this many principal components, since a user's cost grows as their cube."""

_ROUNDS = 8  # of choosing the penalty
_PENALTIES = 1e-2, 1e6  # its bounds


def solve_users(shared: Regressions, key: int | None, block: Lists) -> Answers:
    return solve_rows(block, shared, None, key)


def content(ratings: Ratings, features: Floats, penalty: float | None) -> RatingsFit:
    """`features` has a row for each item, with NaN where a value is not known."""
    x = _comparable(features)
    items = np.column_stack([x, _item_biases(ratings, x)]).astype(np.float32)
    penalty = penalty or _most_probable_penalty(ratings, items)
    prior = _prior(penalty, x.shape[1])
    users, _, objectives = ratings.users.stack(
        partial(solve_users, Regressions(items, prior), None)
    )
    factors = Factors.of(users, items, ratings.scale)
    return RatingsFit(factors, objectives.sum(dtype=np.float64, keepdims=True), penalty, prior)


def _comparable(features: Floats) -> Floats:
    """Centred columns in no units: an indicator spans 1, and so do two standard deviations."""
    low, high = (f.reduce(features, initial=np.nan) for f in (np.fmin, np.fmax))
    varies = high > low
    x = (features[:, varies] - low[varies]) / (high - low)[varies]
    graded = ((x > 0) & (x < 1)).any(axis=0)
    x = np.nan_to_num(x - np.nanmean(x, axis=0))
    x[:, graded] /= 2 * x[:, graded].std(axis=0)
    if x.shape[1] > MOST_FEATURES:
        x = x @ np.linalg.eigh(x.T @ x)[1][:, -MOST_FEATURES:]
    return x


def _item_biases(ratings: Ratings, x: Floats) -> Floats:
    counts, shrunk = ratings.items.counts, biases_alone(ratings).items[:-1, -1]
    trust = counts / (counts + BIAS_PENALTY)  # `shrunk` is the item's mean residual times this
    design = np.column_stack([x, np.ones(len(x))])
    gram = design.T @ (design * trust[:, None]) + np.eye(design.shape[1])
    expected = design @ np.linalg.solve(gram, design.T @ shrunk)
    return shrunk + (1 - trust) * expected


def _most_probable_penalty(ratings: Ratings, items: Floats) -> float:
    """MacKay's fixed point for the marginal likelihood: penalty = σ²·γ / Σ |p|².

    γ = Σ (d − penalty·trace of the user's covariance) counts the coefficients that the ratings
    determine. The squared length of a random step estimates that trace, and the same draws without
    any ratings estimate d, so that their noise cancels.
    """
    counts, d, penalty = ratings.users.counts, items.shape[1] - 1, BIAS_PENALTY
    no_ratings = Lists.of(np.zeros_like(counts), np.empty(0, int), np.empty(0))
    free = _size(solve_users(Regressions(items, _prior(1, d)), 0, no_ratings)[1])
    for _ in progress.track("Choosing the penalty", range(_ROUNDS)):
        shared = Regressions(items, _prior(penalty, d))
        users, steps, objectives = ratings.users.stack(partial(solve_users, shared, 0))
        noise, determined = (
            objectives.sum(dtype=np.float64) / counts.sum(),
            free - penalty * _size(steps),
        )
        if determined <= 0 or not _size(users):
            break
        penalty = float(np.clip(noise * determined / _size(users), *_PENALTIES))
    return penalty


def _size(rows: Floats) -> float:
    return float(np.square(rows[:, :-1]).sum(dtype=np.float64))


def _prior(penalty: float, d: int) -> Floats:
    return np.diag([*np.full(d, penalty), BIAS_PENALTY, 0])
