"""Why a row is unusual, in plain words and the original units."""

import math
from dataclasses import dataclass

from leastloss.arrays import Floats
from leastloss.tables.features.design import Input
from leastloss.tables.features.wording import show

_SURPRISING = 3.84  # a squared z-score outside the 95% range
_WORTH_ADDING = 6.63, 0.2  # outside the 99% range, and this share of the first clue's surprise


@dataclass(frozen=True)
class Clue:
    column: str
    surprise: float  # its part of the squared distance
    words: str


def reason(clues: list[Clue]) -> str:
    """From a row's clues, the worst first."""
    if not clues:
        return "no column stands out"
    if clues[0].surprise < _SURPRISING:
        return f"no column stands out; the least usual is {clues[0].words}"
    least = max(_WORTH_ADDING[0], _WORTH_ADDING[1] * clues[0].surprise)
    return "; ".join([clues[0].words, *(clue.words for clue in clues[1:] if clue.surprise > least)])


def number_clue(
    column: Input, surprise: float, value: float, expected: Floats, whole: bool, given: str | None
) -> Clue:
    usual = usual_range(column, expected, whole)
    ends = " to ".join(dict.fromkeys(show(end, column.kind, 12) for end in usual))
    words = f"{column.name} {show(value, column.kind, 8)}, expected {ends}"
    return Clue(column.name, surprise, words if given is None else f"{words} given {given}")


def category_clue(name: str, surprise: float, label: str | None, count: int, n_rows: int) -> Clue:
    seen = f"seen in {count:,} of {n_rows:,} rows" if count else "not seen in training"
    return Clue(name, surprise, f"{name} {label!r}, {seen}")


def usual_range(column: Input, expected: Floats, whole: bool) -> tuple[float, float]:
    """The ends of (low, middle, high), no more exact than their distance warrants.

    They keep to the values that training saw, so that an area is never expected to be negative.
    """
    low, middle, high = expected.clip(-1e300, 1e300).tolist()
    if column.span and low < column.span[1] and high > column.span[0]:
        low, high = max(low, column.span[0]), min(high, column.span[1])
    if whole:
        low, high = math.ceil(low), math.floor(high)
    if low >= high:
        return (round(middle),) * 2 if low > high else (low, high)
    places = 1 - math.floor(math.log10(high - low))
    places = max(places, 0) if column.kind == "date" else places
    return round(float(low), places) + 0.0, round(float(high), places) + 0.0
