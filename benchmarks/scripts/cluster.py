"""Choose k by the gap statistic on 10,000 rows, cluster all rows, and resample for stability.

Arguments: TABLE
"""

import sys

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

from benchmarks.scripts.common import read, report
from benchmarks.scripts.features import features

table, random = read(sys.argv[1]).drop(columns="id"), np.random.default_rng(0)
X = features(drop=None).fit_transform(table)
sample = X[random.permutation(len(X))[:10_000]]
numbers = PCA().fit_transform(sample[:, : table.select_dtypes("number").shape[1]])
ks = np.unique(np.geomspace(1, 100, 25).round().astype(int))


def kmeans(k, points, **settings):
    return KMeans(k, random_state=0, **settings).fit(points)


def log_costs(points):
    return np.log([kmeans(k, points, max_iter=15).inertia_ for k in ks])


def explained(model, points):
    return 1 - model.inertia_ / (len(points) * points.var(axis=0).sum())


boxes = (random.uniform(numbers.min(axis=0), numbers.max(axis=0), numbers.shape) for _ in range(5))
references = np.array([log_costs(box) for box in boxes])
gap, error = references.mean(axis=0) - log_costs(numbers), references.std(axis=0) * np.sqrt(1.2)
k = ks[np.argmax(gap >= gap.max() - error[gap.argmax()])]

model = kmeans(k, X, init=kmeans(k, sample, n_init=10).cluster_centers_)
table.select_dtypes("number").groupby(model.labels_).mean()
labels, shuffled = model.predict(sample), random.permuted(sample, axis=0)
again = (kmeans(k, random.choice(sample, len(sample))).predict(sample) for _ in range(20))
report(
    clusters=k,
    variance_explained=explained(model, X),
    baseline_variance_explained=explained(kmeans(k, shuffled), shuffled),
    stability=np.mean([adjusted_rand_score(labels, others) for others in again]),
)
