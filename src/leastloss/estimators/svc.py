"""The support vector machine with a kernel."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from leastloss.arrays import Floats, Ints
from leastloss.errors import InputError
from leastloss.estimators import inputs
from leastloss.estimators.classifier import Classified, Classifier
from leastloss.estimators.parameters import generator, require_choice, require_number
from leastloss.kernels.project import project
from leastloss.rows.abandon import abandoning
from leastloss.rows.base import Block, Rows
from leastloss.rows.threads import serial_blas
from leastloss.solvers import pairwise
from leastloss.solvers.bulk import bulk_variance, total_variance
from leastloss.solvers.landmarks import train_on_landmarks
from leastloss.solvers.moments import column_moments
from leastloss.solvers.similarity import Similarity, typical_row
from leastloss.solvers.smo import Limits


class SVC(Classifier):
    """Minimise ½·|f|² + C·Σ w·max(0, 1 − y·(f(x) + b)) over the functions f of a kernel.

    With more than two classes there is a fit for each pair, and the pairs vote.

    Parameters
    ----------
    C : float
    kernel : "rbf", "linear" or "poly"
        exp(−gamma·|x − z|²), x·z, or (gamma·x·z + coef0)^degree.
    gamma : float, "spread", "scale" or "auto"
        "spread" is 1 / (the sum of the columns' variances), for "rbf" without a few far rows if
        they would more than quadruple it. "scale" is scikit-learn's 1 / (columns · X.var()), the
        same for centred columns but ruined by one that lies far from the rest, or by a mistyped
        cell. Both allow for `sample_weight`. "auto" is 1 / columns.
    tol, max_iter
        A pair's fit stops at this gap, as LIBSVM's does, or after so many steps (−1: ten million).
    cache_size : float
        Megabytes for rows of the kernel matrix.
    class_weight : dict, "balanced" or None
    decision_function_shape : "ovr" or "ovo"
    break_ties : bool
        Whether a tied vote goes by the decision values. Otherwise the earliest class wins.
    n_landmarks : int or None
        Approximate: f is a sum over this many rows, drawn with `random_state`.

    Attributes
    ----------
    classes_, class_weight_, support_, support_vectors_, n_support_, dual_coef_, intercept_,
    n_iter_, fit_status_, and coef_ for the linear kernel : as in scikit-learn. With landmarks, the
        support vectors are the landmarks, and `dual_coef_` has a row for each pair.
    gamma_ : the number that was used.
    gap_ : the largest gap that a pair stopped at.
    approximate_ : whether landmarks were used.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        degree: int = 3,
        gamma: float | str = "spread",
        coef0: float = 0.0,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        n_landmarks: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.n_landmarks = n_landmarks
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """A row's weight multiplies C for that row."""
        limits = self._check_parameters()
        if inputs.is_elsewhere(X) and self.n_landmarks is None:
            raise InputError(
                "The exact kernel SVM needs all its rows in memory. "
                "Use SVC(n_landmarks=500), which approximates it, or LinearSVC."
            )
        found = self._classified(X, y, sample_weight)
        with serial_blas():
            gamma = self._gamma(found)
            self._solve(found, gamma, limits)
        self.classes_, self.class_weight_, self.gamma_ = found.classes, found.class_weights, gamma
        self.approximate_ = self.n_landmarks is not None
        self.fit_status_ = int(self.gap_ > self.tol)
        if self.fit_status_:
            warnings.warn(
                f"The fit stopped at a gap of {self.gap_:.3g}, above tol={self.tol:g}. "
                "Scale the columns, lower C, or raise tol or max_iter.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def decision_function(self, X: Any) -> Floats:
        """For two classes, a number that is positive for the second. For more, a column for each
        pair ("ovo"), or for each class its votes plus a tie-break of less than a third ("ovr")."""
        inputs.require_fitted(self)
        if len(self.classes_) == 2:
            return self._from_decisions(X, lambda decisions: -decisions[:, 0])
        by_pair = self.decision_function_shape == "ovo"
        return self._from_decisions(
            X, np.asarray if by_pair else partial(_scores, len(self.classes_))
        )

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the most votes."""
        inputs.require_fitted(self)
        n_classes = len(self.classes_)
        by_scores = self.break_ties and n_classes > 2

        def winners(decisions: Floats) -> Any:
            if by_scores:
                return _scores(n_classes, decisions).argmax(axis=1)
            return pairwise.votes(decisions, n_classes).argmax(axis=1)

        return inputs.labelled(self.classes_, self._from_decisions(X, winners))

    def _check_parameters(self) -> Limits:
        require_choice("kernel", self.kernel, ("rbf", "linear", "poly"))
        require_choice("decision_function_shape", self.decision_function_shape, ("ovr", "ovo"))
        require_choice("break_ties", self.break_ties, (True, False))
        for name in "C", "tol", "cache_size":
            require_number(name, getattr(self, name), above=0)
        require_number("degree", self.degree, least=0, whole=True)
        require_number("coef0", self.coef0)
        require_number("max_iter", self.max_iter, least=-1, whole=True)
        if isinstance(self.gamma, str):
            require_choice("gamma, unless a number,", self.gamma, ("spread", "scale", "auto"))
        else:
            require_number("gamma", self.gamma, least=0)
        if self.n_landmarks is not None:
            require_number("n_landmarks", self.n_landmarks, least=1, whole=True)
        steps = Limits.steps if self.max_iter == -1 else int(self.max_iter)
        return Limits(float(self.tol), steps, self.cache_size * 2**20)

    def _gamma(self, found: Classified) -> float:
        """This pass also refuses NaN and infinity."""
        d, factors = found.rows.n_columns, found.class_weights

        def with_own_weights(block: Block) -> Block:
            if (weights := block.weights) is not None:
                weights = weights / factors[block.y[:, 0].astype(np.intp)]
            return Block(block.start, block.X, np.empty((len(block), 0)), weights)

        moments = column_moments(rows := found.rows.view(with_own_weights))
        if not isinstance(self.gamma, str):
            return float(self.gamma)
        spread = total_variance(moments)
        if self.gamma == "scale":
            spread += d * moments.mean.var()
        elif self.gamma == "spread" and self.kernel == "rbf":  # a far row would blow up a power
            spread = bulk_variance(rows, moments)
        return 1 / d if self.gamma == "auto" else float(1 / (spread or 1))

    def _similarity_for(self, X: Floats, gamma: float) -> Similarity:
        """An origin changes nothing but rounding for the Gaussian kernel, or the linear one."""
        if self.kernel == "poly":
            return Similarity(gamma, np.zeros(X.shape[1]), int(self.degree), float(self.coef0))
        origin = typical_row(X)
        return Similarity(gamma, origin) if self.kernel == "rbf" else Similarity(1, origin, 1)

    def _solve(self, found: Classified, gamma: float, limits: Limits) -> None:
        rows = found.rows
        numbers = _counted_rows(rows, self.n_landmarks or rows.n_rows, self.random_state)
        held = rows.take(numbers)
        similarity = self._similarity_for(held.X, gamma)
        if self.n_landmarks is None:
            points, codes = similarity.points(held.X), held.y[:, 0].astype(np.intp)
            weights = np.ones(len(held)) if held.weights is None else held.weights
            [fit] = pairwise.train(points, codes, weights, [self.C], limits)
        else:
            fit = train_on_landmarks(rows, len(found.classes), similarity, held, self.C, limits)
        self.support_ = numbers[fit.support].astype(np.int32 if rows.n_rows < 2**31 else np.int64)
        self._record(similarity, fit, held.X[fit.support])

    def _record(self, similarity: Similarity, fit: pairwise.Training, centres: Floats) -> None:
        self._similarity, self._machine = similarity, (machine := fit.machine)
        sign = -1 if len(machine.counts) == 2 else 1  # scikit-learn turns a lone pair round
        self.support_vectors_ = centres.astype(np.float64)
        self.n_support_ = machine.counts.astype(np.int32)
        self.dual_coef_, self.intercept_ = sign * machine.coef, sign * machine.intercepts
        self.n_iter_, self.gap_ = fit.steps.astype(np.int32), fit.gap
        self._slopes = machine.slopes() if self.kernel == "linear" else None
        if self._slopes is not None:
            self.coef_ = sign * self._slopes
            self.intercept_ = self.intercept_ - self.coef_ @ similarity.origin

    def _from_decisions(self, X: Any, answer: Callable[[Floats], Floats]) -> Floats:
        rows, n_classes = inputs.rows(self, X, fitting=False), len(self.classes_)
        machine, similarity, slopes = self._machine, self._similarity, self._slopes

        def decisions(X: Floats) -> Floats:
            if slopes is None:
                return machine.decisions(similarity.points(X))
            return project(X, similarity.origin, slopes.T) + machine.intercepts

        def of_block(block: Block) -> Floats:
            if not np.isfinite(block.X).all():
                block.refuse_non_finite()
            return pairwise.in_pieces(lambda X: answer(decisions(X)), block.X, n_classes)

        with abandoning(of_block) as watched:
            return rows.stack(watched)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _scores(n_classes: int, decisions: Floats) -> Floats:
    sums = pairwise.tally(decisions, -decisions, n_classes)
    return pairwise.votes(decisions, n_classes) + sums / (3 * (np.abs(sums) + 1))


def _counted_rows(rows: Rows, most: int, random_state: Any) -> Ints:
    """The numbers of the rows of positive weight, or of so many of them drawn at random."""

    def counted(block: Block) -> Ints:
        return np.arange(len(block)) if block.weights is None else np.flatnonzero(block.weights)

    starts, counts = np.array(rows.reduce(lambda block: [(block.start, len(counted(block)))])).T
    rng, n = generator(random_state), counts.sum()
    ranks = np.sort(rng.choice(n, most, replace=False)) if most < n else np.arange(n)
    before = np.append(0, counts.cumsum())

    def own_share(block: Block) -> list[Ints]:
        index = starts.searchsorted(block.start)
        own = ranks[slice(*ranks.searchsorted(before[index : index + 2]))]
        return [block.start + counted(block)[own - before[index]]]

    return np.concatenate(rows.reduce(own_share))
