"""Fits on two Dask worker processes, on an array that they already hold.

dask-ml is slow, so each case runs it once, with the quicker of two of its solvers at this size:
L-BFGS or Newton for the linear models, and the randomized or the full SVD for PCA.
"""

from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec

import dask.array as da
import distributed
import numpy as np
from scipy.spatial.distance import cdist

import leastloss
from benchmarks.case import Case, Contest, Peer
from leastloss.rows.dask import local_cluster

N_ROWS, N_COLUMNS, N_PARTITIONS = 20_000_000, 20, 20
SLOPES = np.linspace(-0.5, 0.5, N_COLUMNS)
K, STEPS = 8, 10


@contextmanager
def on_two_workers(data, ours, peers, module, score):
    """`ours` makes an estimator. `peers` has the class and parameters of each of dask-ml's."""
    with local_cluster(2, 1) as cluster, distributed.Client(cluster) as client:

        def held(n, n_partitions):
            random = da.random.default_rng(0)
            X = random.standard_normal((n, N_COLUMNS), chunks=(n // n_partitions, -1))
            distributed.wait(arrays := client.persist(list(data(X, random))))
            return arrays

        def peer(name, kind, parameters):
            def fit(module, arrays):
                return getattr(module, kind)(**parameters).fit(*arrays)

            if find_spec("dask_ml"):  # it runs once, so the workers import and compile beforehand
                fit(import_module(module), held(2000, 2))
            return Peer(f"dask-ml, {name}", module, lambda m: fit(m, arrays), once=True)

        rivals = [peer(name, *how) for name, how in peers.items()]
        arrays = held(N_ROWS, N_PARTITIONS)
        yield Contest(
            lambda: ours().fit(*arrays),
            rivals,
            lambda model: score(model, *arrays).compute(),
        )


def line(model, X):
    return X.map_blocks(np.dot, np.ravel(model.coef_), drop_axis=1, dtype=float) + model.intercept_


def linear(kind, solvers):
    """dask-ml always has a penalty, so it is made negligible."""
    return {solver: (kind, {"solver": solver, "C": 1e12}) for solver in solvers}


def least_squares(solvers=("lbfgs",)):
    return on_two_workers(
        lambda X, random: (X, X @ SLOPES + random.normal(3, 1, len(X), chunks=X.chunks[:1])),
        leastloss.LinearRegression,
        linear("LinearRegression", solvers),
        "dask_ml.linear_model",
        lambda model, X, y: ((y - line(model, X)) ** 2).mean(),
    )


def logistic(solvers=("newton",)):
    return on_two_workers(
        lambda X, random: (X, random.logistic(1, 1, len(X), chunks=X.chunks[:1]) < X @ SLOPES),
        leastloss.LogisticRegression,
        linear("LogisticRegression", solvers),
        "dask_ml.linear_model",
        lambda model, X, y: da.logaddexp(0, (1 - 2 * y) * line(model, X)).mean(),
    )


def kmeans():
    """There are no clusters to exploit, and both take the same steps from the same start."""
    start = np.random.default_rng(1).standard_normal((K, N_COLUMNS))
    steps = {"n_clusters": K, "init": start, "max_iter": STEPS, "tol": 0}

    def cost(model, X):
        centres = np.asarray(model.cluster_centers_)
        nearest = X.map_blocks(
            lambda X: cdist(centres, X, "sqeuclidean").min(axis=0), drop_axis=1, meta=np.empty(0)
        )
        return nearest.mean()

    return on_two_workers(
        lambda X, _: (X,),
        lambda: leastloss.KMeans(**steps),
        {"Lloyd": ("KMeans", steps)},
        "dask_ml.cluster",
        cost,
    )


def pca(solvers=("randomized",)):
    def unexplained(model, X):
        axes = np.asarray(model.components_)
        return X.map_blocks(lambda X: X - X @ axes.T @ axes, dtype=float).var(axis=0).sum()

    return on_two_workers(
        lambda X, _: (X / np.arange(1, N_COLUMNS + 1),),
        lambda: leastloss.PCA(5),
        {solver: ("PCA", {"n_components": 5, "svd_solver": solver}) for solver in solvers},
        "dask_ml.decomposition",
        unexplained,
    )


CASES = [
    Case("Least squares on two Dask workers", "20M x 20", least_squares, target=2),
    Case("Logistic regression on two Dask workers", "20M x 20", logistic, target=2),
    Case(f"k-means on two Dask workers, {STEPS} steps", f"20M x 20, k = {K}", kmeans, target=2),
    Case("PCA on two Dask workers", "20M x 20, 5 components", pca, target=2),
]
