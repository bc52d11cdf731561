"""Data that several topics use."""

import numpy as np
import polars as pl

from benchmarks.environment import shared_folder


def regression(n, d, dtype=np.float64):
    """Gaussian columns, and a linear target with unit noise."""
    random = np.random.default_rng(0)
    X = random.standard_normal((n, d), dtype)
    return X, X @ random.standard_normal(d, dtype) + random.standard_normal(n, dtype) + 3


def public(name):
    """A table of the public data, such as "regression/ames.csv". Without it the case is skipped."""
    path = shared_folder() / "data" / name
    if path.suffix == ".parquet":
        return pl.read_parquet(path)
    return pl.read_csv(path, null_values="NA", infer_schema_length=None)
