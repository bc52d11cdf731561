"""Finding the table on a sheet or in a text file: below titles, above totals, between blanks."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from statistics import median_high

import polars as pl

from leastloss.errors import InputError
from leastloss.tables import numbers
from leastloss.tables.table import Grid

HEAD = 100
"""The header is looked for in this many rows."""
_FOOT = 20

Row = Sequence[str | None]

_TOTAL = (
    r"(?i)^(?:(?:grand |overall )?totals?|sum|average|mean|gesamt(?:summe)?|summe|totaal|totale)\b"
)
_SUBTOTAL = r"(?i)^\s*sub[- ]?total\b"
_FOOTNOTE = r"(?i)^(?:[*#(©]|[\w ]+:\s|(?:source|note|generated|exported|printed|end of)\b)"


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
    labels: Row, body: pl.DataFrame, locate: Callable[[int], str], notes: list[str], point: bool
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
        rows = pl.int_range(rows[-1] + 1, eager=True)
    elif body.width > 1:
        rows = _without_foot(body, rows, locate, notes)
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
    """Whether a row has numbers wherever the rows below do, other than a run such as years."""
    always = set.intersection(*numeric_below) if numeric_below else set()
    if not always or not always <= _numeric(row):
        return False
    cells = [(row[place] or "").strip() for place in sorted(_numeric(row))]
    if not all(cell.isdecimal() and len(cell) < 6 for cell in cells):
        return True
    return {int(b) - int(a) for a, b in pairwise(cells)} != {1}


def _without_foot(
    body: pl.DataFrame, rows: pl.Series, locate: Callable[[int], str], notes: list[str]
) -> pl.Series:
    """The rows, less the totals and footnotes that end them."""
    while len(rows) > 1 and len(notes) < _FOOT:
        last, above = rows[-1], rows[:-1]
        cells = pl.Series(body.row(last), dtype=pl.String).str.strip_chars().replace("", None)
        filled = cells.drop_nulls()
        labelled = filled.head(1).str.contains(_TOTAL).any()
        if len(filled) == 1 and cells[0] and _is_footnote(filled, last - above[-1] > 1):
            notes.append(f"Left out the footnote on {locate(last)}.")
        elif (labelled or cells.has_nulls()) and _is_total(cells, body, above, labelled):
            notes.append(f"Left out the totals on {locate(last)}.")
        else:
            if labelled:
                notes.append(f"Kept {locate(last)}, {filled[0]!r}: no column adds up to it.")
            break
        rows = above
    return rows


def _is_footnote(cell: pl.Series, after_gap: bool) -> bool:
    return cell.str.contains(_FOOTNOTE).any() or (after_gap and " " in cell[0])


def _is_total(cells: pl.Series, body: pl.DataFrame, above: pl.Series, labelled: bool) -> bool:
    """Whether a row sums up those above. "Total" can be a name, so the label is not enough."""
    numeric = cells.str.contains(numbers.NUMBERS.shape)
    matches = (_sums_up(cells[i], body[:, i].gather(above), labelled) for i in numeric.arg_true())
    if labelled:
        return any(matches) or (not numeric.any() and cells.count() == 1)
    return len(above) > 4 and numeric.all() and all(matches)


def _sums_up(cell: str, column: pl.Series, labelled: bool) -> bool:
    """Whether a cell is the sum of a column or, under a label, its mean."""
    for mark in ".,":
        values = numbers.parse(pl.concat([pl.Series([cell]), column.str.strip_chars()]), mark)
        claimed, parts = values[0], values[1:].drop_nulls()
        if not claimed or parts.is_empty():
            continue
        total = float(parts.sum())
        if labelled:
            if any(abs(claimed - x) <= 1e-3 * abs(x) for x in (total, total / len(parts))):
                return True
        elif abs(claimed - total) <= 1e-9 * abs(total) and (parts != 0).sum() > 4:
            return True
    return False
