"""The model files that an earlier version saved."""

import html
import random
from typing import get_args

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from leastloss import InputError, load
from leastloss.jobs.model_file import Job
from tests.jobs.model_edits import document, edited, places, repacked
from tests.jobs.models.regenerate import FOLDER, KINDS, answers


def test_every_job_has_one():
    assert set(get_args(Job)) <= set(KINDS)


@pytest.mark.parametrize("kind", KINDS)
def test_it_predicts_as_it_did(kind):
    found = answers(kind, load(FOLDER / f"{kind}.model"))
    expected = pl.read_csv(FOLDER / f"{kind}.csv", schema_overrides=found.schema)
    assert_frame_equal(found, expected, rel_tol=1e-6)


@pytest.mark.parametrize("kind", get_args(Job))
def test_it_still_has_its_page(kind, tmp_path):
    result = load(FOLDER / f"{kind}.model")
    result.report(tmp_path / "page.html")
    page = html.unescape((tmp_path / "page.html").read_text("utf-8"))
    assert result.summary.answer in page
    assert page.count("<h2>") >= len(result.summary.sections) > 0


@pytest.mark.parametrize("kind", [kind for kind in KINDS if not kind.startswith("regress")])
def test_an_edited_model_gives_answers_or_a_refusal(kind, tmp_path):
    rng, good, refused = random.Random(0), (FOLDER / f"{kind}.model").read_bytes(), 0
    for _ in range(TRIES := 60):
        (tmp_path / "model").write_bytes(edited(good, "model", rng))
        try:
            assert len(answers(kind, load(tmp_path / "model"))) == 10
        except InputError:
            refused += 1
    assert refused > TRIES / 3


@pytest.mark.parametrize(
    "field", ["x", "edges", "labels", "row_labels", "column_labels", "headings"]
)
def test_a_chart_whose_parts_differ_in_length_is_refused(field, tmp_path):
    def with_a_short_field():
        for kind in KINDS:
            tree = document(good := (FOLDER / f"{kind}.model").read_bytes())
            for record, key in places(tree["summary"]["sections"], most=None):
                if key == field and isinstance(record[key], list):
                    record[key].pop()
                    yield repacked(good, {"model.json": tree})

    (tmp_path / "model").write_bytes(next(with_a_short_field()))
    with pytest.raises(InputError, match="differ in length"):
        load(tmp_path / "model")
