"""Vectors and biases for users and items, learnt from ratings."""

from typing import Any

from leastloss.errors import InputError
from leastloss.estimators.ids import Ids
from leastloss.estimators.parameters import generator, require_choice, require_number
from leastloss.estimators.recommender import RatingsRecommender, given_penalty
from leastloss.rows.ratings import Ratings
from leastloss.solvers import gibbs
from leastloss.solvers.alternating import alternate, solve_exactly, step_downhill
from leastloss.solvers.factors import Fit

_SWEEPS = {"gibbs": gibbs.SWEEPS, "als": 15, "gradient": 300}


class MatrixFactorization(RatingsRecommender):
    """Predict a rating as mean + user's bias + item's bias + user's vector · item's vector.

    Parameters
    ----------
    n_factors : int
        The length of the vectors. 0 fits biases alone.
    solver : "gibbs", "als" or "gradient"
        "gibbs" averages over the posterior, learns its own regularisation and gives an uncertainty.
        The others minimise the squared error of the standardised ratings plus a penalty, by exact
        solves for users and items in turn, or by steps down the gradient.
    alpha : float or "auto"
        For "als" and "gradient", the penalty on the vectors' squares. That on the biases' is the
        lesser of this and 4. "auto" grows with the root of the number of ratings in a row.
    max_iter : int or None
        Sweeps over the ratings. None is 100 for "gibbs", 15 for "als" and 300 for "gradient".
    random_state : int, Generator, RandomState or None

    Attributes
    ----------
    users_, items_ : the ids, in the order of the rows below.
    user_factors_, item_factors_, user_biases_, item_biases_, intercept_ : in the ratings' units.
    alpha_ : the penalty that was used, or None for "gibbs".
    loss_curve_, n_iter_ : the penalised squared error after each sweep, and their number.
    n_left_out_, n_repeats_ : rows that were incomplete, and rows that repeated a pair.
    """

    def __init__(
        self,
        n_factors: int = gibbs.N_FACTORS,
        *,
        solver: str = "gibbs",
        alpha: float | str = "auto",
        max_iter: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_factors = n_factors
        self.solver = solver
        self.alpha = alpha
        self.max_iter = max_iter
        self.random_state = random_state

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Each pair's rating, and if asked the standard deviation of a real rating about it."""
        ratings, factors = super().predict(X), self._fit.factors
        if not return_std:
            return ratings
        if not factors.doubt:
            raise InputError('Only solver="gibbs" gives a standard deviation.')
        return ratings, self._each_pair(X, factors.std)

    def _require_scalable(self) -> None:
        if self.solver == "gibbs":
            raise InputError('solver="gibbs" needs the ratings in memory. Use solver="als".')

    def _check_parameters(self) -> None:
        require_number("n_factors", self.n_factors, least=0, whole=True)
        require_choice("solver", self.solver, _SWEEPS)
        if self.max_iter is not None:
            require_number("max_iter", self.max_iter, least=1, whole=True)
        if given_penalty(self.alpha) and self.solver == "gibbs":
            raise InputError('solver="gibbs" learns its own penalty. Give alpha to solver="als".')

    def _solve(self, ratings: Ratings, items: Ids) -> Fit:
        sweeps, rng = self.max_iter or _SWEEPS[self.solver], generator(self.random_state)
        if self.solver == "gibbs":
            return gibbs.gibbs(ratings, self.n_factors, sweeps, rng)
        half_sweep = solve_exactly if self.solver == "als" else step_downhill
        return alternate(
            ratings, half_sweep, self.n_factors, given_penalty(self.alpha), sweeps, rng
        )
