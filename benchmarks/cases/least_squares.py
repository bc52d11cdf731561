"""Least squares, ridge and scaling."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import sklearn
from scipy.sparse import random_array

from benchmarks.case import Case, Contest, Peer
from benchmarks.data import public, regression
from leastloss import LinearRegression, Ridge, Scaler

# The peers at their quickest: they skip checks that we still make.
sklearn.set_config(assume_finite=True, skip_parameter_validation=True)


def both(module, run):
    """scikit-learn, and Intel's version of the same module."""
    return [
        Peer("scikit-learn-intelex", f"sklearnex.{module}", run),
        Peer("scikit-learn", f"sklearn.{module}", run),
    ]


def objective(X, y, weights=None, alpha=0.0):
    def score(model):
        coef = np.asarray(model.coef_, np.float64)
        residuals = y - X @ coef - model.intercept_
        return np.average(residuals**2, weights=weights) + alpha * (coef @ coef) / len(y)

    return score


def fit(X, y, weights=None, *, form=np.asarray, score=None, also=()):
    given = form(X)

    def fitted(model):
        return model.fit(given, y, sample_weight=weights)

    peers = [
        *both("linear_model", lambda m: fitted(m.LinearRegression())),
        # A negligible penalty is scikit-learn's quickest way to least squares.
        Peer("scikit-learn Ridge(1e-8)", "sklearn.linear_model", lambda m: fitted(m.Ridge(1e-8))),
    ]
    return Contest(
        lambda: fitted(LinearRegression()),
        [*peers, *also],
        score or objective(X, y, weights),
        input_bytes=X.nbytes,
    )


def statsmodels(X, y, once=False, **options):
    """Its errors are computed on demand, so they are asked for."""
    design = np.column_stack([np.ones(len(X)), X])

    def run(sm):
        found = sm.OLS(y, design, hasconst=True).fit(**options)
        params, errors = found.params, found.bse
        return SimpleNamespace(intercept_=params[0], coef_=params[1:], std_errors_=errors[1:])

    return Peer("statsmodels", "statsmodels.api", run, once=once)


def with_statsmodels(X, y):
    return fit(X, y, also=[statsmodels(X, y, once=True)])


def weighted(X, y):
    return fit(X, y, np.random.default_rng(1).uniform(0.1, 2, len(y)))


def wide(n, d):
    """Every contender fits the rows exactly, so the score is the error on as many new ones."""
    X, y = regression(2 * n, d)
    return fit(X[:n], y[:n], score=objective(X[n:], y[n:]))


def dummies(n, factors, levels):
    """Every level has its column, so each factor repeats the intercept."""
    random = np.random.default_rng(0)
    X = np.eye(levels)[random.integers(levels, size=(n, factors))].reshape(n, -1)
    y = X @ random.standard_normal(X.shape[1]) + random.standard_normal(n)
    return fit(X, y)


def real(name, target):
    numbers = public(name).select(pl.selectors.numeric()).cast(pl.Float64).fill_null(0)
    X, y = numbers.drop(target).to_numpy(order="c"), numbers[target].to_numpy()
    return fit(X, y)


def hc3(X, y):
    return Contest(
        lambda: LinearRegression(cov_type="hc3").fit(X, y),
        [statsmodels(X, y, cov_type="HC3")],
        objective(X, y),
        input_bytes=X.nbytes,
    )


def ridge(X, y, alpha=10.0):
    return Contest(
        lambda: Ridge(alpha).fit(X, y),
        both("linear_model", lambda m: m.Ridge(alpha).fit(X, y)),
        objective(X, y, alpha=alpha),
        input_bytes=X.nbytes,
    )


def sparse(n, d, density):
    X, random = random_array((n, d), density=density, format="csr", rng=0), np.random.default_rng(0)
    return X, X @ random.standard_normal(d) + random.standard_normal(n)


def sparse_fit(name, n, d, density, alpha=0.0):
    """The peer iterates, and stops at its default tolerance."""
    X, y = sparse(n, d, density)
    ours = {"Ridge": Ridge, "LinearRegression": LinearRegression}[name]
    peer = Peer("scikit-learn", "sklearn.linear_model", lambda m: getattr(m, name)().fit(X, y))
    return Contest(lambda: ours().fit(X, y), [peer], objective(X, y, alpha=alpha))


def ridge_by_leave_one_out(n, d):
    """Both try the same penalties, and are scored on new rows."""
    X_all, y_all = regression(2 * n, d)
    X, y = X_all[:n], y_all[:n]
    alphas = Ridge("auto").fit(X, y).alphas_
    return Contest(
        lambda: Ridge("auto").fit(X, y),
        [Peer("scikit-learn", "sklearn.linear_model", lambda m: m.RidgeCV(alphas).fit(X, y))],
        objective(X_all[n:], y_all[n:]),
        input_bytes=X.nbytes,
    )


def ridge_auto(X, y):
    """Unscored: the peer tries its default three penalties, and we try dozens."""
    peer = Peer("scikit-learn", "sklearn.linear_model", lambda m: m.RidgeCV().fit(X, y))
    return Contest(lambda: Ridge("auto").fit(X, y), [peer], input_bytes=X.nbytes)


def scale(X, _):
    return Contest(
        lambda: Scaler().fit_transform(X),
        [
            Peer(
                "scikit-learn",
                "sklearn.preprocessing",
                lambda m: m.StandardScaler().fit_transform(X),
            )
        ],
        input_bytes=X.nbytes,
    )


def scaled(X):
    """The scalers are fitted beforehand."""
    from sklearn.preprocessing import StandardScaler

    ours, theirs = Scaler().fit(X), StandardScaler().fit(X)
    peer = Peer("scikit-learn", "sklearn", lambda _: theirs.transform(X))
    return Contest(lambda: ours.transform(X), [peer])


def predict(n, d, dtype=np.float64, form=np.asarray):
    X, y = regression(max(n, 1000), d, dtype)
    rows, models = form(X[:n]), {}

    def predicted(kind):
        if kind not in models:  # fitted while warming up
            models[kind] = kind().fit(form(X), y)
        return models[kind].predict(rows)

    return Contest(
        lambda: predicted(LinearRegression),
        both("linear_model", lambda m: predicted(m.LinearRegression)),
        (lambda fitted: np.mean((y[:n] - fitted) ** 2)) if d < len(X) else None,  # or it is 0
        input_bytes=X[:n].nbytes,
    )


def named(X):
    return pd.DataFrame(X).add_prefix("x")


FIT, M, SINGLE = "Least squares", 1_000_000, np.float32
THIN = "sparse, 0.5% filled"
CASES = [
    Case(FIT, "1M x 50", lambda: with_statsmodels(*regression(M, 50)), target=2),
    Case(FIT, "2M x 10", lambda: fit(*regression(2 * M, 10)), target=2),
    Case(FIT, "1,000 x 10", lambda: fit(*regression(1000, 10)), target=1),
    Case(FIT, "300k x 37", lambda: fit(*regression(300_000, 37))),
    Case(FIT, "20k x 500", lambda: fit(*regression(20_000, 500))),
    Case(f"{FIT}, float32", "500k x 30", lambda: fit(*regression(500_000, 30, SINGLE))),
    Case(
        f"{FIT}, Fortran order",
        "500k x 20",
        lambda: fit(*regression(500_000, 20), form=np.asfortranarray),
    ),
    Case(f"{FIT}, pandas", "500k x 20", lambda: fit(*regression(500_000, 20), form=pd.DataFrame)),
    Case(f"{FIT}, Polars", "500k x 20", lambda: fit(*regression(500_000, 20), form=pl.DataFrame)),
    Case(f"{FIT}, weights", "500k x 20", lambda: weighted(*regression(500_000, 20))),
    Case(f"{FIT}, wide", "300 x 2,000", lambda: wide(300, 2000)),
    Case(f"{FIT}, collinear dummies", "200k x 40", lambda: dummies(200_000, 5, 8)),
    Case(f"{FIT}, Ames' numbers", "2,930 x 38", lambda: real("regression/ames.csv", "price")),
    Case(f"{FIT}, HC3 errors", "200k x 20", lambda: hc3(*regression(200_000, 20))),
    Case(f"{FIT}, predict", "1M x 20", lambda: predict(M, 20)),
    Case(f"{FIT}, predict", "one row of 10", lambda: predict(1, 10), target=1),
    Case(f"{FIT}, predict", "100k x 20", lambda: predict(100_000, 20)),
    Case(f"{FIT}, predict, float32", "5,000 x 784", lambda: predict(5_000, 784, SINGLE)),
    Case(f"{FIT}, predict, pandas", "100k x 20", lambda: predict(100_000, 20, form=named)),
    Case(f"{FIT}, predict, Polars", "100k x 20", lambda: predict(100_000, 20, form=pl.DataFrame)),
    Case(f"{FIT}, predict, Polars", "200 x 2,000", lambda: predict(200, 2_000, form=pl.DataFrame)),
    Case(
        f"{FIT}, {THIN}",
        "5,000 x 2,000",
        lambda: sparse_fit("LinearRegression", 5_000, 2_000, 0.005),
    ),
    Case("Ridge", "500k x 50", lambda: ridge(*regression(500_000, 50))),
    Case("Ridge", "10M x 2", lambda: ridge(*regression(10 * M, 2))),
    Case("Ridge", "3,000 x 2,000", lambda: ridge(*regression(3_000, 2_000))),
    Case("Ridge, float32", "200 x 2,000", lambda: ridge(*regression(200, 2_000, SINGLE))),
    Case(f"Ridge, {THIN}", "5,000 x 2,000", lambda: sparse_fit("Ridge", 5_000, 2_000, 0.005, 1)),
    Case(
        "Ridge, sparse, 5% filled",
        "5,000 x 2,000",
        lambda: sparse_fit("Ridge", 5_000, 2_000, 0.05, 1),
    ),
    Case(
        "Ridge, sparse, 0.05% filled",
        "50k x 50k",
        lambda: sparse_fit("Ridge", 50_000, 50_000, 5e-4, 1),
    ),
    Case("Ridge, alpha by leave-one-out", "50k x 30", lambda: ridge_by_leave_one_out(50_000, 30)),
    Case("Ridge, penalty chosen", "500k x 1", lambda: ridge_auto(*regression(500_000, 1))),
    Case("Ridge, penalty chosen", "1,000 x 1,000", lambda: ridge_auto(*regression(1_000, 1_000))),
    Case("Scaler, fit and transform", "1M x 20", lambda: scale(*regression(M, 20))),
    Case("Scaler, transform", "2M x 3", lambda: scaled(regression(2 * M, 3)[0])),
    Case("Scaler, transform", "3,000 x 2,000", lambda: scaled(regression(3_000, 2_000)[0])),
    Case(
        "Scaler, transform, pandas", "100k x 20", lambda: scaled(named(regression(100_000, 20)[0]))
    ),
]
