"""Fit a robust Gaussian, count rare labels as evidence, and flag what 0.1% of normal rows reach.

The Gaussian is fitted to 10,000 rows, since on all of a large table that takes minutes.

Arguments: TABLE
"""

import sys

import numpy as np
from sklearn.covariance import MinCovDet

from benchmarks.scripts.common import at_most, read, report

table, random = read(sys.argv[1]).drop(columns="id"), np.random.default_rng(0)
numbers = table.select_dtypes("number")
numbers = numbers.fillna(at_most(10_000, numbers).median())
gaussian = MinCovDet(random_state=0).fit(at_most(10_000, numbers))

rarity = np.zeros(len(table))
for _, labels in table.select_dtypes(exclude="number").items():
    codes, _ = labels.factorize(use_na_sentinel=False)
    rarity -= np.log(np.bincount(codes) / len(codes))[codes]

centred = numbers.to_numpy() - gaussian.location_
scores = np.einsum("ij,ij->i", centred @ gaussian.precision_, centred) / 2 + rarity
normal = random.chisquare(numbers.shape[1], 100_000) / 2 + random.choice(rarity, 100_000)
report(flagged=np.sum(scores > np.quantile(normal, 0.999)))
