"""A table gives the same model from memory, from a stream and on Dask's workers."""

import gzip
import tempfile

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

import leastloss
from leastloss import InputError
from leastloss.cli import app
from leastloss.jobs import source

SMALL = "100KB"


def table(n=1500):
    """Sorted by x, with gaps, and with a region that only the last rows have."""
    rng = np.random.default_rng(0)
    x, group = np.sort(rng.normal(size=n)), rng.integers(0, 3, n)
    region = np.where(np.arange(n) < n - 40, np.array(["north", "south", "west"])[group], "late")
    z = 8 * group + rng.normal(size=n)
    y = 3 * x + z / 4 + 5 * (region == "late") + rng.normal(size=n)
    return pl.DataFrame(
        {
            "x": x,
            "z": pl.Series(z).scatter([5, n // 2], None),
            "region": region,
            "firm": rng.integers(0, 40, n),
            "y": pl.Series(y).scatter([7, n - 3], None),
            "kind": np.where(x + rng.logistic(size=n) > 0, "yes", "no"),
        }
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Uneven files, one of them empty, and the same rows as one CSV file."""
    root, whole = tmp_path_factory.mktemp("large"), table()
    (root / "parts").mkdir()
    for index, (start, size) in enumerate([(0, 1), (1, 0), (1, 900), (901, 599)], start=8):
        whole.slice(start, size).write_parquet(root / "parts" / f"part.{index}.parquet")
    whole.write_csv(root / "whole.csv")
    return root


@pytest.fixture(scope="module")
def scheduler():
    with pytest.importorskip("leastloss.rows.dask").local_cluster(2, 1) as cluster:
        yield cluster.scheduler_address


@pytest.fixture(params=["folder", "pattern", "streamed folder", "streamed csv", "workers"])
def elsewhere(request, folder):
    match request.param:
        case "folder":
            return {"table": folder / "parts"}
        case "pattern":
            return {"table": folder / "parts" / "*.parquet"}
        case "streamed folder":
            return {"table": folder / "parts", "memory": SMALL}
        case "streamed csv":
            return {"table": folder / "whole.csv", "memory": SMALL}
    return {"table": folder / "parts", "scheduler": request.getfixturevalue("scheduler")}


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    return tmp_path / "temporary"


JOBS = {
    "least squares": ("regress", {"target": "y"}),
    "clustered": ("regress", {"formula": "y ~ x + z + region", "cluster_by": "firm,kind"}),
    "median": ("regress", {"formula": "y ~ x + z", "loss": "absolute", "weights": "firm"}),
    "cluster": ("cluster", {"k": 3, "features": "z"}),
    "reduce": ("reduce", {"keep": 3}),
    "logistic": ("classify", {"formula": "kind ~ x + region"}),
    "one against the rest": ("classify", {"formula": "region ~ y", "positive": "late"}),
    "linear svm": ("classify", {"formula": "kind ~ x + z", "method": "linear-svm"}),
    "detect": ("detect", {"ignore": "kind", "rate": 0.02}),
}


@pytest.mark.parametrize("job", JOBS)
def test_the_model_is_the_same_wherever_the_rows_are(job, elsewhere):
    name, options = JOBS[job]
    run = getattr(leastloss, name)
    expected, found = run(table(), **options), run(**elsewhere, **options)
    close = {"check_dtypes": False, "rel_tol": 1e-6, "abs_tol": 1e-8}
    assert_frame_equal(found.terms(), expected.terms(), **close)
    assert_frame_equal(found.rows(), expected.rows(), **close)
    assert found.metrics == pytest.approx(expected.metrics, 1e-6)
    assert (found.summary.rows_read, found.summary.rows_used) == (1500, expected.summary.rows_used)
    assert set(expected.notes) <= set(found.notes)


def test_what_the_sample_misses_still_reaches_the_model(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "_FEWEST_SAMPLED", 150)
    rows = table(3000)
    rows.write_parquet(tmp_path / "rows.parquet")
    options = {"target": "y", "features": "x,z,region"}
    expected = leastloss.regress(rows, **options)
    found = leastloss.regress(tmp_path / "rows.parquet", memory=SMALL, **options)

    assert set(found.terms()["term"]) >= {"region: late", "z is missing"}
    assert_allclose(found.rows()["prediction"], expected.rows()["prediction"], atol=0.2)
    assert found.rows()["note"].drop_nulls().str.contains("z missing").all()  # none out of range
    assert "2,998 of 3,000 rows used, because y is missing in 2." in found.notes
    assert "A random 150 rows" in found.notes[0]


def test_the_worst_rows_are_found_outside_the_sample(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "_FEWEST_SAMPLED", 300)
    rows = table(3000).select("x", "firm", "y")
    rows[2000, "y"], rows[2500, "y"] = 80, 90
    rows.write_csv(tmp_path / "rows.csv")
    found = leastloss.detect(tmp_path / "rows.csv", memory=SMALL)
    assert [row[0] for row in found.summary.highlights.rows[:2]] == ["line 2502", "line 2002"]
    assert found.metrics["flagged"] == found.rows()["anomaly"].sum()
    assert found.summary.rows_used == 3000
    found.report(tmp_path / "page.html")


def test_many_levels_are_expanded_a_block_at_a_time(folder):
    options = {"formula": "y ~ x + C(firm)"}
    found = leastloss.regress(folder / "parts", memory=SMALL, **options)
    assert_frame_equal(found.terms(), leastloss.regress(table(), **options).terms())


FORMS = {
    "title and totals": lambda text: b"Report\n\n" + text + b"Total,9,,,9,\n",
    "gzip": gzip.compress,
    "utf-16": lambda text: text.decode().replace(",", "\t").encode("utf-16"),
    "decimal commas": lambda text: text.replace(b",", b";").replace(b".", b","),
    "line breaks in cells": lambda text: text.replace(b"north", b'"no\nrth"'),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_streamed_file_reads_as_it_would_whole(form, folder, tmp_path):
    path = tmp_path / "saved.csv"
    path.write_bytes(FORMS[form]((folder / "whole.csv").read_bytes()))
    whole, streamed = (leastloss.regress(path, "y", memory=m) for m in (None, SMALL))
    assert_frame_equal(streamed.terms(), whole.terms())
    assert streamed.summary.rows_read == 1500


@pytest.mark.parametrize(
    ("last", "n_rows"),
    [(",{x},{y}", 3000), ("Total,{x},{y}", 3000), ("Total,5,6", 3001), (",5,6", 3001)],
)
def test_a_streamed_last_row_is_totals_by_its_numbers_and_not_only_its_label(
    last, n_rows, tmp_path
):
    x, y = np.random.default_rng(0).integers(1, 10, (2, 3000))
    rows = "".join(f"firm {a % 3},{a},{b}\n" for a, b in zip(x, y, strict=True))
    path = tmp_path / "saved.csv"
    path.write_text(f"firm,x,y\n{rows}{last.format(x=x.sum(), y=y.sum())}\n")
    for memory in None, SMALL:
        assert sum(piece.n_rows for piece in source.Source.of(path, memory).each()) == n_rows


@pytest.mark.parametrize(
    ("bad", "message"), [("1,2,a,3,4,no,9", "Line 1401"), ("soon,2,a,3,4,no", "line 1401")]
)
def test_a_late_fault_is_placed_and_leaves_nothing_behind(
    bad, message, folder, tmp_path, temporary, monkeypatch
):
    monkeypatch.setattr(source, "_FEWEST_SAMPLED", 150)
    lines = (folder / "whole.csv").read_text().splitlines()
    lines[1400] = bad
    (tmp_path / "bad.csv").write_text("\n".join(lines))
    with pytest.raises(InputError, match=message):
        leastloss.regress(tmp_path / "bad.csv", "y", memory=SMALL)
    assert not list(temporary.iterdir())


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
def test_predict_streams_too(suffix, folder, tmp_path, temporary):
    result = leastloss.regress(table(), "y")
    result.save(model := tmp_path / "m.model")
    arguments = [
        "predict",
        model,
        folder / "whole.csv",
        "--memory",
        SMALL,
        "-o",
        tmp_path / f"out{suffix}",
    ]
    assert CliRunner().invoke(app, list(map(str, arguments))).exit_code == 0
    written = source.Source.of(tmp_path / f"out{suffix}").whole()
    assert_allclose(written.column("prediction"), result.rows()["prediction"])
    assert not list(temporary.iterdir())


def test_no_output_replaces_a_file_of_the_folder(folder):
    arguments = [
        "regress",
        folder / "parts",
        "--target",
        "y",
        "-o",
        folder / "parts/part.10.parquet",
    ]
    outcome = CliRunner().invoke(app, list(map(str, arguments)))
    assert outcome.exit_code == 2
    assert "overwrite" in outcome.output


def test_files_with_other_columns_are_refused(tmp_path):
    table().write_csv(tmp_path / "a.csv")
    table().drop("z").write_csv(tmp_path / "b.csv")
    with pytest.raises(InputError, match=r"same columns.*'z'"):
        leastloss.regress(tmp_path, "y")


@pytest.mark.parametrize(
    ("options", "word"),
    [({"memory": "lots"}, "--memory"), ({"workers": 0}, "--workers"), ({"workers": 2}, "files")],
)
def test_a_bad_option_is_named(options, word):
    with pytest.raises(InputError, match=word):
        leastloss.regress(table(), "y", **options)
