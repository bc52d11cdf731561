import json
import math

import numpy as np
from msgspec.structs import replace

from leastloss.views.json import as_json
from leastloss.views.summary import Grid, Heading, Metric
from tests.views.summaries import HOSTILE, bare, saying


def test_terms_are_left_out_where_there_are_none():
    assert json.loads(as_json(bare())) == {
        "answer": "The answer.",
        "rows": {"read": 5, "used": 5},
        "metrics": {},
        "notes": [],
    }


def test_metrics_are_flat_with_a_key_for_each_baseline():
    metrics = [Metric("r2", "R²", np.float64(0.123456789), 0.0), Metric("aic", "AIC", None)]
    document = json.loads(as_json(replace(bare(), metrics=metrics)))
    assert document["metrics"] == {"r2": 0.123456789, "baseline_r2": 0.0, "aic": None}


def test_every_highlighted_row_is_there_even_under_equal_headings():
    grid = Grid([Heading("film", "text"), Heading("film")], [["Alien", 4.5], ["Up", math.nan]])
    assert json.loads(as_json(replace(bare(), highlights=grid)))["highlights"] == {
        "columns": ["film", "film"],
        "rows": [["Alien", 4.5], ["Up", None]],
    }


def test_numbers_that_json_lacks_are_null():
    metrics = [Metric("mae", "MAE", math.nan, math.inf)]
    terms = Grid([Heading("term", "text"), Heading("std_error")], [["area", -math.inf]])
    document = json.loads(as_json(replace(bare(), metrics=metrics, terms=terms)))
    assert document["metrics"] == {"mae": None, "baseline_mae": None}
    assert document["terms"] == [{"term": "area", "std_error": None}]


def test_any_text_survives_exactly_in_printable_ascii():
    text = HOSTILE + "価格\x9b\x7f"
    output = as_json(saying(text))
    assert output.isascii()
    assert output.replace("\n", "").isprintable()
    assert json.loads(output)["terms"] == [{text: text, "n": 1.5}]
