"""The logistic objective: Σ w·(−log of the probability of the row's class) + ½·Σ ridge·θ².

With two classes θ·z is the log odds of the second. With K, the classes' scores are Q·θ·z, where
the K − 1 columns of Q are orthonormal and sum to zero. That removes the shift which changes no
probability, and leaves the penalty that of the K rows of coefficients.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations

import numpy as np
from scipy.linalg import helmert
from scipy.special import expit, log_expit

from leastloss.arrays import Floats
from leastloss.kernels.log_loss import UNDERFLOW, log_loss
from leastloss.rows.base import Block, add_each
from leastloss.solvers.centred import Centred
from leastloss.solvers.curvature import with_ridge
from leastloss.solvers.whitened import times_weights

_MOST_HESSIAN_WORK = 4.1e6  # for a row: two classes and 2,000 columns, or ten and 290

Sums = tuple[float, Floats, Floats | float]


@dataclass(frozen=True)
class Likelihood:
    design: Centred
    n_classes: int
    ridge: Floats

    @cached_property
    def contrasts(self) -> Floats:
        """Q."""
        return np.array([[0.0], [1.0]]) if self.n_classes == 2 else helmert(self.n_classes).T

    @property
    def size(self) -> int:
        return (self.n_classes - 1) * self.design.size

    @cached_property
    def has_hessian(self) -> bool:
        """Whether the whole Hessian is affordable. If not, the classes share their mean block."""
        work = self._n_pairs * (self.design.size + 10) ** 2
        return self.design.is_dense and work <= _MOST_HESSIAN_WORK

    @cached_property
    def patience(self) -> float:
        """About how many passes the curvature costs."""
        k, n_pairs = self.design.size, self._n_pairs
        if not self.design.is_dense:
            return 10
        if not self.has_hessian:
            return 10 + k / self.n_classes
        if self.design.moments.count * n_pairs * k * k < 1e6:
            return 1
        return 1 + n_pairs * k * (k + 20) / (20 * (k + 10 * self.n_classes))

    def scores(self, point: Floats) -> Floats:
        """A row of parameters for each class."""
        return self.contrasts @ point.reshape(self.n_classes - 1, self.design.size)

    def first_curvature(self) -> Floats:
        """At θ = 0, which needs no pass."""
        return with_ridge(
            self.design.scatter / (4 if self.n_classes == 2 else self.n_classes), self.ridge
        )

    def __call__(self, point: Floats, curved: bool) -> tuple[float, Floats, Floats | None]:
        of_piece = (self._binary if self.n_classes == 2 else self._multinomial)(point, curved)
        value, gradient, products = self.design.rows.reduce(
            lambda block: reduce(add_each, map(of_piece, self._pieces(block))), add_each
        )
        pull = (self.ridge * point.reshape(self.n_classes - 1, self.design.size)).ravel()
        curvature = (
            with_ridge(self._assembled(np.asarray(products)), self.ridge) if curved else None
        )
        return value + pull @ point / 2, gradient + pull, curvature

    def movement(self, point: Floats, step: Floats) -> float:
        """The most that the step changes the log odds between two classes that a row may be in."""
        if self.n_classes == 2:
            odds, change = self.design.values(point), self.design.values(step)

            def of_block(block: Block) -> float:
                moves = np.abs(change(block))
                most = moves.argmax()
                if abs(odds(block.select(slice(most, most + 1)))[0]) < UNDERFLOW:
                    return moves[most]
                return moves.max(where=np.abs(odds(block)) < UNDERFLOW, initial=0)
        else:
            odds, change = (self.design.values(self.scores(p)) for p in (point, step))

            def of_block(block: Block) -> float:
                scores, moves = odds(block), change(block)
                moves -= moves[scores.argmax(axis=0), np.arange(len(block))]
                return np.ptp(moves * (scores > scores.max(axis=0) - UNDERFLOW), axis=0).max()

        def of_counted(block: Block) -> float:
            return max(map(of_block, self._pieces(block.counted())), default=0.0)

        return self.design.rows.reduce(of_counted, max)

    def _pieces(self, block: Block) -> Iterable[Block]:
        """Sparse rows would have to be copied."""
        return [block] if self.design.is_sparse and len(block) else block.pieces(self.n_classes)

    def _binary(self, point: Floats, curved: bool) -> Callable[[Block], Sums]:
        design, line = self.design, self.design.widened(point)

        def of_piece(block: Block) -> Sums:
            loss, gradient, bend = log_loss(block.X, block.y, block.weights, design.origin, line)
            return loss, gradient[design.free], design.products(block.X, bend) if curved else 0.0

        def of_sparse(block: Block) -> Sums:
            against = 1 - 2 * block.y[:, 0]
            wrong = against * design.values(point)(block)
            error = expit(wrong)
            loss, force = (
                -times_weights(block, log_expit(-wrong)).sum(),
                times_weights(block, error),
            )
            products = design.products(block.X, force * (1 - error)) if curved else 0.0
            return loss, design.sums(block, force * against), products

        return of_sparse if design.is_sparse else of_piece

    def _multinomial(self, point: Floats, curved: bool) -> Callable[[Block], Sums]:
        scores = self.design.values(self.scores(point))

        def of_piece(block: Block) -> Sums:
            own = block.y[:, 0].astype(np.intp), np.arange(len(block))
            behind = scores(block)
            behind -= behind.max(axis=0)
            chances = np.exp(np.maximum(behind, -UNDERFLOW))
            own_chance, chances[own] = chances[own], 0
            others = chances.sum(axis=0)  # summed apart: 1 − p would cancel
            loss = times_weights(block, np.log1p(others + (own_chance - 1)) - behind[own]).sum()
            total = others + own_chance
            share = times_weights(block, 1 / total)
            chances[own] = -others
            gradient = self.contrasts.T @ self.design.sums(block, chances * share)
            if not curved:
                return loss, gradient.ravel(), 0.0
            chances[own] = own_chance
            return loss, gradient.ravel(), self._products(block.X, chances / total, chances * share)

        return of_piece

    @property
    def _n_pairs(self) -> int:
        return self.n_classes * (self.n_classes - 1) // 2

    def _products(self, X: Floats, p: Floats, weighted: Floats) -> Floats:
        """diag(p) − pp' is the sum over pairs of classes of pⱼpₖ(eⱼ − eₖ)(eⱼ − eₖ)'."""
        if not self.has_hessian:
            return self.design.products(X, (weighted * (1 - p)).sum(axis=0) / (self.n_classes - 1))
        pairs = combinations(range(self.n_classes), 2)
        return np.array([self.design.products(X, weighted[j] * p[k]) for j, k in pairs])

    def _assembled(self, products: Floats) -> Floats:
        if products.ndim < 3:
            return self.design.narrowed(products)
        free, k, K = self.design.free, self.design.size, self.n_classes
        first, second = np.triu_indices(K, 1)
        blocks = np.zeros((K, K, k, k))
        blocks[first, second] = blocks[second, first] = -products[:, free[:, None], free]
        blocks[range(K), range(K)] = -blocks.sum(axis=1)
        Q = self.contrasts
        turned = Q.T @ (Q.T @ blocks.reshape(K, -1)).reshape(K - 1, K, -1)
        return turned.reshape(K - 1, K - 1, k, k).swapaxes(1, 2).reshape(self.size, self.size)
