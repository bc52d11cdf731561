"""What the three recommenders share: raw ids in, and lists out."""

import operator
import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, RegressorMixin

from leastloss.arrays import Floats, Ints, Mask
from leastloss.errors import InputError
from leastloss.estimators import inputs
from leastloss.estimators.history import History
from leastloss.estimators.ids import Ids, columns_of, id_column
from leastloss.estimators.parameters import require_number
from leastloss.rows.base import Rows, part_of
from leastloss.rows.parts import Parts
from leastloss.rows.ratings import Ratings, Scale, lists_of, pair_means
from leastloss.rows.threads import serial_blas
from leastloss.solvers.factors import Fit


class Recommender(BaseEstimator):
    """A subclass says how the values of pairs are read, and which solver learns from them."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from X, two columns of raw ids: the user and then the item.

        A row with a missing id or value is left out, with a warning, and counted in `n_left_out_`.
        """
        self._check_parameters()
        read = self._read_on_workers if inputs.is_elsewhere(X) else self._read
        ratings, history = read(*self._pairs(X, fitting=True), y)
        with serial_blas():
            self._fit = self._solve(ratings, history.items)
        self._history = history
        self.alpha_, self.loss_curve_ = self._fit.penalty, self._fit.losses
        self.n_iter_ = len(self.loss_curve_)
        return self

    def predict(self, X: Any) -> Floats:
        """The score of each pair. `is_fallback` tells which involve a stranger."""
        inputs.require_fitted(self)
        return self._each_pair(X, self._fit.factors.predict)

    def is_fallback(self, X: Any) -> Mask:
        """For each pair, whether its user or its item is unknown, so that an average stood in."""
        return self._each_pair(X, lambda users, items: np.minimum(users, items) < 0)

    def recommend(self, users: Any = None, n: int = 10) -> pl.DataFrame:
        """The n best items that each user has not seen: for one user, a list of them, or all.

        The columns are `user`, `rank`, `item`, `score`, `because` (the most similar item that the
        user liked) and `fallback` (true for an unknown user, who gets the average user's list).
        """
        history, factors = self._fitted(), self._fit.factors
        require_number("n", n, least=1, whole=True)
        asked = history.users.labels if users is None else id_column(users)
        numbers = np.arange(len(asked)) if users is None else history.users.find(asked)
        picks = history.recommend(factors, numbers, n)
        owners = numbers[picks.asked]
        return _frame(
            user=asked[picks.asked],
            rank=picks.ranks,
            item=history.items.named(picks.items),
            score=factors.predict(owners, picks.items),
            because=history.items.named(picks.beside),
            fallback=owners < 0,
        )

    def similar_items(self, items: Any = None, n: int = 10) -> pl.DataFrame:
        """The n items whose vectors are most like each one's: for one item, a list, or all.

        The columns are `item`, `rank`, `similar`, `similarity` and `fallback` (true for an unknown
        item, which gets the most popular ones and no similarity).
        """
        history = self._fitted()
        require_number("n", n, least=1, whole=True)
        asked = history.items.labels if items is None else id_column(items)
        numbers = history.items.find(asked)
        picks = history.similar(self._fit.factors, numbers, n)
        return _frame(
            item=asked[picks.asked],
            rank=picks.ranks,
            similar=history.items.named(picks.items),
            similarity=pl.Series(picks.beside.astype(np.float64), nan_to_null=True),
            fallback=numbers[picks.asked] < 0,
        )

    def add_user(self, user: Any, items: Any, y: Any = None) -> Self:
        """Learn one new user from their items and values, leaving everything else as it is.

        Items that the model does not know say nothing about the user, and are left out.
        """
        history, name, column = self._fitted(), id_column([user]), id_column(items)
        if name.has_nulls() or history.users.find(name)[0] >= 0:
            raise InputError(f"add_user needs a new id, and {user!r} is missing or already known.")
        numbers = history.items.find(column)
        known = pl.Series(np.where(numbers < 0, np.nan, numbers), nan_to_null=True)
        values, usable = self._usable(y if y is None else np.atleast_1d(y), known)
        if not usable.any():
            raise InputError(f"{user!r} has no value for any item that the model knows.")
        _warn_of_gaps(len(values), len(usable), stacklevel=3)
        pairs = self._merged(
            np.zeros(len(values), np.int32), numbers[usable], values, (1, len(history.items))
        )
        scaled = self._scaled(pairs.data, self._fit.factors.scale)
        if np.abs(scaled).max() > 1e15:  # the vectors are float32
            raise InputError(f"{user!r} has a value far beyond any that the model was fitted to.")
        seen = lists_of(pairs, scaled)
        with serial_blas():
            self._fit = self._fit.with_user(seen)
        self._history = history.with_user(name, seen)
        return self

    @property
    def users_(self) -> pl.Series:
        """The users' ids, in the order of `user_factors_`."""
        return self._fitted().users.labels.alias("user")

    @property
    def items_(self) -> pl.Series:
        """The items' ids, in the order of `item_factors_`."""
        return self._fitted().items.labels.alias("item")

    @property
    def user_factors_(self) -> Floats:
        return self._vectors(self._fit.factors.users)

    @property
    def item_factors_(self) -> Floats:
        return self._vectors(self._fit.factors.items)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_iter_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.categorical = tags.input_tags.allow_nan = True
        return tags

    def _check_parameters(self) -> None:
        raise NotImplementedError

    def _require_scalable(self) -> None:
        """Raise an error if this model cannot be fitted on Dask's workers."""

    def _read(self, user_column: Any, item_column: Any, y: Any) -> tuple[Ratings, History]:
        user_column, item_column = id_column(user_column), id_column(item_column)
        values, usable = self._usable(y, user_column, item_column)
        self._count(n_used := len(values), len(usable))
        if not usable.all():
            user_column, item_column = user_column.filter(usable), item_column.filter(usable)
        (users, rows), (items, columns) = Ids.of(user_column), Ids.of(item_column)
        items = self._catalogue(items)
        pairs = self._merged(rows, columns, values, (len(users), len(items)))
        self.n_repeats_ = n_used - pairs.nnz
        del user_column, item_column, rows, columns, values  # the largest things in a large fit

        scale = self._learn_scale(pairs.data)
        seen = lists_of(pairs, self._scaled(pairs.data, scale))
        del pairs
        return Ratings.in_memory(seen, len(items), scale), History(users, items, seen)

    def _read_on_workers(
        self, user_column: Any, item_column: Any, y: Any
    ) -> tuple[Ratings, History]:
        """The methods that go to the workers take only parameters along: nothing is fitted."""
        from leastloss.estimators.dask_pairs import DaskEvents, DaskHistory
        from leastloss.rows.dask_ratings import Pairs

        self._require_scalable()
        events = DaskEvents(user_column, item_column, y, self._usable)
        self._count(n_used := events.n_used, events.n_read)
        users, items, entries = events.numbered()
        pairs = Pairs.of(entries, (len(users), len(items)), self._merged)
        del events, entries  # which frees the workers' memory

        scale = self._learn_scale(pairs.values)
        ratings = pairs.ratings(lambda values: self._scaled(values, scale), scale)
        self.n_repeats_ = n_used - int(ratings.users.counts.sum())
        return ratings, DaskHistory(users, items, ratings)

    def _count(self, n_used: int, n_read: int) -> None:
        if not n_used:
            raise InputError("There is no row with a user, an item and a value to learn from.")
        _warn_of_gaps(n_used, n_read, stacklevel=5)
        self.n_left_out_ = n_read - n_used

    def _values(self, y: Any, n_rows: int) -> Floats:
        """A number for each row, or NaN."""
        values = np.asarray(inputs.targets(self, y, n_rows), np.float64)
        if values.size != n_rows:
            raise InputError("y must be one column.")
        for row in np.flatnonzero(np.isinf(values))[:1]:
            raise InputError(f"y is infinite in row {row}. Correct it or leave the row out.")
        return values.ravel()

    def _merged(
        self, users: Ints, items: Ints, values: Floats, shape: tuple[int, int]
    ) -> csr_array:
        """One value for each pair."""
        raise NotImplementedError

    def _learn_scale(self, values: Floats | Parts[Floats]) -> Scale:
        raise NotImplementedError

    def _scaled(self, values: Floats, scale: Scale) -> Floats:
        """The values as the solver takes them."""
        raise NotImplementedError

    def _catalogue(self, items: Ids) -> Ids:
        """Every item that can be recommended, given those that occur."""
        return items

    def _solve(self, ratings: Ratings, items: Ids) -> Fit:
        raise NotImplementedError

    def _fitted(self) -> History:
        inputs.require_fitted(self)
        return self._history

    def _vectors(self, side: Floats) -> Floats:
        return side[:-1, :-1].astype(np.float64) * np.sqrt(self._fit.factors.scale.spread)

    def _pairs(self, X: Any, *, fitting: bool) -> tuple[Any, Any]:
        if isinstance(X, Rows):
            raise InputError("Ratings cannot be streamed. Pass a data frame, in memory or on Dask.")
        columns = columns_of(X, "X")
        if len(columns) != 2:
            raise InputError(
                f"X has {len(columns)} feature(s), but needs 2 columns: the user and the item."
            )
        names = [
            getattr(column, "name", None) if hasattr(X, "columns") else None for column in columns
        ]
        if fitting:
            for name in [n for n in vars(self) if n.endswith("_") or n in ("_fit", "_history")]:
                delattr(self, name)
            self.n_features_in_ = 2
            if all(isinstance(name, str) for name in names):
                self.feature_names_in_ = np.array(names, object)
        elif any(map(operator.eq, names[::-1], getattr(self, "feature_names_in_", ()))):
            columns.reverse()
        return columns[0], columns[1]

    def _each_pair(self, X: Any, answer: Callable[[Ints, Ints], Any]) -> Any:
        history, (users, items) = self._fitted(), self._pairs(X, fitting=False)
        if inputs.is_elsewhere(X):
            from leastloss.estimators.dask_pairs import each_pair

            return each_pair(users, items, history, answer)
        return answer(history.users.find(id_column(users)), history.items.find(id_column(items)))

    def _usable(self, y: Any, *ids: pl.Series) -> tuple[Floats, Mask]:
        """The values of the complete rows, and which those are."""
        values = self._values(y, len(ids[0]))
        usable = ~np.isnan(values)
        for column in ids:
            if column.has_nulls():
                usable &= column.is_not_null().to_numpy()
        return values if usable.all() else values[usable], usable


class RatingsRecommender(RegressorMixin, Recommender):
    """y is a rating on any scale. A pair that is rated more than once counts once, at its mean.

    A prediction is `intercept_` + the two biases + the product of the two vectors, held within the
    range of the ratings.
    """

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² over the rows that have a rating."""
        from sklearn.metrics import r2_score  # slow to import, and no fit needs it

        y, predicted, weights = map(inputs.computed, (y, self.predict(X), sample_weight))
        y, weights = self._values(y, len(predicted)), inputs.weights(weights, len(predicted))
        if not (rated := ~np.isnan(y)).any():
            raise InputError("There is no row with a rating to score.")
        return r2_score(y[rated], predicted[rated], sample_weight=part_of(weights, rated))

    @property
    def intercept_(self) -> float:
        return self._fit.factors.scale.mean

    @property
    def user_biases_(self) -> Floats:
        return self._biases(self._fit.factors.users)

    @property
    def item_biases_(self) -> Floats:
        return self._biases(self._fit.factors.items)

    def _biases(self, side: Floats) -> Floats:
        return side[:-1, -1].astype(np.float64) * self._fit.factors.scale.spread

    def _merged(
        self, users: Ints, items: Ints, values: Floats, shape: tuple[int, int]
    ) -> csr_array:
        return pair_means(users, items, values, shape)

    def _learn_scale(self, values: Floats | Parts[Floats]) -> Scale:
        return Scale.of_parts(values) if isinstance(values, Parts) else Scale.of(values)

    def _scaled(self, values: Floats, scale: Scale) -> Floats:
        return scale.standardised(values)


def _frame(**columns: Any) -> pl.DataFrame:
    return pl.DataFrame(
        [
            column.alias(name) if isinstance(column, pl.Series) else pl.Series(name, column)
            for name, column in columns.items()
        ]
    )


def _warn_of_gaps(n_used: int, n_read: int, stacklevel: int) -> None:
    if n_used < n_read:
        warnings.warn(
            f"Left out {n_read - n_used:,} of {n_read:,} rows, for want of a value or of an id to "
            "give it to.",
            stacklevel=stacklevel,
        )


def given_penalty(alpha: Any) -> float | None:
    """None for "auto"."""
    if isinstance(alpha, str) and alpha == "auto":
        return None
    require_number('alpha, unless "auto",', alpha, above=0)
    return float(alpha)
