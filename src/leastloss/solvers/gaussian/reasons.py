"""A row's distance, shared out among its columns.

The column that is most surprising given the others takes its squared z-score, and is marginalised
out; then the most surprising of the rest, and so on. By the chain rule the parts add up to the
distance. One wrong cell takes it nearly all, and does not cast suspicion on its neighbours.

With precision P, a standardised row z has pulls g = Pz. Given the others, column j misses its
expectation by gⱼ/Pⱼⱼ, with variance 1/Pⱼⱼ, and to marginalise it is a Cholesky step on P.
"""

from typing import NamedTuple

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.solvers.gaussian.density import Gaussian

_RANGE = np.array([-1.959964, 0, 1.959964])  # holds 95%
_MOST_STEPS = 8  # the columns left by then share the rest in proportion to their squared z-scores
_TELLING = 0.9  # the other columns are worth a mention if they narrow a range to this share of it
_FAR = 4.0  # standard deviations
_BATCH_NUMBERS = 1 << 20


class Reasons(NamedTuple):
    """Arrays of (rows, columns). A range adds an axis for its low end, its middle and its top."""

    parts: Floats  # of the distance; 0 for a gap
    given_all: Floats  # the range expected given all other columns
    given_rest: Floats  # the same without the columns that are more suspect, if it had a step
    witness: Ints  # the column of that rest which says most about this one, or −1

    @classmethod
    def blank(cls, n: int, d: int) -> "Reasons":
        return cls(np.zeros((n, d)), np.zeros((n, d, 3)), np.zeros((n, d, 3)), np.full((n, d), -1))


def reasons(gaussian: Gaussian, X: Floats) -> Reasons:
    z = gaussian.standardised(X)
    found = Reasons.blank(*z.shape)
    if gaussian.is_diagonal:
        found.parts[:] = np.nan_to_num(z) ** 2
        found.given_all[:] = found.given_rest[:] = _RANGE
    else:
        n_gaps, d = np.isnan(z).sum(axis=1), z.shape[1]
        for count in np.unique(n_gaps):
            alike = np.flatnonzero(n_gaps == count)
            height = max(_BATCH_NUMBERS // (d * (count + _MOST_STEPS)), 1)
            for rows in np.split(alike, range(height, len(alike), height)):
                for whole, part in zip(found, _peel(gaussian.precision, z[rows]), strict=True):
                    whole[rows] = part
        # Given a witness that is itself far out, an expectation would be a wild extrapolation.
        is_suspect = np.take_along_axis(found.parts, found.witness, axis=1) > _FAR**2
        alone = (found.witness >= 0) & is_suspect & (abs(z) > _FAR)
        found.given_rest[alone], found.witness[alone] = _RANGE, -1
        # A gap's expectation given the known values, of which only the middle is of use.
        gaps = np.isnan(z)
        found.given_all[gaps, 1] = gaussian.standardised(gaussian.completed(X)[0])[gaps]
    for ranges in found.given_all, found.given_rest:
        ranges[np.isnan(z), ::2] = np.nan
        ranges *= gaussian.deviations[:, None]
        ranges += gaussian.mean[:, None]
    return found


def _peel(precision: Floats, z: Floats) -> Reasons:
    """For standardised rows with equally many gaps, which are marginalised out first."""
    (n, d), gaps = z.shape, np.isnan(z)
    n_gaps, rows, found = int(gaps[0].sum()), np.arange(n), Reasons.blank(*z.shape)
    z, pivots = np.nan_to_num(z), np.tile(precision.diagonal(), (n, 1))
    n_steps = min(n_gaps + _MOST_STEPS, d)
    factor, left = np.zeros((n, n_steps, d)), np.full((n, d), True)

    for step in range(n_steps + 1):
        # Taken afresh from the columns that are left, or a wild cell would leave its rounding.
        loadings = np.einsum("nsd,nd->ns", factor[:, :step], z)
        pulls = z @ precision - np.einsum("ns,nsd->nd", loadings, factor[:, :step])
        sizes = np.sqrt(np.where(left, np.maximum(pivots, 1e-12), np.inf))
        surprises = pulls / sizes
        if step == n_gaps:
            found.given_all[:] = z[..., None] + (_RANGE - surprises[..., None]) / sizes[..., None]
            found.given_rest[:] = found.given_all
        if step == n_steps:
            break
        wild = abs(z) > _FAR  # these go first: several can back each other against a sound column
        eligible = np.where(wild.any(axis=1, keepdims=True), wild, left)
        j = (gaps & left if step < n_gaps else np.where(eligible, abs(surprises), -1)).argmax(1)
        size, surprise = sizes[rows, j, None], surprises[rows, j, None]
        links = precision[j] - np.einsum("ns,nsd->nd", factor[rows, :step, j], factor[:, :step])
        factor[:, step] = links / size
        z[rows, j], left[rows, j] = 0, False
        if step >= n_gaps:
            strengths = np.where(left, abs(factor[:, step]) / sizes, 0)
            strengths *= 1 - 1e-9 * wild  # a tie goes to a sound witness, and not by rounding
            expected = -np.einsum("nd,nd->n", links, z)[:, None] / size**2
            found.parts[rows, j] = surprise[:, 0] ** 2
            found.given_rest[rows, j] = expected + _RANGE / size
            found.witness[rows, j] = np.where(size[:, 0] * _TELLING > 1, strengths.argmax(1), -1)
        pivots -= factor[:, step] ** 2

    squares, rest = surprises**2, np.maximum(np.einsum("nd,nd->n", z, pulls), 0)
    found.parts[:] += squares * (rest / np.maximum(squares.sum(axis=1), 1e-300))[:, None]
    return found
