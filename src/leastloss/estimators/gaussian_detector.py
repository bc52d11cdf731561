"""Anomaly detection by a Gaussian density."""

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin

from leastloss.arrays import Floats, Ints, Mask
from leastloss.errors import InputError
from leastloss.estimators import inputs
from leastloss.estimators.parameters import require_choice, require_number, seed_from
from leastloss.rows.base import Block, Rows
from leastloss.rows.threads import serial_blas
from leastloss.solvers.gaussian.fitting import Solution, fit_detector
from leastloss.solvers.gaussian.trimming import CORE, has_gaps
from leastloss.solvers.gaussian.warps import POWERS, warped

if TYPE_CHECKING:
    import polars as pl

_TRIMMED = 0.025  # the least share of normal rows that a robust fit gives up


class GaussianDetector(OutlierMixin, BaseEstimator):
    """Fit a Gaussian to the typical rows, and flag those whose density is below a threshold.

    NaN is a missing value. A row with gaps is judged by its known values, and gets the log density
    of a complete row that is equally unlikely.

    Parameters
    ----------
    covariance : "full" or "diagonal"
        "diagonal" is a product of one Gaussian per column. "full" also catches odd combinations.
    robust : bool
        Fit the typical rows only, with a little shrinkage. False is maximum likelihood.
    gaussianize : bool or "auto"
        Take a log or a root of each skewed column that this makes Gaussian. The density is then
        that of the transformed columns. "auto" is True for a robust fit of one component.
    n_components : int
        For normal rows that form several groups: a mixture, started from k-means.
    false_alarm_rate : float
        The share of normal rows to flag, allowing for the number of rows and columns.
    threshold : float or None
        A log density of your own, in place of that rate.
    random_state
        For k-means, and for the sample that starts the fit of a large table.

    Attributes
    ----------
    location_, covariance_ : of the transformed columns, which keep their median and its units.
        A diagonal covariance is a vector, and a mixture adds a first axis to both.
    weights_ : each component's share of the rows.
    transforms_ : "log", "square root" or "fourth root", by the name of each column that has one.
    threshold_, offset_ : the log density below which a row is flagged.
    threshold_rule_ : "given"; "gaussian"; or "tail", where the rows are not Gaussian enough for
        the theory, so that it comes from their own scores and the rate is only a guide.
    flagged_share_ : of the training rows, as `fit_predict` flags them.
    n_iter_ : the steps of refitting.
    """

    def __init__(
        self,
        covariance: str = "full",
        *,
        robust: bool = True,
        gaussianize: bool | str = "auto",
        n_components: int = 1,
        false_alarm_rate: float = 0.001,
        threshold: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.covariance = covariance
        self.robust = robust
        self.gaussianize = gaussianize
        self.n_components = n_components
        self.false_alarm_rate = false_alarm_rate
        self.threshold = threshold
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the density and the threshold. X may hold anomalies, and y is ignored."""
        rows, is_flagged = self._learn(X)
        n_flagged = rows.reduce(lambda block: int(is_flagged(block).sum()))
        self.flagged_share_ = n_flagged / rows.n_rows
        return self

    def fit_predict(self, X: Any, y: Any = None) -> Ints:
        """Fit, and give −1 for each anomaly among the rows and 1 for the others.

        A plain fit is drawn towards each of its rows. With `robust=False` and no `threshold`, this
        allows for that, and so may flag rows that `predict` would pass.
        """
        rows, is_flagged = self._learn(X)
        found = rows.stack(lambda block: np.where(is_flagged(block), -1, 1))
        self.flagged_share_ = int(np.count_nonzero(found < 0)) / rows.n_rows
        return found

    def score_samples(self, X: Any) -> Floats:
        """Each row's log density: the lower, the more anomalous."""
        rows, detector = self._rows(X), self.solution_.detector
        return rows.stack(lambda block: detector.log_density(block.X))

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log density."""
        return float(self.score_samples(X).mean())

    def decision_function(self, X: Any) -> Floats:
        """The log density less the threshold: negative for an anomaly."""
        return self.score_samples(X) - self.threshold_

    def predict(self, X: Any) -> Ints:
        """−1 for an anomaly and 1 for a normal row."""
        return 1 - 2 * (self.decision_function(X) < 0)

    def gaussianized(self, X: Any) -> Floats:
        """The columns after their transforms, less the fitted mean, over the fitted deviation."""
        rows, detector = self._rows(X), self.solution_.detector
        means = np.array([gaussian.mean for gaussian in detector.gaussians])
        variances = np.array([gaussian.deviations**2 for gaussian in detector.gaussians])
        mean = detector.shares @ means
        deviation = np.sqrt(detector.shares @ (variances + (means - mean) ** 2))
        return rows.stack(lambda block: (warped(block.X, detector.warps) - mean) / deviation)

    def explain(self, X: Any) -> "pl.DataFrame":
        """A line for each cell: `row`, `column`, `value`, `share`, `expected`, `low` and `high`.

        A row's shares divide its squared distance from the centre among its columns, and the
        largest comes first. `expected` is the median given the row's other values, and `low` to
        `high` holds 95%, all in the original units.
        """
        import polars as pl  # fitting alone should not pay for this import

        if inputs.is_elsewhere(X):
            raise InputError("explain needs its rows in memory. Pass only those that were flagged.")

        def cells(block: Block) -> Floats:
            reasons = self.solution_.detector.explain(block.X)
            totals = np.maximum(reasons.parts.sum(axis=1, keepdims=True), 1e-300)
            return np.dstack([block.X, reasons.parts / totals, reasons.given_all])

        found = self._rows(X).stack(cells)
        order = np.argsort(-found[:, :, 1], kind="stable").ravel()
        rows = np.repeat(np.arange(len(found)), self.n_features_in_)
        value, share, low, expected, high = found[rows, order].T
        numbers = {"value": value, "share": share, "expected": expected, "low": low, "high": high}
        names = pl.Series(inputs.feature_names(self), dtype=pl.String).gather(order)
        return pl.DataFrame({"row": rows, "column": names, **numbers}, nan_to_null=True)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "threshold_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def _check_parameters(self) -> None:
        require_choice("covariance", self.covariance, ("full", "diagonal"))
        require_choice("robust", self.robust, (True, False))
        require_choice("gaussianize", self.gaussianize, (True, False, "auto"))
        require_number("n_components", self.n_components, least=1, whole=True)
        require_number("false_alarm_rate", self.false_alarm_rate, above=0, below=1)
        if self.threshold is not None:
            require_number("threshold", self.threshold, above=-1e300)

    def _learn(self, X: Any) -> tuple[Rows, Callable[[Block], Mask]]:
        """The rows, and the block function that flags the anomalies among them."""
        self._check_parameters()
        rows = inputs.rows(self, X, fitting=True)
        if rows.n_rows < max(2, self.n_components):
            raise InputError(f"n_samples={rows.n_rows} is too few rows to fit this density.")
        if isinstance(X, Rows) and rows.take(np.arange(1)).weights is not None:
            raise InputError("GaussianDetector takes no weights.")
        with serial_blas():
            self._record(solution := self._solve(rows))
        threshold, leaves_out = self.threshold_, not self.robust and self.threshold is None

        def is_flagged(block: Block) -> Mask:
            distances = solution.detector.distances(block.X)
            if leaves_out:
                pairs = zip(solution.laws, distances, strict=True)
                distances = np.array([law.left_out(own, 1.0) for law, own in pairs])
            return solution.detector.at(distances) < threshold

        return rows, is_flagged

    def _solve(self, rows: Rows) -> Solution:
        seed, mixed = seed_from(self.random_state), self.n_components > 1

        def partition(Z: Floats) -> Ints:
            from leastloss.estimators.kmeans import KMeans  # one component needs none of it

            return KMeans(self.n_components, random_state=seed).fit(Z).labels_

        # Rows that will be flagged must take no part in the fit.
        kept = max(1 - max(_TRIMMED, self.false_alarm_rate), CORE) if self.robust else 1
        automatic = self.robust and not mixed
        return fit_detector(
            rows,
            diagonal=self.covariance == "diagonal",
            kept=kept,
            gaussianize=automatic if self.gaussianize == "auto" else bool(self.gaussianize),
            partition=partition if mixed else None,
            seed=seed,
        )

    def _record(self, solution: Solution) -> None:
        detector, names = solution.detector, inputs.feature_names(self)
        if (found := len(detector.gaussians)) < self.n_components:
            message = f"Only {found} of the {self.n_components} groups had rows enough to keep."
            warnings.warn(message, UserWarning, stacklevel=3)
        which = slice(None) if self.n_components > 1 else 0
        self.solution_, self.weights_, self.n_iter_ = solution, detector.shares, solution.n_iter
        self.location_ = np.array([gaussian.mean for gaussian in detector.gaussians])[which]
        self.covariance_ = np.array([gaussian.covariance for gaussian in detector.gaussians])[which]
        self.transforms_ = {names[warp.column]: POWERS[warp.power] for warp in detector.warps}
        if self.threshold is None:
            self.threshold_rule_ = "tail" if solution.is_from_scores else "gaussian"
            self.threshold_ = self.offset_ = solution.threshold(self.false_alarm_rate)
        else:
            self.threshold_rule_ = "given"
            self.threshold_ = self.offset_ = float(self.threshold)

    def _rows(self, X: Any) -> Rows:
        def checked(block: Block) -> Block:
            has_gaps(block)
            return block

        return inputs.rows(self, X, fitting=False).view(checked)
