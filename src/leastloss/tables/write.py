"""Outputs: written whole or not at all, and never over an input."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import polars as pl

from leastloss.errors import InputError


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    taken = {path.resolve() for path in inputs}
    for path in outputs:
        if path.resolve() in taken:
            raise InputError(f"{path} is already in use. Choose another name.")
        taken.add(path.resolve())


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    draft = path.with_name(f".leastloss-{os.urandom(8).hex()}")
    try:
        with draft.open("xb") as file:
            yield file
        draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        draft.unlink(missing_ok=True)


def check_table_format(path: Path) -> None:
    if path.suffix not in (".csv", ".parquet", ".xlsx"):
        raise InputError(f"Cannot write {path}: end its name in .csv, .parquet or .xlsx.")


def write_table(frame: pl.DataFrame, path: Path | None) -> None:
    if path is None:
        sys.stdout.write(frame.write_csv())
        return
    check_table_format(path)
    write = {".csv": frame.write_csv, ".parquet": frame.write_parquet, ".xlsx": frame.write_excel}
    with whole_file(path) as file:
        write[path.suffix](file)
