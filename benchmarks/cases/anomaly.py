"""The robust Gaussian detector: fit, then score the same rows."""

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.case import Case, Contest, Peer
from benchmarks.data import public
from leastloss import GaussianDetector


def detection(X, truth, min_cov_det=False):
    def fit_and_score(detector):
        return detector.fit(X).score_samples(X)

    peers = [
        Peer(
            "scikit-learn IsolationForest",
            "sklearn.ensemble",
            lambda m: fit_and_score(m.IsolationForest(n_jobs=-1, random_state=0)),
            once=len(X) > 200_000,
        )
    ]
    if min_cov_det:  # at a million rows it takes minutes
        peers.append(
            Peer(
                "scikit-learn MinCovDet",
                "sklearn.covariance",
                lambda m: -m.MinCovDet(random_state=0).fit(X).mahalanobis(X),
                once=True,
            )
        )
    return Contest(
        lambda: fit_and_score(GaussianDetector()),
        peers,
        lambda scores: 1 / roc_auc_score(truth, -scores),
        input_bytes=X.nbytes,
        tolerance=1e-3,
    )


def planted(n, d, shape=lambda X: X):
    """Correlated columns, and one row in fifty with a cell that is six deviations out."""
    random = np.random.default_rng(0)
    X = random.standard_normal((n, d)) + random.standard_normal((n, 1))
    rows = np.flatnonzero(truth := random.random(n) < 0.02)
    X[rows, random.integers(0, d, len(rows))] += 6
    return shape(X), truth


def skewed_with_gaps(X):
    X[:, ::2] = np.exp(X[:, ::2] / 2)
    X[np.random.default_rng(1).random(X.shape) < 0.01] = np.nan
    return X


def labelled(name):
    table = public(f"anomaly/{name}.parquet")
    return table.drop("label").to_numpy(order="c").astype(float), table["label"].to_numpy() == 1


WORK = "Robust Gaussian"
CASES = [
    Case(WORK, "50k x 10", lambda: detection(*planted(50_000, 10), min_cov_det=True), 5),
    Case(WORK, "1M x 20", lambda: detection(*planted(1_000_000, 20)), 5),
    Case(
        f"{WORK}, skewed with gaps",
        "150k x 13",
        lambda: detection(*planted(150_000, 13, skewed_with_gaps)),
    ),
    Case(f"{WORK}, shuttle", "49k x 9", lambda: detection(*labelled("shuttle"))),
    Case(f"{WORK}, musk", "3k x 166", lambda: detection(*labelled("musk"))),
    Case(WORK, "5,000 x 500", lambda: detection(*planted(5_000, 500))),
    Case(WORK, "1,000 x 10", lambda: detection(*planted(1_000, 10), min_cov_det=True), 1),
]
