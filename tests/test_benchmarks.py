import sys
from dataclasses import replace

import numpy as np
import pytest

from benchmarks import measure
from benchmarks.case import Case, Command, Contest, Peer
from benchmarks.data import public
from benchmarks.measure import Entry, Outcome
from benchmarks.table import COLUMNS, END, START, table, with_table


def cells(outcome):
    row = table([outcome]).splitlines()[-1]
    return dict(zip(COLUMNS, (cell.strip() for cell in row.split("|")[1:-1]), strict=True))


def test_a_case_is_scored_weighed_and_told_of_absent_peers(monkeypatch):
    monkeypatch.setattr(measure, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(measure, "TURN_SECONDS", 1e-3)
    calls = []
    peers = [
        Peer("slow", "math", calls.append, once=True, answer=lambda _: np.array([0.8])),
        Peer("absent", "no_such_package.models", calls.append),
    ]
    contest = Contest(lambda: np.ones(1_000_000), peers, np.max, input_bytes=80_000_000)
    row = cells(measure.measure(Case("Made up", "1M", lambda: contest, target=2)))
    assert [module.__name__ for module in calls] == ["math"]
    assert row["Fastest peer"] == "slow (not installed: absent)"
    assert row["Objective gap"] == "+2.5e-01"
    assert row["Peak memory"] == "8 MB (input 80 MB)"


@pytest.mark.parametrize(
    ("seconds", "score", "ratio", "verdict"),
    [(0.01, 1.0, "3x", "met"), (0.06, 1.0, "0.5x", "**missed**"), (0.01, 1.1, "3x", "**missed**")],
)
def test_a_target_needs_the_ratio_and_the_objective(seconds, score, ratio, verdict):
    peers = Entry("scikit-learn", 1.5, 2.0), Entry("scikit-learn-intelex", 0.03, 1.0)
    outcome = Outcome("Made up", "1M", 2, Entry("leastloss", seconds, score), peers)
    row = cells(outcome)
    assert (row["Ratio"], row["Target"]) == (ratio, f"2x, {verdict}")
    assert (row["Its time"], row["scikit-learn"]) == ("30 ms", "1.5 s")
    assert cells(replace(outcome, target=None))["Target"] == ""


def test_a_case_without_its_data_is_skipped(monkeypatch, tmp_path):
    monkeypatch.setenv("LEASTLOSS_SHARED", str(tmp_path))
    case = Case("Made up", "1M", lambda: public("regression/ames.csv"))
    assert cells(measure.measure(case))["leastloss"] == "skipped: no data"


def test_a_commands_memory_is_its_own_and_not_its_parents():
    held = np.ones(200_000_000, np.uint8)
    command = Command([sys.executable, "-c", "b'x' * 50_000_000"])
    assert 50_000_000 < measure.peak_bytes(command) < held.nbytes


def test_only_the_text_between_the_markers_is_rewritten():
    page = f"before\n{START}\nold\n{END}\nafter"
    assert with_table(page, "new") == f"before\n{START}\n\nnew\n\n{END}\nafter"
