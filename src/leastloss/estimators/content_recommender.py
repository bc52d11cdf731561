"""A regression for each user on what is known about the items."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from leastloss.arrays import Floats
from leastloss.errors import InputError
from leastloss.estimators.ids import Ids, columns_of, id_column
from leastloss.estimators.recommender import RatingsRecommender, given_penalty
from leastloss.rows.ratings import Ratings
from leastloss.solvers.content import content
from leastloss.solvers.factors import Fit


class ContentRecommender(RatingsRecommender):
    """Predict a rating as mean + the two biases + the user's coefficients · the item's features.

    It covers every item in `item_features`, even one that nobody has rated. Features are put on a
    common scale first, and a missing value, or a missing item, takes the column's mean.

    Parameters
    ----------
    item_features : a table, or a mapping from an item's id to its numbers
        A table has the ids in its first column and numbers in the others.
    alpha : float or "auto"
        The penalty on the coefficients' squares. "auto" makes the ratings most probable.

    Attributes
    ----------
    item_factors_, user_factors_ : the scaled features, and each user's coefficients for them.
    users_, items_, user_biases_, item_biases_, intercept_, alpha_, n_left_out_, n_repeats_ :
        as for `MatrixFactorization`.
    """

    def __init__(self, item_features: Any = None, *, alpha: float | str = "auto") -> None:
        self.item_features = item_features
        self.alpha = alpha

    def _check_parameters(self) -> None:
        given_penalty(self.alpha)
        if self.item_features is None:
            raise InputError("Give item_features: a table of ids and then columns of numbers.")

    def _require_scalable(self) -> None:
        raise InputError(
            "ContentRecommender needs the ratings in memory. Compute them first, or use "
            'MatrixFactorization(solver="als").'
        )

    def _catalogue(self, items: Ids) -> Ids:
        return items.including(self._described()[0])

    def _solve(self, ratings: Ratings, items: Ids) -> Fit:
        ids, known = self._described()
        numbers = items.find(ids)
        if numbers.min() < 0 or len(np.unique(numbers)) < len(numbers):
            raise InputError("In item_features, an id is missing or is given more than once.")
        if not ratings.items.counts[numbers].any():
            raise InputError("None of the rated items is in item_features. Check the ids.")
        features = np.full((len(items), known.shape[1]), np.nan)
        features[numbers] = known
        return content(ratings, features, given_penalty(self.alpha))

    def _described(self) -> tuple[pl.Series, Floats]:
        table = self.item_features
        if isinstance(table, Mapping):
            table = [[item, *np.ravel(numbers)] for item, numbers in table.items()]
        ids, *columns = columns_of(table, "item_features")
        try:
            features = np.array([np.asarray(column, np.float64) for column in columns]).T
        except (TypeError, ValueError) as error:
            raise InputError(f"After the ids, item_features must hold numbers: {error}.") from error
        if not features.size or np.isinf(features).any():
            raise InputError("item_features needs at least one column of finite numbers.")
        return id_column(ids), features
