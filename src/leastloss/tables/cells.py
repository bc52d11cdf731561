"""The text of a cell: how typed values are spelt, and which words mean that one is missing."""

import re
import string
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

import polars as pl

from leastloss.tables.numbers import AMBIGUOUS

# "None", "-" and "Na" can be categories, so they count as missing only among numbers and dates.
MISSING_TEXT = (
    "NA", "N/A", "n/a", "<NA>", "NULL", "null", "NaN", "nan", "NaT", r"\N",
    "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NULL!", "#NAME?",
)  # fmt: skip
MISSING_VALUE = (
    r"(?i)^(?:n[./]?a\.?|#n/a|<na>|null|-?nan|nat|none|nil|missing|\\n|[-–—.?]+"
    r"|#(?:div/0!|value!|ref!|num!|null!|name\?))$"
)
BOOLEANS = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}
_FULL_WIDTH = {chr(ord(c) + 0xFEE0): c for c in string.ascii_letters + string.digits + "."}
_SMALL_POWER = r"^-?[0-9](?:\.[0-9]+)?[eE]\+(?:0?[0-9]|10)$"  # without the sign, 7E2 may be a code
ROUNDED_CODE = r"^[0-9](?:[.,][0-9]{1,5})?E\+1[1-9]$"
"""What a spreadsheet leaves of a code of twelve digits or more: 1.23457E+11."""


def spell(value: Any, decimal: str | None) -> str | None:
    """A Python value as text that reads back as that value, whatever text stands beside it."""
    if isinstance(value, str) or value is None:
        return value or None
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, float):
        text = str(value).removesuffix(".0")
        if re.match(AMBIGUOUS, text):
            text += "0"
        return text.replace(".", decimal or ".")
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def as_text(values: pl.Series) -> pl.Series:
    """A column of any plain type as text, without a needless ".0" or "00:00:00"."""
    if values.dtype.is_float():
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if values.dtype == pl.Datetime:
        return values.cast(pl.String).str.replace(r"(?: 00:00:00)?\.0+$", "")
    return values.cast(pl.String)


def tidy(text: pl.Series) -> pl.Series:
    """Remove differences that nobody means: outer spaces, kinds of space, split accents, width."""
    text = text.str.strip_chars()
    if not text.str.contains(r"[\u00a0\u202f\p{M}\uff0e-\uff5a]").any():
        return text
    text = text.str.replace_many(_FULL_WIDTH)
    return text.str.replace_all(r"[\u00a0\u202f]", " ").str.normalize("NFC")


def respelt(text: pl.Series, words: pl.Series) -> pl.Series:
    """One spelling for labels that programs write in several: TRUE is true, and 7.0 is 7.

    `words` are the text's distinct cells.
    """
    if words.is_in(list(BOOLEANS)).any():
        text = text.replace(BOOLEANS)
    if words.str.ends_with(".0").any():
        text = text.str.replace(r"^(-?[0-9]+)\.0$", "$1")
    powers = words.filter(words.str.contains(_SMALL_POWER))
    values = powers.cast(pl.Float64)
    if (whole := values % 1 == 0).any():
        text = text.replace(powers.filter(whole), values.filter(whole).cast(pl.Int64).cast(str))
    return text


def blank_out(cells: pl.Series, missing: pl.Series) -> pl.Series:
    """Make null every cell that equals one of those given."""
    return cells.set(cells.is_in(missing.implode()).fill_null(False), None)


def column_names(labels: Sequence[str | None]) -> tuple[list[str], dict[str, str]]:
    """A distinct name for every column, and the label behind each name that had to share one."""
    names: dict[str, None] = {}
    shared: dict[str, str] = {}
    # Polars would take these names for patterns of names. A column is found without its spaces.
    labels = [f"{x} " if x and re.fullmatch(r"\*|\^.*\$", x, re.DOTALL) else x for x in labels]
    given = set(labels)
    for position, label in enumerate(labels, 1):
        name = label or f"column_{position}"
        while name in names or (name != label and name in given):
            name += f"_{position}"
        if label in names:
            shared |= {label: label, name: label}
        names[name] = None
    return list(names), shared
