"""Parts that pass through this process one at a time, and are kept in temporary files."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile, gettempdir, mkdtemp
from typing import Any, TypeVar

import joblib
import numpy as np
from numpy.typing import NDArray

from leastloss import progress
from leastloss.errors import InputError
from leastloss.rows.parts import Parts

T = TypeVar("T")
V = TypeVar("V")


@contextmanager
def stream(values: Sequence[V], n_rows: int = 0) -> Iterator["Stream[V]"]:
    """Whatever is kept is deleted when the block ends. `n_rows`, even rough, is for progress."""
    with TemporaryDirectory(prefix="leastloss-") as folder:
        yield Stream(values.__getitem__, len(values), Path(folder), n_rows)


class Stream(Parts[V]):
    def __init__(self, load: Callable[[int], V], count: int, folder: Path, n_rows: int) -> None:
        self._load, self._count, self._folder, self._n_rows = load, count, folder, n_rows

    def reduce(self, function: Callable[[V, int], T], merge: Callable[[T, T], T]) -> T:
        return functools.reduce(merge, self._each(function))

    def map(self, function: Callable[[V, int], T], *, keep: bool) -> "Stream[T]":
        if not keep:
            return self._with(lambda index: function(self._load(index), index))
        with _temporary_space():
            folder = Path(mkdtemp(dir=self._folder))  # which only this user can read or write
            for _ in self._each(lambda part, i: joblib.dump(function(part, i), folder / str(i))):
                pass
        # Arrays are mapped, not read, and leave memory again as soon as they are dropped.
        return self._with(lambda index: joblib.load(folder / str(index), mmap_mode="r"))

    def stack(
        self, function: Callable[[V, int], NDArray[Any]], like: NDArray[Any], sizes: Sequence[float]
    ) -> NDArray[Any]:
        """Mapped from a file with no name, which lasts as long as the array."""
        with _temporary_space(), TemporaryFile() as file:
            for answers in self._each(function):
                file.write(answers.tobytes())
            file.flush()
            return np.memmap(file, like.dtype, "r", shape=(int(sum(sizes)), *like.shape[1:]))

    def _each(self, function: Callable[[V, int], T]) -> Iterator[T]:
        for index in range(self._count):
            progress.rows(self._n_rows * index // self._count, self._n_rows)
            yield function(self._load(index), index)

    def _with(self, load: Callable[[int], T]) -> "Stream[T]":
        return Stream(load, self._count, self._folder, self._n_rows)


@contextmanager
def _temporary_space() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot keep temporary files in {gettempdir()}: {error.strerror}. "
            "Make room there, or name another folder in TMPDIR."
        ) from error
