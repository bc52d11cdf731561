"""What a benchmark is made of. `cases/least_squares.py` shows these in use."""

import subprocess
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import KW_ONLY, dataclass
from typing import Any


@dataclass(frozen=True)
class Command:
    """A whole process as a contender. Its result is its standard output."""

    arguments: Sequence[Any]

    def __call__(self, module=None):
        return subprocess.run(self.arguments, check=True, stdout=subprocess.PIPE, text=True).stdout


@dataclass(frozen=True)
class Peer:
    """`run(module)` is timed. The module is imported beforehand, or reported as not installed."""

    name: str
    module: str
    run: Callable[[Any], Any]
    _: KW_ONLY
    once: bool = False  # too slow to repeat
    answer: Callable[[Any], Any] = lambda result: result  # untimed: into the form `score` takes


@dataclass(frozen=True)
class Contest:
    """The contenders, with their data in hand, and how to judge what each returns."""

    ours: Callable[[], Any]
    peers: Sequence[Peer]
    score: Callable[[Any], float] | None = None  # an objective or an error: lower is better
    _: KW_ONLY
    input_bytes: int | None = None
    tolerance: float = 1e-6  # a relative gap in score up to this counts as equal


@dataclass(frozen=True)
class Case:
    """A row of the table. `build` makes the data; as a context manager it can also clear up."""

    work: str
    size: str
    build: Callable[[], Contest | AbstractContextManager[Contest]]
    target: float | None = None  # the fastest peer's time over ours
