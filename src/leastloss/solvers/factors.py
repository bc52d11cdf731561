"""What every recommender learns: a vector for each user and item, whose products are scores."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.kernels.lists import Lists, single
from leastloss.kernels.row_regressions import Regressions, solve_rows
from leastloss.kernels.top_n import closest_listed, item_panels, top_n
from leastloss.rows.ratings import Answers, MemorySide, Scale

_PAIRS_AT_ONCE = 1 << 13
_HALF_TRUSTED = 10  # ratings


@dataclass(frozen=True)
class Doubt:
    """Variances whose sum is that of a standardised rating about its prediction."""

    noise: np.ndarray  # for each user
    users: np.ndarray  # from not knowing a user's vector
    items: np.ndarray


@dataclass(frozen=True)
class _CachingItems:
    """A record whose cached properties are worked out from the items alone."""

    def __getstate__(self) -> dict[str, Any]:
        """Without the caches, some of which are laid out for this processor's vectors."""
        return {part.name: getattr(self, part.name) for part in fields(self)}

    def _with_same_items(self, **changes: Any) -> Self:
        changed = replace(self, **changes)
        vars(changed).update(vars(self) | changes)
        return changed


@dataclass(frozen=True)
class Factors(_CachingItems):
    """The score of a pair is p·q + a + b, for the user's row [p, a] and the item's [q, b].

    The last row of each side stands in for anyone unknown, whose number is therefore −1.
    """

    users: np.ndarray
    items: np.ndarray
    scale: Scale = field(default_factory=Scale)
    support: np.ndarray | None = None  # how many ratings each item's vector was learnt from
    doubt: Doubt | None = None

    @classmethod
    def of(cls, users: Floats, items: Floats, scale: Scale, support: Ints | None = None) -> Self:
        """With zeros for the unknown."""
        users, items = (
            single(np.vstack([side, np.zeros_like(side[0])])) for side in (users, items)
        )
        return cls(users, items, scale, support)

    def predict(self, users: Ints, items: Ints) -> Floats:
        scores = np.empty(len(users), np.float32)
        for top in range(0, len(users), _PAIRS_AT_ONCE):
            some = slice(top, top + _PAIRS_AT_ONCE)
            p, q = self.users.take(users[some], axis=0), self.items.take(items[some], axis=0)
            scores[some] = np.einsum("ij,ij->i", p[:, :-1], q[:, :-1]) + p[:, -1] + q[:, -1]
        return self.scale.restored(scores)

    def std(self, users: Ints, items: Ints) -> Floats:
        assert self.doubt
        variances = self.doubt.noise[users] + self.doubt.users[users] + self.doubt.items[items]
        return self.scale.spread * np.sqrt(variances, dtype=np.float64)

    def best(self, users: Ints, barred: Lists, n: int) -> Ints:
        """Each of these users' n best items outside their list in `barred`, padded with −1."""
        vectors = regressors(self.users[users])  # a user's own bias changes no order
        return _best(vectors, self._panels, barred, min(n, len(self.items) - 1))[0]

    def similar(self, items: Ints, n: int) -> tuple[Ints, Floats]:
        """The n other items most similar to each of these, and their similarities."""
        itself = Lists.of(np.ones(len(items), int), items, np.zeros(len(items)))
        vectors, n = self._directions[items], min(n, len(self.items) - 1)
        return _best(vectors, self._direction_panels, itself, n)

    def most_alike(self, lists: Lists, picks: Ints) -> Ints:
        """For each of a row's picks, the most similar item in the row's list, or −1."""
        directions = self._directions

        def of_part(part: Lists) -> Answers:
            return (closest_listed(directions, part, picks[part.rows]),)

        return _stack(of_part, lists, row_cost=4 * picks.shape[1])[0]

    def with_user(self, row: Floats, doubt: Doubt | None = None) -> Self:
        return self._with_same_items(users=_before_last(self.users, row), doubt=doubt)

    @cached_property
    def mean_square(self) -> Floats:
        """The mean of z·z' over the items, for z = [q, 1]."""
        every = regressors(self.items).astype(np.float64)
        return every.T @ every / len(every)

    @cached_property
    def _panels(self) -> Floats:
        return item_panels(self.items[:-1])

    @cached_property
    def _direction_panels(self) -> Floats:
        return item_panels(self._directions[:-1])

    @cached_property
    def _directions(self) -> Floats:
        """Their products are similarities: cosines, discounted for vectors that rest on little."""
        vectors = self.items[:, :-1].astype(np.float64)
        lengths = np.linalg.norm(vectors, axis=1)
        if self.support is not None:
            lengths[:-1] *= np.sqrt(1 + _HALF_TRUSTED / np.maximum(self.support, 1))
        return single(vectors / np.where(lengths > 0, lengths, 1)[:, None])


@dataclass(frozen=True)
class Fit(_CachingItems):
    factors: Factors
    losses: Floats  # after each sweep
    penalty: float | None

    def with_user(self, seen: Lists) -> Self:
        """One more user, who has this one list. No other row changes."""
        raise NotImplementedError


@dataclass(frozen=True)
class RatingsFit(Fit):
    prior: Floats  # of a user's regression on the items

    def with_user(self, seen: Lists) -> Self:
        row = solve_rows(seen, Regressions(self.factors.items, self.prior))[0][0]
        if doubt := self.factors.doubt:
            noise = doubt.noise[-1]
            users = _before_last(doubt.users, noise * self._leverage(seen.columns))
            doubt = Doubt(_before_last(doubt.noise, noise), users, doubt.items)
        return self._with_same_items(factors=self.factors.with_user(row, doubt))

    def _leverage(self, rated: Ints) -> float:
        """The mean over all items of z'·(prior + Z'Z)⁻¹·z, for a regression on those rated."""
        Z = regressors(self.factors.items[rated]).astype(np.float64)
        return np.linalg.solve(self.prior[:-1, :-1] + Z.T @ Z, self.factors.mean_square).trace()


def regressors(side: Floats) -> Floats:
    """[vector, 1] for each row: what the other side's rows are multiplied by."""
    found = side.copy()
    found[:, -1] = 1
    return found


def _before_last(array: Floats, row: Floats | float) -> Floats:
    return np.concatenate([array[:-1], np.array([row]), array[-1:]], dtype=array.dtype)


def _best(vectors: Floats, panels: Floats, barred: Lists, n: int) -> tuple[Ints, Floats]:
    cost = panels.size // 256 + 4 * n
    best, scores = _stack(lambda part: top_n(vectors[part.rows], panels, part, n), barred, cost)
    return best, scores


def _stack(function: Callable[[Lists], Answers], lists: Lists, row_cost: int) -> Answers:
    """One list is the usual request, and takes less time than sharing it out would."""
    return function(lists) if len(lists) == 1 else MemorySide(lists, row_cost).stack(function)


def penalty_on(precision: Floats, mean: Floats) -> Floats:
    """The matrix of (x − mean)'·precision·(x − mean), as a quadratic form in [x, −1]."""
    lift = np.column_stack([np.eye(len(mean)), mean])
    return lift.T @ precision @ lift


def small_random(n: int, d: int, rng: np.random.Generator) -> Floats:
    return 0.1 * rng.standard_normal((n, d), np.float32)
