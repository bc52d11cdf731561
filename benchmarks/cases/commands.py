"""Whole commands, from starting Python to the printed answer, and reading a file."""

import compileall
import json
import sys
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import polars as pl
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

import leastloss
from benchmarks import simulated
from benchmarks.case import Case, Command, Contest, Peer
from benchmarks.cases.recommenders import simulated_events
from benchmarks.environment import ROOT
from benchmarks.scripts.features import features
from leastloss.tables.read import Reading, read_table

SAMPLING_NOISE = 0.03  # the contenders validate on different rows and folds
AS_USUAL = "-m", "leastloss"
WITH_NO_KERNEL_COMPILED = (
    "-c",
    "import os, tempfile, leastloss.cli\n"
    "with tempfile.TemporaryDirectory() as os.environ['NUMBA_CACHE_DIR']: leastloss.cli.main()",
)


@dataclass(frozen=True)
class Job:
    name: str
    options: str
    script_arguments: str
    loss: Callable[[dict, pl.DataFrame], float]  # of the printed metrics and the table

    @contextmanager
    def contest(self, make, start=AS_USUAL, tolerance=SAMPLING_NOISE):
        with saved(table := make()) as path:
            yield Contest(
                command(self.name, path, *self.options.split(), "--json", start=start),
                [script(self.name, path, *self.script_arguments.split())],
                lambda output: self.loss(json.loads(output)["metrics"], table),
                input_bytes=path.stat().st_size,
                tolerance=tolerance,
            )


@contextmanager
def saved(table):
    with TemporaryDirectory() as folder:
        table.write_csv(path := Path(folder, "table.csv"))
        yield path


def command(*arguments, start=AS_USUAL):
    compileall.compile_dir(ROOT / "src", quiet=1)  # to bytecode, as installing does for the peers
    return Command([sys.executable, *start, *arguments])


def script(name, path, *arguments):
    run = Command([sys.executable, "-m", f"benchmarks.scripts.{name}", path, *arguments])
    return Peer("pandas script", "pandas", run, once=path.stat().st_size > 10**7)


def metric(key):
    return lambda found, _: found[key]


def inverse(key):
    return lambda found, _: 1 / found[key]


def miscount(found, table):
    """The factor between the number of rows that are flagged and the number that are faulty."""
    ratio = found["flagged"] / (simulated.FAULTY * len(table))
    return max(ratio, 1 / ratio)


def forecasting(shape):
    """The script's months are 21 rows, so the two may differ by two standard errors."""
    n_days, n_stocks = shape
    error = (n_stocks * (n_days / 21 - 24)) ** -0.5  # the first two years have no forecast
    return FORECAST.contest(partial(simulated.prices, *shape), tolerance=2 * error)


@contextmanager
def predicting(n):
    train, table = (both := simulated.sales(20_000 + n))[:20_000], both[20_000:]
    with saved(table) as path:
        ours, theirs, output = (path.with_name(name) for name in ("ours", "theirs", "output.csv"))
        leastloss.regress(train, "price").save(ours)
        X, y = train.drop("id", "price").to_pandas(), train["price"]
        joblib.dump(make_pipeline(features(), LinearRegression()).fit(X, y), theirs)

        def error(_):
            rows = pl.read_csv(output, columns=["price", "prediction"])
            return (rows["price"] - rows["prediction"]).abs().mean()

        yield Contest(
            command("predict", ours, path, "-o", output),
            [script("predict", path, theirs, output)],
            error,
            input_bytes=path.stat().st_size,
            tolerance=SAMPLING_NOISE,
        )


@contextmanager
def reading(n):
    with saved(simulated.sales(n)) as path:

        def typed():
            table = read_table(path, Reading())
            return table.columns(table.names)

        peer = Peer("polars.read_csv", "polars", lambda polars: polars.read_csv(path))
        yield Contest(typed, [peer], lambda frame: frame["price"].mean())


def at_both_sizes(name, contest, large, small, n_small="400"):
    return [
        Case(f"{name} command", "100 MB CSV", partial(contest, large), 3),
        Case(f"{name} command, start-up", f"{n_small} rows", partial(contest, small), 0.5),
    ]


def of_rows(job, make, n_in_100_mb):
    return at_both_sizes(job.name, job.contest, partial(make, n_in_100_mb), partial(make, 400))


def orders(n, n_customers, n_products):
    return simulated.orders(simulated_events(n, n_customers, n_products))


REGRESS = Job("regress", "--target price", "price", metric("mae"))
CLASSIFY = Job("classify", "--target dear", "dear", metric("log_loss"))
CLUSTER = Job("cluster", "", "", inverse("variance_explained"))
REDUCE = Job("reduce", "", "", inverse("held_out_variance_kept"))
DETECT = Job("detect", "", "", miscount)
RECOMMEND = Job(
    "recommend", "--user customer --item product", "customer product", inverse("ndcg_at_10")
)
FORECAST = Job(
    "forecast",
    "--date date --asset ticker --price close",
    "",
    lambda found, _: 1 - found["rank_correlation"],
)

CASES = [
    *of_rows(REGRESS, simulated.sales, 841_000),
    *of_rows(CLASSIFY, simulated.offers, 875_000),
    *of_rows(CLUSTER, simulated.customers, 850_000),
    *of_rows(REDUCE, simulated.customers, 850_000),
    *of_rows(DETECT, simulated.readings, 850_000),
    *at_both_sizes(
        "recommend",
        RECOMMEND.contest,
        partial(orders, 1_430_000, 40_000, 8_000),
        partial(orders, 5_000, 500, 800),
        "5,000",
    ),
    *at_both_sizes(
        "forecast",
        forecasting,
        (2_520, 790),
        (1_000, 20),
        "20,000",
    ),
    *at_both_sizes("predict", predicting, 841_000, 400),
    Case(
        "regress command, first run after installing",
        "400 rows",
        partial(REGRESS.contest, partial(simulated.sales, 400), WITH_NO_KERNEL_COMPILED),
    ),
    Case("Read and type", "100 MB CSV", lambda: reading(841_000), 0.34),
]
