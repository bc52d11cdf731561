"""The formats that tables are written in. A spreadsheet that opens one finds no formula in it."""

import math
from collections.abc import Callable
from datetime import date, datetime
from typing import Any, BinaryIO

import polars as pl

from leastloss.errors import InputError
from leastloss.tables.cells import as_text
from leastloss.tables.numbers import NUMBERS

_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CHARACTERS, _EXCEL_DIGITS = 1_048_575, 16_384, 32_767, 15


def write_csv(frame: pl.DataFrame, file: BinaryIO, for_terminal: bool = False) -> None:
    """UTF-8 with commas. Text that would be taken for a formula gets a leading apostrophe."""

    def inert(text: pl.Series) -> pl.Series:
        if for_terminal:
            text = text.str.replace_all(r"[\p{Cc}--[\t\n]]", "�")
        risky = text.str.contains(r"^\s*(?:=|[-+@]\s*\S)")
        if not risky.any():
            return text
        return ("'" + text).zip_with(risky & ~text.str.contains(NUMBERS.shape), text)

    names = inert(pl.Series(frame.columns, dtype=pl.String))
    columns = [_flat(column) for column in frame]
    columns = [inert(c) if c.dtype == pl.String else c for c in columns]
    # The names go out as a row, because an apostrophe could make two of them equal.
    names.to_frame().transpose().write_csv(file, include_header=False)
    body = pl.DataFrame([column.alias(str(i)) for i, column in enumerate(columns)])
    body.write_csv(file, include_header=False)


def write_xlsx(frame: pl.DataFrame, file: BinaryIO) -> None:
    """One sheet, with its header frozen. What Excel would round or cannot hold goes in as text."""
    import xlsxwriter

    if frame.height > _EXCEL_ROWS or frame.width > _EXCEL_COLUMNS:
        raise _too_large(f"{_EXCEL_ROWS:,} rows and {_EXCEL_COLUMNS:,} columns")
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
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


FORMATS: dict[str, Callable[[pl.DataFrame, BinaryIO], object]] = {
    ".csv": write_csv,
    ".parquet": pl.DataFrame.write_parquet,
    ".xlsx": write_xlsx,
}
