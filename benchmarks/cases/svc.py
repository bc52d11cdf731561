"""The support vector machine with a Gaussian kernel."""

from functools import cache

import numpy as np
from scipy.sparse import random_array
from sklearn.metrics.pairwise import rbf_kernel

from benchmarks.case import Case, Contest, Peer
from benchmarks.data import public
from leastloss import SVC

INTELEX, LIBSVM = ("scikit-learn-intelex", "sklearnex.svm"), ("scikit-learn", "sklearn.svm")


def simulated(n, d):
    """A curved boundary under noise, and 10,000 more rows to predict."""
    random = np.random.default_rng(0)
    X = random.standard_normal((n + 10_000, d))
    signal = X @ random.standard_normal(d) / np.sqrt(d) + X[:, 0] * X[:, 1]
    y = (signal + random.standard_normal(len(X)) / 2 > 0).astype(int)
    return X[:n], y[:n], X[n:], y[n:], {"C": 1.0, "gamma": 1 / d}


def many_classes(n, d, k):
    """Gaussian classes that overlap, and as many rows again to predict."""
    random, y = np.random.default_rng(0), np.arange(2 * n) % k
    X = random.standard_normal((2 * n, d)) + random.normal(0, 3 / np.sqrt(d), (k, d))[y]
    return X[:n], y[:n], X[n:], y[n:], {"C": 1.0, "gamma": 1 / d}


def sparse_fit(n, d, filled):
    X, y = random_array((n, d), density=filled, format="csr", rng=0), np.arange(n) % 2
    peer = Peer(*LIBSVM, lambda m: m.SVC(gamma=0.1).fit(X, y))
    return Contest(
        lambda: SVC(gamma=0.1).fit(X, y), [peer], lambda m: 1 / m.score(X, y), tolerance=0.01
    )


def real(name):
    """The published split if there is one, and otherwise a random fifth held out."""
    table = public(f"classify/{name}.parquet")
    X = table.drop("label", "split", strict=False).to_numpy().astype(float, order="C")
    y = np.unique(table["label"].to_numpy(), return_inverse=True)[1]
    if name == "a9a":
        seen = (table["split"] == "train").to_numpy()
        return X[seen], y[seen], X[~seen], y[~seen], {"C": 5.0, "gamma": 1 / 123}
    order = np.arange(len(y)) if name == "letter" else np.random.default_rng(0).permutation(len(y))
    seen, unseen = np.split(order, [len(y) * 4 // 5])
    X = X / 255 if name == "mnist5k" else (X - X.mean(axis=0)) / X.std(axis=0)
    return X[seen], y[seen], X[unseen], y[unseen], {"C": 10.0, "gamma": 1 / X.var(axis=0).sum()}


def fit(X, y, new, truth, settings, peers=(INTELEX,), once=False):
    def dual_objective(model):
        [coef], vectors = model.dual_coef_, model.support_vectors_
        parts = np.array_split(np.arange(len(coef)), 16)
        rows = (coef[p] @ rbf_kernel(vectors[p], vectors, settings["gamma"]) for p in parts)
        return sum(rows) @ coef / 2 - np.abs(coef).sum()

    def error_rate(model):
        return np.mean(model.predict(new) != truth)

    score, tolerance = (dual_objective, 1e-4) if y.max() == 1 else (error_rate, 0.03)
    return Contest(
        lambda: SVC(**settings).fit(X, y),
        [Peer(*peer, lambda m: m.SVC(**settings).fit(X, y), once=once) for peer in peers],
        score,
        input_bytes=X.nbytes,
        tolerance=tolerance,
    )


def predict(X, y, new, truth, settings, peers=(INTELEX,), rows=None):
    new, truth = new[:rows], truth[:rows]
    ours = SVC(**settings).fit(X, y)
    fitted = cache(lambda module: module.SVC(**settings).fit(X, y))  # while warming up
    return Contest(
        lambda: ours.predict(new),
        [Peer(*peer, lambda m: fitted(m).predict(new)) for peer in peers],
        lambda labels: np.mean(labels != truth),
        tolerance=0.03,
    )


BOTH = INTELEX, LIBSVM
CASES = [
    Case("Gaussian SVM, fit", "30k x 30", lambda: fit(*simulated(30_000, 30)), 2),
    Case("Gaussian SVM, predict 10k", "30k x 30", lambda: predict(*simulated(30_000, 30)), 2),
    Case("Gaussian SVM, fit, a9a", "33k x 123", lambda: fit(*real("a9a"), once=True)),
    Case("Gaussian SVM, fit, letter", "16k x 16", lambda: fit(*real("letter"), BOTH)),
    Case("Gaussian SVM, fit, MAGIC", "15k x 10", lambda: fit(*real("magic"))),
    Case("Gaussian SVM, fit, MNIST", "4k x 784", lambda: fit(*real("mnist5k"), BOTH)),
    Case("Gaussian SVM, fit, spambase", "3.7k x 57", lambda: fit(*real("spambase"), BOTH)),
    Case("Gaussian SVM, predict 4k, letter", "16k x 16", lambda: predict(*real("letter"))),
    Case("Gaussian SVM, predict 1k, MNIST", "4k x 784", lambda: predict(*real("mnist5k"))),
    Case("Gaussian SVM, fit", "1,000 x 10", lambda: fit(*simulated(1_000, 10), [LIBSVM]), 1),
    Case(
        "Gaussian SVM, predict one row",
        "1,000 x 10",
        lambda: predict(*simulated(1_000, 10), [LIBSVM], rows=1),
        1,
    ),
    Case(
        "Gaussian SVM, fit, 50 classes",
        "500 x 10",
        lambda: fit(*many_classes(500, 10, 50), [LIBSVM]),
    ),
    *(
        Case(
            f"Gaussian SVM, predict one row, {k} classes",
            f"{n:,} x {d:,}",
            lambda shape=(n, d, k): predict(*many_classes(*shape), [LIBSVM], rows=1),
        )
        for n, d, k in [(2_000, 10, 100), (500, 2_000, 5)]
    ),
    Case(
        "Gaussian SVM, fit, sparse, 5% filled", "1,000 x 200", lambda: sparse_fit(1000, 200, 0.05)
    ),
    Case(
        "Gaussian SVM, fit, sparse, 0.2% filled", "500 x 10k", lambda: sparse_fit(500, 10_000, 2e-3)
    ),
]
