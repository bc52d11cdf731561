"""k-means: Lloyd's steps from one start, the default fit, and prediction."""

from functools import cache, partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
from scipy.sparse import random_array
from sklearn.metrics import pairwise_distances_argmin

from benchmarks.case import Case, Contest, Peer
from benchmarks.data import public
from leastloss.estimators.kmeans import KMeans


def blobs(n, d, k, dtype=np.float64, apart=1.0):
    """k unit Gaussians, whose centres have this spread. With 0 there are no clusters to exploit."""
    random = np.random.default_rng(0)
    centres = apart * random.standard_normal((k, d), dtype)
    return random.standard_normal((n, d), dtype) + centres[random.integers(k, size=n)], k


def real(name, k):
    return public(name).drop("label").cast(pl.Float64).to_numpy(order="c"), k


def cost(X, centres):
    X, centres = np.asarray(X, np.float64), np.asarray(centres, np.float64)
    return ((X - centres[pairwise_distances_argmin(X, centres)]) ** 2).sum()


def contest(X, run, score, *, also=(), tolerance=1e-6):
    """`run` takes a KMeans class."""
    once = X.size > 1e6
    peers = [
        Peer("scikit-learn-intelex", "sklearnex.cluster", lambda m: run(m.KMeans), once=once),
        Peer("scikit-learn", "sklearn.cluster", lambda m: run(m.KMeans), once=once),
    ]
    return Contest(
        lambda: run(KMeans), [*peers, *also], score, input_bytes=X.nbytes, tolerance=tolerance
    )


def steps(X, k):
    def with_faiss(faiss):
        model = faiss.Kmeans(X.shape[1], k, niter=20, max_points_per_centroid=len(X))
        model.train(X, init_centroids=X[:k])
        return SimpleNamespace(cluster_centers_=model.centroids)

    is_single = X.dtype == np.float32
    return contest(
        X,
        lambda kind: kind(k, init=X[:k].copy(), n_init=1, max_iter=20, tol=0).fit(X),
        lambda model: cost(X, model.cluster_centers_),
        also=[Peer("faiss", "faiss", with_faiss, once=True)] if is_single else [],
        tolerance=1e-4 if is_single else 1e-6,  # the peers' rounding moves rows across borders
    )


def default(X, k):
    return contest(
        X,
        lambda kind: kind(k, random_state=0).fit(X),
        lambda model: cost(X, model.cluster_centers_),
    )


def published():
    """Each set once, against ten restarts. The score is the worst ratio to the best known cost."""
    sets = []
    for name, _, k, _, best in public("clustering/reference.csv").iter_rows():
        table = public(f"clustering/{name}.{'parquet' if 'birch' in name else 'csv'}")
        sets.append((table.select("x", "y").cast(pl.Float64).to_numpy(order="c"), k, best))

    def worst(kind, **options):
        return max(kind(k, random_state=0, **options).fit(X).inertia_ / best for X, k, best in sets)

    peer = Peer("scikit-learn", "sklearn.cluster", lambda m: worst(m.KMeans, n_init=10), once=True)
    return Contest(lambda: worst(KMeans), [peer], float)


def predict(n, d, k):
    X, _ = blobs(max(n, 1000), d, k)
    rows, centres, models = X[:n], X[:k].copy(), {}

    def predicted(kind):
        if kind not in models:  # fitted while warming up, to rows that leave the centres in place
            models[kind] = kind(k, init=centres, n_init=1).fit(np.vstack([centres, centres]))
        return models[kind].predict(rows)

    peers = [
        Peer("scikit-learn-intelex", "sklearnex.cluster", lambda m: predicted(m.KMeans)),
        Peer("scikit-learn", "sklearn.cluster", lambda m: predicted(m.KMeans)),
    ]
    return Contest(
        lambda: predicted(KMeans),
        peers,
        lambda labels: ((rows - centres[labels]) ** 2).sum() + 1,
        input_bytes=rows.nbytes,
    )


def over_seeds(X, k):
    """A single seed's cost is partly luck, so the score is the mean of ten."""
    return contest(
        X,
        lambda kind: [kind(k, random_state=seed).fit(X) for seed in range(10)],
        lambda models: np.mean([cost(X, model.cluster_centers_) for model in models]),
    )


def beside_scikit_learn(run, score=None):
    peer = Peer("scikit-learn", "sklearn.cluster", lambda m: run(m.KMeans))
    return Contest(lambda: run(KMeans), [peer], score, tolerance=1e-3)


def fit_as_given(X, k, weights=None):
    return beside_scikit_learn(
        lambda kind: kind(k, random_state=0).fit(X, sample_weight=weights),
        lambda model: model.inertia_,
    )


def use(method, X, k):
    """A method of two models with the same centres."""
    centres = KMeans(k, random_state=0).fit(X[: 10 * k]).cluster_centers_
    fitted = cache(lambda kind: kind(k, init=centres, n_init=1).fit(X[: 10 * k]))
    return beside_scikit_learn(lambda kind: getattr(fitted(kind), method)(X))


def sparse(n, d, filled):
    return random_array((n, d), density=filled, format="csr", rng=0)


def weighted_frame():
    X, k = blobs(30_000, 20, 8)
    return fit_as_given(pd.DataFrame(X), k, np.random.default_rng(0).random(len(X)))


def on_blobs(fit, *shape):
    return fit(*blobs(*shape))


STEPS, FIT, M = "k-means, 20 Lloyd steps", "k-means, default fit", 1_000_000
SHAPES = {
    "1M x 2, k=100": (M, 2, 100),
    "1M x 16, k=64": (M, 16, 64),
    "200k x 128, k=256": (200_000, 128, 256),
}
CASES = [
    *(
        Case(f"{work}, {dtype}", size, partial(on_blobs, fit, *shape, dtype, apart), target)
        for work, fit, apart, target in [
            (f"{STEPS} on blobs", steps, 1, 2),
            (f"{STEPS} on noise", steps, 0, 2),
            (FIT, default, 1, 3),
        ]
        for dtype in ("float32", "float64")
        for size, shape in SHAPES.items()
    ),
    Case(FIT, "1,000 x 10, k=8", lambda: default(*blobs(1000, 10, 8)), target=1),
    Case(f"{FIT}, ten seeds", "1,000 x 10, k=8", lambda: over_seeds(*blobs(1000, 10, 8)), target=1),
    Case(f"{FIT}, ten seeds", "300 x 5, k=8", lambda: over_seeds(*blobs(300, 5, 8)), target=1),
    Case(FIT, "10k x 3, k=1,000", lambda: fit_as_given(blobs(10_000, 3, 1)[0], 1000)),
    Case(f"{FIT}, pandas, weights", "30k x 20, k=8", weighted_frame),
    *(
        Case(
            f"{FIT}, sparse, {filled:.1%} filled",
            "5,000 x 2,000, k=10",
            lambda filled=filled: fit_as_given(sparse(5000, 2000, filled), 10),
        )
        for filled in (0.05, 0.005)
    ),
    Case(
        f"{FIT}, MNIST", "5,000 x 784, k=10", lambda: default(*real("classify/mnist5k.parquet", 10))
    ),
    Case(
        f"{FIT}, letter", "20,000 x 16, k=26", lambda: default(*real("classify/letter.parquet", 26))
    ),
    Case(f"{FIT}, against ten restarts", "ten published sets", published, target=1),
    Case("k-means, predict", "1M x 16, k=64", lambda: predict(M, 16, 64)),
    Case("k-means, predict", "one row of 10", lambda: predict(1, 10, 8), target=1),
    Case("k-means, predict", "2,000 x 500, k=10", lambda: use("predict", *blobs(2000, 500, 10))),
    Case(
        "k-means, predict, sparse, 5% filled",
        "20k x 200, k=10",
        lambda: use("predict", sparse(20_000, 200, 0.05), 10),
    ),
    Case("k-means, score", "50k x 100, k=3", lambda: use("score", *blobs(50_000, 100, 3))),
]
