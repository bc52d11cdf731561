"""Prediction intervals from held-out errors, which assume nothing about the errors' shape."""

import numpy as np
from scipy.special import stdtrit

from leastloss.arrays import Floats, Mask
from leastloss.jobs.regress.candidates import Candidate
from leastloss.jobs.regress.model import Reach
from leastloss.jobs.validation import Validation

_GROUP, _MOST_GROUPS = 200, 10  # a group's rows put five beyond each end of a 95% interval


def reach(y: Floats, predictions: Floats, log: bool, level: float) -> Reach:
    """Errors often grow with the prediction, so each group of like predictions has its own."""
    misses = np.log(y / predictions) if log else y - predictions
    tie_break = np.random.default_rng(0).random(len(y))  # the rows may be sorted by the target
    order = np.lexsort((tie_break, predictions))
    groups = np.array_split(order, np.clip(len(y) // _GROUP, 1, _MOST_GROUPS))
    return Reach(
        [(float(predictions[g[len(g) // 2]]), *_bounds(misses[g], level)) for g in groups], log
    )


def covered(y: Floats, candidates: list[Candidate], validation: Validation, level: float) -> Mask:
    """Which rows fall inside an interval that was made from the other folds' errors."""
    inside, rounding = np.empty(len(y), bool), 1e-9 * y.std()
    for fold, chosen in enumerate(validation.chosen_without):
        own, predictions = validation.folds == fold, validation.predictions[chosen]
        others = reach(y[~own], predictions[~own], candidates[chosen].log, level)
        low, high = others.around(predictions[own])
        inside[own] = (low - rounding <= y[own]) & (y[own] <= high + rounding)
    return inside


def _bounds(misses: Floats, level: float) -> tuple[float, float]:
    """The conformal order statistics, or Student's t where the rows are too few to have them."""
    n = len(misses)
    rank = int((n + 1) * (1 - level) / 2 + 1e-9)
    if rank < 1:
        half = float(stdtrit(n, (1 + level) / 2) * np.sqrt(np.mean(misses**2)))
        return -half, half
    low, high = np.partition(misses, [rank - 1, n - rank])[[rank - 1, n - rank]]
    return float(low), float(high)
