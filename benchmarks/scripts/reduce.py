"""Keep 95% of the variance, and on 20,000 rows compare with 19 shuffles and cross-validate.

Arguments: TABLE
"""

import sys

import numpy as np
from sklearn.decomposition import PCA
from sklearn.model_selection import KFold

from benchmarks.scripts.common import read, report
from benchmarks.scripts.features import features

random = np.random.default_rng(0)
X = features(drop=None).fit_transform(read(sys.argv[1]).drop(columns="id"))
pca, sample = PCA(0.95).fit(X), X[random.permutation(len(X))[:20_000]]


def shares(points):
    return PCA().fit(points).explained_variance_ratio_


def held_out(train, test):
    fitted = PCA(pca.n_components_).fit(sample[train])
    return np.sum(fitted.transform(sample[test]) ** 2) / np.sum((sample[test] - fitted.mean_) ** 2)


chance = np.max([shares(random.permuted(sample, axis=0)) for _ in range(19)], axis=0)
report(
    variance_kept=pca.explained_variance_ratio_.sum(),
    held_out_variance_kept=np.mean([held_out(*fold) for fold in KFold(5).split(sample)]),
    beyond_chance=np.cumprod(shares(sample) > chance).sum(),
)
