"""The thread pool that kernels run on, and the hold on BLAS's own threads meanwhile."""

import contextvars
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

from leastloss.errors import InputError

T = TypeVar("T")


_alone = contextvars.ContextVar("alone", default=False)


@contextmanager
def alone() -> Iterator[None]:
    """Start no helpers from this thread."""
    token = _alone.set(True)
    try:
        yield
    finally:
        _alone.reset(token)


def thread_count() -> int:
    if _alone.get():
        return 1
    for name in "LEASTLOSS_NUM_THREADS", "OMP_NUM_THREADS":
        if setting := os.environ.get(name):
            outermost = setting.split(",")[0].strip()  # OpenMP allows a count per level of nesting
            if not outermost.isdecimal():
                raise InputError(f"{name} must be a whole number, not {setting!r}.")
            return max(1, int(outermost))
    return _cpu_count()


@cache
def _cpu_count() -> int:
    return joblib.cpu_count()


@cache
def _blas_libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  (it brings its own BLAS, which must be loaded to be found)

    return ThreadpoolController().select(user_api="blas").lib_controllers


def _set_blas_threads(counts: list[int]) -> None:
    for library, count in zip(_blas_libraries(), counts, strict=True):
        library.set_num_threads(count)


class _Shared:
    """What the threads of one process share. A forked child inherits none of those threads."""

    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(1024, "leastloss")  # threads start only when needed
        self.lock = threading.Lock()
        self.blas_holders = 0
        self.blas_threads: list[int] = []  # as they were before the first holder


_shared = _Shared()


def _start_afresh() -> None:
    global _shared
    if _shared.blas_holders:
        _set_blas_threads(_shared.blas_threads)
    _shared = _Shared()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread, so that it neither competes with ours nor varies in its rounding.

    The limit is the whole process's, so the first holder sets it and the last one lifts it.
    """
    shared = _shared
    with shared.lock:
        if shared.blas_holders == 0:
            shared.blas_threads = [library.get_num_threads() for library in _blas_libraries()]
            _set_blas_threads([1] * len(shared.blas_threads))
        shared.blas_holders += 1
    try:
        yield
    finally:
        with shared.lock:
            shared.blas_holders -= 1
            if shared.blas_holders == 0:
                _set_blas_threads(shared.blas_threads)


def reduce_in_order(function: Callable[[int], T], count: int, merge: Callable[[T, T], T]) -> T:
    """Merge `function(0)` … `function(count − 1)` from left to right, computing them in parallel.

    The caller works too, so a busy pool slows a call down but cannot block it.
    """
    if count == 1:
        return function(0)
    tickets = iter(range(count))
    lock, stop = threading.Lock(), threading.Event()
    waiting: dict[int, T] = {}
    n_merged = 0
    merged: Any = None

    def work() -> None:
        nonlocal merged, n_merged
        try:
            while not stop.is_set() and (ticket := next(tickets, None)) is not None:
                part = function(ticket)
                with lock:
                    waiting[ticket] = part
                    while n_merged in waiting:
                        part = waiting.pop(n_merged)
                        merged = merge(merged, part) if n_merged else part
                        n_merged += 1
        finally:
            stop.set()  # on an error or Ctrl-C, the others finish only the block in hand

    with serial_blas():
        n_helpers = min(thread_count(), count) - 1
        # NumPy keeps its handling of floating-point errors in the context.
        helpers = [
            _shared.pool.submit(contextvars.copy_context().run, work) for _ in range(n_helpers)
        ]
        try:
            work()
        finally:
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
    return merged
