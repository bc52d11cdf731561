"""From rows to a detector and its threshold: a bounded sample decides, and one pass refines."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq

from leastloss.arrays import Floats, Ints
from leastloss.errors import InputError
from leastloss.rows.base import Block, Rows, require_room
from leastloss.solvers.gaussian.detector import Detector
from leastloss.solvers.gaussian.law import Law
from leastloss.solvers.gaussian.spread import Spread, in_order
from leastloss.solvers.gaussian.trimming import (
    CORE,
    Component,
    Fit,
    fit_all,
    fit_sample,
    has_gaps,
    shares,
)
from leastloss.solvers.gaussian.warps import Warp, propose, warped

_SAMPLE_ROWS, _SAMPLE_NUMBERS = 10_000, 1 << 24
_SMALLEST_GROUP = 0.02  # a smaller share of the rows is a clump of anomalies, and not a normal kind

Partition = Callable[[Floats], Ints]
"""Gives the group of each standardised row, from which a mixture starts."""


@dataclass(frozen=True)
class Solution:
    detector: Detector
    laws: list[Law]  # of the distances of each component's normal rows
    n_iter: int

    @property
    def is_from_scores(self) -> bool:
        return any(law.from_scores for law in self.laws)

    def threshold(self, rate: float, evidence: Floats | None = None) -> float:
        """The log density that normal rows fall below at this rate.

        `evidence` is a sample of further, independent terms of the log density.
        """
        terms, counts = np.unique([0.0] if evidence is None else evidence, return_counts=True)
        peaks, laws = self.detector.peaks[:, None] + terms, self.laws

        def excess(threshold: float) -> float:
            below = [law.beyond(2 * (p - threshold)) for law, p in zip(laws, peaks, strict=True)]
            return self.detector.shares @ below @ counts / counts.sum() - rate

        each = peaks - np.array([[law.distance(rate) / 2] for law in laws])
        low, high = each.min(), each.max()
        return float(brentq(excess, low, high) if excess(low) < 0 < excess(high) else low)


def fit_detector(
    rows: Rows,
    *,
    diagonal: bool,
    kept: float,
    gaussianize: bool,
    partition: Partition | None,
    seed: int,
) -> Solution:
    """`kept` is the share of normal rows that the final fit rests on: 1 for the plain fit."""
    d = rows.n_columns
    require_room(d if diagonal else 8 * d * d)
    rows.reduce(has_gaps)
    X = rows.sample(min(max(_SAMPLE_ROWS, 40 * d), _SAMPLE_NUMBERS // d), seed).X
    ordered, epsilon = in_order(X), float(np.finfo(X.dtype).eps)
    for column in (j for j, values in enumerate(ordered) if not len(values)):
        raise InputError(f"Column {column} of X is NaN in all rows, or nearly all. Leave it out.")

    def fitted(X: Floats, ordered: list[Floats]) -> Fit:
        spread = Spread.of(ordered, epsilon)
        groups = _groups(X, ordered, spread, partition, epsilon, kept) if partition else []
        start = [Component.around(*group, diagonal) for group in groups or [(spread, len(X))]]
        return fit_sample(X, start, kept)

    fit, warps = fitted(X, ordered), propose(ordered) if gaussianize else []
    if warps:  # they straighten each column alone, but may bend the relations between columns
        rival = fitted(bent := warped(X, warps), in_order(bent))
        if _core_likelihood(rival, X, warps) > _core_likelihood(fit, X, []):
            fit = rival
        else:
            warps = []

    def warp_block(block: Block) -> Block:
        return replace(block, X=warped(block.X, warps))

    parts = fit.components if len(X) == rows.n_rows else fit_all(rows.view(warp_block), fit, kept)
    laws = []
    for part, early, distances in zip(parts, fit.components, fit.own_distances(), strict=True):
        rescaled = distances * (part.law.scale / early.law.scale)  # more rows fit more closely
        laws.append(part.law_after_trimming(kept).checked_against(rescaled))
    detector = Detector(warps, [part.gaussian for part in parts], shares(parts))
    return Solution(detector, laws, fit.n_iter)


def _groups(
    X: Floats,
    ordered: list[Floats],
    spread: Spread,
    partition: Partition,
    epsilon: float,
    kept: float,
) -> list[tuple[Spread, int]]:
    """The spread and size of each group that is large enough to be a component."""
    # Clipped, so that no centre is spent on a wild row.
    labels = partition(np.nan_to_num((X - spread.median) / spread.scale).clip(-4, 4))
    sizes, groups = np.bincount(labels), []
    for label in np.flatnonzero(sizes >= max(3, (kept < 1) * _SMALLEST_GROUP * len(X))):
        own = zip(in_order(X[labels == label]), ordered, strict=True)
        # A column that is constant here, or unknown, gives no scale: the whole sample does.
        found = [values if len(values) else every for values, every in own]
        group = Spread.of(found, epsilon)
        scale = np.where(group.constant > 0, spread.scale, group.scale)
        groups.append((replace(group, scale=scale, constant=spread.constant), int(sizes[label])))
    return groups


def _core_likelihood(fit: Fit, X: Floats, warps: list[Warp]) -> float:
    """The log density of the most typical rows, in the original units so that fits compare."""
    densities = np.logaddexp.reduce(fit.log_densities)
    for warp in warps:
        stretches = np.log(warp.slope(X[:, warp.column]))
        densities += np.where(np.isnan(stretches), np.nanmean(stretches), stretches)
    return float(np.sort(densities)[int((1 - CORE) * len(X)) :].mean())
