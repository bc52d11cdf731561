"""Whole commands, from starting Python to the printed answer, and reading a file."""

import json
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.case import Case, Command, Contest, Peer
from benchmarks.environment import ROOT
from leastloss.tables.read import Reading, read_table

ROWS_IN_100_MB = 841_000
LEVELS = {"area": 20, "kind": 5, "shop": 8}
SAMPLING_NOISE = 0.03  # the contenders validate on different rows and folds


@contextmanager
def sales(n):
    """A clean CSV of an id, twelve numbers, three categories and a price."""
    random = np.random.default_rng(0)
    X = random.normal(50, 10, (n, 12)).round(3)
    codes = {name: random.integers(0, k, n) for name, k in LEVELS.items()}
    price = 500 + X @ random.uniform(0, 2, 12) + 3 * sum(codes.values()) + random.normal(0, 20, n)
    frame = pl.DataFrame(X, [f"x{j}" for j in range(12)]).with_columns(
        **{name: name + " " + pl.Series(code).cast(pl.String) for name, code in codes.items()},
        price=price.round(2),
    )
    with TemporaryDirectory() as folder:
        frame.with_row_index("id").write_csv(path := Path(folder, "sales.csv"))
        yield path


@contextmanager
def regress(n, *options):
    with sales(n) as path:
        script = [sys.executable, ROOT / "benchmarks/regress_script.py", path, "price"]
        peers = [
            Peer(name, "pandas", Command([*script, engine, *options]), once=n > 10_000)
            for name, engine in [("pandas script", "c"), ("pandas script, pyarrow", "pyarrow")]
        ]
        arguments = ["regress", path, "--target", "price", "--json"]
        yield Contest(
            Command([sys.executable, "-m", "leastloss", *arguments]),
            peers,
            lambda output: json.loads(output)["metrics"]["mae"],
            input_bytes=path.stat().st_size,
            tolerance=SAMPLING_NOISE,
        )


@contextmanager
def reading(n):
    with sales(n) as path:

        def typed():
            table = read_table(path, Reading())
            return table.columns(table.names)

        peer = Peer("polars.read_csv", "polars", lambda polars: polars.read_csv(path))
        yield Contest(typed, [peer], lambda frame: frame["price"].mean())


CASES = [
    Case("regress command", "100 MB CSV", lambda: regress(ROWS_IN_100_MB), 3),
    Case("regress command, start-up", "400 rows", lambda: regress(400), 0.5),
    Case("Read and type", "100 MB CSV", lambda: reading(ROWS_IN_100_MB), 0.34),
]
