"""What `cluster` and `reduce` have in common."""

import json
import zipfile
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from scipy.spatial.distance import pdist
from typer.testing import CliRunner

import leastloss
from leastloss import InputError
from leastloss.cli import app
from leastloss.jobs.space import Cloud
from leastloss.tables.read import Reading, read_table
from tests.browser import open_page

EXAMPLES = Path(__file__).parents[2] / "examples"
TABLES = {"cluster": EXAMPLES / "shoppers.csv", "reduce": EXAMPLES / "cars.csv"}
either_job = pytest.mark.parametrize("job", TABLES)


def points(scaled=True, **columns):
    table = read_table(pl.DataFrame(columns), Reading())
    cloud, _ = Cloud.read(table, None, None, scaled)
    return cloud.learn().points(cloud.columns)


@pytest.mark.parametrize(
    ("others", "n_kept"),
    [
        ({}, 2),
        ({"Year": [2020, 2021] * 6}, 2),
        ({"Day": range(1, 25, 2)}, 1),
        ({"days": range(1, 25, 2)}, 3),
        ({"day": range(100, 112)}, 3),
        ({"year": [2020, 2021] * 6, "seen": [date(2020, 1, 1 + d) for d in range(12)]}, 2),
    ],
)
def test_the_parts_of_a_date_do_not_count_as_ways_for_rows_to_differ(others, n_kept):
    assert points(x=np.sqrt(range(12)), Month=range(1, 13), **others).shape[1] == n_kept


def test_the_parts_of_a_date_are_kept_if_no_other_column_is_usable():
    assert points(id=range(24), hour=range(24), weekday=[1, 3, 7] * 8).shape[1] == 2


def run(job, table, **options):
    return getattr(leastloss, job)(table, **options)


def mixed(n=60):
    rng = np.random.default_rng(0)
    group = np.arange(n) % 2
    return pl.DataFrame(
        {
            "x": pl.Series(rng.normal(size=n) + 12 * group).scatter([3], None),
            "y": rng.normal(size=n) - 12 * group,
            "day": [date(2024, 1, 1) + timedelta(int(d)) for d in 200 * group + np.arange(n)],
            "kind": np.array(["a", "b"])[group],
            "tick": [1.0 if g else None for g in group],
        }
    )


def test_any_two_labels_are_as_far_apart_as_two_numbers_are_on_average():
    labels = ["common"] * 90 + ["less"] * 8 + ["rare"] * 2
    assert set(pdist(points(a=labels), "sqeuclidean").round(9)) == {0, 2}
    numbers = points(a=np.random.default_rng(0).exponential(1e6, 100))
    assert_allclose(pdist(numbers, "sqeuclidean").mean(), 2 * 100 / 99)


@pytest.mark.parametrize("scaled", [True, False])
def test_the_spelling_of_a_yes_or_no_changes_no_distance(scaled):
    x, flags = np.arange(30.0), np.arange(30) % 3 == 0
    expected = pdist(points(scaled, x=x, a=np.where(flags, "yes", "no")))
    for spelt in 1 * flags, [7.0 if flag else None for flag in flags]:
        assert_allclose(pdist(points(scaled, x=x, a=spelt)), expected)


def test_a_gap_is_not_a_way_for_rows_to_differ():
    found = points(x=[1.0, 2, None, 3], y=[0.0, 5, 5, 9])
    assert_allclose(found[1], found[2])


@either_job
def test_the_command_writes_every_output_and_predict_repeats_its_rows(job, tmp_path):
    model, page, rows = (tmp_path / name for name in ("m.model", "page.html", "rows.csv"))
    arguments = [job, TABLES[job], "--json", "--save", model, "--report", page, "-o", rows]
    ran = CliRunner().invoke(app, list(map(str, arguments)))
    assert ran.exit_code == 0, ran.output
    summary, given = json.loads(ran.stdout), pl.read_csv(TABLES[job])
    assert summary["rows"] == {"read": len(given), "used": len(given)}
    assert summary["terms"]
    assert_frame_equal(pl.read_csv(rows)[given.columns], given)
    again = tmp_path / "again.csv"
    CliRunner().invoke(app, ["predict", str(model), str(TABLES[job]), "-o", str(again)])
    assert again.read_text() == rows.read_text()
    assert b"map" not in zipfile.ZipFile(model).read("model.json").replace(b"Heatmap", b"")

    opened = open_page(page, width=390)
    assert (opened.errors, opened.requests, opened.overflows) == ([], [], False)
    assert summary["answer"] in opened.text
    assert "pc2 (" in opened.text


@either_job
def test_a_row_is_answered_alone_as_in_a_batch_whatever_the_order_of_columns(job):
    table = mixed()
    result = run(job, table)
    batch = result.predict(table)
    for row in 0, 3:
        alone = result.predict(table[row : row + 1, ::-1])
        assert_frame_equal(alone, batch[row : row + 1], check_column_order=False)
    assert "x missing" in batch["note"][3]
    wild = result.predict(table[:1].with_columns(kind=pl.lit("new"), y=1e308))
    assert "'new' not seen" in wild["note"][0]
    assert np.isfinite(wild[0, -2])
    with pytest.raises(InputError, match="no column 'y'"):
        result.predict(table.drop("y"))


@either_job
def test_units_change_nothing_and_the_same_input_gives_the_same_answer(job):
    first = run(job, mixed())
    assert run(job, mixed()).to_json() == first.to_json()
    other = run(job, mixed().with_columns(pl.col("x") * 1e200, pl.col("y") * 1e-9 + 1))
    assert_allclose(other.rows()[:, 5], first.rows()[:, 5], atol=1e-5)


@either_job
def test_hostile_names_stay_text(job, tmp_path):
    names = ["<script>alert(1)</script>", "$x^{$", "[bold]pc1", "note", "cluster"]
    table = mixed().rename(dict(zip(mixed().columns, names, strict=True)))
    result = run(job, table)
    result.report(tmp_path / "page.html")
    assert "<script>" not in (tmp_path / "page.html").read_text()
    assert "&lt;script&gt;" in (tmp_path / "page.html").read_text()
    assert result.rows()["note (input)"].equals(table["note"])


@either_job
@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"a": [1.5], "b": [2.5]}, "at least 2 rows"),
        ({"a": [None, None, None]}, "at least 2 rows"),
        ({"a": [2, 2, 2], "b": ["x", "y", "z"]}, "No usable column"),
        ({"a": [1.0, np.inf, 3.0]}, "infinite in row 2"),
    ],
)
def test_a_table_with_nothing_to_learn_gets_one_message(job, columns, words):
    with pytest.raises(InputError, match=words):
        run(job, pl.DataFrame(columns))


@either_job
@pytest.mark.parametrize("shape", [(2, 3), (40, 1), (12, 50)])
def test_awkward_shapes_get_a_finite_answer(job, shape, tmp_path):
    table = pl.DataFrame(np.random.default_rng(0).normal(size=shape), orient="row")
    table = table.with_columns(constant=3, empty=None)
    run(job, table, **({"k": 2} if job == "cluster" else {})).save(tmp_path / "m.model")
    answers = leastloss.predict(tmp_path / "m.model", table).drop(*table.columns, "note")
    assert np.isfinite(answers.to_numpy()).all()
    assert answers[:, 0].n_unique() > 1


@either_job
def test_blank_rows_are_counted_and_still_answered(job):
    table = pl.concat([mixed(), mixed().clear(2)])
    result = run(job, table)
    assert "60 of 62 rows used, because every column is missing in 2." in result.notes
    assert len(result.rows()) == 62


@either_job
def test_a_mostly_missing_number_is_set_aside_unless_it_is_named(job):
    rare = pl.Series("rare", [float(i) if i % 10 == 0 else None for i in range(60)])
    table = mixed().with_columns(rare)
    result = run(job, table)
    assert "Set aside rare (mostly missing)." in result.notes
    assert result.metrics == run(job, mixed()).metrics
    assert "rare" in run(job, table, features=table.columns).terms()["term"]
