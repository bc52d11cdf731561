"""The one way in for a table. A file's first bytes tell its format, whatever its name says."""

import gzip
import io
import sys
import zipfile
import zlib
from pathlib import Path
from typing import Any

import polars as pl

from leastloss.errors import InputError
from leastloss.tables.delimited import read_delimited
from leastloss.tables.frames import read_frame
from leastloss.tables.reading import Reading
from leastloss.tables.table import Grid, Table
from leastloss.tables.workbook import read_workbook

__all__ = ["Reading", "read_table"]

MAX_UNPACKED = 2 * 10**9
"""The most bytes that a gzip file or a workbook may unpack to."""

GZIP, _ZIP, _OLD_EXCEL, PARQUET = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15"
WORKBOOKS = _ZIP, _OLD_EXCEL
_NO_OPTIONS = Reading()


def read_table(source: Any, reading: Reading = _NO_OPTIONS) -> Table:
    """Read a path, "-" for standard input, or a data frame of any library."""
    if not isinstance(source, str | Path):
        return Table(read_frame(source, reading), "the data frame", [], reading)
    path = None if str(source) == "-" else Path(source)
    name = path.name if path else "standard input"
    try:
        data = path.read_bytes() if path else sys.stdin.buffer.read()
    except OSError as error:
        raise InputError(f"Cannot read {path or name}: {error.strerror}.") from error
    return Table(_read_bytes(data, name, reading), name, [path] if path else [], reading)


def _read_bytes(data: bytes, name: str, reading: Reading) -> Grid:
    if data.startswith(GZIP):
        data = _gunzip(data, name)
    if data.startswith(_ZIP):
        _check_zip(data, name)
    if data.startswith(WORKBOOKS):
        return read_workbook(data, name, reading)
    if data.startswith(PARQUET) or data[:4] == data[-4:] == PARQUET[:4]:
        return _read_parquet(data, name)
    return read_delimited(data, name, reading)


def _read_parquet(data: bytes, name: str) -> Grid:
    try:
        cells = pl.read_parquet(data)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise damaged(name, "Parquet") from error
    return Grid(cells.columns, cells)


def _gunzip(data: bytes, name: str) -> bytes:
    try:
        with gzip.open(io.BytesIO(data)) as file:
            # Seeking unpacks without keeping, so a file that is too large takes no memory.
            _check_size(file.seek(MAX_UNPACKED + 1), name)
        return gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise damaged(name, "gzip") from error


def _check_zip(data: bytes, name: str) -> None:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            _check_size(sum(member.file_size for member in archive.infolist()), name)
            # A member that understates its size fails its checksum.
            if archive.testzip():
                raise damaged(name, "xlsx")
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise damaged(name, "xlsx") from error


def _check_size(size: int, name: str) -> None:
    if size > MAX_UNPACKED:
        raise InputError(
            f"{name} unpacks to more than {MAX_UNPACKED / 1e9:g} GB. "
            "Save it as plain CSV or as Parquet."
        )


def damaged(name: str, form: str) -> InputError:
    return InputError(
        f"Cannot read {name} as {form}: it is damaged or cut short. Save or copy it again."
    )
