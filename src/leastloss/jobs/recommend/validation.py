"""Hold out some of each user's ratings, and judge predicted ratings and lists on them apart."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from leastloss import progress
from leastloss.arrays import Floats, Ints, Mask
from leastloss.estimators.history import is_liked
from leastloss.jobs.recommend.candidates import Candidates
from leastloss.kernels.lists import Lists

LENGTH = 10
"""Of the lists that are judged."""

HELD_OUT = 0.2
FEWEST_USERS = 10
"""With held-out ratings: fewer could not tell one model from another."""

_MOST_RATINGS = 2_000_000


def split(seen: Lists, times: Floats | None, rng: np.random.Generator) -> tuple[Lists, Lists]:
    """The ratings of all users or a sample of them, with a fifth of each one's held out.

    That is their latest fifth if there are times. Everybody keeps at least one rating.
    """
    if len(seen.values) > _MOST_RATINGS:
        order = rng.permutation(len(seen))
        enough = 1 + np.searchsorted(np.cumsum(seen.counts[order]), _MOST_RATINGS)
        sampled = np.isin(np.arange(len(seen)), order[:enough])
        times = None if times is None else times[np.repeat(sampled, seen.counts)]
        seen = seen.take(np.flatnonzero(sampled))
    n, counts, owners = len(seen.values), seen.counts, seen.owners
    ranks = rng.permutation(n)
    if times is not None:
        ranks[ranks[np.argsort(times[ranks], kind="stable")]] = np.arange(n)
    by_age = np.argsort(owners * np.int64(n) + ranks)
    held_counts = np.minimum(HELD_OUT * counts + rng.random(len(counts)), counts - 1).astype(int)
    held = np.empty(n, bool)
    held[by_age] = np.arange(n) >= (seen.pointers[1:] - held_counts)[owners]
    return seen.where(~held), seen.where(held)


@dataclass(frozen=True)
class Contest:
    """Each user's loss under each candidate. The first is the baseline, and wins a tie."""

    names: list[str]
    losses: Floats  # (candidates, users)

    @property
    def chosen(self) -> int:
        return int(self.losses.sum(axis=1).argmin())

    @property
    def winner(self) -> str:
        return self.names[self.chosen]

    @property
    def chosen_without(self) -> Ints:
        """For each user, the candidate that the other half of the users would choose."""
        half = np.arange(self.losses.shape[1]) % 2
        return np.array([self.losses[:, half != h].sum(axis=1).argmin() for h in (0, 1)])[half]

    def honest(self, values: np.ndarray, users: Ints | None = None) -> np.ndarray:
        """From each candidate's values, those of the whole procedure, choosing included.

        The second axis runs over the users, or over things that belong to `users`.
        """
        picks = self.chosen_without if users is None else self.chosen_without[users]
        return values[picks, np.arange(len(picks))]


@dataclass(frozen=True)
class RatingContest(Contest):
    users: Ints  # for each held-out rating, numbered among those who have any
    errors: Floats  # (candidates, ratings)
    stds: Floats  # likewise: what each claims, or else its own RMSE
    support: Ints  # how many training ratings the item had

    @classmethod
    def run(cls, models: Candidates, test: Lists) -> Self | None:
        if not models.scale or np.count_nonzero(test.counts) < FEWEST_USERS:
            return None
        names, pairs = list(models.raters), (test.owners, test.columns)
        actual = models.scale.restored(test.values)
        errors = np.array([models[name].predict(*pairs) - actual for name in _tracked(names)])
        stds = np.array(
            [
                models[name].std(*pairs) if models[name].doubt else np.full(len(own), rmse(own))
                for name, own in zip(names, errors, strict=True)
            ]
        )
        users = np.cumsum(test.counts > 0)[test.owners] - 1
        losses = np.array(
            [np.bincount(users, (own / models.scale.spread) ** 2) for own in errors], float
        )
        support = np.bincount(models.seen.columns, minlength=models.n_items)[test.columns]
        return cls(names, losses, users, errors, stds, support)

    def scores(self) -> tuple[float, float]:
        """The RMSE of the whole procedure, and the baseline's."""
        return rmse(self.honest(self.errors, self.users)), rmse(self.errors[0])


@dataclass(frozen=True)
class ListContest(Contest):
    """The loss is 1 − NDCG. An item is a hit if the user liked it among those held out."""

    lists: Ints  # (candidates, users, LENGTH)
    hits: Mask  # likewise
    n_items: int

    @classmethod
    def run(cls, models: Candidates, test: Lists) -> Self | None:
        liked = test.where(is_liked(test.values))
        users = np.flatnonzero(liked.counts)
        if len(users) < FEWEST_USERS:
            return None
        names, seen = list(models.rankers), models.seen.take(users)
        lists = np.array([models[name].best(users, seen, LENGTH) for name in _tracked(names)])
        wanted = liked.owners * np.int64(models.n_items) + liked.columns  # these ascend
        offered = users[:, None] * models.n_items + lists
        hits = (wanted.take(np.searchsorted(wanted, offered), mode="clip") == offered) & (
            lists >= 0
        )
        worth = 1 / np.log2(2 + np.arange(lists.shape[2]))
        ideal = np.cumsum(worth)[np.minimum(liked.counts[users], len(worth)) - 1]
        return cls(names, 1 - hits @ worth / ideal, lists, hits, models.n_items)

    def scores(self, candidate: int | None = None) -> tuple[float, float, float]:
        """Precision, NDCG and coverage: of one candidate, or of the whole procedure."""
        hits, losses, lists = (
            self.honest(values) if candidate is None else values[candidate]
            for values in (self.hits, self.losses, self.lists)
        )
        offered = np.count_nonzero(np.bincount(lists[lists >= 0]))
        return hits.sum() / (LENGTH * len(hits)), 1 - losses.mean(), offered / self.n_items


def rmse(errors: Floats) -> float:
    return float(np.linalg.norm(errors) / np.sqrt(len(errors)))


def _tracked(names: list[str]) -> Iterator[str]:
    for name in progress.track("Validating", names):
        with progress.listening(None):
            yield name
