"""k-means clustering."""

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning

from leastloss.arrays import Floats, Ints
from leastloss.errors import InputError
from leastloss.estimators import inputs
from leastloss.estimators.checks import as_numbers
from leastloss.estimators.parameters import require_choice, require_number
from leastloss.kernels.distances import distances
from leastloss.kernels.jit import given
from leastloss.kernels.sparse_nearest import squared_distances
from leastloss.rows.base import Block, Rows
from leastloss.rows.memory import MemoryRows
from leastloss.rows.threads import serial_blas
from leastloss.solvers.kmeans.elbow import Elbow
from leastloss.solvers.kmeans.lloyd import Solution, Steps, lloyd
from leastloss.solvers.kmeans.partition import Partition, assignment
from leastloss.solvers.kmeans.search import Search
from leastloss.solvers.kmeans.seeding import SEEDINGS
from leastloss.solvers.moments import Moments, column_moments

_FULLEST = 0.3  # a fit makes sparse rows dense if more of their cells are filled


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """Find the centres that minimise Σ w·|x − its nearest centre|².

    After Lloyd's algorithm has converged, centres are moved from where they are least useful to
    where they are most needed, for as long as that helps. So one start is usually enough.

    Parameters
    ----------
    n_clusters : int or "auto"
        "auto" traces the cost against k and compares it with that of data without clusters.
    init : "k-means++", "random" or an array of shape (n_clusters, n_features)
        An array means plain Lloyd's algorithm from those centres, with no swaps or restarts.
    n_init : int or "auto"
        How many starts to search from. "auto" is one. Both this and `init` are for a given k.
    max_iter : int
        The most of Lloyd's steps on all the rows.
    tol : float
        Stop once a step's squared moves add up to at most `tol` times the columns' mean variance,
        and it lowers the cost by at most that share. With 0, stop when no label changes.
    max_clusters : int
        The greatest k that "auto" considers.
    random_state : int, Generator, RandomState or None
    algorithm : "lloyd" or "elkan"
        As in scikit-learn, where both give the same clusters. Here both are Lloyd's with bounds.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_ : as in scikit-learn.
    n_iter_ : Lloyd's steps on all the rows, after the search.
    n_clusters_ : the number of centres. From "auto", 1 means that there are no clear clusters.
    elbow_ : the `Elbow` record of how "auto" chose, and otherwise None.
    """

    def __init__(
        self,
        n_clusters: int | str = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        max_clusters: int = 100,
        random_state: Any = None,
        algorithm: str = "lloyd",
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.max_clusters = max_clusters
        self.random_state = random_state
        self.algorithm = algorithm

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the centres, and label the rows."""
        self._check_parameters()
        rows = self._rows(X, sample_weight, fitting=True)
        if rows.is_sparse and self.n_clusters == "auto":
            rows = rows.view(lambda block: block)  # which is dense, as choosing k needs
        most = self.max_clusters if self.n_clusters == "auto" else int(self.n_clusters)
        if self.n_clusters != "auto" and rows.n_rows < most:
            raise InputError(f"n_samples={rows.n_rows} should be >= n_clusters={most}.")
        with serial_blas():
            moments, partition = column_moments(rows), Partition(rows, most)
            found, self.elbow_ = self._solve(rows, partition, moments, most)
            # The rows are labelled by the centres as they are stored, so `predict` agrees.
            is_single = moments.epsilon > np.finfo(np.float64).eps
            centres = found.centres.astype(np.float32 if is_single else np.float64)
            clusters = partition.clusters(centres.astype(np.float64))
            self.labels_, self.inertia_ = partition.labels(clusters), clusters.cost
        self.cluster_centers_, self.n_clusters_, self.n_iter_ = centres, len(centres), found.n_iter
        if (n_found := np.count_nonzero(clusters.weights)) < len(centres):
            why = "X has no more distinct rows" if found.cost == 0 else "raise max_iter"
            message = f"Only {n_found} distinct clusters were found, not {len(centres)}: {why}."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def predict(self, X: Any) -> Ints:
        """The number of each row's nearest centre, the lowest on a tie."""
        return self._each_row(X, _labels, lambda labels: labels.min() >= 0)

    def transform(self, X: Any) -> Floats:
        """The distance from each row to each centre, in X's precision."""
        return self._each_row(X, _distances, lambda found: np.isfinite(found[:, 0]).all())

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the cost of the centres on these rows."""
        rows = self._rows(X, sample_weight, fitting=False)
        centres = given(inputs.per_column(self, "cluster_centers_", rows))
        with np.errstate(all="ignore"):
            cost = rows.as_stored().reduce(lambda block: _cost(block, centres))
        if not 1e-250 < cost < 1e250:
            column_moments(rows)  # refuses what has no cost
        return -cost

    def _rows(self, X: Any, sample_weight: Any, *, fitting: bool) -> Rows:
        rows = inputs.rows(self, X, sample_weight, fitting=fitting)
        if not (rows.is_sparse and (whole := rows.whole())):
            return rows
        stored: Any = whole.X  # canonical, as the sparse kernels need
        is_full = fitting and stored.nnz > _FULLEST * rows.n_rows * rows.n_columns
        return MemoryRows(stored.toarray() if is_full else stored, weights=whole.weights)

    def _solve(
        self, rows: Rows, partition: Partition, moments: Moments, k: int
    ) -> tuple[Solution, Elbow | None]:
        variance = moments.squares.mean() / moments.weight
        steps = Steps(self.max_iter, self.tol, self.tol * variance)
        if not isinstance(self.init, str):
            return lloyd(partition, self._given_centres(k), steps), None
        seed = self.random_state
        is_legacy = isinstance(seed, np.random.RandomState)
        rng = np.random.default_rng(seed.randint(1 << 31) if is_legacy else seed)
        n_init = 1 if self.n_init == "auto" else int(self.n_init)
        search = Search(rows, partition, moments, SEEDINGS[self.init], n_init, steps, rng)
        return search.up_to(k) if self.n_clusters == "auto" else (search.for_k(k), None)

    def _check_parameters(self) -> None:
        for name in "n_clusters", "n_init":
            if not isinstance(value := getattr(self, name), str) or value != "auto":
                require_number(f'{name}, unless "auto",', value, least=1, whole=True)
        require_number("max_iter", self.max_iter, least=1, whole=True)
        require_number("tol", self.tol, least=0)
        require_number("max_clusters", self.max_clusters, least=1, whole=True)
        require_choice("algorithm", self.algorithm, ("lloyd", "elkan"))
        if not isinstance(self.random_state, np.random.Generator | np.random.RandomState | None):
            require_number("random_state", self.random_state, least=0, whole=True)
        if isinstance(self.init, str) or np.ndim(self.init) == 0:
            require_choice("init, unless an array,", self.init, SEEDINGS)
        elif self.n_clusters == "auto":
            raise InputError(
                'n_clusters="auto" cannot start from given centres. Give their number.'
            )

    def _given_centres(self, k: int) -> Floats:
        centres = as_numbers("init", self.init).copy()
        if centres.shape != (shape := (k, self.n_features_in_)):
            raise InputError(
                f"The shape of the initial centers {centres.shape} does not match {shape}: "
                "init needs a row for each cluster and a column for each feature."
            )
        if not (np.abs(centres) < 1e150).all():
            raise InputError("init contains NaN, infinity or a number too large to square.")
        return centres

    def _each_row(
        self, X: Any, answer: Callable[[Block, Floats], Any], is_sound: Callable[[Any], Any]
    ) -> NDArray[Any]:
        rows = self._rows(X, None, fitting=False)
        centres = given(inputs.per_column(self, "cluster_centers_", rows))

        def of_block(block: Block) -> NDArray[Any]:
            if not is_sound(found := answer(block, centres)):
                block.refuse_non_finite()
                raise InputError("X has a row so far from the centres that its distance overflows.")
            return found

        with np.errstate(over="ignore", invalid="ignore"):
            return rows.as_stored().stack(of_block)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _labels(block: Block, centres: Floats) -> Ints:
    (rows := assignment(block)).relabel(centres)
    return rows.labels


def _distances(block: Block, centres: Floats) -> Floats:
    X = block.X
    is_dense = isinstance(X, np.ndarray)
    found = distances(X, centres) if is_dense else np.sqrt(squared_distances(X, centres))
    return found.astype(X.dtype, copy=False)


def _cost(block: Block, centres: Floats) -> float:
    """Infinite if a row that counts is so far away that it has no nearest centre."""
    (rows := assignment(block)).relabel(centres)
    weights = 1.0 if block.weights is None else block.weights
    if rows.labels.min() < 0:
        block.refuse_non_finite()
        if ((rows.labels < 0) & (weights > 0)).any():
            return np.inf
    return float((rows.errors() * weights).sum())
