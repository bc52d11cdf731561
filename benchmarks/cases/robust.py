"""Quantile and Huber regression, and clustered standard errors."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy.sparse import random_array

from benchmarks.case import Case, Contest, Peer
from benchmarks.data import public, regression
from leastloss import HuberRegressor, LinearRegression, QuantileRegressor

ALL = "pfn", "fn", "scikit-learn"


def residuals(model, X, y):
    return y - np.asarray(X @ np.ravel(model.coef_)) - np.ravel(model.intercept_)[0]


def quantile(X, y, q=0.5, peers=("pfn",), alpha=0, weights=None):
    def score(model):
        r = residuals(model, X, y)
        loss = np.average(np.maximum(q * r, (q - 1) * r), weights=weights)
        return loss + alpha * np.abs(model.coef_).sum()

    def pinball(method):
        def run(module):
            return module.QuantileRegressor(q, method).fit(X, y, weights)

        return Peer(f"pinball-qr {method}", "pinball", run)

    known = {
        "pfn": pinball("pfn"),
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
            lambda m: m.QuantileRegressor(quantile=q, alpha=alpha).fit(X, y, weights),
        ),
    }
    return Contest(
        lambda: QuantileRegressor(q, alpha=alpha).fit(X, y, weights),
        [known[name] for name in peers],
        score,
        input_bytes=8 * np.prod(X.shape),
    )


def huber(X, y, alpha=0, once=False):
    def score(model):
        sizes, coef = np.abs(residuals(model, X, y)), model.coef_
        clipped = np.minimum(sizes / (model.scale_ or 1e-300), 1.35)
        loss = model.scale_ * (1 - clipped**2) + 2 * clipped * sizes
        return loss.mean() + alpha * coef @ coef / len(y)

    peer = Peer(
        "scikit-learn",
        "sklearn.linear_model",
        lambda m: m.HuberRegressor(alpha=alpha).fit(X, y),
        once=once,
    )
    return Contest(
        lambda: HuberRegressor(alpha=alpha).fit(X, y),
        [peer],
        score,
        input_bytes=8 * np.prod(X.shape),
    )


def clustered(n_firms, n_years, d):
    X, y = regression(n_firms * n_years, d)
    groups = np.column_stack(np.divmod(np.arange(len(y)), n_years))

    def theirs(sm):
        model = sm.OLS(y, sm.add_constant(X))
        return model.fit(cov_type="cluster", cov_kwds={"groups": groups}).bse[1:]

    def ours():
        return LinearRegression(cov_type="cluster").fit(X, y, groups=groups).std_errors_

    peer = Peer("statsmodels", "statsmodels.api", theirs, once=True)
    return Contest(ours, [peer], np.sum, input_bytes=X.nbytes)


def weighted_frame(n, d):
    X, y = regression(n, d)
    return quantile(pd.DataFrame(X), y, weights=np.random.default_rng(1).lognormal(size=n))


def mostly_zero(n, d):
    X, y = regression(n, d)
    return X, np.abs(y) * (np.random.default_rng(1).random(n) < 0.3)


def sparse(n, d, density):
    X, random = random_array((n, d), density=density, format="csr", rng=0), np.random.default_rng(0)
    return X, X @ random.standard_normal(d) + random.standard_normal(n)


def heavy_tailed(n, d):
    X, y = regression(n, d)
    return X, y + np.random.default_rng(1).standard_t(2, n) * np.exp(X[:, 0] / 2)


def telescope():
    table = public("classify/magic.parquet").drop("label").to_numpy(order="c")
    return np.ascontiguousarray(table[:, 1:]), table[:, 0].copy()


CASES = [
    Case(
        "Quantile",
        "100k x 50",
        lambda: quantile(*regression(100_000, 50), peers=["pfn", "statsmodels"]),
        5,
    ),
    Case("Quantile", "1M x 10", lambda: quantile(*regression(1_000_000, 10)), 5),
    Case(
        "Quantile 0.95, heavy tails",
        "300k x 17",
        lambda: quantile(*heavy_tailed(300_000, 17), 0.95),
    ),
    Case("Quantile, MAGIC", "19k x 9", lambda: quantile(*telescope(), peers=["pfn", "fn"])),
    Case(
        "Quantile",
        "1,000 x 10",
        lambda: quantile(*regression(1_000, 10), peers=ALL),
    ),
    Case("Quantile", "100 x 3", lambda: quantile(*regression(100, 3), peers=ALL[1:])),
    Case("Quantile 0.999", "300k x 10", lambda: quantile(*regression(300_000, 10), 0.999)),
    Case(
        "Quantile, 70% zeros",
        "100k x 10",
        lambda: quantile(*mostly_zero(100_000, 10), peers=["fn"]),
    ),
    Case("Quantile, pandas, weights", "200k x 20", lambda: weighted_frame(200_000, 20)),
    Case(
        "Quantile, L1 penalty",
        "100 x 1,000",
        lambda: quantile(*regression(100, 1_000), peers=["scikit-learn"], alpha=0.05),
    ),
    Case("Huber", "100k x 50", lambda: huber(*regression(100_000, 50)), 4),
    Case("Huber", "1M x 10", lambda: huber(*regression(1_000_000, 10)), 4),
    Case("Huber, heavy tails", "300k x 17", lambda: huber(*heavy_tailed(300_000, 17))),
    Case("Huber, MAGIC", "19k x 9", lambda: huber(*telescope())),
    Case("Huber", "1,000 x 10", lambda: huber(*regression(1_000, 10)), 1),
    Case("Huber", "4,000 x 2,000", lambda: huber(*regression(4_000, 2_000), once=True)),
    Case("Huber", "220 x 200", lambda: huber(*regression(220, 200))),
    Case("Huber, L2 penalty", "100 x 1,000", lambda: huber(*regression(100, 1_000), alpha=0.05)),
    Case("Huber, sparse, 1% filled", "3,000 x 500", lambda: huber(*sparse(3_000, 500, 0.01))),
    Case("Least squares, errors clustered two ways", "1M x 10", lambda: clustered(5_000, 200, 10)),
]
