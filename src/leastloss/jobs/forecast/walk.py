"""The model as it would have stood on each date, having seen only the returns that had ended."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from leastloss import progress
from leastloss.arrays import Floats, Ints, Mask
from leastloss.estimators.by_loss import regressor_for
from leastloss.jobs.forecast.calendar import Calendar, Span, Timing
from leastloss.rows.base import Block
from leastloss.solvers.factor import factor_scatter
from leastloss.solvers.keyed_moments import KeyedMoments
from leastloss.solvers.losses import Loss, Squared

Fit = Callable[[int, int, Mask], tuple[Floats, float]]
"""The slopes and the intercept, from the dates in a range and the signals that are ready."""

REFIT_SHARE = 0.1
"""A loss without running sums is fitted again when this share of its dates is new."""


@dataclass(frozen=True)
class Walk:
    """One model for each date, NaN until the first."""

    coef: Floats
    intercept: Floats
    ready: Mask  # (dates, signals): which had history enough to be in the model
    n_seen: Ints  # the model has learnt from none but this many of the first dates


def walk_forward(
    examples: Block,
    calendar: Calendar,
    timing: Timing,
    loss: Loss,
    window: Span | None,
    warm_up: Span | None,
) -> Walk:
    """`examples` are signals and the returns that followed, in order, with the date as group."""
    assert examples.groups is not None
    n, d, ends = len(calendar), examples.X.shape[1], timing.n_known
    edges = np.searchsorted(examples.groups[:, 0], np.arange(n + 1))
    ready = ends[:, None] > _last_of_warm_up(examples, calendar, timing.horizon, warm_up)
    starts = np.zeros(n, int)
    if window:
        starts = np.minimum(calendar.step(np.maximum(ends - 1, 0), window, -1) + 1, ends - 1)
    if isinstance(loss, Squared):
        fit, share = _from_sums(examples, n), 0.0
    else:
        fit, share = _from_rows(examples, edges, loss), REFIT_SHARE

    coef, intercept, n_seen = np.full((n, d), np.nan), np.full(n, np.nan), np.zeros(n, int)
    model, seen = (coef[0], np.nan), 0
    for date in progress.track("Walking forward", np.flatnonzero(ready.any(axis=1)).tolist()):
        start, end = starts[date], ends[date]
        is_due = end - seen > share * (end - start) or (ready[date] != ready[date - 1]).any()
        if is_due and edges[end] > edges[start]:
            model, seen = fit(start, end, ready[date]), end
        (coef[date], intercept[date]), n_seen[date] = model, seen
    return Walk(coef, intercept, ready, n_seen)


def _last_of_warm_up(
    examples: Block, calendar: Calendar, horizon: Span, warm_up: Span | None
) -> Ints:
    """For each signal, the date whose return must be known before the signal is used."""
    assert examples.groups is not None
    varies = examples.X != 0
    first = examples.groups[varies.argmax(axis=0), 0]
    spans = [warm_up] if warm_up else [Span(12 * horizon.count, horizon.unit), Span(2, "y")]
    last = np.min([calendar.step(first, span) for span in spans], axis=0)
    return np.where(varies.any(axis=0), last, len(calendar))


def _from_sums(examples: Block, n_dates: int) -> Fit:
    """Least squares by adding up each date's scatter about its own means.

    The market's move on a date therefore adds no noise to the slopes.
    """
    about, d = KeyedMoments.of(examples), examples.X.shape[1]
    sums = np.zeros((n_dates, d + 1, d + 2))  # the signals' rows of the scatter, then the totals
    sums[about.keys, :d, :-1] = about.scatter[:, :d]
    sums[about.keys, d] = np.column_stack([about.mean * about.weight[:, None], about.weight])
    running = sums.cumsum(axis=0)

    def fit(start: int, end: int, ready: Mask) -> tuple[Floats, float]:
        # A window is summed afresh: a difference of running sums would cancel.
        total = sums[start:end].sum(axis=0) if start else running[end - 1]
        xx, xy, mean = total[:d, :d], total[:d, d], total[d, :-1] / total[d, -1]
        coef = factor_scatter(xx * np.outer(ready, ready), np.zeros(d)).solve(xy)
        return coef, mean[d] - mean[:d] @ coef

    return fit


def _from_rows(examples: Block, edges: Ints, loss: Loss) -> Fit:
    def fit(start: int, end: int, ready: Mask) -> tuple[Floats, float]:
        rows = examples.select(slice(edges[start], edges[end]))
        with progress.listening(None):
            model = regressor_for(loss).fit(rows.X * ready, rows.y[:, 0])
        return model.coef_, model.intercept_

    return fit
