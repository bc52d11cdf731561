"""How a table becomes signals: the part of the options that a saved model repeats."""

from typing import Literal

from msgspec import Struct

from leastloss.jobs.forecast.calendar import Span

Source = Literal["built", "table", "fundamentals"]

EARNINGS_YIELD, BOOK_TO_PRICE, MOMENTUM = "earnings_yield", "book_to_price", "momentum"


class Layout(Struct, frozen=True, forbid_unknown_fields=True):
    """The columns of the long table. It has prices, returns or both."""

    date: str
    asset: str
    price: str | None
    returns: str | None
    every: Span | None

    def __post_init__(self) -> None:
        if (self.price is None and self.returns is None) or (self.every and not self.every.count):
            raise ValueError("the table's layout is impossible")


class Reports(Struct, frozen=True, forbid_unknown_fields=True):
    """The columns of the fundamentals, and when a row of them counts as known."""

    period_end: str
    reported: str | None
    lag: Span
    expiry: Span
    shares: str | None
    ratios: dict[str, str]  # for each signal that is built over the price, its numerator


class Input(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    source: Source


class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    layout: Layout
    reports: Reports | None
    signals: list[Input]
    sector: Input | None
    scale: Literal["rank", "zscore"]

    def __post_init__(self) -> None:
        built = {signal.name for signal in self.signals if signal.source == "built"}
        ratios = self.reports.ratios if self.reports and self.layout.price else {}
        if (
            not self.signals
            or built - {MOMENTUM, *ratios}
            or (self.sector and self.sector.source == "built")
            or (not self.reports and any(part.source == "fundamentals" for part in self.inputs))
        ):
            raise ValueError("a signal has no source")

    @property
    def inputs(self) -> list[Input]:
        return [*self.signals, *([self.sector] if self.sector else [])]

    @property
    def names(self) -> list[str]:
        return [signal.name for signal in self.signals]
