"""Ratings with a known truth, for the recommenders' tests."""

import numpy as np

from leastloss.kernels.lists import Lists


def planted(n_users=80, n_items=60, rank=2, share=0.5, noise=0.0, seed=0):
    """Cells of a matrix of low rank plus biases: X, y, the whole matrix, the items' vectors."""
    random = np.random.default_rng(seed)
    users, items = random.normal(size=(n_users, rank)), random.normal(size=(n_items, rank))
    whole = users @ items.T + random.normal(3, 0.5, (n_users, 1)) + random.normal(0, 0.5, n_items)
    X = np.argwhere(random.random(whole.shape) < share)
    return X, whole[*X.T] + noise * random.normal(size=len(X)), whole, items


def random_lists(counts, n_columns, random):
    columns = [np.sort(random.choice(n_columns, count, replace=False)) for count in counts]
    return Lists.of(np.array(counts), np.concatenate(columns), random.normal(size=sum(counts)))


def entries(lists):
    """Each row's columns and values."""
    cuts = lists.pointers[1:-1]
    return list(zip(np.split(lists.columns, cuts), np.split(lists.values, cuts), strict=True))
