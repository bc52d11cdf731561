"""From arrays and frames to the plain records that views show."""

from typing import Any, Literal

import numpy as np
import polars as pl

from leastloss.views.summary import Grid, Heading, Metric, Series, Style

MOST_POINTS = 3_000
"""In one chart: more would add weight to the page and nothing to the picture."""

ON_CHOOSING = (
    "The figures at the top of the page can differ from the chosen row's, since they also count "
    "the luck in choosing."
)
"""For a section that compares models."""


def finite(value: Any) -> float | None:
    """JSON has no NaN or infinity."""
    return float(value) if value is not None and np.isfinite(value) else None


def metric(
    key: str, label: str, value: Any, baseline: Any = None, style: Style = "number"
) -> Metric:
    return Metric(key, label, finite(value), finite(baseline), style)


def series(
    label: str, x: Any, y: Any, mark: Literal["points", "line", "guide"] = "points"
) -> Series:
    """The finite pairs, thinned at random if they are many."""
    pairs = np.column_stack([x, y]).astype(np.float64)
    pairs = pairs[np.isfinite(pairs).all(axis=1)]
    if len(pairs) > MOST_POINTS:
        ends = [0, len(pairs) - 1, *pairs.argmin(axis=0), *pairs.argmax(axis=0)]
        drawn = np.random.default_rng(0).choice(len(pairs), MOST_POINTS - len(ends), replace=False)
        pairs = pairs[np.union1d(drawn, ends)]
    return Series(label, pairs[:, 0].tolist(), pairs[:, 1].tolist(), mark)


def grid_of(frame: pl.DataFrame) -> Grid:
    """A frame of text and numbers, such as an estimator's `terms()`."""
    headings = [
        Heading(
            name, "text" if dtype == pl.String else "p_value" if name == "p_value" else "number"
        )
        for name, dtype in frame.schema.items()
    ]
    rows = [[c if isinstance(c, str) else finite(c) for c in row] for row in frame.iter_rows()]
    return Grid(headings, rows)
