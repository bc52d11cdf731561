"""A fitted density, with all that scoring and explaining need."""

from dataclasses import dataclass

import numpy as np

from leastloss.arrays import Floats
from leastloss.solvers.gaussian.density import Gaussian
from leastloss.solvers.gaussian.reasons import Reasons, reasons
from leastloss.solvers.gaussian.warps import Warp, warped


@dataclass(frozen=True)
class Detector:
    """A mixture of Gaussians, often of one, over the warped columns."""

    warps: list[Warp]
    gaussians: list[Gaussian]
    shares: Floats

    @property
    def peaks(self) -> Floats:
        return np.log(self.shares) + [gaussian.peak for gaussian in self.gaussians]

    def distances(self, X: Floats) -> Floats:
        """(components, rows)."""
        X = warped(X, self.warps)
        return np.array([gaussian.distances(X) for gaussian in self.gaussians])

    def at(self, distances: Floats) -> Floats:
        """The log density of rows at these distances."""
        return np.logaddexp.reduce(self.peaks[:, None] - distances / 2)

    def log_density(self, X: Floats) -> Floats:
        return self.at(self.distances(X))

    def explain(self, X: Floats) -> Reasons:
        """Each row against the component that suits it best, in the original units."""
        best = (self.peaks[:, None] - self.distances(X) / 2).argmax(axis=0)
        X, found = warped(X, self.warps), Reasons.blank(*X.shape)
        for k in np.unique(best):
            for whole, part in zip(found, reasons(self.gaussians[k], X[best == k]), strict=True):
                whole[best == k] = part
        for warp in self.warps:
            for ranges in found.given_all, found.given_rest:
                ranges[:, warp.column] = warp.inverse(ranges[:, warp.column])
        return found
