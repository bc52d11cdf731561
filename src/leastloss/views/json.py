"""A summary as one JSON object, for other programs."""

import json
import math

from leastloss.views.summary import Cell, Grid, Metric, Summary


def as_json(summary: Summary) -> str:
    """Strict JSON, in ASCII so that any terminal or pipe can carry it. NaN and ±∞ are null."""
    document: dict[str, object] = {
        "answer": summary.answer,
        "rows": {"read": summary.rows_read, "used": summary.rows_used},
        "metrics": _flat(summary.metrics),
        "notes": summary.notes,
    }
    if (grid := summary.highlights) and grid.rows:  # not records: its headings may be alike
        document["highlights"] = {
            "columns": [heading.label for heading in grid.headings],
            "rows": [list(map(_finite, row)) for row in grid.rows],
        }
    if summary.terms and summary.terms.rows:
        document["terms"] = _records(summary.terms)
    return json.dumps(document, indent=2, allow_nan=False)


def _flat(metrics: list[Metric]) -> dict[str, Cell]:
    flat = {}
    for metric in metrics:
        flat[metric.key] = _finite(metric.value)
        if metric.baseline is not None:
            flat[f"baseline_{metric.key}"] = _finite(metric.baseline)
    return flat


def _records(grid: Grid) -> list[dict[str, Cell]]:
    keys = [heading.label for heading in grid.headings]
    return [dict(zip(keys, map(_finite, row), strict=True)) for row in grid.rows]


def _finite(cell: Cell) -> Cell:
    return None if isinstance(cell, float) and not math.isfinite(cell) else cell
