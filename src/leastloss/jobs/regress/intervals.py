"""Prediction intervals from held-out errors, which assume nothing about the errors' shape."""

import numpy as np
from scipy.special import stdtrit

from leastloss.arrays import Floats, Mask
from leastloss.jobs.regress.candidates import Candidate
from leastloss.jobs.validation import Validation


def misses(y: Floats, predictions: Floats, log: bool) -> Floats:
    """On the scale that the line was fitted on, where their spread is most nearly even."""
    return np.log(y / predictions) if log else y - predictions


def bounds(misses: Floats, level: float) -> tuple[float, float]:
    """The conformal order statistics, or Student's t where the rows are too few to have them."""
    n = len(misses)
    rank = int((n + 1) * (1 - level) / 2 + 1e-9)
    if rank < 1:
        reach = float(stdtrit(n, (1 + level) / 2) * np.sqrt(np.mean(misses**2)))
        return -reach, reach
    low, high = np.partition(misses, [rank - 1, n - rank])[[rank - 1, n - rank]]
    return float(low), float(high)


def covered(y: Floats, candidates: list[Candidate], validation: Validation, level: float) -> Mask:
    """Which rows fall inside an interval that was made from the other folds' errors."""
    inside = np.empty(len(y), bool)
    for fold, chosen in enumerate(validation.chosen_without):
        own = validation.folds == fold
        missed = misses(y, validation.predictions[chosen], candidates[chosen].log)
        low, high = bounds(missed[~own], level)
        inside[own] = (low <= missed[own]) & (missed[own] <= high)
    return inside
