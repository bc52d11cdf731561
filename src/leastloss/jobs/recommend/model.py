"""A recommender, as it is saved."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import polars as pl

from leastloss.arrays import Floats, Ints
from leastloss.errors import InputError
from leastloss.estimators.history import History
from leastloss.estimators.ids import Ids
from leastloss.jobs.model import Model, beside_input, refuse_options, require_array
from leastloss.kernels.lists import Lists, single
from leastloss.solvers.factors import Factors
from leastloss.tables.table import Table

LEVEL, STDS = 0.95, 1.96
"""Of the intervals for ratings, and their half-width."""


class Fitted(Model, frozen=True, dict=True):
    by_row: ClassVar[bool] = False

    user: str  # the columns' names
    item: str
    users: list[str]
    items: list[str]
    titles: list[str | None] | None
    pointers: np.ndarray  # with `seen`, each user's items, as in `Lists`
    seen: np.ndarray
    liked: np.ndarray
    ranker: Factors | None  # None if lists go by the predicted rating
    rater: Factors | None  # None for events
    content: Factors | None  # rates the items that nobody has

    def __post_init__(self) -> None:
        """Kernels check no bounds, so nothing that they index by is taken on trust."""
        n_users, n_items, n_seen = len(self.users), len(self.items), self.seen.size
        require_array(self.pointers, n_users + 1, kind="i")
        require_array(self.seen, n_seen, kind="i")
        require_array(self.liked, n_seen, kind="b")
        ends = np.concatenate([[0], self.pointers, [n_seen]])
        if not (
            (ends[1:] >= ends[:-1]).all()
            and (ends[1], ends[-2]) == (0, n_seen)
            and 0 <= self.seen.min() <= self.seen.max() < n_items
            and (self.titles is None or len(self.titles) == n_items)
            and (self.rater.doubt if self.rater else self.ranker)
        ):
            raise ValueError("the parts of the model do not fit together")
        for factors in filter(None, [self.ranker, self.rater, self.content]):
            width = max(factors.users.size // (n_users + 1), 1)
            require_array(factors.users, n_users + 1, width)
            require_array(factors.items, n_items + 1, width)
            if factors.support is not None:
                require_array(factors.support, n_items, kind="i")
            if factors.doubt:
                require_array(factors.doubt.noise, n_users + 1)
                require_array(factors.doubt.users, n_users + 1)
                require_array(factors.doubt.items, n_items + 1)

    @cached_property
    def history(self) -> History:
        users, items = (Ids(pl.Series(ids, dtype=pl.String)) for ids in (self.users, self.items))
        liking = single(self.liked) - 1
        return History(users, items, Lists.of(np.diff(self.pointers), self.seen, liking))

    @property
    def orderer(self) -> Factors:
        """What lists are ranked by."""
        factors = self.ranker or self.rater
        assert factors
        return factors

    def predict(self, table: Table, **options: Any) -> pl.DataFrame:
        """A score for each pair in the table, or with `top`, a list for each user in it."""
        top = options.pop("top", None)
        refuse_options(options)
        user_ids = table.column(self.user, "text")
        if top is not None:
            return self.lists(user_ids.unique(maintain_order=True), top)
        try:
            table.find(self.item)
        except InputError as error:
            raise InputError(f"{error} To get a list for each user, add --top N.") from None
        users = self.history.users.find(user_ids)
        items = self.history.items.find(table.column(self.item, "text"))
        prediction = self._scores(users, items)
        answers = {"prediction": prediction}
        if self.rater:
            reach, scale = STDS * self.rater.std(users, items), self.rater.scale
            for name, sign in ("prediction_low", -1), ("prediction_high", 1):
                answers[name] = np.clip(prediction + sign * reach, scale.low, scale.high)
        return beside_input(table, pl.DataFrame(answers).with_columns(self._notes(users, items)))

    def lists(self, user_ids: pl.Series, top: int) -> pl.DataFrame:
        """Each user's best unseen items, a row for each."""
        check_top(top)
        users = self.history.users.find(user_ids)
        picks = self.history.recommend(self.orderer, users, top)
        users = users[picks.asked]
        columns = {
            "user": user_ids.gather(picks.asked),
            "rank": picks.ranks,
            "item": self.history.items.named(picks.items),
            **({"title": self.shown(picks.items)} if self.titles else {}),
            "prediction": self._scores(users, picks.items),
            "because": self.shown(picks.beside),
            "note": self._notes(users, picks.items),
        }
        own = {"user": self.user, "item": self.item}  # under these, `predict` can read them back
        return pl.DataFrame(columns).rename({a: b for a, b in own.items() if b not in columns})

    def shown(self, items: Ints) -> pl.Series:
        """Titles, or ids where there are none."""
        names = self.history.items.labels
        return Ids(
            pl.Series(self.titles, dtype=pl.String).fill_null(names) if self.titles else names
        ).named(items)

    def _scores(self, users: Ints, items: Ints) -> Floats:
        scores = (self.rater or self.orderer).predict(users, items)
        if self.content:
            unrated = self._is_unrated(items)
            scores[unrated] = self.content.predict(users[unrated], items[unrated])
        return scores

    def _is_unrated(self, items: Ints) -> np.ndarray:
        return (items >= 0) & (self.history.popularity[items] == 0)

    def _notes(self, users: Ints, items: Ints) -> pl.Series:
        on_user = [None, f"{self.user} is unknown, so the average one stood in"]
        on_item = [
            None,
            f"{self.item} is unknown, so the average one stood in",
            f"nobody has chosen this {self.item} yet",
        ]
        notes = ["; ".join(filter(None, [a, b])) or None for b in on_item for a in on_user]
        kinds = (users < 0) + 2 * (items < 0) + 4 * self._is_unrated(items)
        return pl.Series("note", notes).gather(kinds)


def check_top(top: Any) -> None:
    if not isinstance(top, int | np.integer) or isinstance(top, bool) or top < 1:
        raise InputError(f"--top must be a whole number, 1 or more, not {top!r}.")
