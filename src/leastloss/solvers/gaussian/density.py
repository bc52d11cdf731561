"""A Gaussian, and the distance from it of rows that may have gaps."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from leastloss.arrays import Floats, Ints
from leastloss.kernels.mahalanobis import Metric

FARTHEST = 1e300
"""Stands for a distance that overflows."""

_BATCH_NUMBERS = 1 << 20


@dataclass(frozen=True)
class Gaussian:
    """Distances are squared Mahalanobis distances: the log density is `peak` − distance / 2."""

    mean: Floats
    covariance: Floats  # a matrix, or only its diagonal

    @property
    def is_diagonal(self) -> bool:
        return self.covariance.ndim == 1

    @cached_property
    def deviations(self) -> Floats:
        return np.sqrt(self.covariance if self.is_diagonal else self.covariance.diagonal())

    @cached_property
    def root(self) -> Floats:
        """The upper triangular R for which RR' is the inverse of the correlation matrix."""
        correlation = self.covariance / self.deviations / self.deviations[:, None]
        factor, failed = lapack.dpotrf(correlation.T, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("The covariance is not positive definite.")
        return lapack.dtrtri(factor, overwrite_c=True)[0]

    @cached_property
    def precision(self) -> Floats:
        """The inverse of the correlation matrix."""
        return self.root @ self.root.T

    @cached_property
    def peak(self) -> float:
        shared = 0.0 if self.is_diagonal else np.log(self.root.diagonal()).sum()
        return float(shared - np.log(self.deviations * np.sqrt(2 * np.pi)).sum())

    def standardised(self, X: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return ((X - self.mean) / self.deviations).clip(-1e140, 1e140)

    def distances(self, X: Floats) -> Floats:
        """For a row with gaps, that of a complete row as unlikely as its known values are."""
        found = self._of_complete(X)
        if np.isfinite(found).all():
            return found
        odd = np.flatnonzero(~np.isfinite(found))
        gapped = odd[np.isnan(X[odd]).any(axis=1)]
        if len(gapped):
            marginal = self._of_complete(self.completed(X[gapped])[0])
            known = np.count_nonzero(~np.isnan(X[gapped]), axis=1)
            found[gapped] = _as_unlikely(marginal, known, len(self.mean))
        return np.fmin(found, FARTHEST)

    def completed(self, X: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
        """X with each gap's expectation given the rest of its row, and Σw·(their covariance).

        A completed row is exactly as far away as its known values are under their own marginal.
        """
        gaps, doubt = np.isnan(X), np.zeros_like(self.covariance)
        if self.is_diagonal:
            doubt = doubt if weights is None else (weights @ gaps) * self.covariance
            return np.where(gaps, self.mean, X), doubt
        pulls = np.where(gaps, 0, self.standardised(X)) @ self.precision
        whole = X.astype(np.float64)
        for rows, columns in _by_number_of_gaps(gaps):
            pairs = columns[:, :, None], columns[:, None, :]
            spreads = np.linalg.inv(self.precision[pairs])
            shifts = np.einsum("nij,nj->ni", spreads, pulls[rows[:, None], columns])
            whole[rows[:, None], columns] = self.mean[columns] - self.deviations[columns] * shifts
            if weights is not None:
                np.add.at(doubt, pairs, weights[rows, None, None] * spreads)
        return whole, doubt * self.deviations * self.deviations[:, None]

    @cached_property
    def _metric(self) -> Metric:
        whitener = np.zeros((len(self.mean) + 1, len(self.mean)))
        np.divide(self.root, self.deviations[:, None], out=whitener[:-1])
        return Metric(self.mean, whitener)

    def _of_complete(self, X: Floats) -> Floats:
        if not self.is_diagonal:
            return self._metric.squared_lengths(X)
        with np.errstate(over="ignore"):
            z = X - self.mean
            z /= self.deviations
            return np.einsum("nj,nj->n", z, z)


def _by_number_of_gaps(gaps: np.ndarray) -> Iterator[tuple[Ints, Ints]]:
    """Batches of rows with equally many gaps, and the columns of those."""
    counts = gaps.sum(axis=1)
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        height = max(_BATCH_NUMBERS // count**2, 1)
        for rows in np.split(alike, range(height, len(alike), height)):
            yield rows, np.nonzero(gaps[rows])[1].reshape(-1, count)


def _as_unlikely(distances: Floats, known: Ints, d: int) -> Floats:
    """From χ² with `known` degrees of freedom to χ² with d, by Wilson and Hilferty's cube root.

    Unlike the tail probabilities that it matches, this cannot underflow.
    """
    k = np.maximum(known, 1)
    z = (np.cbrt(np.fmin(distances, 1e200) / k) - 1 + 2 / (9 * k)) * np.sqrt(4.5 * k) * (known > 0)
    return d * np.maximum(1 - 2 / (9 * d) + z / np.sqrt(4.5 * d), 0) ** 3
