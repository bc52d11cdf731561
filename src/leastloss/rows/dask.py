"""Parts on Dask's workers, which keep them between passes. Only summaries travel, as a tree.

A part whose worker dies is made again from the tasks that first made it.
"""

import functools
import io
import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

import cloudpickle
import dask
import dask.array as da
import distributed
import numpy as np
from numpy.typing import NDArray

from leastloss.errors import InputError
from leastloss.rows.parts import Parts
from leastloss.rows.threads import alone, serial_blas, thread_count

T = TypeVar("T")
V = TypeVar("V")

_FAN_IN = 8
_PATIENCE = 5  # seconds
_SMALL = 1 << 16  # bytes of a function: a larger one goes to each worker, and not to each task


def local_cluster(workers: int, threads_each: int) -> Any:
    """Worker processes started here, which listen on loopback only."""
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=threads_each,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    )


@contextmanager
def on_cluster(
    values: Sequence[V], scheduler: str | None, workers: int | None
) -> Iterator["DaskParts[V]"]:
    """On a running scheduler, or on a `local_cluster`."""
    with ExitStack() as stack:
        address: Any = scheduler
        if workers is not None:
            cluster = local_cluster(workers, max(thread_count() // workers, 1))
            address = stack.enter_context(cluster)
        try:
            client = stack.enter_context(distributed.Client(address, timeout=_PATIENCE))
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot reach a Dask scheduler at {scheduler}. Check the address, such as "
                "tcp://host:8786, or start workers here with --workers."
            ) from error
        try:
            client.wait_for_workers(1, timeout=2 * _PATIENCE)
        except TimeoutError as error:
            raise InputError(f"The scheduler at {scheduler} has no workers. Start some.") from error
        yield DaskParts([dask.delayed(value, traverse=False) for value in values])


class DaskParts(Parts[V]):
    def __init__(self, parts: Sequence[Any]) -> None:
        """Each part is a `dask.delayed`."""
        self._parts = parts

    def __len__(self) -> int:
        return len(self._parts)

    def reduce(self, function: Callable[[V, int], T], merge: Callable[[T, T], T]) -> T:
        level, merging = self._tasks(function), _task(functools.partial(functools.reduce, merge))
        while len(level) > 1:
            groups = (level[i : i + _FAN_IN] for i in range(0, len(level), _FAN_IN))
            level = list(map(merging, groups))
        return level[0].compute(optimize_graph=False)

    def map(self, function: Callable[[V, int], T], *, keep: bool) -> "DaskParts[T]":
        """Nothing is kept without a cluster, since this process may have no room for it."""
        parts = self._tasks(function)
        return DaskParts(client.persist(parts) if keep and (client := current_client()) else parts)

    def exchange(self, split: Callable[[V, int], list[T]], count: int) -> "DaskParts[list[T]]":
        """Split each part in `count`. New part j is the list of every old part's share j."""
        shares = self._tasks(split)
        return DaskParts([dask.delayed([each[j] for each in shares]) for j in range(count)])

    def stack(
        self, function: Callable[[V, int], NDArray[Any]], like: NDArray[Any], sizes: Sequence[float]
    ) -> Any:
        """A Dask array, of which nothing is computed yet."""
        chunks = [
            da.from_delayed(task, (size, *like.shape[1:]), meta=like)
            for task, size in zip(self._tasks(function), sizes, strict=True)
        ]
        return da.concatenate(chunks)

    def _tasks(self, function: Callable[[V, int], T]) -> list[Any]:
        task = _task(function)
        return [task(part, index) for index, part in enumerate(self._parts)]


def current_client() -> Any:
    try:
        return distributed.get_client()
    except ValueError:
        return None


def _task(function: Callable[..., Any]) -> Callable[..., Any]:
    packed = serialised(function)
    shared = packed if len(packed) < _SMALL else dask.delayed(packed, traverse=False)
    return functools.partial(dask.delayed(_run), shared)


def serialised(function: Callable[..., Any]) -> bytes:
    """Once for all the tasks, and at once, so that later changes cannot reach it."""
    _Pickler(packed := io.BytesIO()).dump((function, np.geterr()))
    return packed.getvalue()


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """The alarm of `abandoning` rings in one process only."""
        if isinstance(value, threading.Event):
            return threading.Event, ()
        return super().reducer_override(value)


def _run(packed: bytes, *arguments: Any) -> Any:
    """On one thread, since Dask already runs a task on each core."""
    function, floating_point_errors = cloudpickle.loads(packed)
    with np.errstate(**floating_point_errors), alone(), serial_blas():
        return function(*arguments)
