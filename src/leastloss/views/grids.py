"""Grids as people read them."""

from msgspec.structs import replace

from leastloss.views.numbers import MISSING, number
from leastloss.views.summary import Cell, Grid, Heading

_TERM_HEADINGS = {
    "std_error": "Standard error",
    "p_value": "p\N{NON-BREAKING HYPHEN}value",
    "ci_low": "Interval from",
    "ci_high": "Interval to",
}


def written(cell: Cell, heading: Heading) -> str:
    """A cell in its column's style. Under "text", a year or a row number stays as it is."""
    if cell is None:
        return MISSING
    if isinstance(cell, str) or heading.style == "text":
        return str(cell)
    return number(cell, heading.style)


def readable_terms(terms: Grid) -> Grid:
    """The terms with words in place of their JSON keys, and without the columns that are empty."""
    kept = [
        column
        for column, heading in enumerate(terms.headings)
        if any(written(row[column], heading) != MISSING for row in terms.rows)
    ]
    return replace(
        terms,
        headings=[_in_words(terms.headings[column]) for column in kept],
        rows=[[row[column] for column in kept] for row in terms.rows],
    )


def _in_words(heading: Heading) -> Heading:
    words = heading.label.replace("_", " ")
    return replace(heading, label=_TERM_HEADINGS.get(heading.label, words[:1].upper() + words[1:]))
