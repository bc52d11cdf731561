"""Deciding what a column holds, and converting it without guessing."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from leastloss.errors import InputError
from leastloss.tables import dates, numbers
from leastloss.tables.cells import MISSING_TEXT, MISSING_VALUE, as_text, blank_out, respelt, tidy
from leastloss.tables.dates import DATES, DATETIME
from leastloss.tables.notation import Kind, Notation
from leastloss.tables.numbers import NUMBERS
from leastloss.tables.reading import Reading


@dataclass
class Column:
    """One column on its way from cells to values."""

    cells: pl.Series
    reading: Reading
    point_is_decimal: bool
    """Whether 1.234 is a decimal here for certain, as it is in a comma-separated file."""
    where: Callable[[int], str]
    """Names the file and line of a row."""
    usual: Callable[[Notation], str | None]
    """The convention that the table's other columns show, if they agree."""
    note: Callable[[str], None]
    """Takes the rest of a sentence about this column."""

    def read(self, kind: Kind | None) -> pl.Series:
        """The column's values, as the given kind or else as the one that its cells show."""
        cells = self._simplified()
        if kind is None and cells.dtype in (pl.Categorical, pl.Enum):
            kind = "text"
        values = self._plain(cells, kind) if cells.dtype == pl.String else _typed(cells, kind)
        return self._written(as_text(cells), kind) if values is None else values

    def _simplified(self) -> pl.Series:
        """The cells without time zones, durations or the user's own codes for a missing value."""
        cells, dtype = self.cells, self.cells.dtype
        if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
            raise InputError(
                f"Column {cells.name!r} holds {dtype}, not numbers, text or dates. "
                "Leave it out with --ignore."
            )
        if dtype == pl.Duration:
            self.note("read durations in seconds")
            return cells.dt.total_microseconds() / 1e6
        if isinstance(dtype, pl.Datetime) and dtype.time_zone:
            self.note("read times in UTC")
            return cells.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        if self.reading.missing and (dtype.is_numeric() or dtype == pl.String):
            return blank_out(cells, pl.Series(self.reading.missing).cast(dtype, strict=False))
        return cells

    def _plain(self, text: pl.Series, kind: Kind | None) -> pl.Series | None:
        """The quick way, for text that a program wrote and that can mean only one thing."""
        if self.reading.date_format and kind in (None, "date"):
            values = dates.parse_format(text, self.reading.date_format)
            if values.null_count() == text.null_count() < len(text):
                return values
        if kind in (None, "number") and (plain := numbers.cast_plain(text)) is not None:
            values = plain.cast(pl.Float64)
            whole = text if plain.dtype.is_integer() else text.filter(values.floor() == values)
            if kind is None and (numbers.has_leading_zeros(whole) or numbers.is_inexact(values)):
                return None
            if plain.dtype.is_integer():
                return values
            return values.fill_nan(None) if self._points_are_decimal(text) else None
        return dates.cast_plain(text) if kind in (None, "date") else None

    def _points_are_decimal(self, text: pl.Series) -> bool:
        if self.reading.decimal or self.point_is_decimal:
            return self.reading.decimal != ","
        sample = text.head(1000)
        return (sample.str.contains("[.]") & ~sample.str.contains(numbers.AMBIGUOUS)).any()

    def _written(self, text: pl.Series, kind: Kind | None) -> pl.Series:
        """The careful way, for text as people write it."""
        # Most columns that come here repeat a few words, so each word is looked at once.
        distinct = text.unique().drop_nulls()
        words = tidy(distinct)
        if not words.equals(distinct):
            text, words = tidy(text), words.unique()
        absent = words.is_in(["", *(self.reading.missing or ())])
        no_value = absent | words.str.contains(MISSING_VALUE)
        kind = kind or self._kind(text, words.filter(~no_value), words.filter(~absent))
        if kind != "text":
            return self._values(self._without(text, words.filter(no_value)), kind)
        if text.name not in (self.reading.text or ()):
            absent |= words.is_in(MISSING_TEXT)
        return respelt(self._without(text, words.filter(absent)), words)

    def _without(self, text: pl.Series, words: pl.Series) -> pl.Series:
        if shown := sorted(set(words) - {""})[:5]:
            self.note(f"read {', '.join(map(repr, shown))} as missing")
        return blank_out(text, words) if len(words) else text

    def _kind(self, text: pl.Series, words: pl.Series, all_words: pl.Series) -> Kind:
        """What the text holds. `words` are its distinct cells, less any that may mean missing."""
        if words.is_empty():
            return "number" if all_words.is_in(MISSING_TEXT).all() else "text"
        if not words.str.contains("[0-9]|^[-+]?(?i:inf)").any():
            return "text"
        if numbers.has_leading_zeros(words) or numbers.has_too_many_digits(words):
            if words.str.len_bytes().n_unique() > 1:  # codes of one length need no remark
                self.note("read digits as text, to keep leading zeros and long numbers whole")
            return "text"
        for notation in (NUMBERS, DATES):
            fits = words.str.contains(notation.shape)
            if notation is DATES and self.reading.date_format:
                fits |= dates.parse_format(words, self.reading.date_format).is_not_null()
            if fits.all():
                return notation.kind
            if not fits.any():
                continue
            strays = words.filter(~fits)
            n_fits = text.is_in(words.filter(fits).implode()).sum()
            n_strays = text.is_in(strays.implode()).sum()
            # A few stray words are slips or stand for missing: they must not make it a category.
            if n_fits >= 9 * n_strays or (n_fits > n_strays and len(strays) <= 3):
                return notation.kind
            if fits.sum() > len(strays):
                self.note(f"read {notation.kind}s as text, because {strays.min()!r} is among them")
        return "text"

    def _values(self, text: pl.Series, kind: Kind) -> pl.Series:
        if kind == "number" and text.drop_nulls().head(64).str.contains("(?i)true|false").any():
            text = text.str.replace("(?i)^true$", "1").str.replace("(?i)^false$", "0")
        if (values := self._plain(text, kind)) is not None:
            return values
        return self._numbers(text) if kind == "number" else self._dates(text)

    def _numbers(self, text: pl.Series) -> pl.Series:
        values = self._convert(text, NUMBERS, self.reading.decimal)
        units = text.str.extract(f"({numbers.UNIT})")
        if units.null_count() == len(units):
            return values
        first = _first(units.is_not_null())
        unit = units[first]
        # A bare 12 among dollars is dollars, but among percentages it may be 12 or 0.12.
        others = (units.ne_missing(unit) & (values != 0)) if unit == "%" else units != unit
        if others.any():
            raise InputError(
                f"{self._cell(text, _first(others))}, but {text[first]!r} in the same column has "
                "another unit. Write the whole column in one unit."
            )
        self.note("read 1% as 0.01" if unit == "%" else f"read amounts in {unit} as numbers")
        return values

    def _dates(self, text: pl.Series) -> pl.Series:
        if text.str.contains(dates.ZONED).any():
            self.note("read times in UTC")
        if not self.reading.date_format:
            if text.str.contains(dates.SERIAL).all():
                self.note("read numbers as a spreadsheet's dates, in which 45292 is 2024-01-01")
                return dates.parse_serials(text)
            return self._convert(text, DATES, None)
        formatted = dates.parse_format(text, self.reading.date_format)
        rest = text.set(formatted.is_not_null(), None)
        first = dates.comes_first(self.reading.date_format)
        return formatted.fill_null(self._convert(rest, DATES, first))

    def _convert(self, text: pl.Series, notation: Notation, given: str | None) -> pl.Series:
        """Read every cell under one convention: the given one, or the only one that fits."""
        readings = {
            convention: notation.parse(text, convention)
            for convention in ([given] if given else notation.conventions)
        }
        fitting = [c for c, values in readings.items() if values.null_count() == text.null_count()]
        if not fitting:
            raise self._misfit(text, notation, readings)
        convention = fitting[0]
        if len(fitting) == 2:
            differ = readings[fitting[0]] != readings[fitting[1]]
            if not differ.any():
                return readings[convention]
            convention = self._settle(text, notation, _first(differ))
        if not given and convention != ".":
            self.note(f"read {notation.kind}s with {notation.conventions[convention]}")
        elif not given and text.str.contains(",", literal=True).any():
            self.note("read commas as thousands separators")
        return readings[convention]

    def _settle(self, text: pl.Series, notation: Notation, row: int) -> str:
        """The convention of a column that fits both, and whose value in `row` depends on which."""
        if usual := self.usual(notation):
            return usual
        if notation is NUMBERS and self.point_is_decimal:
            return "."
        raise InputError(
            f"{self._cell(text, row)}, which could be a {notation.kind} with "
            f"{' or with '.join(notation.conventions.values())}. Say which with {notation.remedy}"
        )

    def _misfit(
        self, text: pl.Series, notation: Notation, readings: dict[str, pl.Series]
    ) -> InputError:
        """The refusal of a column that no convention reads in full."""
        failures = {c: values.is_null() & text.is_not_null() for c, values in readings.items()}
        strays = pl.select(pl.all_horizontal(*failures.values())).to_series()
        if not strays.any():
            one, other = sorted(map(_first, failures.values()))
            return InputError(
                f"{self._cell(text, other)}, but it also has {text[one]!r}: the column mixes "
                f"{' and '.join(notation.conventions.values())}. Write it one way, and say which "
                f"with {notation.remedy}"
            )
        row = _first(strays)
        manner = f" with {notation.conventions[next(iter(readings))]}" if len(readings) == 1 else ""
        hint = "describe it with --date-format, " if notation is DATES else ""
        return InputError(
            f"{self._cell(text, row)}, which is not a {notation.kind}{manner}. Correct it, {hint}"
            f"count it as missing with --missing {text[row][:60]!r}, or read the column as "
            f"categories with --text {text.name!r}."
        )

    def _cell(self, text: pl.Series, row: int) -> str:
        return f"{self.where(row)}: column {text.name!r} has {text[row][:60]!r}"


def _typed(cells: pl.Series, kind: Kind | None) -> pl.Series | None:
    """Values that came with a type, if it is the one wanted."""
    dtype = cells.dtype
    if dtype in (pl.Date, pl.Datetime) and kind in (None, "date"):
        return cells.cast(DATETIME)
    numeric = dtype.is_numeric() or (dtype == pl.Boolean and kind == "number")
    if numeric and kind in (None, "number"):
        values = cells.cast(pl.Float64).fill_nan(None)
        if kind or dtype.is_float() or not numbers.is_inexact(values):
            return values
    return None


def usual_convention(cells: pl.DataFrame, notation: Notation) -> str | None:
    """The convention that the first rows of some columns prove, if no column proves the other."""
    proven = set()
    for column in cells.head(1000).select(pl.selectors.string()):
        text = column.str.strip_chars().unique()
        text = text.filter((text != "") & ~text.str.contains(MISSING_VALUE))
        if text.str.contains(notation.shape).all():
            fitting = [c for c in notation.conventions if not notation.parse(text, c).has_nulls()]
            if len(fitting) == 1:
                proven.add(fitting[0])
    return proven.pop() if len(proven) == 1 else None


def _first(mask: pl.Series) -> int:
    return mask.arg_true()[0]
