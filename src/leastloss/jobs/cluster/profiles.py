"""What the rows of each cluster are like, in the table's own units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leastloss.arrays import Floats, Ints, Mask
from leastloss.jobs.space import Space
from leastloss.tables.features import Columns
from leastloss.tables.features.steps import Levels, Number
from leastloss.tables.features.wording import show
from leastloss.views.numbers import MISSING, number

_NOTABLE = 0.4  # standard deviations


@dataclass(frozen=True)
class Profiles:
    """Means of numbers and dates, leaving out gaps, and shares of labels. A row for each term."""

    space: Space
    means: Floats  # (terms, clusters)
    overall: Floats
    spreads: Floats  # standard deviations; for a label ½, the most that one can have
    is_known: Mask  # like `means`: whether at least half of the cluster's rows have a value

    @cached_property
    def contrasts(self) -> Floats:
        return (self.means - self.overall[:, None]) / self.spreads[:, None]

    @classmethod
    def of(cls, space: Space, columns: Columns, labels: Ints, k: int) -> "Profiles":
        sums, counts = np.zeros((2, space.width, k))
        spreads = np.full(space.width, 0.5)
        sizes = np.bincount(labels, minlength=k)
        for step, part in space.design.parts():
            if isinstance(step, Levels):  # every label was seen, so every row has a level
                cells = step.positions(columns.labels(step.column)) * k + labels
                sums[part] = np.bincount(cells, minlength=step.width * k).reshape(-1, k)
                counts[part] = sizes
                continue
            if isinstance(step, Number):
                terms = columns.numbers(step.column).clip(*step.bounds or (-np.inf, np.inf))[None]
                if not (term := space.design.terms[part.start]).indicator:
                    # The term's own spread counts the fills, which the means leave out.
                    share = np.mean(~np.isnan(terms)) or 1
                    spreads[part] = term.step * step.unit / np.sqrt(share)
            else:
                terms = step.values(columns)
            for j, values in enumerate(terms, part.start):
                gaps = np.isnan(values)
                sums[j] = np.bincount(labels, np.where(gaps, 0, values), k)
                counts[j] = sizes - np.bincount(labels[gaps], minlength=k)
        with np.errstate(invalid="ignore"):
            means, overall = sums / counts, sums.sum(axis=1) / counts.sum(axis=1)
        return cls(space, means, overall, spreads, 2 * counts >= sizes)

    def name(self, j: int) -> str:
        term = self.space.design.terms[j]
        return term.source if self._is_date(j) and not term.indicator else term.name

    def written(self, j: int, value: float) -> str:
        term = self.space.design.terms[j]
        if np.isnan(value):
            return MISSING
        if term.indicator:
            return f"{value:.0%}"
        if self._is_date(j):
            ticks_a_day = 1 if self.spreads[j] > 3 else 86_400
            return show(round(value * ticks_a_day) / ticks_a_day, "date")
        # A mean needs no more than two digits of its column's standard deviation.
        decimals = 1 - int(np.floor(np.log10(term.step)))
        if decimals in (0, 1) and 1800 <= value <= 2200:  # it may well be a year
            return f"{value:.{decimals}f}"
        return f"{value:z,.{max(decimals, 0)}f}" if -12 < decimals < 7 else number(value)

    def traits(self, cluster: int, most: int) -> list[str]:
        """What sets a cluster apart, most first. A label is named only for being common."""
        contrasts, terms = np.nan_to_num(self.contrasts[:, cluster]), self.space.design.terms
        is_level = np.array([term.indicator and term.name != term.source for term in terms])
        sizes = np.where(is_level, contrasts, np.abs(contrasts)) * self.is_known[:, cluster]
        found = []
        for j in np.argsort(-sizes, kind="stable")[:most]:
            if sizes[j] >= _NOTABLE:
                high, low = ("late ", "early ") if self._is_date(j) else ("high ", "low ")
                word = "" if is_level[j] else high if contrasts[j] > 0 else low
                found.append(f"{word}{self.name(j)} ({self.written(j, self.means[j, cluster])})")
        return found

    def _is_date(self, j: int) -> bool:
        return self.space.design.kinds[self.space.design.terms[j].source] == "date"
