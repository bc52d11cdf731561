"""Count each method's passes and the bytes that they would send on a cluster, for docs/scale.md.

Run `python -m benchmarks.traffic` to rewrite the table there.
"""

import functools
import re

import cloudpickle
import numpy as np

from benchmarks.environment import ROOT, key_numba_cache

key_numba_cache()

import leastloss as ll  # noqa: E402
from leastloss.kernels.lists import Lists  # noqa: E402
from leastloss.rows.dask import serialised  # noqa: E402
from leastloss.rows.parts import Part, PartRows, Parts  # noqa: E402
from leastloss.rows.ratings import MemorySide, Ratings, Scale, Side  # noqa: E402
from leastloss.solvers.alternating import alternate, solve_exactly  # noqa: E402
from leastloss.solvers.implicit import implicit  # noqa: E402

PAGE = ROOT / "docs/scale.md"
N_ROWS, N_COLUMNS, N_PARTS = 2_000_000, 20, 8
N_USERS, N_ITEMS, N_FACTORS, SWEEPS = 20_000, 5_000, 32, 3


class Meter:
    """For each pass, the size of its function and the total size of the parts' answers."""

    def __init__(self):
        self.sent, self.returned = [], []

    def run(self, function, arguments):
        """As a worker would: on a copy of the function that has been through serialisation."""
        packed = serialised(function)
        answers = [cloudpickle.loads(packed)[0](*each) for each in arguments]
        self.sent.append(len(packed))
        self.returned.append(sum(len(cloudpickle.dumps(answer)) for answer in answers))
        return answers


class MeteredParts(Parts):
    def __init__(self, values, meter):
        self._values, self._meter = values, meter

    def reduce(self, function, merge):
        answers = self._meter.run(function, [(v, i) for i, v in enumerate(self._values)])
        return functools.reduce(merge, answers)

    def map(self, function, *, keep):
        return MeteredParts([function(v, i) for i, v in enumerate(self._values)], self._meter)

    def stack(self, function, like, sizes):
        """On a cluster this is no pass until it is computed, and the answers stay there."""
        return np.concatenate([function(v, i) for i, v in enumerate(self._values)])


class MeteredSide(Side):
    def __init__(self, side, meter):
        self.counts, self._lists, self._meter = side.counts, side.lists, meter

    def stack(self, function):
        return self._meter.run(lambda lists: MemorySide(lists).stack(function), [[self._lists]])[0]


def metered_rows(meter, X, y=None, groups=None, n_parts=N_PARTS):
    y = np.empty((len(X), 0)) if y is None else np.asarray(y, float)[:, None]

    def part(rows):
        return Part(X[rows], y[rows], groups=None if groups is None else groups[rows, None])

    parts = [part(rows) for rows in np.array_split(np.arange(len(X)), n_parts)]
    return PartRows(MeteredParts(parts, meter), [len(p.y) for p in parts], part([0]))


def methods(n):
    """Each one's name, its estimator and its columns."""
    random = np.random.default_rng(0)
    X = random.standard_normal((n, N_COLUMNS))
    y = X @ np.linspace(-0.5, 0.5, N_COLUMNS) + random.standard_t(5, n)
    clumps = X + random.standard_normal((8, N_COLUMNS))[random.integers(8, size=n)]
    return {
        "Least squares": (ll.LinearRegression(), X, y),
        "with HC3 errors": (ll.LinearRegression(cov_type="hc3"), X, y),
        "with Newey-West errors": (ll.LinearRegression(cov_type="newey-west"), X, y),
        "with errors clustered in 100 groups": (
            ll.LinearRegression(cov_type="cluster"),
            *(X, y, np.arange(n) % 100),
        ),
        "Ridge": (ll.Ridge(1.0), X, y),
        'Ridge, `alpha="auto"`': (ll.Ridge("auto"), X, y),
        "Quantile": (ll.QuantileRegressor(), X, y),
        "Huber": (ll.HuberRegressor(), X, y),
        "Fama-MacBeth, 100 dates in order": (ll.FamaMacBeth(), X, y, np.arange(n) * 100 // n),
        "Logistic": (ll.LogisticRegression(), X, y > 0),
        "Linear SVM, squared hinge": (ll.LinearSVC(), X, y > 0),
        "Linear SVM, hinge": (ll.LinearSVC(loss="hinge"), X, y > 0),
        "SVM on 30 landmarks": (ll.SVC(n_landmarks=30, cache_size=1), X, y > 0),
        "k-means, k = 8": (ll.KMeans(8, random_state=0), clumps),
        "PCA": (ll.PCA(5), X),
        "Gaussian detector": (ll.GaussianDetector(), X),
    }


def measured(n):
    """Each method's name and meter."""
    for name, (estimator, *columns) in methods(n).items():
        meter = Meter()
        estimator.fit(metered_rows(meter, *columns))
        yield name, meter


def factorised(solve):
    random, meter, each = np.random.default_rng(0), Meter(), N_ROWS // N_USERS
    items = np.arange(each) * (N_ITEMS // each) + random.integers(
        N_ITEMS // each, size=(N_USERS, each)
    )
    lists = Lists.of(np.full(N_USERS, each), items.ravel(), random.random(N_ROWS))
    whole = Ratings.in_memory(lists, N_ITEMS, Scale())
    solve(
        Ratings(MeteredSide(whole.users, meter), MeteredSide(whole.items, meter), Scale()), random
    )
    return meter


def size(n_bytes):
    unit = min(int(np.log10(max(n_bytes, 1))) // 3, 4)
    return f"{float(f'{n_bytes / 1000**unit:.2g}'):g} {['B', 'kB', 'MB', 'GB', 'TB'][unit]}"


def markdown(header, lines):
    cells = [header, ["---", *["---:"] * (len(header) - 1)], *lines]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in cells)


def tables():
    fits, projections, smaller = [], [], dict(measured(N_ROWS // 4))
    n_parts = 10**9 * N_PARTS // N_ROWS
    for name, meter in measured(N_ROWS):
        passes, sent, returned = len(meter.sent), np.median(meter.sent), np.median(meter.returned)
        totals = (size(sum(m.returned)) for m in (smaller[name], meter))
        fits.append([name, passes, size(sent), size(returned / N_PARTS), *totals])
        typical = sent + returned / N_PARTS
        scanned = passes * 10**9 * 8 * N_COLUMNS
        projections.append([name, size(scanned), size(n_parts * typical)])

    sweeps = []
    for name, solve in {
        "ALS": lambda r, rng: alternate(r, solve_exactly, N_FACTORS, None, SWEEPS, rng),
        "Implicit ALS": lambda r, rng: implicit(r, N_FACTORS, 10.0, SWEEPS, rng),
    }.items():
        meter = factorised(solve)
        sweeps.append([name, 2, size(sum(meter.sent[-2:])), size(sum(meter.returned[-2:]))])

    per_pass = ["Median pass: out to a partition", "Median pass: back from one"]
    in_all = [f"Back in all, {n:,} rows" for n in (N_ROWS // 4, N_ROWS)]
    return {
        "fits": markdown(["Method", "Passes", *per_pass, *in_all], fits),
        "sweeps": markdown(
            ["Method", "Passes a sweep", "Out to each worker", "Back in all"], sweeps
        ),
        "projection": markdown(
            ["Method", "Projected: read by the workers", "Projected: traffic in a median pass"],
            projections,
        ),
    }


if __name__ == "__main__":
    page = PAGE.read_text("utf-8")
    for name, table in tables().items():
        print(table, end="\n\n")
        page = re.sub(
            rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", f"\n{table}\n\n", page, flags=re.DOTALL
        )
    PAGE.write_text(page, "utf-8")
