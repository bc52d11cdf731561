"""Principal components."""

import numpy as np
import polars as pl
import sklearn
from scipy.sparse import csr_array

from benchmarks.case import Case, Contest, Peer
from benchmarks.data import public
from leastloss import PCA

# The peers at their quickest: they skip checks that we still make.
sklearn.set_config(assume_finite=True, skip_parameter_validation=True)

LIBRARIES = {"scikit-learn": "sklearn", "scikit-learn-intelex": "sklearnex"}


def factors(n, d, dtype=np.float64):
    """Up to 40 hidden factors of falling strength, under noise."""
    random = np.random.default_rng(0)
    count = min(d // 2, 40)
    loadings = random.standard_normal((count, d)) / np.arange(1, count + 1)[:, None]
    X = random.standard_normal((n, d), dtype)
    X += random.standard_normal((n, count), dtype) @ (3 * loadings).astype(dtype)
    return X


def real(name, dtype=np.float64):
    table = public(f"classify/{name}.parquet")
    return table.drop("label").cast(pl.Float64).to_numpy(order="c").astype(dtype)


def variance_left(X):
    some = np.array(X[:: len(X) // 100_000 + 1], np.float64)
    some -= some.mean(axis=0)

    def score(model):
        axes = np.linalg.qr(np.asarray(model.components_, np.float64).T)[0]
        return 1 - ((some @ axes) ** 2).sum() / (some**2).sum()

    return score


def fit(X, wanted, solvers=("covariance_eigh",)):
    def peer(name, solver):
        def run(module):
            return module.PCA(wanted, svd_solver=solver, random_state=0).fit(X)

        return Peer(f"{name} ({solver})", f"{LIBRARIES[name]}.decomposition", run)

    # Intel's version has only the covariance solver of its own.
    peers = [peer("scikit-learn", solver) for solver in solvers]
    if "covariance_eigh" in solvers:
        peers.append(peer("scikit-learn-intelex", "covariance_eigh"))
    return Contest(lambda: PCA(wanted).fit(X), peers, variance_left(X), input_bytes=X.nbytes)


def word_counts(n, d, length):
    """Texts whose words follow Zipf's law."""
    shares = 1 / np.arange(1, d + 1)
    words = np.random.default_rng(0).choice(d, n * length, p=shares / shares.sum())
    cells = np.repeat(np.arange(n, dtype=np.int32), length), words.astype(np.int32)
    return csr_array((np.ones(n * length), cells), (n, d))


def sparse_fit(X, count):
    def run(module):
        return module.PCA(count, random_state=0).fit(X)

    return Contest(
        lambda: PCA(count).fit(X),
        [Peer("scikit-learn (arpack)", "sklearn.decomposition", run)],
        lambda model: 1 - model.explained_variance_ratio_.sum(),
    )


def inverse(X, count):
    from sklearn import decomposition

    ours, theirs = PCA(count).fit(X), decomposition.PCA(count).fit(X)
    scores = ours.transform(X)
    peer = Peer("scikit-learn", "sklearn", lambda _: theirs.inverse_transform(scores))
    return Contest(lambda: ours.inverse_transform(scores), [peer])


def transform(n, d, count, order="C"):
    X = factors(max(n, 1000), d)
    rows, models = np.asarray(X[:n], order=order), {}

    def scores(kind):
        if kind not in models:  # fitted while warming up
            models[kind] = kind(count).fit(X)
        return models[kind].transform(rows)

    peers = [
        Peer(name, f"{package}.decomposition", lambda module: scores(module.PCA))
        for name, package in LIBRARIES.items()
    ]
    return Contest(
        lambda: scores(PCA), peers, lambda found: 1 / np.mean(found**2), input_bytes=rows.nbytes
    )


FIVE, M, SINGLE = "PCA, 5 components", 1_000_000, np.float32
EITHER, ITERATIVE = ("covariance_eigh", "randomized"), ("randomized", "arpack")
CASES = [
    Case(FIVE, "1M x 50", lambda: fit(factors(M, 50), 5), target=2),
    Case(FIVE, "2M x 10", lambda: fit(factors(2 * M, 10), 5), target=2),
    Case(f"{FIVE}, float32", "1M x 50", lambda: fit(factors(M, 50, SINGLE), 5), target=2),
    Case(f"{FIVE}, float32", "2M x 10", lambda: fit(factors(2 * M, 10, SINGLE), 5), target=2),
    Case(FIVE, "1,000 x 10", lambda: fit(factors(1000, 10), 5), target=1),
    Case(FIVE, "100k x 23", lambda: fit(factors(100_000, 23), 5)),
    Case(f"{FIVE}, letter", "20,000 x 16", lambda: fit(real("letter"), 5)),
    Case(f"{FIVE}, MNIST", "5,000 x 784", lambda: fit(real("mnist5k"), 5, EITHER)),
    Case(f"{FIVE}, MNIST, float32", "5,000 x 784", lambda: fit(real("mnist5k", SINGLE), 5, EITHER)),
    Case("PCA, 95% of the variance, MNIST", "5,000 x 784", lambda: fit(real("mnist5k"), 0.95)),
    Case(f"{FIVE}, wide", "1,000 x 10,000", lambda: fit(factors(1000, 10_000), 5, ITERATIVE)),
    Case(f"{FIVE}, square", "4,000 x 4,000", lambda: fit(factors(4000, 4000), 5, ITERATIVE)),
    Case(
        "PCA, 95% of the variance, wide",
        "300 x 5,000",
        lambda: fit(factors(300, 5000), 0.95, ["full"]),
    ),
    Case(
        "PCA, 95% of the variance, float32",
        "20k x 200",
        lambda: fit(factors(20_000, 200, SINGLE), 0.95),
    ),
    Case("PCA, 1 component", "500k x 1", lambda: fit(factors(500_000, 1), 1)),
    Case(
        f"{FIVE}, word counts", "50k x 5,000", lambda: sparse_fit(word_counts(50_000, 5_000, 30), 5)
    ),
    Case(
        f"{FIVE}, word counts",
        "2,000 x 20,000",
        lambda: sparse_fit(word_counts(2_000, 20_000, 80), 5),
    ),
    Case(
        "PCA, inverse of 2, float32", "100k x 20", lambda: inverse(factors(100_000, 20, SINGLE), 2)
    ),
    Case(
        "PCA, transform to 5, Fortran order",
        "100k x 20",
        lambda: transform(100_000, 20, 5, order="F"),
    ),
    Case("PCA, transform to 5", "1M x 50", lambda: transform(M, 50, 5)),
    Case("PCA, transform to 5", "one row of 10", lambda: transform(1, 10, 5), target=1),
]
