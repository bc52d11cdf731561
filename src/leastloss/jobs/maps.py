"""Points seen from the side that shows the most: on their first two principal components."""

from dataclasses import dataclass

import numpy as np

from leastloss.arrays import Floats
from leastloss.estimators.pca import PCA
from leastloss.views.numbers import number
from leastloss.views.summary import Axis, Plot, Series


@dataclass(frozen=True)
class Map:
    pca: PCA

    @classmethod
    def of(cls, points: Floats) -> "Map":
        return cls(PCA(min(2, points.shape[1])).fit(points))

    @property
    def is_flat(self) -> bool:
        """Whether the points lie on a line, so that there is nothing to draw."""
        return self.pca.rank_ < 2

    @property
    def share(self) -> str:
        return number(self.pca.explained_variance_ratio_.sum(), "percent")

    def place(self, points: Floats) -> Floats:
        """x and y, as two rows."""
        return self.pca.transform(np.atleast_2d(points)).T

    def plot(self, series: list[Series]) -> Plot:
        x, y = (
            Axis(f"pc{j} ({number(share, 'percent')} of the variance)")
            for j, share in enumerate(self.pca.explained_variance_ratio_, 1)
        )
        return Plot(x, y, series)
