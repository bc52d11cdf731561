"""Outputs: written whole or not at all, and never over an input."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import polars as pl

from leastloss.errors import InputError
from leastloss.tables.formats import FORMATS, write_csv


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse, before any work, outputs that cannot be written or that would destroy something."""
    taken = {_identity(path): f"the input {path}" for path in inputs}
    for path in outputs:
        with _writing(path):
            _check_writable(path)
        if (identity := _identity(path)) in taken:
            raise InputError(
                f"Writing {path} would overwrite {taken[identity]}. Choose another name."
            )
        taken[identity] = f"the output {path}"


@contextmanager
def whole_file(path: Path | str) -> Iterator[BinaryIO]:
    """A file to write to, which takes the place of `path` only once it is complete."""
    target = _resolved(path)
    draft = target.parent / f".leastloss-{os.urandom(8).hex()}"
    with _writing(path):
        _check_writable(Path(path))
        try:
            with draft.open("xb") as file:
                with suppress(FileNotFoundError):
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def check_table_format(path: Path | str) -> None:
    """Refuse, before any work, a name that says no known format."""
    if Path(path).suffix.lower() not in FORMATS:
        raise InputError(f"Cannot tell how to write {path}. End its name in {', '.join(FORMATS)}.")


def write_table(frames: pl.DataFrame | Iterable[pl.DataFrame], path: Path | str | None) -> None:
    """Write a table in the format that its name says, or as CSV to standard output.

    It may come as several frames, which are then never all in memory.
    """
    frames = iter([frames] if isinstance(frames, pl.DataFrame) else frames)
    if path is None:
        with _writing("standard output"):
            sys.stdout.flush()
            write_csv(frames, sys.stdout.buffer, for_terminal=sys.stdout.isatty())
            sys.stdout.buffer.flush()
        return
    check_table_format(path)
    with whole_file(path) as file:
        FORMATS[Path(path).suffix.lower()](frames, file)


@contextmanager
def _writing(place: Path | str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        raise
    except OSError as error:
        raise InputError(f"Cannot write {place}: {error.strerror or error}.") from error


def _check_writable(path: Path) -> None:
    folder = _resolved(path).parent
    if path.is_dir():
        problem = "it is a folder"
    elif path.exists() and not path.is_file():
        problem = "it is not an ordinary file"
    elif not folder.is_dir():
        problem = f"there is no folder {folder}"
    elif not os.access(folder, os.W_OK | os.X_OK):
        problem = f"the folder {folder} is read-only"
    elif path.exists() and not os.access(path, os.W_OK):
        problem = "it is read-only"
    else:
        return
    raise InputError(f"Cannot write {path}: {problem}. Choose another name.")


def _resolved(path: Path | str) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a loop of links before Python 3.13


def _identity(path: Path) -> tuple[int, int] | Path:
    """What two names of one file have in common."""
    try:
        status = path.stat()
    except OSError:
        return _resolved(path)
    return status.st_dev, status.st_ino
