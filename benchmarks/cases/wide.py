"""Awkward shapes and forms of input, losses included, beside scikit-learn at its defaults."""

from functools import partial
from importlib import import_module

import numpy as np
import pandas as pd
from scipy.sparse import random_array

from benchmarks.case import Case, Contest, Peer
from benchmarks.cases.linear_classifiers import logistic, simulated, svm
from benchmarks.data import regression
from leastloss import PCA, KMeans, LinearRegression, Ridge, Scaler


def fit(ours, module, name, X, y, score):
    peer = Peer("scikit-learn", f"sklearn.{module}", lambda m: getattr(m, name)().fit(X, y))
    return Contest(lambda: ours.fit(X, y), [peer], score)


def ridge(X, y):
    def objective(model):
        return ((y - model.predict(X)) ** 2).sum() + model.coef_ @ model.coef_

    return fit(Ridge(), "linear_model", "Ridge", X, y, objective)


def ridge_auto(X, y):
    """Unscored: the peer tries three penalties, and we try dozens."""
    return fit(Ridge("auto"), "linear_model", "RidgeCV", X, y, None)


def use(method, ours, module, name, X, y=None, given=None, **settings):
    """A method of the fitted models, on X unless something else is given."""
    theirs = getattr(import_module(f"sklearn.{module}"), name)(**settings)
    ours, theirs = (
        partial(getattr(model.fit(X, y), method), X if given is None else given)
        for model in (ours, theirs)
    )
    return Contest(ours, [Peer("scikit-learn", "sklearn", lambda _: theirs())])


def frame_prediction():
    X, y = regression(100_000, 20)
    frame = pd.DataFrame(X).add_prefix("x")
    return use("predict", LinearRegression(), "linear_model", "LinearRegression", frame, y)


def scaling():
    return use("transform", Scaler(), "preprocessing", "StandardScaler", *regression(2_000_000, 3))


def reconstruction():
    X, _ = regression(100_000, 20, np.float32)
    scores = X[:, :2].copy()
    return use("inverse_transform", PCA(2), "decomposition", "PCA", X, given=scores, n_components=2)


def many_clusters():
    X, _ = regression(10_000, 3)
    peer = Peer("scikit-learn", "sklearn.cluster", lambda m: m.KMeans(1000, random_state=0).fit(X))
    return Contest(lambda: KMeans(1000, random_state=0).fit(X), [peer], lambda m: m.inertia_)


def sparse(n, d, density):
    X, random = random_array((n, d), density=density, format="csr", rng=0), np.random.default_rng(0)
    return X, X @ random.standard_normal(d) + random.standard_normal(n)


CASES = [
    Case("Ridge", "10M x 2", lambda: ridge(*regression(10_000_000, 2))),
    Case("Ridge", "3,000 x 2,000", lambda: ridge(*regression(3_000, 2_000))),
    Case("Ridge, sparse, 0.5% filled", "5,000 x 2,000", lambda: ridge(*sparse(5_000, 2_000, 5e-3))),
    Case("Ridge, penalty chosen", "500k x 1", lambda: ridge_auto(*regression(500_000, 1))),
    Case("Ridge, penalty chosen", "1,000 x 1,000", lambda: ridge_auto(*regression(1_000, 1_000))),
    Case("Logistic, C=1", "200 x 2,000", lambda: logistic(*simulated(200, 2_000), 1, ["lbfgs"])),
    Case("Linear SVM, hinge", "100 x 3", lambda: svm(*simulated(100, 3), "hinge", once=False)),
    Case(
        "Linear SVM, squared, 5 classes",
        "1,000 x 10",
        lambda: svm(*simulated(1_000, 10, 5), "squared_hinge", once=False),
    ),
    Case("k-means, k=1,000", "10k x 3", many_clusters),
    Case("Least squares, predict, pandas", "100k x 20", frame_prediction),
    Case("Scaler, transform", "2M x 3", scaling),
    Case("PCA, inverse of 2 components, float32", "100k x 20", reconstruction),
]
