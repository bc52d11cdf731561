"""What every command promises of bad input and of the user's own text."""

import csv
import errno
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from python_calamine import CalamineWorkbook
from typer.testing import CliRunner

from leastloss.cli import app
from tests.jobs.models.regenerate import example


@dataclass(frozen=True)
class Job:
    name: str
    options: str
    number: str  # columns of its example that it uses
    label: str
    target: str | None = None
    answer: str = "prediction"

    def table(self):
        return example(self.name).head(1600 if self.name == "forecast" else 150)


PAIRS, PANEL = "--user viewer --item film", "--date date --asset ticker"
JOBS = [
    Job("regress", "--target price", "area", "district", "price"),
    Job("classify", "--target status --method logistic", "fee", "contract", "status"),
    Job("cluster", "-k 3", "basket", "channel", answer="cluster"),
    Job("reduce", "", "weight", "fuel", answer="pc1"),
    Job("detect", "--ignore fault", "cpu", "version", answer="score"),
    Job("recommend", f"{PAIRS} --rating stars", "stars", "film", "stars"),
    Job("forecast", f"{PANEL} --price close", "close", "ticker", "close"),
]
every_job = pytest.mark.parametrize("job", JOBS, ids=lambda job: job.name)
with_a_target = pytest.mark.parametrize("job", [j for j in JOBS if j.target], ids=lambda j: j.name)
HOSTILE = "=1+1<script>[red]$x^$\x1b[2J"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model").write_text("old")
    Path("rows.csv").write_text("old")


def files():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def run(*arguments):
    """What a command printed. If it refuses, it must do so in one line and change no file."""
    before, done = files(), CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert "\x1b" not in done.output
    if not done.exit_code:
        return done.stdout
    assert (done.exit_code, done.stdout, files()) == (2, "", before)
    [line] = (line for line in done.stderr.splitlines() if not line.startswith("Compiling"))
    return line


def fit(job, table, *more):
    table.write_csv("table.csv")
    return run(job.name, "table.csv", *job.options.split(), "--save", "model", *more)


def assert_refused(printed, cause):
    assert re.match(f"Error: .*(?:{cause})", printed), printed


def assert_answered(job, printed):
    """The saved model gives finite answers, and for the last rows at least."""
    assert not printed.startswith("Error"), printed
    assert run("predict", "model", "table.csv", "-o", "rows.parquet") == ""
    answers = pl.read_parquet("rows.parquet")[job.answer]
    assert answers.dtype == pl.String or answers.is_finite().all()
    assert answers.tail(5).is_not_null().all()


def with_cell(table, column, value):
    return table.with_columns(table[column].cast(pl.Float64).scatter(7, value))


@every_job
@pytest.mark.parametrize("n_rows", [0, 1])
def test_too_few_rows_are_refused(job, n_rows):
    assert_refused(
        fit(job, job.table().head(n_rows)), "no rows of data|at least \\d+ rows|Add assets"
    )


@with_a_target
def test_an_empty_target_is_refused(job):
    table = job.table().with_columns(pl.lit(None).alias(job.target))
    assert_refused(fit(job, table), f"{job.target} is missing")


@with_a_target
def test_a_constant_target_is_named(job):
    printed = fit(job, job.table().with_columns(pl.lit(3).alias(job.target)))
    if job.name == "recommend":
        assert "stars is 3 in every row" in printed
    else:
        assert_refused(printed, f"{job.target}|the same for every asset")


@every_job
def test_an_infinity_is_refused_by_name(job):
    assert_refused(fit(job, with_cell(job.table(), job.number, np.inf)), f"{job.number}.* infinite")


@every_job
@pytest.mark.parametrize("rows", ["one", "all"])
def test_a_number_too_large_to_square_is_handled_or_refused_by_name(job, rows):
    table = job.table()
    huge = table.with_columns(pl.col(job.number) * 1e200)
    printed = fit(job, huge if rows == "all" else with_cell(table, job.number, 1e200))
    if printed.startswith("Error"):
        assert_refused(printed, rf"'{job.number}'|line \d")
    else:
        assert_answered(job, printed)


@every_job
def test_more_columns_than_rows_get_an_answer(job):
    table = job.table().head(30)
    if job.name == "forecast":  # whose rows are the assets of one date
        table = job.table().filter(pl.col("ticker") < "S11")
    noise = pl.DataFrame(np.random.default_rng(0).normal(size=(len(table), 50)))
    signals = ["--features", ",".join(noise.columns)] if job.name == "forecast" else []
    assert_answered(job, fit(job, table.hstack(noise), *signals))


@every_job
def test_a_category_with_100_000_levels_is_handled_or_named(job):
    table = job.table().sample(110_000, with_replacement=True, seed=0)
    labels = pl.format("L{}", pl.int_range(pl.len()) % 100_000).alias(job.label)
    table = table.with_columns(labels)
    if job.name in ("regress", "classify"):  # fewer columns are quicker
        table = table.select(job.label, job.number, job.target)
    printed = fit(job, table, "--json")
    if job.name == "forecast":
        assert_refused(printed, "history|assets")
    else:
        found = json.loads(printed)
        assert found["rows"]["used"] == 110_000
        assert re.search(rf"Set aside .*{job.label} \(|100,000 items", " ".join(found["notes"]))


@every_job
def test_a_column_that_prediction_needs_is_asked_for(job):
    fit(job, job.table())
    job.table().drop(job.label).write_csv("new.csv")
    assert_refused(run("predict", "model", "new.csv", "-o", "rows.csv"), f"no column '{job.label}'")


@every_job
@pytest.mark.parametrize("option", ["--report", "-o"])
def test_an_unwritable_output_is_refused_before_any_is_written(job, option):
    assert_refused(fit(job, job.table(), option, "absent/out.csv"), "no folder")


@every_job
def test_a_full_disk_leaves_the_old_files(job, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    assert_refused(fit(job, job.table(), "-o", "rows.csv"), "No space")


@every_job
def test_a_folder_is_read_as_one_table(job):
    whole = json.loads(fit(job, job.table(), "--json"))
    Path("parts").mkdir()
    job.table().head(70).write_csv("parts/1.csv")
    job.table().slice(70).write_csv("parts/2.csv")
    for parts in "parts", "parts/*.csv":
        found = json.loads(run(job.name, parts, *job.options.split(), "--json"))
        assert found["metrics"] == pytest.approx(whole["metrics"])
    assert_refused(run(job.name, "parts", *job.options.split(), "-o", "parts/1.csv"), "overwrite")


@every_job
def test_hostile_text_stays_text_in_the_terminal_and_in_spreadsheets(job):
    """Each job's own tests open its page."""
    table = job.table().with_columns((HOSTILE + pl.col(job.label)).alias(job.label))
    table.rename({job.label: HOSTILE}).write_csv("table.csv")
    options = [HOSTILE if word == job.label else word for word in job.options.split()]
    for output in "rows.csv", "rows.xlsx":
        assert not run(job.name, "table.csv", *options, "-o", output).startswith("Error")

    with Path("rows.csv").open(encoding="utf-8", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert f"'{HOSTILE}" in cells
    assert not any(cell.startswith("=") for cell in cells)
    with CalamineWorkbook.from_path("rows.xlsx") as book:
        names, *rows = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
    # A formula would have come back as its value.
    assert all(row[names.index(HOSTILE)].startswith(HOSTILE) for row in rows)


def test_the_reference_forms_give_the_clean_files_model_or_are_refused(shared):
    def outcome(file):
        return run("regress", str(shared / "forms" / file), "--target", "price", "--json")

    clean = json.loads(outcome("clean.csv"))
    for file, expected, word in pl.read_csv(shared / "forms/expected.tsv", separator="\t").rows():
        if expected == "same":
            found = json.loads(outcome(file))
            assert (found["metrics"], found["terms"]) == (clean["metrics"], clean["terms"]), file
        else:
            assert_refused(outcome(file).replace(file, ""), word)
