"""Finding the table on a sheet or in a text file: below titles, above totals, between blanks."""

import math
import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from statistics import median_high
from typing import Literal

import polars as pl

from leastloss.errors import InputError
from leastloss.tables import numbers
from leastloss.tables.table import Grid

HEAD = 100
"""The header is looked for in this many rows."""
_FOOT = 20
"""Totals and footnotes are looked for in this many."""

Row = Sequence[str | None]
Place = Literal["whole", "inner", "last"]
"""Which rows of a file these are. Only the last can end in totals, which they can only bound."""

_SUM = "(?:grand |overall )?totals?|sum|gesamt(?:summe)?|summe|totaal|totale"
_MEAN = "average|mean"
_TOTAL = f"(?i)(?:{_SUM}|{_MEAN}):?"
_SUBTOTAL = r"(?i)^\s*sub[- ]?total\b"
_FOOTNOTE = r"(?i)^(?:[*#(©]|[\w ]+:\s|(?:source|note|generated|exported|end of)\b|\W+$)"


def find_header(rows: Sequence[Row], name: str) -> int:
    """Which of the first rows holds the column names."""
    filled = {
        index: [place for place, cell in enumerate(row) if cell and cell.strip()]
        for index, row in enumerate(rows)
    }
    filled = {index: places for index, places in filled.items() if places}
    if not filled:
        raise InputError(f"{name} is empty. If its table starts far down, say where with --header.")
    # The first column counts as named, because data frames write their index without a name.
    margin = min(places[0] for places in filled.values())
    widths = {index: len({margin, *places}) for index, places in filled.items()}
    usual = median_high([width for width in widths.values() if width > 1] or [1])
    wide = next(index for index, width in widths.items() if width > usual / 2)
    full = next(index for index, width in widths.items() if width >= usual)
    numeric = {index: _numeric(rows[index]) for index in list(filled)[:30]}
    below = [places for index, places in numeric.items() if index > full]
    header = full if any(below) and not _numeric(rows[full]) else wide
    if _is_data(rows[header], [places for index, places in numeric.items() if index > header]):
        raise InputError(
            f"The first row of {name} looks like data, not column names. Say which line holds the "
            "names with --header, such as --header 1, or that none does with --header 0."
        )
    return header


def trim(
    labels: Row,
    body: pl.DataFrame,
    locate: Callable[[int], str],
    notes: list[str],
    point: bool,
    place: Place = "whole",
) -> Grid:
    """The table under a header, without blank rows and columns, totals and footnotes."""
    labels = [" ".join(label.split()) if label else None for label in labels]
    used = [i for i, label in enumerate(labels) if label or not _blank(body[:, [i]]).all()]
    labels, body = [labels[i] for i in used], body[:, used]
    if body.is_empty():
        return Grid(labels, body)
    blank = _blank(body)
    subtotal = body[:, :2].select(pl.any_horizontal(pl.all().str.contains(_SUBTOTAL))).to_series()
    subtotal = subtotal.fill_null(False)
    if subtotal.any():
        notes.append(f"Left out the subtotals, first on {locate(subtotal.arg_true()[0])}.")
    rows = (~blank & ~subtotal).arg_true()
    if body.width == 1 and len(rows):  # where a blank line is a missing value
        rows = pl.int_range(body.height if place == "inner" else rows[-1] + 1, eager=True)
    elif body.width > 1 and place != "inner":
        rows = _without_foot(body, rows, locate, notes, is_whole=place == "whole")
    unbroken = rows.is_empty() or rows[-1] + 1 == len(rows)
    cells = body.head(len(rows)) if unbroken else body[rows]
    return Grid(labels, cells, lambda row: locate(rows[row]), point, notes)


def _blank(body: pl.DataFrame) -> pl.Series:
    blank = pl.repeat(True, body.height, eager=True)
    for cells in body:
        blank &= (cells.str.strip_chars() == "").fill_null(True)
        if not blank.any():
            break
    return blank


def _numeric(row: Row) -> set[int]:
    cells = pl.Series(row, dtype=pl.String).str.strip_chars()
    return set(cells.str.contains(numbers.NUMBERS.shape).arg_true())


def _is_data(row: Row, numeric_below: list[set[int]]) -> bool:
    """Whether a row has numbers wherever the rows below do, other than years or 0, 1, 2."""
    always = set.intersection(*numeric_below) if numeric_below else set()
    if not always or not always <= _numeric(row):
        return False
    cells = [(row[place] or "").strip() for place in sorted(_numeric(row))]
    if not all(cell.isdecimal() and len(cell) < 6 for cell in cells):
        return True
    run = [int(cell) for cell in cells]
    return {b - a for a, b in pairwise(run)} != {1} or not (run[0] == 0 or 1900 <= run[0] <= 2100)


def _without_foot(
    body: pl.DataFrame,
    rows: pl.Series,
    locate: Callable[[int], str],
    notes: list[str],
    is_whole: bool,
) -> pl.Series:
    """The rows, less the totals and footnotes that end them."""
    for _ in range(min(_FOOT, len(rows) - 1)):
        last, above = rows[-1], rows[:-1]
        cells = pl.Series(body.row(last), dtype=pl.String).str.strip_chars().replace("", None)
        place = cells.is_not_null().arg_true()[0]
        label = cells[place]
        # A word that other rows have too is a category, such as "Average" beside "Good".
        labelled = bool(re.match(rf"(?i)(?:{_SUM}|{_MEAN})\b", label))
        labelled = labelled and (body[:, place].str.strip_chars() == label).sum() == 1
        if cells.count() == 1 and place == 0 and _is_footnote(label, last - above[-1] > 1):
            notes.append(f"Left out the footnote on {locate(last)}.")
        elif _is_total(cells, label if labelled else None, body, above, is_whole):
            notes.append(f"Left out the totals on {locate(last)}.")
        else:
            if labelled:
                notes.append(f"Kept {locate(last)}, {label!r}: no column adds up to it.")
            break
        rows = above
    return rows


def _is_footnote(cell: str, after_gap: bool) -> bool:
    return bool(re.match(_FOOTNOTE, cell)) or (after_gap and " " in cell)


def _is_total(
    cells: pl.Series, label: str | None, body: pl.DataFrame, above: pl.Series, is_whole: bool
) -> bool:
    """Whether a row sums up those above it. "Total" can be a name, so a label is not enough."""
    numeric = cells.str.contains(numbers.NUMBERS.shape)
    pairs = ((cells[i], body[:, i].gather(above)) for i in numeric.arg_true())
    if label is None:
        possible = cells.has_nulls() and numeric.all() and len(above) > 4
        if possible and not is_whole:
            return {_exceeds(cell, column) for cell, column in pairs} - {None} == {True}
        return possible and all(_sums_up(cell, column, exactly=True) for cell, column in pairs)
    gaps = (not _blank(body[above, [i]]).any() for i in cells.is_null().arg_true())
    if re.fullmatch(_TOTAL, label) and any(gaps):
        return True
    mean = bool(re.fullmatch(f"(?i)(?:{_MEAN}):?", label))
    if is_whole:
        return any(_sums_up(cell, column, mean=mean) for cell, column in pairs)
    found = {None} if mean else {_exceeds(cell, column) for cell, column in pairs}
    return True in found or (False not in found and bool(re.fullmatch(_TOTAL, label)))


def _exceeds(cell: str, column: pl.Series) -> bool | None:
    """Whether a cell could be the sum of a column's last rows and more. None if signs differ."""
    text = pl.concat([pl.Series([cell]), column.str.strip_chars()])
    values = min((numbers.parse(text, mark) for mark in ".,"), key=pl.Series.null_count)
    claimed, parts = values[0] or 0, values[1:].filter(values[1:] != 0)
    if len(parts) < 5 or parts.sign().n_unique() > 1:
        return None
    return claimed / float(parts.sum()) > 1 - 1e-3


def _sums_up(cell: str, column: pl.Series, mean: bool = False, exactly: bool = False) -> bool:
    """Whether a cell is the sum or the mean of a column, with either decimal mark."""
    text = pl.concat([pl.Series([cell]), column.str.strip_chars()])
    for mark in "." if exactly and "," not in cell else ".,":
        values = numbers.parse(text, mark)
        claimed, parts = values[0], values[1:].drop_nulls()
        # A few small numbers add up to another by chance.
        if claimed and (parts != 0).sum() > (4 if exactly else 1):
            actual = float(parts.sum()) / (len(parts) if mean else 1)
            if math.isclose(claimed, actual, rel_tol=1e-9 if exactly else 1e-3):
                return True
    return False
