"""Quantile and Huber regression."""

from types import SimpleNamespace

import numpy as np

from benchmarks.case import Case, Contest, Peer
from benchmarks.data import public, regression
from leastloss import HuberRegressor, QuantileRegressor


def residuals(model, X, y):
    return y - X @ np.ravel(model.coef_) - np.ravel(model.intercept_)[0]


def quantile(X, y, q=0.5, slow=()):
    def score(model):
        r = residuals(model, X, y)
        return np.maximum(q * r, (q - 1) * r).mean()

    def pinball(method):
        return Peer(
            f"pinball-qr {method}", "pinball", lambda m: m.QuantileRegressor(q, method).fit(X, y)
        )

    peers = {
        "fn": pinball("fn"),
        "statsmodels": Peer(
            "statsmodels",
            "statsmodels.api",
            lambda sm: sm.QuantReg(y, sm.add_constant(X)).fit(q).params,
            once=True,
            answer=lambda params: SimpleNamespace(intercept_=params[0], coef_=params[1:]),
        ),
        "scikit-learn": Peer(
            "scikit-learn",
            "sklearn.linear_model",
            lambda m: m.QuantileRegressor(quantile=q, alpha=0).fit(X, y),
        ),
    }
    chosen = [pinball("pfn"), *(peers[name] for name in slow)]
    return Contest(lambda: QuantileRegressor(q).fit(X, y), chosen, score, input_bytes=X.nbytes)


def huber(X, y):
    def score(model):
        z = np.abs(residuals(model, X, y)) / model.scale_
        return model.scale_ * (1 + np.where(z < 1.35, z * z, 2.7 * z - 1.35**2).mean())

    peer = Peer(
        "scikit-learn", "sklearn.linear_model", lambda m: m.HuberRegressor(alpha=0).fit(X, y)
    )
    return Contest(lambda: HuberRegressor().fit(X, y), [peer], score, input_bytes=X.nbytes)


def heavy_tailed(n, d):
    X, y = regression(n, d)
    return X, y + np.random.default_rng(1).standard_t(2, n) * np.exp(X[:, 0] / 2)


def telescope():
    table = public("classify/magic.parquet").drop("label").to_numpy(order="c")
    return np.ascontiguousarray(table[:, 1:]), table[:, 0].copy()


CASES = [
    Case(
        "Quantile", "100k x 50", lambda: quantile(*regression(100_000, 50), slow=["statsmodels"]), 5
    ),
    Case("Quantile", "1M x 10", lambda: quantile(*regression(1_000_000, 10)), 5),
    Case(
        "Quantile 0.95, heavy tails",
        "300k x 17",
        lambda: quantile(*heavy_tailed(300_000, 17), 0.95),
    ),
    Case("Quantile, MAGIC", "19k x 9", lambda: quantile(*telescope(), slow=["fn"])),
    Case(
        "Quantile",
        "1,000 x 10",
        lambda: quantile(*regression(1_000, 10), slow=["fn", "scikit-learn"]),
    ),
    Case("Huber", "100k x 50", lambda: huber(*regression(100_000, 50)), 4),
    Case("Huber", "1M x 10", lambda: huber(*regression(1_000_000, 10)), 4),
    Case("Huber, heavy tails", "300k x 17", lambda: huber(*heavy_tailed(300_000, 17))),
    Case("Huber, MAGIC", "19k x 9", lambda: huber(*telescope())),
    Case("Huber", "1,000 x 10", lambda: huber(*regression(1_000, 10)), 1),
]
