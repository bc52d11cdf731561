"""Sizes on either side of every vector width and tile height."""

import numpy as np
import pytest

SHAPES = [(1, 1), (2, 7), (3, 8), (5, 9), (31, 14), (33, 15), (65, 16), (129, 17), (700, 3)]
SHAPES += [(49, 31), (101, 62), (50, 64), (7, 131)]

both_floats = pytest.mark.parametrize("dtype", [np.float32, np.float64])
with_and_without_weights = pytest.mark.parametrize("weighted", [False, True])


def ragged(dtype=np.float64, weighted=False):
    """X, weights, an origin and a generator. NaN surrounds X, so that a stray read shows."""
    rng = np.random.default_rng(0)
    for n, d in SHAPES:
        X = np.full((n + 32, d), np.nan, dtype)[16:-16]
        X[:] = 100 + rng.normal(size=(n, d))
        weights = rng.integers(0, 4, n) * rng.random(n) if weighted else None
        yield X, weights, 100 + rng.normal(size=d), rng


def or_ones(weights, X):
    return np.ones(len(X)) if weights is None else weights
