import io
import subprocess
import sys

import pytest
from rich.console import Console

from leastloss.views.terminal import as_text, print_summary
from tests.views.summaries import HOSTILE, HOSTILE_SHOWN, NOTES, bare, house_prices, saying


def printed(summary, encoding="utf-8", **options):
    stream = io.TextIOWrapper(io.BytesIO(), encoding)
    print_summary(summary, Console(file=stream, **options))
    stream.seek(0)
    return stream.read()


@pytest.mark.parametrize("width", [80, 100, 200])
def test_a_summary_fits_one_screen(width):
    lines = printed(house_prices(), width=width).splitlines()
    assert len(lines) <= 40
    assert max(map(len, lines)) <= min(width, 100)


def test_the_screen_has_the_answer_the_baseline_the_highlights_and_every_note():
    summary = house_prices()
    words = " ".join(as_text(summary).split())
    assert words.startswith("A model of price · ames.csv · 2,927 of 2,930 rows used")
    assert summary.answer in words
    assert "always the mean Average error (MAE) 13,412 58,240" in words
    assert "living_area (per 505) 24,310" in words
    assert all(note in words for note in NOTES)


def test_a_bare_summary_prints_no_empty_parts():
    assert as_text(bare()) == "Title · table.csv · 5 of 5 rows used\n\nThe answer."


def test_text_has_no_colour_even_when_colour_is_forced(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "\x1b" not in as_text(house_prices())


def test_hostile_text_stays_text():
    output = printed(saying(HOSTILE), width=100, force_terminal=True)
    assert output.count(HOSTILE_SHOWN) == 8
    assert "\x1b[2J" not in output


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "cp437"])
@pytest.mark.parametrize("width", [20, 80])
def test_characters_that_a_terminal_lacks_are_spelt_out(encoding, width):
    output = printed(saying("R² 価 " + "long" * 30), encoding, width=width)
    assert r"R^2 \u4fa1" in output


def test_only_a_page_imports_the_drawing_libraries():
    script = "import sys, leastloss.views.terminal, leastloss.views.json; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"matplotlib", "jinja2"} & set(modules)
