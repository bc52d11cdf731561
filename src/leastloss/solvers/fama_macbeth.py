"""Fama and MacBeth's first step: on each date apart, minimise Σ w·(y − intercept − x·coef)².

One pass sums a Gram matrix for each date, and all the well-conditioned dates are solved at once.
Any others take a second pass, for QR. A slope that a date cannot measure is NaN there.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from leastloss.arrays import Floats, Ints, Mask
from leastloss.errors import InputError
from leastloss.kernels.householder import triangular_factor
from leastloss.rows.base import Block, Rows
from leastloss.solvers.factor import WELL_CONDITIONED, factor_root
from leastloss.solvers.keyed_moments import KeyedMoments, in_runs, keyed_moments

_ENTANGLED = 1e-5  # the share of a redundant column that another must explain to be its alias


@dataclass(frozen=True)
class CrossSections:
    dates: Ints  # the keys, ascending
    slopes: Floats  # (dates, columns)
    intercepts: Floats  # NaN on a date with too few rows


def cross_sections(rows: Rows, has_intercept: bool) -> CrossSections:
    """`Block.groups` holds each row's date, as any whole number."""
    about = keyed_moments(rows)
    about = about if has_intercept else about.about_zero()
    varies = (about.squares > about.rounding**2)[:, :-1]
    enough = about.count - has_intercept >= np.maximum(varies.sum(axis=1), 1)
    if not enough.any():
        raise InputError(
            f"No date has enough rows for a regression: the most is {about.count.max()}, for "
            f"{rows.n_columns + has_intercept} terms. Rows of one period must share their date."
        )
    slopes, solved = _by_normal_equations(about, varies & enough[:, None])
    if not solved.all():
        _by_qr(rows, about, np.flatnonzero(~solved), varies, slopes)

    # Where a slope sits out, its average stands in, or the intercept would absorb its effect.
    missing = np.isnan(slopes)
    average = np.nansum(slopes, axis=0) / np.maximum((~missing).sum(axis=0), 1)
    explained = (about.mean[:, :-1] * np.where(missing, average, slopes)).sum(axis=1)
    intercepts = np.where(enough, about.mean[:, -1] - explained, np.nan)
    return CrossSections(about.keys, slopes, intercepts)


def _by_normal_equations(about: KeyedMoments, used: Mask) -> tuple[Floats, Mask]:
    """The slopes, and the dates on which this way keeps ten digits. The others are left NaN."""
    d = used.shape[1]
    shrink = np.divide(1, np.sqrt(about.squares[:, :d]), np.zeros(used.shape), where=used)
    correlation = about.scatter[:, :d, :d] * shrink[:, :, None] * shrink[:, None, :]
    correlation[:, range(d), range(d)] = 1
    spectrum = np.linalg.eigvalsh(correlation)
    noise = ((about.rounding[:, :d] * shrink) ** 2).sum(axis=1)
    solved = spectrum[:, 0] > np.maximum(spectrum[:, -1] / WELL_CONDITIONED, noise)
    correlation[~solved] = np.eye(d)
    slopes = np.linalg.solve(correlation, about.scatter[:, :d, d:] * shrink[:, :, None])[:, :, 0]
    return np.where(used & solved[:, None], slopes * shrink, np.nan), solved


def _by_qr(rows: Rows, about: KeyedMoments, hard: Ints, varies: Mask, slopes: Floats) -> None:
    """Fill in the slopes of the hard dates."""
    roots, rounding, d = _roots(rows, about, hard), about.rounding, rows.n_columns
    aliases = np.zeros((len(hard), d, d), bool)  # whether column i helps to explain column j
    for date, alias in zip(hard, aliases, strict=True):
        R = roots[date]
        kept = factor_root(R[:, :d], rounding[date, :d]).kept
        others = np.setdiff1d(np.flatnonzero(varies[date]), kept)
        k, norms = len(kept), np.linalg.norm(R, axis=0)
        R = triangular_factor(R[:, [*kept, *others, d]])
        solution = solve_triangular(R[:k, :k], R[:k, k:])
        slopes[date, kept] = solution[:, -1]
        shares = np.abs(solution[:, :-1]) * norms[kept, None] / norms[others]
        alias[np.ix_(kept, others)] = shares > _ENTANGLED
    # A column that is redundant on every date is simply not in the model. One that is redundant
    # on a few would change what its aliases' slopes mean on those, so they sit out with it.
    in_model = ~np.isnan(slopes).all(axis=0)
    slopes[hard] = np.where(aliases[:, :, in_model].any(axis=2), np.nan, slopes[hard])


def _roots(rows: Rows, about: KeyedMoments, dates: Ints) -> dict[int, Floats]:
    """For each of these dates, the triangular factor of √w·[X − mean, y − mean]."""

    def of_block(block: Block) -> dict[int, Floats]:
        block, keys, edges = in_runs(block.counted())
        date_of_run, roots = np.searchsorted(about.keys, keys), {}
        for run in np.flatnonzero(np.isin(date_of_run, dates)):
            date, part = date_of_run[run], block.select(slice(edges[run], edges[run + 1]))
            centred = np.hstack([part.X, part.y]) - about.origin[date] - about.offset[date]
            roots[date] = triangular_factor(part.weighted(centred))
        return roots

    def merge(left: dict[int, Floats], right: dict[int, Floats]) -> dict[int, Floats]:
        shared = left.keys() & right.keys()
        return left | right | {d: triangular_factor(np.vstack([left[d], right[d]])) for d in shared}

    return rows.reduce(of_block, merge)
