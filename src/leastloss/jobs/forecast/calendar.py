"""A table's own dates, and steps along them."""

import re
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl
from msgspec import Struct
from numpy.typing import NDArray

from leastloss.arrays import Ints
from leastloss.errors import InputError

Times = NDArray[np.datetime64]

DAY = np.timedelta64(1, "D")

_UNITS = {"": "date", "d": "day", "w": "week", "mo": "month", "q": "quarter", "y": "year"}


class Span(Struct, frozen=True):
    """A length of calendar time or, without a unit, a count of the table's dates."""

    count: int
    unit: Literal["", "d", "w", "mo", "q", "y"]

    def __post_init__(self) -> None:
        if not 0 <= self.count < 120_000:
            raise ValueError("a span is out of range")

    @classmethod
    def parse(cls, option: str, text: str | int, bare: str = "", least: int = 1) -> "Span":
        """`bare` is the unit of a number that has none."""
        found = re.fullmatch(r"([0-9]{1,4}) ?(d|w|mo|q|y|)", str(text).strip().lower())
        if not found or int(found[1]) < least:
            raise InputError(f"{option} must be a span like 5d, 2w, 1mo, 1q or 1y, not {text!r}.")
        unit: Any = found[2] or bare
        return cls(int(found[1]), unit)

    @classmethod
    def nearest(cls, days: float) -> "Span":
        """In the largest unit that suits."""
        if days < 25:
            return cls(round(days), "d")
        months = round(days * 12 / 365.25)
        return cls(months, "mo") if months % 12 else cls(months // 12, "y")

    def __str__(self) -> str:
        return counted(self.count, _UNITS[self.unit])

    def after(self, times: Times, sign: int = 1) -> Times:
        return pl.Series(times).dt.offset_by(f"{sign * self.count}{self.unit or 'd'}").to_numpy()


@dataclass(frozen=True)
class Calendar:
    """Elsewhere a date is a position in `times`."""

    times: Times

    def __len__(self) -> int:
        return len(self.times)

    def step(self, dates: Ints, span: Span, sign: int = 1) -> Ints:
        """The date nearest to a span later, or earlier. Off the ends it is the length, or -1.

        The nearest, since a month after one month's last trading day is rarely the next one's.
        Dates beyond the one after the answer play no part in it.
        """
        if not span.unit:
            return np.clip(dates + sign * span.count, -1, len(self))
        times, gaps = self.times, np.diff(self.times)
        before, beyond = times[0] - gaps[0], times[-1] + np.sort(gaps)[len(gaps) // 2]
        extended = np.concatenate([[before], times, [beyond]])
        midpoints = extended[:-1] + np.diff(extended) // 2
        return np.searchsorted(midpoints, span.after(times[dates], sign), "right") - 1

    def label(self, date: int) -> str:
        return str(self.times[date].astype("M8[s]")).removesuffix("T00:00:00").replace("T", " ")


@dataclass(frozen=True)
class Timing:
    """For a forecast made on each date, when its return starts and ends.

    Either is the calendar's length where it lies beyond the table.
    """

    horizon: Span
    delay: int
    entry: Ints
    exit: Ints

    @classmethod
    def of(cls, calendar: Calendar, horizon: Span, delay: int | None) -> "Timing":
        n = len(calendar)
        if delay is None:  # judged by the first dates alone, so that later ones cannot change it
            delay = int(np.diff(calendar.times[:3]).min() <= 4 * DAY)
        entry = np.minimum(np.arange(n) + min(delay, n), n)
        nearest = calendar.step(np.minimum(entry, n - 1), horizon)
        return cls(horizon, delay, entry, np.maximum.accumulate(nearest.clip(entry + 1, n)))

    @property
    def n_known(self) -> Ints:
        """For each date, how many of the first dates have a return that ended before it."""
        return np.searchsorted(self.exit, np.arange(len(self.exit)))

    def overlap(self, dates: Ints) -> int:
        """How many dates the returns from these dates span, on average."""
        return int(np.ceil((self.exit - self.entry)[dates].mean()))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
