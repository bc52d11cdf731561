"""Parts on Dask's workers, which keep them between passes. Only summaries travel, as a tree.

A part whose worker dies is made again from the tasks that first made it.
"""

import functools
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar

import cloudpickle
import dask
import dask.array as da
import distributed
import numpy as np
from numpy.typing import NDArray

from leastloss.errors import InputError
from leastloss.rows.parts import Parts
from leastloss.rows.threads import alone, thread_count

T = TypeVar("T")
V = TypeVar("V")

_FAN_IN = 8
_PATIENCE = 5  # seconds


@contextmanager
def on_cluster(
    values: Sequence[V], scheduler: str | None, workers: int | None
) -> Iterator["DaskParts[V]"]:
    """On a running scheduler, or on worker processes started here that listen on loopback only."""
    with ExitStack() as stack:
        address: Any = scheduler
        if workers is not None:
            address = distributed.LocalCluster(
                n_workers=workers,
                threads_per_worker=max(thread_count() // workers, 1),
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
            )
            stack.enter_context(address)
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

    def reduce(self, function: Callable[[V, int], T], merge: Callable[[T, T], T]) -> T:
        level, merging = self._tasks(function), _packed(functools.partial(functools.reduce, merge))
        while len(level) > 1:
            groups = (level[i : i + _FAN_IN] for i in range(0, len(level), _FAN_IN))
            level = [dask.delayed(_run)(merging, group) for group in groups]
        return level[0].compute(optimize_graph=False)

    def map(self, function: Callable[[V, int], T], *, keep: bool) -> "DaskParts[T]":
        """Nothing is kept without a cluster, since this process may have no room for it."""
        parts = self._tasks(function)
        with suppress(ValueError):  # there is no client
            parts = distributed.get_client().persist(parts) if keep else parts
        return DaskParts([dask.delayed(part) for part in parts])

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
        packed = _packed(function)
        return [dask.delayed(_run)(packed, part, index) for index, part in enumerate(self._parts)]


def _packed(function: Callable[..., Any]) -> Any:
    """Serialised once for all the tasks, and at once, so that later changes cannot reach it."""
    return cloudpickle.dumps((function, np.geterr()))


def _run(packed: bytes, *arguments: Any) -> Any:
    function, floating_point_errors = cloudpickle.loads(packed)
    with np.errstate(**floating_point_errors), alone():  # Dask already runs a task on each core
        return function(*arguments)
