"""Data with a known structure, and answers that owe nothing to the code under test."""

from fractions import Fraction

import numpy as np


def regression(n=80, d=4, seed=0):
    """Correlated columns off zero, a target with uneven noise, and weights."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d)) + rng.normal(size=(n, 1)) + rng.uniform(-3, 3, d)
    y = 2 + X @ rng.uniform(1, 2, d) + rng.normal(size=n) * rng.uniform(0.5, 2, n)
    return X, y, rng.uniform(0.2, 3, n)


def rational(array):
    return np.vectorize(Fraction, otypes=[object])(np.asarray(array, np.float64))


def exact_least_squares(X, y, weights=None, intercept=True, penalty=0.0):
    """The intercept and the slopes, from the normal equation in rational arithmetic."""
    A = rational(np.column_stack([np.ones(len(X)), X, y])[:, 1 - intercept :])
    system = (A.T * (1 if weights is None else rational(weights)))[:-1] @ A
    for i in range(intercept, len(system)):
        system[i, i] += Fraction(penalty)
    for i in range(len(system)):
        pivot_row = system[i] / system[i, i]
        system -= np.outer(system[:, i], pivot_row)
        system[i] = pivot_row
    solution = system[:, -1].astype(float)
    return solution[0] if intercept else 0.0, solution[int(intercept) :]
