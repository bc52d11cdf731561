"""The least obliging `Rows` that keeps the contract, for testing solvers."""

import operator
from itertools import pairwise

import numpy as np

from leastloss.rows.base import Block, Rows


class UnevenRows(Rows):
    """Blocks of uneven height, some of one row, visited in any order and merged as a random tree.

    There is no random access, and the blocks are read-only, as a block function must not write.
    `passes` counts the visits to the data.
    """

    def __init__(self, X, y=None, weights=None, groups=None, seed=0):
        X = np.asarray(X)
        self.n_rows, self.n_columns = n, _ = X.shape
        columns = (
            _frozen(X, np.float32 if X.dtype == np.float32 else np.float64),
            _frozen(np.empty((n, 0)) if y is None else np.reshape(y, (n, -1)), np.float64),
            None if weights is None else _frozen(weights, np.float64),
            None if groups is None else _frozen(np.reshape(groups, (n, -1)), np.int64),
        )
        cuts = np.random.default_rng(seed).integers(0, n, 5)
        edges = np.unique([0, 1, *cuts, cuts[0] + 1, n - 1, n]).tolist()
        self.__blocks = [
            Block(start, *(None if part is None else part[start:stop] for part in columns))
            for start, stop in pairwise(edges)
        ]
        self.__seed = seed
        self.passes = 0

    def reduce(self, function, merge=operator.add):
        self.passes += 1
        rng = np.random.default_rng(self.__seed)
        found = {i: function(self.__blocks[i]) for i in rng.permutation(len(self.__blocks))}

        def merged(first, last):
            if last - first == 1:
                return found[first]
            middle = rng.integers(first + 1, last)
            return merge(merged(first, middle), merged(middle, last))

        return merged(0, len(found))


def _frozen(array, dtype):
    copy = np.array(array, dtype, order="C")
    copy.setflags(write=False)
    return copy
