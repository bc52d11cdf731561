"""A job's table, whether it fits in memory, has to be streamed, or is spread over a cluster."""

import itertools
import operator
import re
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from leastloss import progress
from leastloss.arrays import Floats
from leastloss.errors import InputError
from leastloss.tables.digest import Cells, Digest, Excerpt
from leastloss.tables.pieces import ParquetPiece, Piece, TextPiece, cut, find_files, unpacked_size
from leastloss.tables.read import Reading, read_table
from leastloss.tables.table import Table

if TYPE_CHECKING:
    from leastloss.rows.parts import Parts

_COPIES = 8  # of a table's cells, at the height of a job that holds it all
_PIECES_IN_MEMORY = 48  # so small a share, since parsing copies and the interpreter needs room too
_LARGEST_PIECE = 24 * 10**6
_FEWEST_SAMPLED, _MOST_SAMPLED = 25_000, 100_000
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}


@dataclass(frozen=True)
class Source:
    """Where a table is, and how to read it."""

    table: Any
    reading: Reading
    files: list[Path]
    memory: int
    scheduler: str | None
    workers: int | None
    ahead: Future[Table] | None = None

    @classmethod
    def of(
        cls,
        table: Any,
        memory: str | int | None = None,
        scheduler: str | None = None,
        workers: int | None = None,
        **reading: Any,
    ) -> "Source":
        if isinstance(table, Source):  # which the command line has started on
            return table
        if scheduler and workers is not None:
            raise InputError("Use either --scheduler or --workers.")
        if workers is not None and not 1 <= workers <= 1024:
            raise InputError(f"--workers must be from 1 to 1,024, not {workers}.")
        files = find_files(table)
        if not files and (scheduler or workers):
            raise InputError(
                "Workers read their own rows, so the table must be CSV or Parquet files."
            )
        budget = _half_of_memory() if memory is None else _bytes(memory)
        return cls(table, Reading(**reading), files, budget, scheduler, workers)

    @property
    def is_large(self) -> bool:
        on_cluster = bool(self.scheduler or self.workers)
        return on_cluster or _COPIES * sum(map(unpacked_size, self.files)) > self.memory

    def started(self) -> "Source":
        """With a file that fits in memory being parsed meanwhile, on another thread."""
        if len(self.files) != 1 or self.is_large:
            return self
        return replace(self, ahead=ThreadPoolExecutor(1).submit(self.whole))

    @contextmanager
    def open(self, seed: int) -> Iterator[Table]:
        """The whole table, or if it is large a `Spread` one, which works until the block ends."""
        if not self.is_large:
            yield self.whole()
            return
        with self._pieces() as pieces, self._parts(pieces) as parts:
            is_text = any(isinstance(piece, TextPiece) for piece in pieces)
            cells = parts.map(lambda piece, _: Cells.of(piece), keep=is_text)
            yield Spread(self, pieces, cells, seed)

    def whole(self) -> Table:
        if self.ahead:
            return self.ahead.result()
        if not self.files or self.files == [Path(self.table)]:
            return read_table(self.table, self.reading)
        with self._pieces() as pieces:
            each = [Cells.of(piece) for piece in pieces]
        starts = list(itertools.accumulate((len(cells.frame) for cells in each), initial=0))
        joined = Excerpt(sum(each[1:], each[0]), np.arange(starts[-1]))
        return Digest(joined, None, pieces, starts, self.name, self.files, self.reading)

    def each(self) -> Iterator[Table]:
        """All the rows in order, in as many tables as memory calls for."""
        if not self.is_large:
            yield self.whole()
            return
        with self._pieces() as pieces:
            done, total = 0, sum(piece.n_rows for piece in pieces)
            for piece in pieces:
                progress.rows(done, total)
                if len((cells := Cells.of(piece)).frame):
                    yield cells.table(self.reading)
                done += piece.n_rows

    @property
    def name(self) -> str:
        return Path(self.table).name or str(self.table)

    @contextmanager
    def _pieces(self) -> Iterator[list[Piece]]:
        size = min(max(self.memory // _PIECES_IN_MEMORY, 1_000), _LARGEST_PIECE)
        if self.scheduler or self.workers:  # enough for several workers to share
            size = min(size, max(sum(map(unpacked_size, self.files)) // 8, 1_000))
        with TemporaryDirectory(prefix="leastloss-") as scratch:
            found = (cut(file, self.reading, size, Path(scratch)) for file in self.files)
            if not (pieces := list(itertools.chain.from_iterable(found))):
                raise InputError(f"There are no rows of data in {self.name}.")
            yield pieces

    def _parts(self, pieces: list[Piece]) -> "AbstractContextManager[Parts[Piece]]":
        if not (self.scheduler or self.workers):
            from leastloss.rows.stream import stream

            return stream(pieces, sum(piece.n_rows for piece in pieces))
        try:
            from leastloss.rows.dask import on_cluster
        except ImportError as error:
            raise InputError(
                'A cluster needs Dask: install leastloss with its extra "dask".'
            ) from error
        return on_cluster(pieces, self.scheduler, self.workers)


class Spread(Digest):
    """The digest of a large table, with the way to visit all of it."""

    def __init__(
        self, source: Source, pieces: list[Piece], cells: "Parts[Cells]", seed: int
    ) -> None:
        if all(isinstance(piece, ParquetPiece) for piece in pieces):
            sizes = [piece.n_rows for piece in pieces]
        else:
            sizes = cells.reduce(lambda part, _: [len(part.frame)], operator.add)
        starts = list(itertools.accumulate(sizes, initial=0))
        if not starts[-1]:
            raise InputError(f"There are no rows of data in {source.name}.")
        row_size = sum(map(unpacked_size, source.files)) / starts[-1]
        size = int(
            np.clip(source.memory / (4 * _COPIES * row_size), _FEWEST_SAMPLED, _MOST_SAMPLED)
        )
        drawn = np.sort(
            np.random.default_rng(seed).choice(starts[-1], min(size, starts[-1]), False)
        )
        reading, is_all = source.reading, len(drawn) == starts[-1]

        def excerpts(part: Cells, index: int) -> tuple[Excerpt, Excerpt]:
            first, last = starts[index : index + 2]
            whole = Excerpt(part, np.arange(first, last))
            sample = whole.take(drawn[slice(*drawn.searchsorted([first, last]))] - first)
            return sample, whole.take(drawn[:0]) if is_all else whole.witnesses(reading)

        sample, witnesses = cells.reduce(
            excerpts, lambda a, b: (a[0] + b[0], (a[1] + b[1]).witnesses(reading))
        )
        super().__init__(sample, witnesses, pieces, starts, source.name, source.files, reading)
        self.source, self.cells, self.pieces = source, cells, pieces
        self._sample, self._starts = sample, starts

    def highest(
        self, score: Callable[[Table], Floats], count: int, level: float
    ) -> tuple[Digest, int]:
        """The sample with the `count` rows that score highest, and how many score above `level`."""
        reading, kinds, starts = self.reading, self.kinds, self._starts

        def best(rows: Excerpt, scores: Floats, n_above: int) -> tuple[Excerpt, Floats, int]:
            kept = np.sort(np.argsort(-scores, kind="stable")[:count])
            return rows.take(kept), scores[kept], n_above

        def of_piece(part: Cells, index: int) -> tuple[Excerpt, Floats, int]:
            scores = score(part.table(reading, kinds)) if len(part.frame) else np.empty(0)
            rows = Excerpt(part, np.arange(*starts[index : index + 2]))
            return best(rows, scores, int((scores > level).sum()))

        rows, _, n_above = self.cells.reduce(
            of_piece, lambda a, b: best(a[0] + b[0], np.append(a[1], b[1]), a[2] + b[2])
        )
        found = Digest(self._sample, rows, self.pieces, starts, self.name, self.sources, reading)
        found.kinds = kinds
        return found, n_above


def _bytes(memory: str | int) -> int:
    found = re.fullmatch(r"(\d+\.?\d*) *([kmgt]?)i?b?", str(memory).strip().lower())
    if not found or not float(found[1]):
        raise InputError(f"--memory must be a size such as 500MB or 4GB, not {memory!r}.")
    return int(float(found[1]) * _UNITS[found[2]])


def _half_of_memory() -> int:
    import psutil

    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # outside a container there is no such limit
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total // 2
