"""Every Python block and every `leastloss` line in the docs runs, in the order of its page."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from benchmarks.environment import ROOT
from leastloss.cli import app

BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^leastloss .*", re.MULTILINE)


def examples(page):
    """Each example's language and text. Python is padded to keep the page's line numbers."""
    text = page.read_text("utf-8")
    for block in BLOCK.finditer(text):
        if block[1] == "python":
            yield "python", "\n" * text.count("\n", 0, block.start(2)) + block[2]
        else:
            yield from (("sh", line) for line in COMMAND.findall(block[2].replace("\\\n", " ")))


def run_command(line):
    words, target = shlex.split(line, comments=True)[1:], None
    if ">" in words:
        *words, _, target = words
    done = CliRunner().invoke(app, words, catch_exceptions=False)
    assert done.exit_code == 0, f"{line}\n{done.output}"
    if target:
        Path(target).write_bytes(done.stdout_bytes)


PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if any(examples(page))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for language, text in examples(page):
        if language == "python":
            exec(compile(text, page, "exec"), names)
        else:
            run_command(text)
