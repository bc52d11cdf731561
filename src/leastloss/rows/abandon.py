"""Parallel tasks too long to wait for: when one fails or Ctrl-C comes, the others give up."""

import operator
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from leastloss.rows.threads import reduce_in_order

T = TypeVar("T")

_alarms: ContextVar[tuple[threading.Event, ...]] = ContextVar("alarms", default=())


class _Abandoned(BaseException):
    pass


def give_up_if_abandoned() -> None:
    """A long loop calls this in every round."""
    if any(alarm.is_set() for alarm in _alarms.get()):
        raise _Abandoned


@contextmanager
def abandoning(task: Callable[..., T]) -> Iterator[Callable[..., T]]:
    """The task, to hand to the threads inside this block. The first failure is the one raised."""
    alarm = threading.Event()
    failures: list[BaseException] = []

    def watched(*arguments: Any) -> T:
        try:
            return task(*arguments)
        except BaseException as failure:
            failures.append(failure)
            alarm.set()
            raise

    token = _alarms.set((*_alarms.get(), alarm))
    try:
        yield watched
    except _Abandoned:
        raise failures[0] from None
    finally:
        alarm.set()  # for Ctrl-C while this thread was only waiting
        _alarms.reset(token)


def in_parallel(task: Callable[[int], T], count: int) -> list[T]:
    """[task(0), …, task(count − 1)]."""
    with abandoning(task) as watched:
        return reduce_in_order(lambda index: [watched(index)], count, operator.iadd)
