"""Choose k: the greatest gap between how far the cost has fallen and how far it would anyway.

The cost falls with k on any data, so its fall, log(cost at 1 / cost at k), is set against that on
uniform rows of the same number and covariance (Tibshirani, Walther and Hastie's gap statistic).
A skewed or bent cloud can beat that reference without having clusters. So a k must also have
valleys between its clusters. If none has both, the answer is one cluster.

Cutting up long clusters widens the gap too, so a k that does yields to a smaller one that does not.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import takewhile

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.progress import track
from leastloss.rows.base import Block
from leastloss.rows.memory import MemoryRows
from leastloss.solvers.kmeans.lloyd import MOMENTUM, Solution, Steps, lloyd
from leastloss.solvers.kmeans.partition import Partition
from leastloss.solvers.kmeans.seeding import greedy_plus_plus
from leastloss.solvers.kmeans.swaps import merged
from leastloss.solvers.kmeans.valleys import Borders, borders

_TRACING = Steps(max_iter=15, gain=1e-3, momentum=MOMENTUM)
_ROWS_PER_CLUSTER = 3  # on average, at the greatest k
_SURPLUS = 1.25  # centres to start with, over the greatest k, so that every cluster has one
_STANDARD_ERRORS = 2.0
_VISIBLE = 0.05  # the least sag that makes an elbow
_EXACT = 1e-30  # of the cost at k = 1: stands for 0, which has no logarithm


@dataclass(frozen=True)
class Elbow:
    """The arrays run over k = 1, 2, …. On many rows they are estimates from a sample."""

    k: Ints
    cost: Floats
    fall: Floats  # log(cost at 1 / cost at k), allowing for the rounding of the columns
    reference: Floats  # the mean fall on rows without clusters
    margin: Floats  # how far chance may lift the fall above that
    elbow: int | None  # where the cost sags most below its chord on logarithmic axes, if it does
    choice: int  # 1 means no clear clusters
    runner_up: int | None  # another k that passes both tests: the next peak of the gap, if any
    unseparated: tuple[int, ...]  # ks with a greater gap than the choice, but too few valleys

    @property
    def gap(self) -> Floats:
        return self.fall - self.reference


def choose_k(sample: Block, most: int, rng: np.random.Generator) -> tuple[Elbow, Floats]:
    """The record of the choice, and centres for it."""
    weights = np.ones(len(sample)) if sample.weights is None else sample.weights
    shares = weights / weights.sum()
    n = round(1 / (shares @ shares))  # as many equal rows as would give means as steady
    ks = np.arange(1, max(min(most, n // _ROWS_PER_CLUSTER), 1) + 1)
    traced = _trace(sample, track("Trying numbers of clusters", ks[::-1].tolist()), ks[-1], rng)
    cost = np.array([found.cost for found in traced])
    if is_exact := cost[-1] == 0:  # the rows are a few points, repeated
        ks, cost = ks[: cost.argmin() + 1], cost[: cost.argmin() + 1]
    if len(ks) == 1:
        zero = np.zeros(1)
        return Elbow(ks, cost, zero, zero, zero, None, 1, None, ()), traced[0].centres

    # Counts and ratings heap up on a lattice. Spread over its cells, they show no false clusters.
    grain = _grain(sample.X, least_levels=4 if is_exact else 2)
    spread = cost + weights.sum() * (grain @ grain) / 12
    fall = -np.log(np.maximum(spread / spread[0], _EXACT))
    X = sample.X - traced[0].centres + grain * rng.uniform(-0.5, 0.5, sample.X.shape)
    reference, margin = _reference(_variances(X, shares), n, ks, rng)

    @cache
    def borders_at(k: int) -> Borders:
        return borders(X, shares, traced[k - 1].centres - traced[0].centres)

    choice, runner_up, unseparated = _decide(fall - reference, margin, borders_at)
    elbow = Elbow(ks, cost, fall, reference, margin, _elbow(fall), choice, runner_up, unseparated)
    return elbow, traced[choice - 1].centres


def _decide(
    gap: Floats, margin: Floats, borders_at: Callable[[int], Borders]
) -> tuple[int, int | None, tuple[int, ...]]:
    """The choice, the runner-up, and the better scores that lacked valleys."""

    def is_clear(k: int) -> bool:
        return borders_at(k).are_separated

    ranked = [int(i) + 1 for i in np.argsort(-gap, kind="stable") if gap[i] > margin[i]]
    best = next(filter(is_clear, ranked), 1)
    if best > 1 and borders_at(best).has_peak:
        n_valleys = borders_at(best).n_valleys  # none of which may be lost
        fewer = (k for k in range(best - 1, n_valleys, -1) if k in ranked and is_clear(k))
        whole = (k for k in fewer if not borders_at(k).has_peak)
        best = next((k for k in whole if borders_at(k).n_valleys >= n_valleys), best)
    choice = best
    as_good = gap >= gap[best - 1] - margin[best - 1] / 4  # a near tie goes to fewer clusters
    while choice - 1 in ranked and as_good[choice - 2] and is_clear(choice - 1):
        choice -= 1
    peaks_first = sorted(ranked, key=lambda k: gap[k - 1] < gap[k - 2 : k + 1].max())
    runner_up = next((k for k in peaks_first if k != choice and is_clear(k)), None)
    return choice, runner_up, tuple(sorted(takewhile(lambda k: k != best, ranked)))


def _trace(block: Block, ks: Iterable[int], most: int, rng: np.random.Generator) -> list[Solution]:
    """A solution for each k, from the greatest down, by joining clusters of the one before."""
    surplus = min(int(_SURPLUS * most) + 2, len(block))
    partition = Partition(MemoryRows.of(block), surplus)
    found = [lloyd(partition, greedy_plus_plus(block, surplus, rng), _TRACING)]
    for k in ks:
        found.append(lloyd(partition, merged(found[-1], k), _TRACING))
    return found[:0:-1]


def _reference(
    variances: Floats, n: int, ks: Ints, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The mean fall on uniform rows, and its margin. Being smooth, it is traced at only some k."""
    some = np.unique(np.geomspace(1, ks[-1], 25).round().astype(int))
    scales = np.sqrt(variances[: n - 1] / variances[0])
    falls = []
    for _ in track("Comparing with data that has no clusters", range(10 if n < 2000 else 5)):
        uniform = rng.random((n, len(scales)))
        X = np.linalg.qr(uniform - uniform.mean(axis=0))[0] * scales  # its covariance is exact
        traced = _trace(Block(0, X, np.empty((n, 0))), some[::-1], some[-1], rng)
        fall = np.log([traced[0].cost / found.cost for found in traced])
        falls.append(np.interp(np.log(ks), np.log(some), fall))
    error = np.std(falls, axis=0, ddof=1) * np.sqrt(1 + 1 / len(falls))
    return np.mean(falls, axis=0), _STANDARD_ERRORS * error


def _variances(X: Floats, shares: Floats) -> Floats:
    """Along the principal axes of centred rows, from the greatest down to rounding."""
    A = X * np.sqrt(shares)[:, None]
    variances = np.linalg.eigvalsh(A.T @ A if len(A) > A.shape[1] else A @ A.T)[::-1]
    return variances[variances > 1e-14 * variances[0]]


def _grain(X: Floats, least_levels: int) -> Floats:
    """The least step between values, in each column that has enough different ones."""
    steps = np.diff(np.sort(X, axis=0), axis=0)
    least = steps.min(axis=0, where=steps > 0, initial=np.inf)
    return np.where(np.count_nonzero(steps, axis=0) + 1 >= least_levels, least, 0).astype(float)


def _elbow(fall: Floats) -> int | None:
    """On logarithmic axes, or the elbow would move with the range of k."""
    log_k = np.log(np.arange(1, len(fall) + 1))
    sag = fall - fall[-1] * log_k / log_k[-1]
    return int(sag.argmax()) + 1 if sag.max() > _VISIBLE else None
