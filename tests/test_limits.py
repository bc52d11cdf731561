"""Each stated limit refuses at its real size, in a process that has little memory and time."""

import gzip
import json
import re
import subprocess
import sys
import zipfile
import zlib

import pytest
import xlsxwriter

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")

# The caps leave this much beyond what starting took. Breaking one ends the process.
CAPPED = """
import json, resource, sys
import psutil
from typer.testing import CliRunner
from leastloss.cli import app

def run(arguments):
    done = CliRunner().invoke(app, arguments, catch_exceptions=False)
    return done.exit_code, done.stderr

commands = json.load(sys.stdin)
run(["regress", "small.csv", "--formula", "y ~ x"])
process = psutil.Process()
resource.setrlimit(resource.RLIMIT_DATA, [process.memory_info().data + 2**29] * 2)
resource.setrlimit(resource.RLIMIT_CPU, [int(sum(process.cpu_times()[:2])) + 60] * 2)
print(json.dumps({name: run(arguments) for name, arguments in commands.items()}))
"""
MEGABYTE = b" " * 10**6


def regress(file):
    return ["regress", file, "--target", "y"]


def formula(terms, file="small.csv"):
    return ["regress", file, "--formula", f"y ~ {terms}"]


LIMITS = {
    "gzip": (regress("bomb.csv.gz"), "more than 2 GB"),
    "workbook": (regress("bomb.xlsx"), "more than 2 GB"),
    "sheet": (regress("corner.xlsx"), "limit"),
    "cell": (regress("cell.csv"), "131,072"),
    "model": (["predict", "arrays.model", "small.csv"], "too large for a model file"),
    "model's JSON": (["predict", "document.model", "small.csv"], "too large for a model file"),
    "xlsx rows": (["predict", "constant.model", "long.csv", "-o", "out.xlsx"], "1,048,575 rows"),
    "xlsx cell": (["predict", "constant.model", "text.csv", "-o", "out.xlsx"], "32,767 char"),
    "formula length": (formula("x + " * 100_000 + "x"), "10,000 characters"),
    "nesting": (formula("(" * 4000 + "x" + ")" * 4000), "20 deep"),
    "expression": (formula("I(" + "x + " * 2000 + "x)"), "more than 100"),
    "interaction": (formula(":".join(f"I(x + {k})" for k in range(9))), "at most 8"),
    "degree": (formula("poly(x, 1000000000)"), "1 to 20"),
    "knots": (formula("bs(x, df=1000000000)"), "to 100"),
    "terms": (formula(".*.*.", "wide.csv"), "10,000"),
    "levels": (formula("C(x)", "levels.csv"), "10,000"),
    "features": (regress("wide.csv"), "10,000"),
    "classes": (["classify", "levels.csv", "--target", "x"], "100"),
    "clusters": (["cluster", "levels.csv", "-k", "50000"], "1,000"),
}


def write_bomb(path, name, megabytes):
    """A zip whose member really unpacks to that size. Repeating one packed block is quick."""
    packer = zlib.compressobj(wbits=-15)
    block = packer.compress(MEGABYTE) + packer.flush(zlib.Z_FULL_FLUSH)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(name, block * megabytes + packer.flush())
        member = archive.getinfo(name)
        member.compress_type, member.file_size = zipfile.ZIP_DEFLATED, megabytes * 10**6
        if name != "model.json":
            archive.writestr("model.json", "{}")


def write_inputs(folder):
    def table(name, names, rows):
        lines = (",".join(map(str, row)) for row in [names, *rows])
        (folder / name).write_text("\n".join(lines) + "\n")

    table("small.csv", "xy", ((k, k * k % 7) for k in range(30)))
    table("levels.csv", "xy", ((f"L{k}", k % 7) for k in range(100_000)))
    table("cell.csv", "xy", [("a" * 10**6, 1), ("b", 2)])
    table("text.csv", "xy", [("a" * 40_000, 1), ("b", 2)])
    names = ["y", *(f"x{j}" for j in range(10_001))]
    table("wide.csv", names, ([k * k + 0.5] * len(names) for k in range(5)))
    (folder / "long.csv").write_text("x\n" + "1\n" * 2**20)
    (folder / "bomb.csv.gz").write_bytes(gzip.compress(MEGABYTE) * 2_001)
    write_bomb(folder / "bomb.xlsx", "xl/worksheets/sheet1.xml", 2_001)
    write_bomb(folder / "arrays.model", "0.npy", 4_001)
    write_bomb(folder / "document.model", "model.json", 251)
    with xlsxwriter.Workbook(folder / "corner.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "y")
        sheet.write("XFD6200", 1)  # just over 100 million cells


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    write_inputs(folder := tmp_path_factory.mktemp("limits"))
    commands = {"setting up": [*formula("1"), "--save", "constant.model"]}
    commands |= {name: arguments for name, (arguments, _) in LIMITS.items()}
    command = [sys.executable, "-c", CAPPED]
    return json.loads(
        subprocess.check_output(command, input=json.dumps(commands), text=True, cwd=folder)
    )


@pytest.mark.parametrize("limit", LIMITS)
def test_what_is_past_a_limit_is_refused_within_the_caps(outcomes, limit):
    status, message = outcomes[limit]
    assert status == 2
    assert re.search(LIMITS[limit][1], message)
