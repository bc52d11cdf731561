"""A recommender's two columns of ids and its values, from a Dask data frame or array."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from leastloss.arrays import Floats, Ints, Mask
from leastloss.estimators.dask_input import require_same_length, side_by_side
from leastloss.estimators.history import History
from leastloss.estimators.ids import Ids, id_column
from leastloss.kernels.lists import Lists
from leastloss.rows.dask import DaskParts
from leastloss.rows.dask_ratings import DaskSide, Entries
from leastloss.rows.ratings import Ratings

Usable = Callable[[Any, pl.Series, pl.Series], tuple[Floats, Mask]]
"""From y and the ids, the values of the complete rows and which those are."""


class DaskEvents:
    """The complete rows, still with their raw ids, kept where they were read."""

    def __init__(self, users: Any, items: Any, y: Any, usable: Usable) -> None:
        def complete(part: Any, _: int) -> tuple[Any, ...]:
            n_read, ids = require_same_length(*part), list(map(id_column, part[:2]))
            values, kept = usable(part[2], *ids) if n_read else (np.empty(0), np.empty(0, bool))
            return *(column.filter(kept) for column in ids), values, n_read

        self._parts = side_by_side(users, items, y)[0].map(complete, keep=True)
        self.n_used, self.n_read = self._parts.reduce(
            lambda part, _: np.array([len(part[2]), part[3]]), operator.add
        ).tolist()

    def numbered(self) -> tuple[Ids, Ids, DaskParts[Entries]]:
        """The users and the items, numbered as in memory, and the rows in those numbers."""
        users, items = self._labels(0), self._labels(1)

        def entries(part: Any, _: int) -> Entries:
            return Ids(users).find(part[0]), Ids(items).find(part[1]), part[2]

        return Ids(users), Ids(items), self._parts.map(entries, keep=True)

    def _labels(self, column: int) -> pl.Series:
        def union(left: pl.Series, right: pl.Series) -> pl.Series:
            return right if left.is_empty() else Ids(left).including(right).labels

        return Ids.of(self._parts.reduce(lambda part, _: part[column].unique(), union))[0].labels


def each_pair(
    users: Any, items: Any, history: History, answer: Callable[[Ints, Ints], NDArray[Any]]
) -> Any:
    """A Dask array of the answers for the ids' numbers, of which nothing is computed yet."""
    labels = history.users.labels, history.items.labels

    def of_part(part: Any, _: int) -> NDArray[Any]:
        require_same_length(*part)
        return answer(*(Ids(labels[j]).find(id_column(part[j])) for j in (0, 1)))

    parts, sizes = side_by_side(users, items)
    return parts.stack(of_part, answer(*np.empty((2, 0), np.int32)), sizes)


class DaskHistory(History):
    """What each user has seen stays on the workers, until it is asked for or the model is saved."""

    _by_user: DaskSide

    def __init__(self, users: Ids, items: Ids, ratings: Ratings) -> None:
        vars(self).update(  # the record is frozen
            users=users, items=items, popularity=ratings.items.counts, _by_user=ratings.users
        )

    @property
    def seen(self) -> Lists:
        return self.seen_by(np.arange(len(self.users)))

    def seen_by(self, users: Ints) -> Lists:
        return self._by_user.take(users)

    def __reduce__(self) -> tuple[Any, ...]:
        return History, (self.users, self.items, self.seen)
