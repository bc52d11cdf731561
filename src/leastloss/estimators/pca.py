"""Principal component analysis."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin

from leastloss.arrays import Floats
from leastloss.errors import InputError
from leastloss.estimators import inputs
from leastloss.estimators.parameters import require_choice, require_number, seed_from
from leastloss.kernels.project import project
from leastloss.rows.base import Block, Rows
from leastloss.rows.threads import serial_blas
from leastloss.solvers.components import SOLVERS, Wanted, principal_components


class PCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The orthogonal axes that rebuild the centred rows with the least squared error.

    Columns are centred but not scaled. In each component the largest loading is positive.

    Parameters
    ----------
    n_components : int, float or None
        A count, or a share of the variance between 0 and 1 to exceed. None keeps them all.
    whiten : bool
        Scale the scores to unit variance. Components beyond `rank_` score 0.
    svd_solver : "auto", "covariance_eigh", "randomized" or "full"
        Which way to try first; "arpack" means "randomized". The answer is that of a full SVD
        whichever is chosen: a way that cannot reach it hands over to one that can.
    random_state : int, Generator, RandomState or None
        The start of "randomized". It changes only the last digits, and None is a fixed start.

    Attributes
    ----------
    components_, explained_variance_, explained_variance_ratio_, singular_values_, mean_,
    noise_variance_, n_components_, n_samples_ : as in scikit-learn, but always float64.
    rank_ : how many of the components are more than the input's rounding. The rest have variance 0.
    solver_ : the way that gave the answer.
    """

    def __init__(
        self,
        n_components: float | None = None,
        *,
        whiten: bool = False,
        svd_solver: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the components."""
        require_choice("whiten", self.whiten, (True, False))
        require_choice("svd_solver", self.svd_solver, (*SOLVERS, "arpack"))
        solver = "randomized" if self.svd_solver == "arpack" else self.svd_solver
        seed = 0 if self.random_state is None else seed_from(self.random_state)
        rows = inputs.rows(self, X, fitting=True)
        most = min(rows.n_rows, rows.n_columns)
        with serial_blas():
            found = principal_components(rows, self._wanted(most), solver, seed)
        n = found.moments.count
        freedom = (n - 1) * (found.moments.weight / n)  # `Rows` may hold weights, of any scale
        self.mean_, self.n_samples_, self.solver_ = found.moments.mean, n, found.solver
        self.n_components_, self.rank_ = len(found.squares), int(np.count_nonzero(found.squares))
        self.singular_values_ = np.sqrt(found.squares)
        self.explained_variance_ = found.squares / freedom
        self.explained_variance_ratio_ = found.squares / (found.squares.sum() + found.left or 1)
        n_left = most - self.n_components_
        self.noise_variance_ = found.left / freedom / n_left if n_left else 0.0
        self.components_ = found.axes
        return self

    def transform(self, X: Any) -> Floats:
        """Each row's scores, in X's precision."""
        rows, mean, axes = self._rows_and_axes(X)
        axes = axes.T * self._whitening() if self.whiten else axes.T
        return rows.times(axes, mean, None)

    def inverse_transform(self, X: Any) -> Floats:
        """The rows that have these scores and lie in the span of the components."""
        inputs.require_fitted(self)
        axes = self.components_
        rows = inputs.unnamed_rows(self, X, len(axes))
        axes = axes * np.sqrt(self.explained_variance_)[:, None] if self.whiten else axes
        return rows.times(axes, None, self.mean_)

    def reconstruction_error(self, X: Any) -> Floats:
        """Each row's squared distance from the span of the components."""
        rows, mean, axes = self._rows_and_axes(X)
        return _each_row(rows, lambda X: _split(mean, axes, X)[1])

    def score_samples(self, X: Any) -> Floats:
        """Each row's log density under probabilistic PCA.

        Directions without any variance are left out, as for a degenerate normal distribution.
        """
        rows, mean, axes = self._rows_and_axes(X)
        variances, whitening = self.explained_variance_[: self.rank_], self._whitening()
        noise = self.noise_variance_
        others = np.full(self.n_features_in_ - self.rank_ if noise else 0, noise)
        constant = np.log(2 * np.pi * np.append(variances, others)).sum()

        def log_density(X: Floats) -> Floats:
            scores, error = _split(mean, axes, X)
            outside = error / noise if noise else 0
            return -(constant + ((scores * whitening) ** 2).sum(axis=1) + outside) / 2

        return _each_row(rows, log_density)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    def get_covariance(self) -> Floats:
        """The covariance under probabilistic PCA."""
        inputs.require_fitted(self)
        return self._with_spectrum(self.explained_variance_, self.noise_variance_)

    def get_precision(self) -> Floats:
        """The inverse of `get_covariance()`, or its pseudo-inverse if it has none."""
        inputs.require_fitted(self)
        noise = self.noise_variance_
        return self._with_spectrum(self._whitening() ** 2, 1 / noise if noise else 0.0)

    def _rows_and_axes(self, X: Any) -> tuple[Rows, Floats, Floats]:
        rows = inputs.rows(self, X, fitting=False)
        mean, axes = (inputs.per_column(self, name, rows) for name in ("mean_", "components_"))
        return rows, mean, axes

    def _wanted(self, most: int) -> Wanted:
        asked = self.n_components
        if asked is None:
            return most
        if not isinstance(asked, Integral):
            require_number("n_components, as a share of the variance,", asked, above=0, below=1)
            return float(asked)
        require_number("n_components", asked, least=1, whole=True)
        if int(asked) > most:
            raise InputError(
                f"n_components={asked} must be at most min(n_samples, n_features)={most}."
            )
        return int(asked)

    def _whitening(self) -> Floats:
        spreads = np.sqrt(self.explained_variance_)
        return np.divide(1, spreads, np.zeros_like(spreads), where=spreads > 0)

    def _with_spectrum(self, along: Floats, elsewhere: float) -> Floats:
        axes = self.components_
        return axes.T * (along - elsewhere) @ axes + elsewhere * np.eye(self.n_features_in_)

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _split(mean: Floats, axes: Floats, X: Floats) -> tuple[Floats, Floats]:
    """Scores, and the squared length of what they leave. Subtracting squares would cancel."""
    scores = project(X, mean, axes.T)
    rest = X - mean - project(scores, np.zeros(len(axes)), axes)
    return scores, np.einsum("ij,ij->i", rest, rest)


def _each_row(rows: Rows, function: Callable[[Floats], Floats]) -> Floats:
    def of_block(block: Block) -> Floats:
        answers = function(block.X)
        block.require_finite(answers[:, None])
        return answers

    with np.errstate(invalid="ignore"):
        return rows.stack(of_block)
