"""Simulated tables for the commands, as frames of n rows."""

import numpy as np
import polars as pl

LEVELS = {"area": 20, "kind": 5, "shop": 8}
FAULTY = 0.02  # of the rows of `readings`


def sales(n):
    """An id, twelve numbers, three categories and a price."""
    random = np.random.default_rng(0)
    X, codes = random.normal(50, 10, (n, 12)).round(3), _codes(n, random)
    price = 500 + X @ random.uniform(0, 2, 12) + 3 * sum(codes.values()) + random.normal(0, 20, n)
    return _frame(X, codes).with_columns(price=price.round(2))


def offers(n):
    """As `sales`, but telling only whether the price is among the highest third."""
    price = pl.col("price")
    dear = pl.when(price > price.quantile(2 / 3)).then(pl.lit("yes")).otherwise(pl.lit("no"))
    return sales(n).with_columns(dear=dear).drop("price")


def customers(n):
    """Thirteen numbers in six groups, and three categories."""
    random = np.random.default_rng(0)
    X = random.normal(50, 12, (6, 13))[random.integers(0, 6, n)] + random.normal(0, 8, (n, 13))
    return _frame(X.round(3), _codes(n, random))


def readings(n):
    """Thirteen correlated numbers and three categories. A faulty row has one cell far out."""
    random = np.random.default_rng(0)
    X = random.normal(50, 7, (n, 13)) + random.normal(0, 7, (n, 1))
    faulty = random.choice(n, round(FAULTY * n), replace=False)
    X[faulty, random.integers(0, 13, len(faulty))] += 70
    return _frame(X.round(3), _codes(n, random))


def orders(pairs):
    """A shop's log of these pairs of customer and product."""
    random, n = np.random.default_rng(0), len(pairs)
    seconds = np.sort(random.integers(1_600_000_000, 1_700_000_000, n))
    return pl.select(
        order=pl.int_range(10**8, 10**8 + n),
        time=pl.from_epoch(pl.Series(seconds)).dt.to_string("%Y-%m-%d %H:%M:%S"),
        customer=_labels("customer", pairs[:, 0]),
        product=_labels("product", pairs[:, 1]),
        shop=_labels("shop", random.integers(0, 8, n)),
        paid=pl.Series(random.lognormal(3, 1, n).round(2)),
    )


def prices(n_days, n_stocks):
    """Daily bars of stocks whose expected returns drift slowly, so that momentum works."""
    random, shape = np.random.default_rng(0), (n_days, n_stocks)
    waves = np.sin(np.arange(n_days)[:, None] / 300 + random.uniform(0, 2 * np.pi, n_stocks))
    close = 100 * np.exp(random.normal(6e-4 * waves, 0.015).cumsum(axis=0))
    bars = {"open": random.normal(1, 0.005, shape), "high": 1.01, "low": 0.99, "close": 1}
    days = np.busday_offset("2010-01-04", np.arange(n_days))
    return pl.DataFrame(
        {"date": days.repeat(n_stocks), "ticker": _labels("S", np.tile(range(n_stocks), n_days))}
        | {name: (close * factor).round(2).ravel() for name, factor in bars.items()}
        | {"volume": random.integers(10**5, 10**7, close.size)}
    )


def _codes(n, random):
    return {name: random.integers(0, k, n) for name, k in LEVELS.items()}


def _labels(name, codes):
    return name + " " + pl.Series(codes).cast(pl.String)


def _frame(X, codes):
    numbers = pl.DataFrame(X, [f"x{j}" for j in range(X.shape[1])], orient="row")
    labels = {name: _labels(name, code) for name, code in codes.items()}
    return numbers.with_columns(**labels).with_row_index("id")
