"""Numbers as people write them: 1,234.5 and 1.234,5, $12, 12 % and (12)."""

import polars as pl

from leastloss.tables.notation import Notation

AMBIGUOUS = r"^[+-]?[1-9][0-9]{0,2}\.[0-9]{3}$"
"""A decimal, unless its point groups thousands."""

_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr\.?|zł|Kč)"
_SIGN = "[-+−–]"
UNIT = f"{_CURRENCY}|%"


def _digits(mark: str) -> str:
    group = "," if mark == "." else "."
    whole = (
        rf"[1-9][0-9]{{0,2}}(?:[{group}\s'’][0-9]{{3}})+"
        rf"|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}"  # lakhs and crores
        "|[0-9]+"
    )
    return rf"(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"


def _shape(digits: str) -> str:
    before, after = rf"(?:{_CURRENCY}\s*)?", rf"(?:\s*(?:{UNIT}))?"
    signed = rf"(?:{_SIGN}\s*{before}|{before}{_SIGN}?){digits}"
    in_accounts = rf"{before}(?:\({before}{digits}{after}\)|{digits}-)"
    return rf"^(?:(?:{signed}|{in_accounts}){after}|[-+]?(?i:inf|infinity))$"


def parse(text: pl.Series, mark: str) -> pl.Series:
    """Read text with the given decimal mark. As in a spreadsheet, 12% is 0.12."""
    if mark == "." and (values := cast_plain(text)) is not None:
        return values.cast(pl.Float64)
    cell = pl.first()
    digits = cell.str.extract(f"({_digits(mark)}|(?i:inf))")
    plain = digits.str.replace_all(r"[\s'’,]" if mark == "." else r"[\s'’.]", "")
    plain = plain.str.replace(",", ".", literal=True)
    # Moving the point in the text rounds once, so 12.3% equals 0.123. Dividing rounds twice.
    scaled = pl.when(cell.str.contains("%")).then(plain + "e-2").otherwise(plain)
    sign = pl.when(cell.str.contains(r"^[^0-9]*[-−–(]|-[^0-9]*$")).then(-1).otherwise(1)
    value = scaled.cast(pl.Float64, strict=False) * sign
    valid = cell.str.contains(_shape(_digits(mark)))
    return text.to_frame("cell").select(pl.when(valid).then(value)).to_series().alias(text.name)


def cast_plain(text: pl.Series) -> pl.Series | None:
    """The values of a column that is written as programs write numbers, or None if it is not."""
    # Integers parse three times as fast, and a glance at the top rules out most other columns.
    for dtype in (pl.Int64, pl.Float64):
        for part in (text.head(64), text):
            values = part.cast(dtype, strict=False)
            if values.null_count() > part.null_count():
                break
        else:
            return values
    return None


def has_leading_zeros(text: pl.Series) -> bool:
    """Whether a cell is like 007, and so a code."""
    suspects = text.filter(text.is_between(pl.lit("00"), pl.lit("0:")))  # cheaper than a pattern
    return len(suspects) > 0 and suspects.str.contains("^[0-9]+$").any()


def has_too_many_digits(text: pl.Series) -> bool:
    """Whether the cells are whole numbers of which float64 would change some."""
    long = text.filter(text.str.contains("^-?[0-9]{16,}$"))
    return is_inexact(long.cast(pl.Float64)) and not text.str.contains("[.]0*[1-9]").any()


def is_inexact(values: pl.Series) -> bool:
    """Whether some value is so large that float64 cannot tell it from the next whole number."""
    return (values.abs() >= 2.0**53).any()


NUMBERS = Notation(
    kind="number",
    shape=_shape(f"(?:{_digits('.')}|{_digits(',')})"),
    parse=parse,
    conventions={".": "a decimal point", ",": "a decimal comma"},
    remedy="--decimal . or --decimal ,",
)
