import errno
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from typer.testing import CliRunner

import leastloss
from benchmarks.environment import ROOT
from leastloss.cli import app

REGRESS = "regress", "flats.csv", "--target", "price"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copy(ROOT / "examples/apartments.csv", tmp_path / "flats.csv")
    monkeypatch.chdir(tmp_path)


def run(*arguments, **options):
    return CliRunner().invoke(app, arguments, catch_exceptions=False, **options)


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def imports(*arguments):
    """The packages that a command imports, in a process of its own."""
    command = [sys.executable, "-X", "importtime", "-m", "leastloss", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}


def test_a_job_prints_one_screen_and_writes_each_output():
    done = run(*REGRESS, "--save", "m", "--report", "page.html", "-o", "rows.parquet")
    assert done.exit_code == 0
    assert "always the mean" in done.stdout
    assert len(done.stdout.splitlines()) < 40
    assert "Validating" not in done.output
    assert set(files()) == {"flats.csv", "m", "page.html", "rows.parquet"}
    printed = pl.read_csv(io.StringIO(run("predict", "m", "flats.csv").stdout))
    assert printed["prediction"].equals(pl.read_parquet("rows.parquet")["prediction"])


def test_options_reach_the_job_and_json_is_all_that_is_printed():
    options = {
        "quantile": 0.9,
        "weights": "rooms",
        "cluster_by": "floor",
        "ignore": "age",
        "seed": 3,
    }
    words = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    expected = leastloss.regress("flats.csv", "price", **options).to_json()
    assert json.loads(run(*REGRESS, *words, "--json").stdout) == json.loads(expected)


def test_a_table_can_come_from_standard_input():
    done = run("regress", "-", "--formula", "y ~ 1", input="y\n2\n1\n1.5\n2\n17\n")
    assert "the best constant is 4.7" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["regress", "absent.csv", "--target", "price"], "Cannot read absent.csv"),
        (["regress", "flats.csv", "--target", "prize\x1b"], "Did you mean 'price'?"),
        (["regress", "flats.csv", "--formula", "price ~ open('x')"], "open"),
        ([*REGRESS, "--save", "m", "-o", "flats.csv"], "would overwrite the input"),
        ([*REGRESS, "--save", "m", "--report", "m"], "would overwrite the output"),
        ([*REGRESS, "--save", "m", "--report", "absent/page.html"], "there is no folder"),
        ([*REGRESS, "--save", "m", "-o", "rows.doc"], "End its name in"),
        (["predict", "flats.csv", "flats.csv"], "not a leastloss model file"),
    ],
)
def test_an_error_is_one_line_and_touches_no_file(arguments, message):
    before, done = files(), run(*arguments)
    [line] = done.stderr.splitlines()
    assert (done.exit_code, done.stdout, files()) == (2, "", before)
    assert message in line
    assert "\x1b" not in line


@pytest.mark.parametrize(
    ("mishap", "status", "message"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), 2, "Cannot write rows.csv: No space"),
        (MemoryError(), 2, "not enough memory"),
        (KeyboardInterrupt(), 130, ""),
    ],
)
def test_a_write_that_is_cut_short_leaves_the_old_file(mishap, status, message, monkeypatch):
    def fail(_):
        raise mishap

    Path("rows.csv").write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    before, done = files(), run(*REGRESS, "-o", "rows.csv")
    assert (done.exit_code, files()) == (status, before)
    assert message in done.stderr


def test_a_full_standard_output_is_one_message(monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("leastloss.views.terminal.print_summary", fail)
    assert "Cannot write standard output" in run(*REGRESS).stderr


def test_a_closed_pipe_ends_quietly():
    run(*REGRESS, "--save", "m")
    command = [sys.executable, "-m", "leastloss", "predict", "m", "flats.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_help_imports_nothing_heavy():
    heavy = {"matplotlib", "numba", "numpy", "polars", "scipy", "sklearn"}
    assert imports("regress", "--help") & heavy == set()


def test_predicting_imports_no_solver():
    run(*REGRESS, "--save", "m")
    assert imports("predict", "m", "flats.csv") & {"matplotlib", "numba", "sklearn"} == set()


def test_help_describes_each_command_in_full_and_there_is_a_version():
    assert "..." not in run("--help").stdout.partition("Commands:")[2]
    assert run("--version").stdout.startswith("leastloss 0.")
