"""Vectors for users and items, learnt from clicks or purchases."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from leastloss.arrays import Floats, Ints
from leastloss.errors import InputError
from leastloss.estimators.ids import Ids
from leastloss.estimators.parameters import generator, require_number
from leastloss.estimators.recommender import Recommender, given_penalty
from leastloss.rows.parts import Parts
from leastloss.rows.ratings import Ratings, Scale, pair_sums, positive_median
from leastloss.solvers import implicit
from leastloss.solvers.factors import Fit


class ImplicitFactorization(Recommender):
    """Rank items by how likely a user is to choose them, by confidence-weighted least squares.

    Each row of X is an event, and y, if given, is its strength: a count, a time or an amount. The
    strengths of a repeated pair add up, and a row of strength 0 is no event. Every cell of the
    users-by-items matrix is fitted: to 0 with weight 1 if nothing happened there, and otherwise to
    1 with weight 1 + confidence·log₂(1 + strength / the median strength).

    Parameters
    ----------
    n_factors : int
    alpha : float or "auto"
        The penalty on the vectors' squares. "auto" shrinks away what random events would explain.
    confidence : float
    max_iter : int
        Sweeps over the events.
    random_state : int, Generator, RandomState or None

    Attributes
    ----------
    users_, items_, user_factors_, item_factors_, alpha_, loss_curve_, n_iter_, n_left_out_,
    n_repeats_ : as for `MatrixFactorization`.
    """

    def __init__(
        self,
        n_factors: int = implicit.N_FACTORS,
        *,
        alpha: float | str = "auto",
        confidence: float = implicit.CONFIDENCE,
        max_iter: int = implicit.SWEEPS,
        random_state: Any = 0,
    ) -> None:
        self.n_factors = n_factors
        self.alpha = alpha
        self.confidence = confidence
        self.max_iter = max_iter
        self.random_state = random_state

    def _check_parameters(self) -> None:
        require_number("n_factors", self.n_factors, least=1, whole=True)
        require_number("confidence", self.confidence, above=0)
        require_number("max_iter", self.max_iter, least=1, whole=True)
        given_penalty(self.alpha)

    def _values(self, y: Any, n_rows: int) -> Floats:
        if y is None:
            return np.ones(n_rows)
        strengths = super()._values(y, n_rows)
        for row in np.flatnonzero(strengths < 0)[:1]:
            raise InputError(
                f"y is the strength of an event and cannot be negative, as it is in row {row}. "
                "For ratings, use MatrixFactorization, or keep only the good ones."
            )
        return np.where(strengths > 0, strengths, np.nan)

    def _merged(
        self, users: Ints, items: Ints, values: Floats, shape: tuple[int, int]
    ) -> csr_array:
        return pair_sums(users, items, values, shape)

    def _learn_scale(self, values: Floats | Parts[Floats]) -> Scale:
        median = positive_median(values) if isinstance(values, Parts) else np.median(values)
        self._typical_strength = float(median)
        return Scale()

    def _scaled(self, values: Floats, scale: Scale) -> Floats:
        return implicit.extra_confidence(values / self._typical_strength, self.confidence)

    def _solve(self, ratings: Ratings, items: Ids) -> Fit:
        penalty = given_penalty(self.alpha) or implicit.usual_penalty(ratings)
        rng = generator(self.random_state)
        return implicit.implicit(ratings, self.n_factors, penalty, self.max_iter, rng)
