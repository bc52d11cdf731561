"""Time, score and peak memory of a case's contenders."""

import math
import sys
import time
import tracemalloc
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from benchmarks.case import Command, Contest
from benchmarks.environment import NoDataError

TURNS = 4  # the first warms up
TURN_SECONDS = 0.1  # a quick call is repeated for this long
ENOUGH_SECONDS = 1.0  # a contender that has run this long since warming up takes no more turns
PAUSE_SECONDS = 0.2  # BLAS and OpenMP threads spin on after a call


@dataclass(frozen=True)
class Entry:
    name: str
    seconds: float
    score: float | None = None


@dataclass(frozen=True)
class Outcome:
    work: str
    size: str
    target: float | None
    ours: Entry | None = None  # None if the case was skipped
    peers: tuple[Entry, ...] = ()
    not_installed: tuple[str, ...] = ()
    tolerance: float = 0.0
    peak_bytes: int = 0
    input_bytes: int | None = None


@dataclass
class _Contender:
    name: str
    run: Callable[[], Any]
    answer: Callable[[Any], Any] = lambda result: result
    once: bool = False
    best: float = math.inf
    spent: float = 0.0
    score: float | None = None

    def call(self):
        start = time.perf_counter()
        result = self.run()
        seconds = time.perf_counter() - start
        self.best = min(self.best, seconds)
        return result, seconds

    def warm_up(self, score):
        time.sleep(PAUSE_SECONDS)
        result, _ = self.call()
        self.score = float(score(self.answer(result))) if score else None

    def take_turn(self):
        if self.once or self.spent >= ENOUGH_SECONDS:
            return
        time.sleep(PAUSE_SECONDS)
        until = self.spent + TURN_SECONDS
        while self.spent < until:
            self.spent += self.call()[1]


def measure(case):
    outcome = partial(Outcome, case.work, case.size, case.target)
    try:
        built = case.build()
        with nullcontext(built) if isinstance(built, Contest) else built as contest:
            absent = [peer for peer in contest.peers if not find_spec(peer.module.split(".")[0])]
            ours, *peers = _race(contest, [peer for peer in contest.peers if peer not in absent])
            return outcome(
                ours,
                tuple(peers),
                tuple(peer.name for peer in absent),
                contest.tolerance,
                peak_bytes(contest.ours),
                contest.input_bytes,
            )
    except NoDataError:
        return outcome()


def _race(contest, peers):
    contenders = [_Contender("leastloss", contest.ours)] + [
        _Contender(peer.name, partial(peer.run, import_module(peer.module)), peer.answer, peer.once)
        for peer in peers
    ]
    for contender in contenders:
        contender.warm_up(contest.score)
    with warnings.catch_warnings(action="ignore"):  # the warm-up showed them, and they take time
        for _ in range(TURNS - 1):
            for contender in contenders:
                contender.take_turn()
    return [Entry(contender.name, contender.best, contender.score) for contender in contenders]


# A child's peak starts from its parent's size, so a small process stands in between.
_REPORT_CHILD_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
unit = 1 if sys.platform == "darwin" else 1024
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit)
"""


def peak_bytes(run):
    """A command's resident size, or what a call allocates through Python, NumPy and Numba."""
    if isinstance(run, Command):
        return int(Command([sys.executable, "-c", _REPORT_CHILD_PEAK, *run.arguments])())
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
