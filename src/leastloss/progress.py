"""Long work says how far it has come. Nobody listens unless the command line does."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

Listener = Callable[[str, float, float | None], None]
"""Told what is being done, how much of it is done, and how much there is if that is known."""

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_one_at_a_time = threading.Lock()


def report(doing: str, done: float = 0, total: float | None = None) -> None:
    if listener := _listener.get():
        with _one_at_a_time:
            listener(doing, done, total)


def rows(done: int, total: int) -> None:
    """Of one pass over rows that are not in memory."""
    report(f"Passing over {total:,} rows", done, total)


def track(doing: str, items: Sequence[T]) -> Iterator[T]:
    for done, item in enumerate(items):
        report(doing, done, len(items))
        yield item


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """None silences the parts of some larger work that reports for itself."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
