"""Maximise Σ log Σₖ πₖ·N(x | μₖ, Σₖ) over the typical rows, or over all of them.

One step serves throughout: weigh the rows by each component's responsibility, leave out those
beyond its cutoff, and take moments, with gaps replaced by their expectations. Without cutoffs
that is EM. With each cutoff at the upper quartile it is Rousseeuw and Van Driessen's concentration
step, which finds the core. A few steps with wider cutoffs then take the other normal rows back.

A row is always judged by its distance from the fit without it. So it cannot vouch for itself, and
the rows that end up flagged are as foreign to the fit as new rows are: one threshold suits both.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtr, chdtri, softmax

from leastloss.arrays import Floats
from leastloss.kernels.columns import column_sums
from leastloss.kernels.gram import gram
from leastloss.kernels.tiles import NO_TARGETS
from leastloss.rows.base import Block, Rows, add_each
from leastloss.rows.memory import MemoryRows
from leastloss.solvers.gaussian.density import Gaussian
from leastloss.solvers.gaussian.law import Law
from leastloss.solvers.gaussian.spread import Spread, unsquarable

CORE = 0.75
_RIDGE = 0.01  # of each column's squared scale
_CONCENTRATIONS, _WIDENINGS, _EM_STEPS = 30, 3, 300  # the most steps of each kind

Sums = tuple[float, Floats, Floats]
"""The total weight, sums and products of rows less a component's mean."""


@dataclass(frozen=True)
class Component:
    gaussian: Gaussian
    law: Law
    spread: Spread
    count: float  # the weight of the rows that it was fitted to
    inflation: float = 1.0  # of their covariance, to make up for the trimming
    added: Floats | None = None  # to their variances

    @classmethod
    def around(cls, spread: Spread, count: int, diagonal: bool) -> "Component":
        """A start that no wild row can move."""
        variances = spread.scale**2
        gaussian = Gaussian(spread.median, variances if diagonal else np.diag(variances))
        return cls(gaussian, Law(len(variances), count, len(variances), count), spread, count)

    def sums(self, X: Floats, weights: Floats, gaps: bool) -> Sums:
        gaussian = self.gaussian
        X, doubt = gaussian.completed(X, weights) if gaps else (X, 0.0)
        if gaussian.is_diagonal:
            sums, squares = column_sums(X, weights, gaussian.mean)
            return weights.sum(), sums, squares + doubt
        G = gram(X, NO_TARGETS, weights, gaussian.mean)
        return G[-1, -1], G[-1, :-1], G[:-1, :-1] + doubt

    def refitted(self, sums: Sums, kept: float) -> "Component":
        """From the sums over the share `kept` of its rows."""
        count, first, second = sums
        if count < 1.5:  # the other components have taken its rows
            return replace(self, count=max(count, 1e-9))
        diagonal, shift = self.gaussian.is_diagonal, first / count
        inflation = kept / chdtr(self.law.a + 2, chdtri(self.law.a, 1 - kept))
        with np.errstate(over="ignore", invalid="ignore"):
            covariance = inflation * (
                second / count - shift * (shift if diagonal else shift[:, None])
            )
        variances = covariance if diagonal else covariance.diagonal()
        for column in np.flatnonzero(~np.isfinite(variances)):
            raise unsquarable(column)
        added = self._shrinkage(covariance, variances, count, robust=kept < 1)
        covariance += added if diagonal else np.diag(added)
        gaussian = Gaussian(self.gaussian.mean + shift, covariance)
        law = Law.of(gaussian, added, count)
        return Component(gaussian, law, self.spread, count, inflation, added)

    def law_after_trimming(self, kept: float) -> Law:
        """Of new rows, allowing for a fit that chose its own rows.

        The cutoff moves with the fit, so a direction that is too narrow by chance loses more rows
        and narrows further. For an M-estimator that rejects beyond q, the covariance is then as
        unsteady as that of a share P(χ² with d + 4 degrees of freedom ≤ q) of all the rows.
        """
        if kept == 1 or self.added is None:
            return self.law
        efficiency = chdtr(self.law.a + 4, chdtri(self.law.a, 1 - kept))
        return Law.of(self.gaussian, self.added, self.count / kept * efficiency)

    def _shrinkage(self, covariance: Floats, variances: Floats, n: float, robust: bool) -> Floats:
        """What to add to the variances. The plain fit gets only what it needs to have a density."""
        spread, d, full = self.spread, len(variances), covariance.ndim == 2
        if robust or (full and n <= d + 1):
            ridge = _RIDGE + full * min(d / n, 1) ** 2  # few rows leave directions unexplored
            return np.maximum(ridge * spread.scale**2, spread.floor - variances)
        added = np.maximum(spread.constant - variances, 0)
        added += (variances + added <= 1e-12 * spread.scale**2) * 1e-6 * spread.scale**2
        if full:
            sizes = np.sqrt(variances + added)
            correlation = (covariance + np.diag(added)) / sizes / sizes[:, None]
            if np.linalg.eigvalsh(correlation)[0] < 1e-13 * d:
                added += 1e-6 * variances
        return added


@dataclass(frozen=True)
class Fit:
    """Components, and how the rows of a sample stand to them. Arrays are (components, rows)."""

    components: list[Component]
    weights: Floats  # that the rows had in the fit
    distances: Floats  # each from a fit without that row
    n_iter: int = 0

    @property
    def log_densities(self) -> Floats:
        return _log_densities(self.components, self.distances)

    def own_distances(self) -> list[Floats]:
        """For each component, those of the rows that it explains best, or else of all rows."""
        if len(self.components) == 1:
            return list(self.distances)
        best = self.log_densities.argmax(axis=0)
        return [D[best == k] if (best == k).any() else D for k, D in enumerate(self.distances)]

    def cutoffs(self, kept: float) -> Floats:
        """The distances within which that share of each component's normal rows lie."""
        if kept == 1:
            return np.full(len(self.components), np.inf)
        found = []
        for component, distances in zip(self.components, self.own_distances(), strict=True):
            ordered = np.sort(distances)
            median, core = ordered[[len(ordered) // 2, int(CORE * len(ordered))]]
            wide, middle = component.law.distance(np.array([1 - kept, 0.5]))
            found.append(core if kept <= CORE else max(core, median * wide / middle))
        return np.array(found) * (1 + 1e-9)  # rounding must not part rows that are equally far


def fit_sample(X: Floats, start: list[Component], kept: float) -> Fit:
    """`kept` is the share of normal rows that the fit ends with: 1 for maximum likelihood."""
    rows, gaps = MemoryRows(X), bool(np.isnan(X).any())

    def distances_from(gaussians: list[Gaussian]) -> Floats:
        return np.hstack(rows.reduce(lambda block: [_distances(gaussians, block.X)]))

    def step(fit: Fit, kept: float) -> Fit:
        weights = _weights(fit.components, fit.distances, fit.cutoffs(kept))

        def weigh(block: Block) -> tuple[Floats, bool]:
            return weights[:, block.start : block.start + len(block)], gaps

        parts = _refitted(rows, fit.components, kept, weigh)
        distances = distances_from([part.gaussian for part in parts])
        for part, w, D in zip(parts, weights, distances, strict=True):
            D[:] = part.law.left_out(D, w * part.inflation)
        return Fit(parts, weights, distances, fit.n_iter + 1)

    def repeated(fit: Fit, kept: float, most: int, gain: Callable[[Fit, Fit], bool]) -> Fit:
        for _ in range(most):
            before, fit = fit, step(fit, kept)
            if before.n_iter and not gain(before, fit):
                break
        return fit

    # The start has no correlations, and its diagonal alone is quicker.
    distances = distances_from(
        [Gaussian(part.spread.median, part.spread.scale**2) for part in start]
    )
    fit = Fit(start, np.zeros_like(distances), distances)
    if kept == 1:
        is_direct = len(start) == 1 and not gaps
        return repeated(fit, 1, 1 if is_direct else _EM_STEPS, _has_moved)
    core = repeated(fit, CORE, _CONCENTRATIONS, _is_denser)
    return repeated(core, kept, _WIDENINGS * len(start), _has_moved)


def fit_all(rows: Rows, fit: Fit, kept: float) -> list[Component]:
    """One more step, on every row. A sample's fit is so near that one is enough."""
    parts, cutoffs = fit.components, fit.cutoffs(kept)

    def weigh(block: Block) -> tuple[Floats, bool]:
        gaps, distances = has_gaps(block), _distances([part.gaussian for part in parts], block.X)
        return _weights(parts, distances, cutoffs), gaps

    return _refitted(rows, parts, kept, weigh)


def _refitted(
    rows: Rows, parts: list[Component], kept: float, weigh: Callable[[Block], tuple[Floats, bool]]
) -> list[Component]:
    """`weigh` gives a block's weights in each component, and whether it has gaps."""

    def sums(block: Block) -> tuple[float | Floats, ...]:
        weights, gaps = weigh(block)
        pairs = zip(parts, weights, strict=True)
        return tuple(total for part, w in pairs for total in part.sums(block.X, w, gaps))

    totals = iter(rows.reduce(sums, add_each))
    return [part.refitted((next(totals), next(totals), next(totals)), kept) for part in parts]


def has_gaps(block: Block) -> bool:
    """Whether any value is NaN. An infinity is refused."""
    if np.isfinite(block.X).all():
        return False
    if np.isinf(block.X).any():
        replace(block, X=np.where(np.isnan(block.X), 0, block.X)).refuse_non_finite()
    return True


def shares(components: list[Component]) -> Floats:
    counts = np.array([component.count for component in components])
    return counts / counts.sum()


def _has_moved(before: Fit, after: Fit) -> bool:
    moved = np.vdot(after.weights, np.abs(after.distances - before.distances))
    return bool(moved > 1e-6 * np.vdot(after.weights, after.distances))


def _is_denser(before: Fit, after: Fit) -> bool:
    """Rows at the cutoff may swap places for ever, so it is the core's volume that must settle."""
    old, new = ([part.gaussian.peak for part in fit.components] for fit in (before, after))
    return bool(shares(after.components) @ np.subtract(new, old) > 1e-3)


def _distances(gaussians: list[Gaussian], X: Floats) -> Floats:
    return np.array([gaussian.distances(X) for gaussian in gaussians])


def _log_densities(components: list[Component], distances: Floats) -> Floats:
    peaks = np.log(shares(components)) + [component.gaussian.peak for component in components]
    return peaks[:, None] - distances / 2


def _weights(components: list[Component], distances: Floats, cutoffs: Floats) -> Floats:
    inside = distances <= cutoffs[:, None]
    if len(components) == 1:
        return inside.astype(np.float64)
    return inside * softmax(_log_densities(components, distances), axis=0)
