"""Telling the parts of a date from measurements, by name and by value as for identifiers."""

import re

import numpy as np

from leastloss.tables.features.columns import Columns
from leastloss.tables.features.identifiers import words_of

# In the singular only: "days" and "hours" are amounts.
_GREATEST = {
    "quarter": 4,
    "month": 12,
    "week( of year)?": 53,
    "day( of month)?": 31,
    "day of year": 366,
    "week ?day|day ?of ?week": 7,
    "hour": 24,
    "minute": 59,
}


def date_parts(columns: Columns) -> list[str]:
    """The columns that give a place in the calendar's cycles, or the year of a date beside them.

    With no date or other part beside it, a column is not one: "day" may count a trial's days.
    """

    def matching(pattern: str, least: int, greatest: int) -> list[str]:
        named = (name for name in numbers if re.fullmatch(pattern, words_of(name)))
        return [name for name in named if _counts(columns, name, least, greatest)]

    numbers = [name for name, kind in columns.kinds.items() if kind == "number"]
    parts = [name for word, most in _GREATEST.items() for name in matching(word, 0, most)]
    years = matching("year", 1000, 2999)
    if "date" in columns.kinds.values():
        return years + parts
    return parts if len(years + parts) > 1 else []


def _counts(columns: Columns, name: str, least: int, greatest: int) -> bool:
    values = columns.numbers(name)
    return bool((np.isnan(values) | (values == values.round().clip(least, greatest))).all())
