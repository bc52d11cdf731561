"""Logistic regression and the linear support vector machine."""

from types import SimpleNamespace

import numpy as np
from scipy import sparse
from scipy.special import logsumexp
from sklearn.datasets import load_breast_cancer
from sklearn.feature_extraction.text import TfidfTransformer

from benchmarks.case import Case, Contest, Peer
from benchmarks.data import public
from leastloss import LinearSVC, LogisticRegression


def scores(model, X):
    return X @ np.atleast_2d(model.coef_).T + model.intercept_


def contest(model, X, y, peers, objective):
    size = X.data.nbytes + X.indices.nbytes if sparse.issparse(X) else X.nbytes
    return Contest(lambda: model.fit(X, y), peers, objective, input_bytes=size)


def logistic(X, y, C=np.inf, solvers=("lbfgs", "newton-cholesky"), once=False):
    def objective(model):
        z = scores(model, X)
        z = np.column_stack([0 * z, z]) if z.shape[1] == 1 else z
        loss = (logsumexp(z, axis=1) - z[np.arange(len(y)), y]).sum()
        return loss + (model.coef_**2).sum() / (2 * C)

    def peer(name, module, solver):
        def run(m):
            return m.LogisticRegression(C=C, solver=solver, max_iter=1000).fit(X, y)

        return Peer(name, module, run, once=once)

    peers = [peer(f"scikit-learn {solver}", "sklearn.linear_model", solver) for solver in solvers]
    peers.append(peer("scikit-learn-intelex", "sklearnex.linear_model", "lbfgs"))
    return contest(LogisticRegression(C=C), X, y, peers, objective)


def separable():
    """Unscored: we find the separating columns and make Firth's fit, and the peer has C=1."""
    X, y = load_breast_cancer(return_X_y=True)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    peer = Peer("scikit-learn", "sklearn.linear_model", lambda m: m.LogisticRegression().fit(X, y))
    return contest(LogisticRegression(), X, y, [peer], None)


def svm(X, y, loss, once=True):
    positives = np.unique(y) if y.max() > 1 else [1]
    signs = np.where(y[:, None] == positives, 1.0, -1.0)

    def objective(model):
        shortfalls = np.maximum(1 - signs * scores(model, X), 0)
        return (shortfalls ** (1 if loss == "hinge" else 2)).sum() + (model.coef_**2).sum() / 2

    def rehline(m):
        ones = np.ones((1, len(y)))
        return m.ReHLine_solver(np.column_stack([X, ones.T]), -signs.T, ones, verbose=0).beta

    peers = [
        Peer("liblinear", "sklearn.svm", lambda m: m.LinearSVC(loss=loss).fit(X, y), once=once)
    ]
    if loss == "hinge" and len(positives) == 1 and not sparse.issparse(X):
        peers.append(Peer("ReHLine", "rehline", rehline, once=once, answer=as_model))
    return contest(LinearSVC(loss=loss), X, y, peers, objective)


def as_model(beta):
    return SimpleNamespace(coef_=beta[:-1], intercept_=beta[-1])


def simulated(n, d, n_classes=2):
    """Gaussian columns, and classes drawn from a logistic model."""
    random = np.random.default_rng(0)
    X = random.standard_normal((n, d))
    utility = X @ random.normal(0, 1.5 / d**0.5, (d, n_classes)) + np.arange(n_classes) / 2
    return X, (utility + random.gumbel(size=utility.shape)).argmax(axis=1)


def scattered(n, d, density):
    """Uniform numbers at random places."""
    random = np.random.default_rng(0)
    X = sparse.csr_matrix(sparse.random(n, d, density, rng=random))
    z = X @ random.standard_normal(d)
    return X, (2 * (z - z.mean()) / z.std() + random.logistic(size=n) > 0).astype(int)


def documents(n, d, n_classes, length=100):
    """TF-IDF of words that follow Zipf's law. One in ten of the rarer ones leans to the class."""
    random = np.random.default_rng(0)
    y, words = random.integers(0, n_classes, n), (d ** random.random((n, length))).astype(int) - 1
    leans = (random.random(words.shape) < 0.1) & (words > 50)
    words = np.where(leans, (words - words % n_classes + y[:, None]) % d, words)
    places = np.repeat(np.arange(n), length), words.ravel()
    counts = sparse.csr_matrix((np.ones(words.size), places), (n, d))
    return TfidfTransformer().fit_transform(counts), y


def real(name):
    """Standardised, unless the columns share a unit, as the peers need to converge."""
    table = public(f"classify/{name}.parquet")
    X = table.drop("label", "split", strict=False).to_numpy(order="c").astype(np.float64)
    X = X / X.max() if name in ("a9a", "mnist5k") else (X - X.mean(axis=0)) / X.std(axis=0)
    return X, np.unique(table["label"], return_inverse=True)[1]


def all_three(name, size, data, solvers=("lbfgs",), once=False):
    return [
        Case(f"Logistic, C=1{name}", size, lambda: logistic(*data(), 1, solvers, once)),
        Case(f"Linear SVM, hinge{name}", size, lambda: svm(*data(), "hinge", once)),
        Case(f"Linear SVM, squared{name}", size, lambda: svm(*data(), "squared_hinge", once)),
    ]


def on_real(name, size, solvers=("lbfgs", "newton-cholesky")):
    return all_three(f", {name}", size, lambda: real(name), solvers, once=True)


CASES = [
    Case("Logistic", "1M x 50", lambda: logistic(*simulated(1_000_000, 50)), 4),
    Case("Logistic", "2M x 10", lambda: logistic(*simulated(2_000_000, 10)), 4),
    Case("Logistic, 5 classes", "200k x 23", lambda: logistic(*simulated(200_000, 23, 5))),
    Case("Logistic", "1,000 x 10", lambda: logistic(*simulated(1_000, 10)), 1),
    Case("Linear SVM, hinge", "200k x 50", lambda: svm(*simulated(200_000, 50), "hinge"), 5),
    Case(
        "Linear SVM, squared",
        "200k x 50",
        lambda: svm(*simulated(200_000, 50), "squared_hinge", once=False),
        5,
    ),
    Case("Linear SVM, hinge", "1,000 x 10", lambda: svm(*simulated(1_000, 10), "hinge", False), 1),
    Case(
        "Linear SVM, squared",
        "1,000 x 10",
        lambda: svm(*simulated(1_000, 10), "squared_hinge", once=False),
        1,
    ),
    *on_real("a9a", "49k x 123"),
    *on_real("letter", "20k x 16"),
    *on_real("magic", "19k x 10"),
    *on_real("spambase", "4,601 x 57"),
    *on_real("mnist5k", "5,000 x 784", solvers=["lbfgs"]),
    Case("Logistic, defaults, separable classes", "569 x 30", separable),
    *all_three("", "100 x 3", lambda: simulated(100, 3)),
    *all_three(", 5 classes", "1,000 x 10", lambda: simulated(1_000, 10, 5)),
    *all_three("", "200 x 2,000", lambda: simulated(200, 2_000)),
    *all_three("", "500 x 500", lambda: simulated(500, 500)),
    Case(
        "Logistic, C=1", "3,000 x 2,000", lambda: logistic(*simulated(3_000, 2_000), 1, ["lbfgs"])
    ),
    *all_three(", sparse, 5% filled", "5,000 x 500", lambda: scattered(5_000, 500, 0.05)),
    *all_three(", sparse text, 5 classes", "5,000 x 30,000", lambda: documents(5_000, 30_000, 5)),
]
