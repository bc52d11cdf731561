"""Hold out a fifth of the events, compare three penalties by NDCG at 10, and fit the best to all.

scikit-learn has no recommender, so this one uses implicit.

Arguments: TABLE USER ITEM
"""

import sys

import numpy as np
from implicit.als import AlternatingLeastSquares
from implicit.evaluation import ndcg_at_k, train_test_split
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks.scripts.common import read, report

path, *ids = sys.argv[1:]
users, items = (column.factorize()[0] for _, column in read(path, usecols=ids)[ids].items())
events = sparse.csr_matrix((np.ones(len(users), np.float32), (users, items)))
events.data = 1 + 2 * np.log2(1 + events.data)
train, test = train_test_split(events, 0.8, random_state=0)
# About the largest singular value that events at random would give.
noise = np.sqrt(train.data.mean()) * np.sqrt(train.nnz / np.array(train.shape)).sum()
penalties = 1.25 * noise * np.array([0.55, 1, 1.35])


def fit(matrix, penalty):
    model = AlternatingLeastSquares(64, penalty, iterations=8, random_state=0)
    model.fit(matrix, show_progress=False)
    return model


with threadpool_limits(1, "blas"):  # as it asks
    scores = {p: ndcg_at_k(fit(train, p), train, test, 10, False) for p in penalties}
    fit(events, best := max(scores, key=scores.get))
report(ndcg_at_10=scores[best])
