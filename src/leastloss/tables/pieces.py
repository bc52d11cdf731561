"""A file, folder or pattern of CSV or Parquet files, as pieces that can be read one at a time."""

import glob
import gzip
import re
import shutil
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import NamedTemporaryFile

import polars as pl

from leastloss.errors import InputError
from leastloss.tables.delimited import find_layout, read_delimited
from leastloss.tables.layout import Place
from leastloss.tables.read import GZIP, PARQUET, WORKBOOKS, damaged
from leastloss.tables.reading import Reading
from leastloss.tables.table import Grid

_SUFFIXES = ".csv", ".tsv", ".txt", ".parquet", ".pq", ".gz"
_HEAD = 2**20  # bytes in which to look for the header, or for the end of a quoted cell
_GZIP_RATIO = 4  # about what numbers as text shrink by


@dataclass(frozen=True)
class ParquetPiece:
    path: Path
    name: str
    start: int
    n_rows: int

    def grid(self) -> Grid:
        try:
            cells = _scan(self.path).slice(self.start, self.n_rows).collect()
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise damaged(self.name, "Parquet") from error
        return Grid(cells.columns, cells, lambda row: f"row {self.start + row + 1}")


@dataclass(frozen=True)
class TextPiece:
    path: Path
    name: str
    reading: Reading
    preamble: bytes  # the file's lines down to the column names
    span: tuple[int, int]  # bytes
    lines_skipped: int  # between the preamble and the span
    n_rows: int  # roughly
    place: Place
    notes: list[str]  # on the file's layout

    def grid(self) -> Grid:
        try:
            with self.path.open("rb") as file:
                file.seek(self.span[0])
                data = self.preamble + file.read(self.span[1] - self.span[0])
        except OSError as error:
            raise InputError(f"Cannot read {self.path}: {error.strerror}.") from error
        try:
            grid = read_delimited(data, self.name, self.reading, self.place)
        except InputError as error:
            raise InputError(self._renumbered(str(error))) from error
        notes = [*self.notes, *map(self._renumbered, grid.notes)]
        return replace(grid, locate=lambda row: self._renumbered(grid.locate(row)), notes=notes)

    def _renumbered(self, message: str) -> str:
        """With the file's line numbers in place of the piece's."""

        def in_file(found: re.Match[str]) -> str:
            line = int(found[0])
            return str(line + self.lines_skipped * (line > self.preamble.count(b"\n")))

        return re.sub(r"(?<=\b[Ll]ine )\d+", in_file, message)


Piece = ParquetPiece | TextPiece


def find_files(source: object) -> list[Path]:
    """The files that can be read in pieces, in order. None for a frame, a pipe or a workbook."""
    if not isinstance(source, str | Path):
        return []
    path = Path(source)
    if path.is_file():
        return [] if _head(path, 8).startswith(WORKBOOKS) else [path]
    if path.is_dir():
        found = [
            file
            for file in path.rglob("*")
            if file.suffix.lower() in _SUFFIXES
            and not any(part.startswith((".", "_")) for part in file.relative_to(path).parts)
        ]
    elif not path.exists() and glob.has_magic(str(path)):
        found = list(map(Path, glob.iglob(str(path), recursive=True)))  # noqa: PTH207
    else:
        return []
    if not (files := sorted(filter(Path.is_file, found), key=_natural_order)):
        raise InputError(f"There are no CSV or Parquet files in {source}.")
    return files


def unpacked_size(path: Path) -> int:
    """About how many bytes the file's cells take, once."""
    head = _head(path, 8)
    if head.startswith(PARQUET):
        n_rows, n_columns = _parquet_shape(path)
        return max(8 * n_rows * n_columns, path.stat().st_size)
    return path.stat().st_size * (_GZIP_RATIO if head.startswith(GZIP) else 1)


def cut(path: Path, reading: Reading, size: int, scratch: Path) -> Iterator[Piece]:
    """Pieces of about `size` bytes. A file that cannot be cut as it is gets a copy in `scratch`."""
    name, path = path.name, path.absolute()
    try:
        if _head(path, 8).startswith(GZIP):
            with gzip.open(path) as packed, NamedTemporaryFile(dir=scratch, delete=False) as copy:
                shutil.copyfileobj(packed, copy)
            path = Path(copy.name)
        if (head := _head(path, _HEAD)).startswith(PARQUET):
            n_rows = _parquet_shape(path)[0]
            step = max(size * n_rows // max(unpacked_size(path), 1), 1)
            for start in range(0, n_rows, step):
                yield ParquetPiece(path, name, start, min(step, n_rows - start))
            return
        if b"\0" in head:  # a line break in UTF-16 is not one byte
            with (
                path.open(encoding=reading.encoding or "utf-16", newline="") as wide,
                NamedTemporaryFile(
                    "w", encoding="utf-8", newline="", dir=scratch, delete=False
                ) as text,
            ):
                shutil.copyfileobj(wide, text)
            path, reading = Path(text.name), replace(reading, encoding=None)
        yield from _cut_text(path, name, reading, size)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise damaged(name, "gzip") from error
    except (LookupError, UnicodeError) as error:
        raise InputError(
            f"Cannot read {name} as text. Name its encoding with --encoding."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot read or unpack {name}: {error.strerror}.") from error


def _cut_text(path: Path, name: str, reading: Reading, size: int) -> Iterator[TextPiece]:
    with path.open("rb") as file:
        reading, notes = find_layout(file.read(_HEAD) + file.readline(), name, reading)
        file.seek(0)
        preamble = b"".join(file.readline() for _ in range(reading.header or 0))
        while preamble.count(b'"') % 2 and len(preamble) < _HEAD and (line := file.readline()):
            preamble += line  # a name has a line break in it
        start, lines_skipped, total = file.tell(), 0, path.stat().st_size
        while start < total:
            chunk = file.read(size) + file.readline()
            is_open, stop = b'"' in chunk and chunk.count(b'"') % 2, file.tell()
            while is_open and file.tell() < stop + _HEAD and (line := file.readline()):
                chunk, is_open = chunk + line, line.count(b'"') % 2 == 0
            if total - file.tell() < min(size, _HEAD):  # totals stay with the rows above them
                chunk += file.read()
            place: Place = "inner" if file.tell() < total else "last" if lines_skipped else "whole"
            n_lines, span = chunk.count(b"\n"), (start, file.tell())
            yield TextPiece(
                path, name, reading, preamble, span, lines_skipped, n_lines, place, notes
            )
            start, lines_skipped = file.tell(), lines_skipped + n_lines


def _head(path: Path, size: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def _scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=True, try_parse_hive_dates=False)


def _parquet_shape(path: Path) -> tuple[int, int]:
    try:
        scan = _scan(path)
        return scan.select(pl.len()).collect().item(), len(scan.collect_schema())
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise damaged(path.name, "Parquet") from error


def _natural_order(path: Path) -> list[str | int]:
    """So that part.10 comes after part.9."""
    return [int(run) if i % 2 else run for i, run in enumerate(re.split("([0-9]+)", str(path)))]
