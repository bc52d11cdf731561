"""Excel and OpenDocument workbooks."""

import io
from typing import Any

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from leastloss.errors import InputError
from leastloss.tables.cells import spell
from leastloss.tables.layout import HEAD, find_header, trim
from leastloss.tables.reading import Reading
from leastloss.tables.table import Grid


def read_workbook(data: bytes, name: str, reading: Reading) -> Grid:
    """The cells of one sheet, as text: a column may mix numbers with numbers typed as text."""
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            sheet = _choose_sheet(book, name, reading.sheet)
            notes = [f"Read the sheet {sheet!r}."] if len(book.sheet_names) > 1 else []
            values = _values(book, sheet)
    except CalamineError as error:
        raise InputError(
            f"Cannot read {name} as a workbook ({error}). Save it again as .xlsx or .csv."
        ) from error
    rows = [[spell(value, reading.decimal) for value in row] for row in values]

    start = reading.header
    if start is None:
        start = find_header(rows[:HEAD], name) + 1
        if any(any(row) for row in rows[: start - 1]):
            notes.append(f"Took the column names from row {start}.")
    body = pl.DataFrame(
        [
            pl.Series(str(i), cells, pl.String)
            for i, cells in enumerate(zip(*rows[start:], strict=True))
        ]
    )
    if body.is_empty():
        return Grid([], body)
    labels = [spell(value, None) for value in values[start - 1]] if start else [None] * body.width
    return trim(labels, body, lambda row: f"row {start + row + 1}", notes, point=False)


def _choose_sheet(book: CalamineWorkbook, name: str, wanted: str | None) -> str:
    sheets = book.sheet_names
    if wanted is not None:
        numbered = {str(number): sheet for number, sheet in enumerate(sheets, 1)}
        known = numbered | {sheet.strip().casefold(): sheet for sheet in sheets}
        if sheet := known.get(str(wanted).strip().casefold()):
            return sheet
        raise InputError(f"{name} has no sheet {wanted!r}. Give --sheet one of {sheets}.")
    sheets = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]
    if len(sheets) > 1:
        heads = {sheet: _values(book, sheet, HEAD) for sheet in sheets}
        sheets = [s for s in sheets if _is_table(heads[s])] or [s for s in sheets if heads[s]]
    if not sheets:
        raise InputError(f"{name} is empty.")
    if len(sheets) > 1:
        raise InputError(f"{name} has several tables. Give --sheet one of {sheets}.")
    return sheets[0]


def _values(book: CalamineWorkbook, sheet: str, n_rows: int | None = None) -> list[list[Any]]:
    cells = book.get_sheet_by_name(sheet, load_merged_cells=False)
    return cells.to_python(skip_empty_area=False, nrows=n_rows)


def _is_table(rows: list[list[Any]]) -> bool:
    """Whether a sheet has two rows of two cells, which a cover or a page of notes lacks."""
    return sum(len(row) - row.count("") > 1 for row in rows) > 1
