"""Sandwich covariances, from each row's score: its coordinates times the loss's slope there."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.errors import InputError
from leastloss.kernels.gram import cross_products
from leastloss.kernels.keys import add_at, numbered
from leastloss.rows.base import Block, Rows, add_each
from leastloss.solvers.covariance import Basis, Covariance

T = TypeVar("T")

Slopes = Callable[[Block], Floats]
"""The derivative of each row's unweighted loss: for least squares, its residual."""

EXACTLY_FITTED = 1 - 1e-9
"""A leverage above this is 1 but for rounding."""


@dataclass(frozen=True)
class Scores:
    rows: Rows
    basis: Basis
    slopes: Slopes

    @property
    def count(self) -> int:
        return self.basis.moments.count

    @property
    def df(self) -> int:
        return self.count - self.basis.size

    def parts(self, block: Block) -> tuple[Floats, Floats]:
        """√w·z and √w·slope, whose product is the score."""
        Z = block.weighted(self.basis.coordinates(block.X))
        return Z, block.weighted(self.slopes(block)[:, None])[:, 0]

    def of(self, block: Block) -> Floats:
        Z, slopes = self.parts(block)
        Z *= slopes[:, None]
        return Z

    def sum(self, function: Callable[[Block], T]) -> T:
        """Over the rows of positive weight, in pieces, so that their scores take little room."""
        width = self.basis.size // 3  # longer pieces than usual: each one costs many calls
        return self.rows.reduce(
            lambda block: block.sum_pieces(lambda piece: function(piece.counted()), width)
        )


def hc1(scores: Scores) -> Covariance:
    """White's covariance, times n / (n − k)."""

    def meat(block: Block) -> Floats:
        Z, slopes = scores.parts(block)
        return cross_products(Z, slopes**2)

    factor = scores.count / scores.df
    return Covariance("hc1", scores.basis, factor * scores.sum(meat), scores.df)


def hc3(scores: Scores) -> Covariance:
    """With each residual as if its row had been left out; HC1 if some row has leverage 1."""

    def sums(block: Block) -> Floats:
        Z, residuals = scores.parts(block)
        leverage = np.einsum("ij,ij->i", Z, Z)
        left_out = residuals / (1 - np.minimum(leverage, EXACTLY_FITTED))
        exact = Z[leverage > EXACTLY_FITTED]
        return np.array([cross_products(Z, left_out**2), exact.T @ exact])

    meat, of_exact_rows = scores.sum(sums)
    if not of_exact_rows.any():
        return Covariance("hc3", scores.basis, meat, scores.df)
    # Such a row's residual is 0 whatever its error, so what rests mostly on it has no estimate.
    terms = scores.basis.terms
    unmeasured = ((terms @ of_exact_rows) * terms).sum(axis=1) > (terms**2).sum(axis=1) / 2
    return replace(hc1(scores), unmeasured=unmeasured)


def clustered(scores: Scores) -> Covariance:
    """With scores summed within clusters, times G / (G − 1) · (n − 1) / (n − k).

    One column of `groups` clusters one way. Three cluster two ways, the third naming the pairs,
    which the first two count twice. A negative key is a cluster of one row.
    """

    def sums(block: Block) -> tuple[_ClusterSums, ...]:
        block = block.counted()
        assert block.groups is not None
        of_rows = scores.of(block)
        return tuple(_ClusterSums.of(keys, of_rows) for keys in block.groups.T)

    meats, counts = zip(*(way.meat() for way in scores.rows.reduce(sums, add_each)), strict=True)
    if min(counts) < 2:
        raise InputError("Clustered standard errors need at least two clusters.")
    ways = [meat * count / (count - 1) for meat, count in zip(meats, counts, strict=True)]
    meat = ways[0] if len(ways) == 1 else ways[0] + ways[1] - ways[2]
    return Covariance(
        "cluster", scores.basis, meat * (scores.count - 1) / scores.df, min(counts) - 1
    )


def newey_west_lags(n: int) -> int:
    return int(4 * (n / 100) ** (2 / 9))


def newey_west(scores: Scores, lags: int | None) -> Covariance:
    """For rows in time order. Bartlett's weights come from summing windows of lags + 1 scores."""
    if lags is None:
        lags = newey_west_lags(scores.count)
    if lags >= scores.count:
        raise InputError(f"max_lags={lags} needs more than that many rows.")
    padding = Windows.of(np.zeros((lags, scores.basis.size)), lags)
    inside = scores.sum(lambda piece: Windows.of(scores.of(piece), lags))
    meat = (padding + inside + padding).products / (lags + 1)
    return Covariance("newey-west", scores.basis, meat, scores.df)


@dataclass(frozen=True)
class _ClusterSums:
    parts: tuple[tuple[Ints, Floats], ...]  # keys and their sums; a key may recur in later parts
    n_lone: int
    lone_meat: Floats

    @classmethod
    def of(cls, keys: Ints, scores: Floats) -> "_ClusterSums":
        lone = keys < 0
        shared = (keys[~lone], scores.compress(~lone, axis=0)) if lone.any() else (keys, scores)
        return cls(
            (_sum_by_key(shared),), int(lone.sum()), cross_products(scores.compress(lone, axis=0))
        )

    def __add__(self, other: "_ClusterSums") -> "_ClusterSums":
        parts = self.parts + other.parts
        # Summing only when the parts have grown by half keeps the total work linear.
        if sum(len(keys) for keys, _ in parts) >= 1.5 * len(parts[0][0]):
            parts = (_sum_by_key(*parts),)
        return _ClusterSums(parts, self.n_lone + other.n_lone, self.lone_meat + other.lone_meat)

    def meat(self) -> tuple[Floats, int]:
        keys, sums = _sum_by_key(*self.parts)
        return cross_products(sums) + self.lone_meat, len(keys) + self.n_lone


def _sum_by_key(*parts: tuple[Ints, Floats]) -> tuple[Ints, Floats]:
    distinct, places = numbered(np.concatenate([keys for keys, _ in parts]))
    sums = np.zeros((len(distinct), parts[0][1].shape[1]))
    for keys, values in parts:
        add_at(sums, places[: len(keys)], values)
        places = places[len(keys) :]
    return distinct, sums


@dataclass(frozen=True)
class Windows:
    """A run of scores: the products of its whole windows' sums, and the ends that start others."""

    lags: int
    head: Floats
    tail: Floats
    products: Floats

    @classmethod
    def of(cls, scores: Floats, lags: int) -> "Windows":
        running = np.zeros((len(scores) + 1, scores.shape[1]))
        np.cumsum(scores, axis=0, out=running[1:])
        products = cross_products(running[lags + 1 :] - running[: -lags - 1])
        return cls(
            lags, scores[:lags].copy(), scores[max(len(scores) - lags, 0) :].copy(), products
        )

    def __add__(self, later: "Windows") -> "Windows":
        seam = Windows.of(np.vstack([self.tail, later.head]), self.lags)
        head = np.vstack([self.head, later.head])[: self.lags]
        tail = np.vstack([self.tail, later.tail])
        products = self.products + seam.products + later.products
        return Windows(self.lags, head, tail[max(len(tail) - self.lags, 0) :], products)
