"""Who the users and items are and what each user has seen: what turns scores into lists."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from leastloss.arrays import Ints, Mask
from leastloss.estimators.ids import Ids
from leastloss.kernels.lists import Lists
from leastloss.solvers.factors import Factors


def is_liked(values: np.ndarray) -> Mask:
    """A standardised rating is liked unless it is below the mean. So is any event."""
    return values > -1e-6


@dataclass(frozen=True)
class Picks:
    """Lists in long form: an entry for each item in each list."""

    asked: Ints  # the place of the list among those asked for
    ranks: Ints  # from 1
    items: Ints
    beside: np.ndarray  # whatever was found with each item

    @classmethod
    def of(cls, items: Ints, beside: np.ndarray) -> "Picks":
        """From lists that are padded with −1."""
        asked, places = np.nonzero(items >= 0)
        return cls(asked, places + 1, items[asked, places], beside[asked, places])


@dataclass(frozen=True)
class History:
    users: Ids
    items: Ids
    seen: Lists  # by user, with values that `is_liked` can judge

    @cached_property
    def popularity(self) -> Ints:
        """How many users have seen each item."""
        return np.bincount(self.seen.columns, minlength=len(self.items))

    def seen_by(self, users: Ints) -> Lists:
        everybody = len(users) == len(self.seen) and (users == np.arange(len(users))).all()
        return self.seen if everybody else self.seen.take(users)

    def recommend(self, factors: Factors, users: Ints, n: int) -> Picks:
        """The best unseen items. Beside each is the liked item that is most like it, or −1."""
        seen = self.seen_by(users)
        best = factors.best(users, seen, n)
        liked = is_liked(seen.values)
        return Picks.of(best, factors.most_alike(seen if liked.all() else seen.where(liked), best))

    def similar(self, factors: Factors, items: Ints, n: int) -> Picks:
        """The most similar items and their similarities. An unknown one gets the most popular."""
        best, similarities = factors.similar(items, n)
        if (unknown := items < 0).any():
            best[unknown] = np.argsort(-self.popularity, kind="stable")[: best.shape[1]]
            similarities[unknown] = np.nan
        return Picks.of(best, similarities)

    def with_user(self, user: pl.Series, seen: Lists) -> "History":
        return History(self.users.including(user), self.items, self.seen.followed_by(seen))
