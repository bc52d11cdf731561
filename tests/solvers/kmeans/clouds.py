"""Rows to cluster, and k-means in plain NumPy."""

import numpy as np


def blobs(centres, size, spread, seed=0):
    """`size` rows about each centre, in order, and the number of each row's blob."""
    centres = np.asarray(centres, float)
    truth = np.repeat(np.arange(len(centres)), size)
    noise = np.random.default_rng(seed).normal(size=(len(truth), centres.shape[1]))
    return centres[truth] + spread * noise, truth


def grid(side, step):
    return step * np.indices((side, side)).reshape(2, -1).T


def same_groups(labels, truth):
    return len(set(zip(labels, truth, strict=True))) == len(set(labels)) == len(set(truth))


def squared_distances(X, centres):
    return ((X[:, None].astype(float) - centres) ** 2).sum(axis=2)


def cost(X, centres, weights=1.0):
    return (weights * squared_distances(X, centres).min(axis=1)).sum()


def plain_lloyd(X, centres, n_steps, weights=None):
    X, weights = X.astype(float), np.ones(len(X)) if weights is None else weights
    for _ in range(n_steps):
        shares = np.eye(len(centres))[squared_distances(X, centres).argmin(axis=1)].T * weights
        centres = shares @ X / shares.sum(axis=1)[:, None]
    return centres
