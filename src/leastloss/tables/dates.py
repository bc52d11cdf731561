"""Dates as people write them: 2024-03-31, 31/03/2024, 3/31/24 4:05 PM and 31 March 2024."""

import re
from datetime import datetime

import polars as pl

from leastloss.errors import InputError
from leastloss.tables.notation import Notation

DATETIME = pl.Datetime("us")
ZONED = r"(?i):[0-9]{2}(?:[.,][0-9]+)?\s*(?:[ap]m\s*)?[-+][0-9]{2}"
"""Finds a time that has an offset from UTC."""
SERIAL = r"^[3-5][0-9]{4}(?:[.,][0-9]+)?$"
"""A spreadsheet's day from 1982 to 2064. Days counted from 1960 or 1970 are fewer than these."""

_SERIAL_OF_1970 = 25_569
_MONTHS = [
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
]  # fmt: skip
_MONTH_NUMBERS = {name[:3]: str(number) for number, name in enumerate(_MONTHS, 1)}
_MONTH = "(?P<month>{})[.]?".format("|".join([*_MONTHS, "sept", *_MONTH_NUMBERS]))
_DAY = "(?P<day>[0-9]{1,2})(?:st|nd|rd|th|[.])?"
_YEAR = "(?P<year>[0-9]{4}|[0-9]{2})"
_WEEKDAY = "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]? +)?"
_TIME = (
    "(?:(?:t|,? +)(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})"
    r"(?::(?P<second>[0-9]{2}(?:[.,][0-9]+)?))?\s*(?P<half>[ap]m)?"
    r"\s*(?:z|utc|gmt|(?P<zone_sign>[-+])(?P<zone_hour>[0-9]{2}):?(?P<zone_minute>[0-9]{2})?)?)?"
)
# `first` and `next` are the day and the month, in an order that the cell does not tell.
_LAYOUTS = [
    "(?P<year>[0-9]{4})[-/.](?P<month>[0-9]{1,2})[-/.](?P<day>[0-9]{1,2})",
    f"(?P<first>[0-9]{{1,2}})[-/](?P<next>[0-9]{{1,2}})[-/]{_YEAR}",
    "(?P<first>[0-9]{1,2})[.] ?(?P<next>[0-9]{1,2})[.] ?(?P<year>[0-9]{4})",
    "(?P<first>[0-9]{2})[.](?P<next>[0-9]{2})[.](?P<year>[0-9]{2})",  # but 1.2.10 is a version
    f"{_DAY}[-/ ]?{_MONTH},?[-/ ]?{_YEAR}",
    f"{_MONTH}[-/ ]{_DAY},?[-/ ]{_YEAR}",
    f"{_MONTH}[- ](?P<year>[0-9]{{4}})",
    "(?P<year>(?:19|20)[0-9]{2})-(?P<month>0[1-9]|1[0-2])",
]
_COMPACT = "(?P<year>[0-9]{4})(?P<month>[0-9]{2})(?P<day>[0-9]{2})"
_ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}"
_ISO_FORMATS = {
    f"{_ISO}$": "%Y-%m-%d",
    f"{_ISO} [0-9:.]{{8,}}$": "%Y-%m-%d %H:%M:%S%.f",
    f"{_ISO}T[0-9:.]{{8,}}$": "%Y-%m-%dT%H:%M:%S%.f",
}


def parse(text: pl.Series, first: str) -> pl.Series:
    """Read text in which the "day" or the "month" comes first, unless a cell shows otherwise."""
    distinct = text.unique().drop_nulls()
    dates = pl.repeat(None, len(distinct), dtype=DATETIME, eager=True)
    for layout in (*_LAYOUTS, _COMPACT):
        pattern = _whole_cell(layout)
        if distinct.str.contains(pattern).any():
            parts = distinct.str.extract_groups(pattern).struct.unnest()
            dates = dates.fill_null(_assemble(parts, first))
    return text.replace_strict(distinct, dates, default=None, return_dtype=DATETIME)


def cast_plain(text: pl.Series) -> pl.Series | None:
    """The values of a column that is written as programs write dates, or None if it is not."""
    for pattern, date_format in _ISO_FORMATS.items():
        if text.drop_nulls().head(64).str.contains(pattern).all():
            values = parse_format(text, date_format)
            if values.null_count() == text.null_count():
                return values
    return None


def parse_format(text: pl.Series, date_format: str) -> pl.Series:
    """Read text in the user's own format, with null for a cell that does not follow it."""
    try:
        dates = text.str.to_datetime(date_format, time_unit="us", strict=False, cache=False)
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"--date-format {date_format!r} is not a date format. One example is %d/%m/%Y."
        ) from error
    dates = dates.dt.replace_time_zone(None)
    # %Y would take the 24 of 1/2/24 for the year 24.
    return pl.select(pl.when(dates >= datetime(1000, 1, 1)).then(dates)).to_series()


def parse_serials(text: pl.Series) -> pl.Series:
    """Read a spreadsheet's counts of days, to the second."""
    days = text.str.replace(",", ".", literal=True).cast(pl.Float64) - _SERIAL_OF_1970
    return ((days * 86_400).round().cast(pl.Int64) * 10**6).cast(DATETIME)


def comes_first(date_format: str | None) -> str | None:
    """Whether a format starts with the "day" or the "month", if with either."""
    start = re.match("%-?([dem])", date_format or "")
    return start and ("month" if start[1] == "m" else "day")


def _whole_cell(layout: str) -> str:
    return f"(?i)^{_WEEKDAY}(?:{layout}){_TIME}$"


def _assemble(parts: pl.DataFrame, first: str) -> pl.Series:
    """The moments, in UTC, that the named groups of one layout describe."""
    parts = parts.rename(
        {"first": first, "next": "month" if first == "day" else "day"}, strict=False
    )
    year = pl.col("year").cast(pl.Int32)
    year += pl.when(year < 69).then(2000).when(year < 100).then(1900).otherwise(0)
    month = pl.col("month").str.to_lowercase().str.head(3).replace(_MONTH_NUMBERS)
    day = pl.col("day") if "day" in parts else pl.lit("1")
    hour, half = pl.col("hour").cast(pl.Int32).fill_null(0), pl.col("half").str.to_lowercase()
    hour = (
        pl.when(half == "am")
        .then(hour % 12)
        .when(half == "pm")
        .then(hour % 12 + 12)
        .otherwise(hour)
    )
    minute = pl.col("minute").fill_null("00")
    second = pl.col("second").fill_null("00").str.replace(",", ".")
    local = pl.format("{}-{}-{} {}:{}:{}", year, month, day, hour, minute, second)
    zone = [
        (pl.col("zone_sign") + pl.col(part)).cast(pl.Int32).fill_null(0)
        for part in ("zone_hour", "zone_minute")
    ]
    moment = local.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
    return parts.select(moment - pl.duration(hours=zone[0], minutes=zone[1])).to_series()


DATES = Notation(
    kind="date",
    shape=re.sub(r"\?P<\w+>", "?:", _whole_cell("|".join(_LAYOUTS))),
    parse=parse,
    conventions={"day": "the day first", "month": "the month first"},
    remedy="--date-format %d/%m/%Y or --date-format %m/%d/%Y",
)
