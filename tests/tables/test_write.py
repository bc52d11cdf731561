import csv
import errno
import math
import os
import sys
import zipfile
from datetime import date, datetime
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from python_calamine import CalamineWorkbook

from leastloss.errors import InputError
from leastloss.tables.read import read_table
from leastloss.tables.write import check_outputs, check_table_format, whole_file, write_table

FORMULAS = ["=1+1", "+A1", "-1+1", "@SUM(A1)", "\t=1"]


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sheet(path):
    with CalamineWorkbook.from_path(path) as book:
        return book.get_sheet_by_index(0, load_merged_cells=False).to_python()


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "OUT.XLSX"])
def test_a_written_table_reads_back_the_same(name):
    frame = pl.DataFrame(
        {
            "id": ["007", "008"],
            "long": [2**53 + 1, 1],
            "town": pl.Series(['Côte, "Verte"', None], dtype=pl.Categorical),
            "change": [-1.234, math.inf],
            "day": [date(2024, 2, 1), date(1850, 1, 1)],
            "moment": [datetime(2024, 2, 1, 3, 4, 5), datetime(2024, 2, 2)],
            "ok": [True, None],
        }
    )
    write_table(frame, Path(name))
    written, given = read_table(name), read_table(frame)
    assert_frame_equal(written.columns(written.names), given.columns(given.names))


def test_a_csv_holds_no_formula_and_keeps_negative_numbers():
    harmless = ["-5", "-1,5 €", "-", "a=b"]
    write_table(pl.DataFrame({"=x": FORMULAS + harmless, "n": -1.5}), Path("out.csv"))
    rows = list(csv.reader(Path("out.csv").read_text("utf-8").splitlines()))
    assert [row[0] for row in rows] == ["'=x", *(f"'{cell}" for cell in FORMULAS), *harmless]
    assert rows[1][1] == "-1.5"


def test_a_workbook_holds_text_as_text_and_numbers_as_numbers():
    cells = [*FORMULAS, "{=1+1}", "<r><b></r>", "<script>", "https://example.com", "12"]
    write_table(pl.DataFrame({"=x": cells, "n": -1.5}), Path("out.xlsx"))
    assert sheet("out.xlsx") == [["=x", "n"], *([cell, -1.5] for cell in cells)]
    with zipfile.ZipFile("out.xlsx") as archive:
        assert b"<f" not in archive.read("xl/worksheets/sheet1.xml")


@pytest.mark.parametrize(
    "columns",
    [
        {"x": pl.zeros(1_048_576, eager=True)},
        {"x": ["x" * 32_768]},
        {f"x{j}": [1] for j in range(16_385)},
    ],
    ids=["rows", "characters", "columns"],
)
def test_what_a_workbook_would_cut_off_is_refused(columns):
    with pytest.raises(InputError, match=r"at most .*\.parquet"):
        write_table(pl.DataFrame(columns), Path("out.xlsx"))
    assert not Path("out.xlsx").exists()


@pytest.mark.parametrize(("terminal", "shown"), [(False, "\x1b[31m"), (True, "�[31m")])
def test_standard_output_is_csv_that_cannot_command_a_terminal(
    capsys, monkeypatch, terminal, shown
):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
    write_table(pl.DataFrame({"a": ["\x1b[31m"], "b": [[1]]}), None)
    assert capsys.readouterr().out == f"a,b\n{shown},[1]\n"


def test_an_unknown_format_is_refused():
    with pytest.raises(InputError, match=r"out\.xls\. End its name in \.csv"):
        check_table_format(Path("out.xls"))


@pytest.mark.parametrize(
    ("outputs", "cause"),
    [
        (["folder/../in.csv"], "overwrite the input"),
        (["soft.csv"], "overwrite the input"),
        (["hard.csv"], "overwrite the input"),
        (["new.csv", "folder/../new.csv"], "overwrite the output"),
        (["folder"], "is a folder"),
        (["absent/new.csv"], "no folder"),
        (["pipe"], "not an ordinary file"),
    ],
)
def test_a_harmful_or_impossible_output_is_refused(outputs, cause):
    Path("in.csv").touch()
    Path("soft.csv").symlink_to("in.csv")
    Path("hard.csv").hardlink_to("in.csv")
    Path("folder").mkdir()
    os.mkfifo("pipe")
    check_outputs([Path("new.csv"), Path("folder/in.csv")], [Path("in.csv")])
    with pytest.raises(InputError, match=cause):
        check_outputs(map(Path, outputs), [Path("in.csv")])


def test_a_read_only_folder_is_refused(monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # real permissions would not bind root
    with pytest.raises(InputError, match="read-only"):
        check_outputs([Path("new.csv")], [])


@pytest.mark.parametrize(
    ("failure", "raised"),
    [
        (OSError(errno.ENOSPC, "No space left"), InputError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(failure, raised):
    def write():
        with whole_file(Path("out")) as file:
            file.write(b"new")
            raise failure

    Path("out").write_bytes(b"old")
    with pytest.raises(raised):
        write()
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {"out": b"old"}


def test_a_new_file_has_ordinary_permissions_and_an_old_one_keeps_its_own():
    Path("ordinary").touch()
    Path("private").touch(0o600)
    Path("link").symlink_to("private")
    for name in ("new", "link"):
        with whole_file(Path(name)) as file:
            file.write(b"x")
    assert Path("new").stat().st_mode == Path("ordinary").stat().st_mode
    assert (Path("private").stat().st_mode & 0o777, Path("private").read_bytes()) == (0o600, b"x")
