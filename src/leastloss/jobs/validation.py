"""Cross-validation that stays honest when it is also used to choose."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from leastloss import progress
from leastloss.arrays import Floats, Ints, Mask
from leastloss.errors import InputError
from leastloss.rows.threads import reduce_in_order

N_FOLDS = 5


def generator(seed: int) -> np.random.Generator:
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"--seed must be a whole number, 0 or more, not {seed!r}.")
    return np.random.default_rng(seed)


def at_most(size: int, n: int, rng: np.random.Generator) -> Ints:
    """The numbers of all n rows or of a random sample of them, in order."""
    return np.arange(n) if n <= size else np.sort(rng.choice(n, size, replace=False))


def assign_folds(
    n: int, rng: np.random.Generator, groups: Ints | None = None, strata: Ints | None = None
) -> Ints:
    """Each row's fold. A group stays in one fold; a stratum is dealt out evenly."""
    if groups is not None:
        distinct, member = np.unique(groups, return_inverse=True)
        return assign_folds(len(distinct), rng)[member]
    order = rng.permutation(n)
    if strata is not None:
        order = order[np.argsort(strata[order], kind="stable")]
    folds = np.empty(n, np.intp)
    folds[order] = np.arange(n) % N_FOLDS
    return folds


@dataclass(frozen=True)
class Validation:
    folds: Ints
    predictions: Floats  # (candidates, rows, …), each by a model that had not seen the row's fold
    chosen: int
    chosen_without: Ints  # for each fold, the candidate that the other folds alone would choose

    @property
    def honest(self) -> Floats:
        """Predictions by the whole procedure, choosing included, on rows that it had not seen."""
        return self.predictions[self.chosen_without[self.folds], np.arange(len(self.folds))]


def cross_validate(
    folds: Ints,
    fit_and_predict: Callable[[Mask, Mask], Floats],
    choose: Callable[[Floats, Mask], int] | None,
) -> Validation:
    """Nested cross-validation, or plain if there is nothing to choose.

    `fit_and_predict(train, test)` gives each candidate's predictions for the test rows, and
    `choose(predictions, rows)` picks a candidate from its predictions for those rows. A fit without
    folds j and k serves both j's inner loop and k's, so five folds take 15 fits and not 25.
    """
    n_folds = int(folds.max()) + 1
    pairs = list(combinations(range(n_folds), 2)) if choose else []
    held_out: list[tuple[int, ...]] = [*((k,) for k in range(n_folds)), *pairs]

    def run(index: int) -> dict[tuple[int, ...], Floats]:
        progress.report("Validating", index, len(held_out))
        test = np.isin(folds, held_out[index])
        with progress.listening(None):
            return {held_out[index]: fit_and_predict(~test, test)}

    found = reduce_in_order(run, len(held_out), operator.or_)
    some = found[(0,)]

    def assembled(without: int | None) -> Floats:
        whole = np.empty((len(some), len(folds), *some.shape[2:]), some.dtype)
        for k in range(n_folds):
            if k != without:
                key = (k,) if without is None else (min(k, without), max(k, without))
                whole[:, folds == k] = found[key][:, folds[np.isin(folds, key)] == k]
        return whole

    outer = assembled(None)
    if choose is None:
        return Validation(folds, outer, 0, np.zeros(n_folds, np.intp))
    inner = [choose(assembled(k)[:, folds != k], folds != k) for k in range(n_folds)]
    return Validation(folds, outer, choose(outer, np.full(len(folds), True)), np.array(inner))


def within_noise(losses: Floats, weights: Floats | None = None, margin: float = 0.01) -> Mask:
    """Which candidates are not clearly worse than the best, from their losses on the same rows.

    Clearly worse is by two standard errors of the paired differences and by `margin` of the best
    loss. Twice the best loss is clearly worse too: one wild miss inflates its own standard error.
    """
    if weights is not None:
        losses = losses * (weights / weights.mean())
    means = losses.mean(axis=1)
    best = means.argmin()
    gaps = losses - losses[best]
    unit = np.abs(gaps).max(axis=1) + np.finfo(float).tiny  # in which their squares are finite
    noise = unit * (gaps / unit[:, None]).std(axis=1, ddof=1) / np.sqrt(losses.shape[1])
    return means - means[best] <= np.clip(2 * noise, margin * means[best], means[best])
