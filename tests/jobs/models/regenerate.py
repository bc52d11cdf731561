"""Saves a small model of each kind with its answers: `python -m tests.jobs.models.regenerate`.

Later versions must load these files, so run this only for a new format version or a new kind.
"""

from pathlib import Path

import polars as pl

import leastloss
from benchmarks.environment import ROOT

FOLDER, EXAMPLES = Path(__file__).parent, ROOT / "examples"

_FORMULA = "log(price) ~ sqrt(area) + poly(age, 2) + bs(floor, df=4) + district:rooms"
_PAIRS = {"user": "viewer", "item": "film"}
_PANEL = {"date": "date", "asset": "ticker", "price": "close", "sector": "sector"}
_REPORTS = {"fundamentals": EXAMPLES / "stock_reports.csv"}
_RATIOS = {"period_end": "period_end", "earnings": "net_income", "shares": "shares"}

# Each kind's example table and options. Its job is the first word of its name.
KINDS = {
    "regress": ("apartments", {"target": "price"}),
    "regress-formula": ("apartments", {"formula": _FORMULA}),
    "classify": ("subscribers", {"target": "status", "method": "logistic"}),
    "classify-kernel": ("cars", {"target": "fuel", "method": "rbf-svm"}),
    "cluster": ("shoppers", {}),
    "reduce": ("cars", {"keep": 3}),
    "detect": ("servers", {"ignore": "fault"}),
    "recommend": ("ratings", _PAIRS | {"rating": "stars", "items": EXAMPLES / "films.csv"}),
    "recommend-events": ("ratings", _PAIRS),
    "forecast": ("stocks", _PANEL | _REPORTS | _RATIOS),
}


def example(kind):
    table = pl.read_csv(EXAMPLES / f"{KINDS[kind][0]}.csv")
    return table.filter(pl.col("viewer") <= 40) if "viewer" in table.columns else table


def answers(kind, result):
    """A model's own columns, for the last rows of its example."""
    table = example(kind)
    predicted = result.predict(table, **(_REPORTS if kind == "forecast" else {}))
    return predicted.drop(table.columns).tail(10)


if __name__ == "__main__":
    for kind, (_, options) in KINDS.items():
        result = getattr(leastloss, kind.partition("-")[0])(example(kind), **options)
        result.save(FOLDER / f"{kind}.model")
        answers(kind, result).write_csv(FOLDER / f"{kind}.csv")
