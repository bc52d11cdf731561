"""The formats that tables are written in. A spreadsheet that opens one finds no formula in it.

Polars and XlsxWriter hide a failed write in errors of their own, so they never write to the file.
"""

import io
import math
import shutil
from collections.abc import Callable, Iterator
from datetime import date, datetime
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import polars as pl

from leastloss.errors import InputError
from leastloss.tables.cells import as_text
from leastloss.tables.numbers import NUMBERS
from leastloss.tables.stacking import common_schema, stacked, types_of

Frames = Iterator[pl.DataFrame]
"""A table's rows, some at a time."""

_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CHARACTERS, _EXCEL_DIGITS = 1_048_575, 16_384, 32_767, 15


def write_csv(frames: Frames, file: BinaryIO, for_terminal: bool = False) -> None:
    """UTF-8 with commas. Text that would be taken for a formula gets a leading apostrophe."""

    def inert(text: pl.Series) -> pl.Series:
        if for_terminal:
            text = text.str.replace_all(r"[\p{Cc}--[\t\n]]", "�")
        risky = text.str.contains(r"^\s*(?:=|[-+@]\s*\S)")
        if not risky.any():
            return text
        return ("'" + text).zip_with(risky & ~text.str.contains(NUMBERS.shape), text)

    for index, frame in enumerate(frames):
        text = io.BytesIO()
        if index == 0:  # the names go out as a row, because an apostrophe could make two equal
            names = inert(pl.Series(frame.columns, dtype=pl.String))
            names.to_frame().transpose().write_csv(text, include_header=False)
        columns = [inert(c) if c.dtype == pl.String else c for c in map(_flat, frame)]
        body = pl.DataFrame([column.alias(str(i)) for i, column in enumerate(columns)])
        body.write_csv(text, include_header=False)
        file.write(text.getbuffer())


def write_parquet(frames: Frames, file: BinaryIO) -> None:
    first, second = next(frames), next(frames, None)
    if second is None:
        first.write_parquet(content := io.BytesIO())
        file.write(content.getbuffer())
        return
    # A file has one schema, which is not known until every frame has been seen.
    with TemporaryDirectory(prefix="leastloss-") as folder:
        paths, examples = [], []
        for index, frame in enumerate(chain([first, second], frames)):
            paths.append(Path(folder, str(index)))
            paths[-1].write_bytes(frame.write_ipc(None, compression="lz4").getbuffer())
            examples.append(types_of(frame))
        schema, whole = common_schema(examples), Path(folder, "whole")
        scans = (
            pl.scan_ipc(path, glob=False).select(schema.names()).cast(schema) for path in paths
        )
        try:
            pl.concat(scans).sink_parquet(whole)
        except pl.exceptions.PolarsError as error:
            raise OSError(0, str(error)) from error
        with whole.open("rb") as finished:
            shutil.copyfileobj(finished, file)


def write_xlsx(frames: Frames, file: BinaryIO) -> None:
    """One sheet, with its header frozen. What Excel would round or cannot hold goes in as text."""
    import xlsxwriter

    held: list[pl.DataFrame] = []
    for frame in frames:
        held.append(frame)
        if sum(map(len, held)) > _EXCEL_ROWS or frame.width > _EXCEL_COLUMNS:
            raise _too_large(f"{_EXCEL_ROWS:,} rows and {_EXCEL_COLUMNS:,} columns")
    frame, content = stacked(held), io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        day = book.add_format({"num_format": "yyyy-mm-dd"})
        moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        for place, column in enumerate(frame):
            values = column if _is_local_time(column.dtype) else _flat(column)
            for row, value in enumerate([column.name, *values]):
                if value is None or value != value:
                    continue
                if isinstance(value, date) and value.year > 1900:
                    style = moment if isinstance(value, datetime) else day
                    sheet.write_datetime(row, place, value, style)
                elif _is_excel_number(value):
                    sheet.write(row, place, value)
                else:
                    _write_text(sheet, row, place, str(value))
            width = 20 if column.dtype == pl.Datetime else 12
            sheet.set_column(place, place, min(max(width, len(column.name) + 2), 40))
        sheet.freeze_panes(1, 0)
    file.write(content.getbuffer())


def _flat(column: pl.Series) -> pl.Series:
    """Numbers, booleans and days as they are, and anything else as text."""
    dtype = column.dtype
    if dtype.is_numeric() or dtype in (pl.Boolean, pl.Date):
        return column
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object, pl.Duration):
        return pl.Series([None if v is None else str(v) for v in column.to_list()], dtype=pl.String)
    return as_text(column)


def _is_local_time(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.Datetime) and not dtype.time_zone


def _is_excel_number(value: Any) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    return not isinstance(value, str | date) and abs(value) < 10**_EXCEL_DIGITS


def _write_text(sheet: Any, row: int, place: int, text: str) -> None:
    if len(text) > _EXCEL_CHARACTERS:
        raise _too_large(f"{_EXCEL_CHARACTERS:,} characters in a cell")
    if text.startswith("<r>"):  # XlsxWriter would copy it into the file as markup
        sheet.write_rich_string(row, place, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, place, text)


def _too_large(limit: str) -> InputError:
    return InputError(f"A workbook holds at most {limit}. Write .csv or .parquet instead.")


FORMATS: dict[str, Callable[[Frames, BinaryIO], None]] = {
    ".csv": write_csv,
    ".parquet": write_parquet,
    ".xlsx": write_xlsx,
}
