"""Text files with a separator between cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import islice

import polars as pl

from leastloss.errors import InputError
from leastloss.tables.layout import HEAD, Place, find_header, trim
from leastloss.tables.reading import Reading
from leastloss.tables.table import Grid

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_SAMPLE = 2**16

Record = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""


def read_delimited(data: bytes, name: str, reading: Reading, place: Place = "whole") -> Grid:
    """The cells of a CSV or similar file, all as text."""
    notes: list[str] = []
    data = _as_utf8(data, name, reading.encoding, notes)
    separator, start = _layout(data, name, reading, notes)
    cells = _parse_regular(data, separator, start)
    if cells is None:
        cells = _parse_irregular(data, separator, start, name, notes)

    # Only a quoted cell can hold a line break.
    breaks = cache(partial(_breaks, cells if b'"' in data else cells.clear()))

    def locate(row: int) -> str:
        row += reading.header != 0
        return f"line {start + row + breaks().head(row).sum()}"

    labels, body = (
        ([None] * cells.width, cells) if reading.header == 0 else (cells.row(0), cells[1:])
    )
    return trim(labels, body, locate, notes, separator == ",", place)


def _breaks(cells: pl.DataFrame) -> pl.Series:
    """How many line breaks the cells of each row hold."""
    return cells.select(pl.sum_horizontal(pl.all().str.count_matches("\r\n|\r|\n"))).to_series()


def find_layout(head: bytes, name: str, reading: Reading) -> tuple[Reading, list[str]]:
    """The separator and the header that a file's first lines show, with notes on them."""
    notes: list[str] = []
    separator, start = _layout(_as_utf8(head, name, reading.encoding, []), name, reading, notes)
    return replace(reading, separator=separator, header=0 if reading.header == 0 else start), notes


def _layout(data: bytes, name: str, reading: Reading, notes: list[str]) -> tuple[str, int]:
    """The separator, and the line on which the table starts."""
    separator = _separator(data, name, reading.separator)
    if separator != "," and not reading.separator:
        notes.append(f"Read cells separated by {_SEPARATORS.get(separator, repr(separator))}.")
    if reading.header is not None:
        return separator, max(reading.header, 1)
    head = list(islice(_records(data, separator, name), HEAD))
    rows = [[] if _declared(separator.join(row)) else row for _, row in head]
    header = find_header(rows, name)
    start = head[header][0]
    if any(any(row) for row in rows[:header]):
        notes.append(f"Took the column names from line {start}.")
    return separator, start


def _as_utf8(data: bytes, name: str, encoding: str | None, notes: list[str]) -> bytes:
    if encoding is None:
        if data.isascii() and b"\0" not in data:
            return data
        import chardet

        encoding = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=2**22)["encoding"]
        if encoding is None:
            raise InputError(
                f"{name} is not a text file, a workbook or Parquet. If it is text, name its "
                "encoding with --encoding."
            )
        if encoding.lower() in ("ascii", "utf-8", "utf-8-sig"):
            return data
        notes.append(f"Read the text as {encoding}.")
    try:
        return data.decode(encoding).encode()
    except (LookupError, UnicodeError) as error:
        raise InputError(
            f"Cannot read {name} as {encoding}. Name its encoding with --encoding."
        ) from error


def _lines(data: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", newline="")


def _declared(line: str) -> str | None:
    """The separator that a line such as `sep=;` announces to Excel."""
    match = re.fullmatch(r'"?sep=([ -~\t])"?\s*', line)
    return match and match[1]


def _separator(data: bytes, name: str, given: str | None) -> str:
    if given is not None:
        separator = {"tab": "\t", r"\t": "\t"}.get(given, given)
        if len(separator.encode()) != 1 or separator in '"\r\n':
            raise InputError(f"--separator must be one plain character or 'tab', not {given!r}.")
        return separator
    lines = data[:_SAMPLE].decode("utf-8-sig", "replace").splitlines()[:HEAD] or [""]
    if declared := _declared(lines[0]):
        return declared
    sample = "\n".join(lines)
    unquoted = re.sub('"[^"]*"', "", sample)
    filled = [line for line in unquoted.split("\n") if line.strip()]
    counts = {c: sum(c in line for line in filled) for c in _SEPARATORS}
    candidates = [c for c, count in counts.items() if 2 * count > max(counts.values())]
    # As a rule one character alone is on every line, and the detector need not be loaded.
    candidates = [c for c in candidates if counts[c] == len(filled)] or candidates
    if len(candidates) < 2:
        return candidates[0] if candidates else ","
    import clevercsv

    dialect = clevercsv.Detector().detect(sample.replace("\0", ""), delimiters=candidates)
    if dialect is None or dialect.delimiter not in candidates:
        raise InputError(
            f"The cells of {name} could be separated by "
            f"{' or '.join(_SEPARATORS[c] for c in candidates)}. Say which with --separator."
        )
    return dialect.delimiter


def _parse_regular(data: bytes, separator: str, start: int) -> pl.DataFrame | None:
    """The rows from line `start` on, by Polars, if they form a well-quoted rectangle."""
    quoted = b'"' in data
    head = data[:_SAMPLE]
    # Polars would keep the quotes of a padded cell, and does not end a line at a lone CR.
    padded = quoted and f"{separator} ".encode() in head and f'{separator} "'.encode() in data
    if padded or re.search(b"\r[^\n]", head):
        return None
    with suppress(pl.exceptions.PolarsError, OSError):
        cells = pl.read_csv(
            data, has_header=False, separator=separator, skip_lines=start - 1, infer_schema=False
        )
        if cells.is_empty():
            return None
        if not cells[:, -1].has_nulls():
            return cells
        # Polars pads a short row in silence, so the separators are counted.
        count = data.count(separator.encode())
        count -= sum(line.count(separator) for line in islice(_lines(data), start - 1))
        if quoted:
            count -= sum(
                cells.select(pl.all().str.count_matches(separator, literal=True).sum()).row(0)
            )
        empty = cells.select(pl.all_horizontal(pl.all().is_null()).sum()).item()
        if count in (rows * (cells.width - 1) for rows in (cells.height, cells.height - empty)):
            return cells
    return None


def _parse_irregular(
    data: bytes, separator: str, start: int, name: str, notes: list[str]
) -> pl.DataFrame:
    """The same by Python's parser, which is slow but lenient and can say what is wrong."""
    records = list(_records(data, separator, name, start))
    if not records or not records[0][1]:
        raise InputError(f"Line {start} of {name} is empty. Check --header.")
    width = len(records[0][1])
    lengths = Counter(len(row) for _, row in records[1:] if any(row))
    # Empty cells beyond the header are harmless if most rows have them. Else a row has slipped.
    widest = max([width, *(length for length, _ in lengths.most_common(1))])
    short = []
    for line, row in records:
        if any(row[width:]) or (len(row) > widest and any(row)):
            raise InputError(
                f"Line {line} of {name} has {len(row)} cells, but line {start} has {width}. Put "
                f"quotes around a cell that holds {separator!r}, or check --separator and --header."
            )
        is_remark = len(row) == 1 and not row[0].isalnum()
        if len(row) < width and any(row) and not is_remark:
            short.append(line)
    if short == [records[-1][0]] and not data.endswith((b"\n", b"\r")):
        raise InputError(f"{name} ends in the middle of line {short[0]}. Save or copy it again.")
    if short:
        notes.append(
            f"Read the absent last cells of short lines as missing, first on line {short[0]}."
        )
    return pl.DataFrame(
        pl.Series(
            str(i), [row[i] or None if i < len(row) else None for _, row in records], pl.String
        )
        for i in range(width)
    )


def _records(data: bytes, separator: str, name: str, start: int = 1) -> Iterator[Record]:
    lines = islice(_lines(data), start - 1, None)
    # Padding after a closing quote is the one slip that the strict parser should let pass.
    padding = re.compile(f'(?<=[^{re.escape(separator)} "]") +(?={re.escape(separator)}|\r?$)')
    reader = csv.reader(
        (padding.sub("", line) if '" ' in line else line for line in lines),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
    )
    line = start
    try:
        for row in reader:
            yield line, row
            line = start + reader.line_num
    except csv.Error as error:
        if "limit" in str(error):
            raise InputError(
                f"On line {line} of {name}, a cell is longer than {csv.field_size_limit():,} "
                "characters. If a quote is not closed there, close it. Otherwise use Parquet."
            ) from error
        raise InputError(
            f"On line {line} of {name}, a quote is not closed where its cell ends. Close it, and "
            'write a quote inside a quoted cell twice ("").'
        ) from error
    except UnicodeError as error:
        raise InputError(f"{name} is not all UTF-8. Name its encoding with --encoding.") from error
