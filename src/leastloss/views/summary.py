"""What a job has to say, as plain records that every view can render and a model file can hold.

All text in them is plain text, and much of it is the user's own: a view escapes it. They may
come from an edited model file, so each checks that its parts fit together.
"""

from collections.abc import Iterable, Sized
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

Whole = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
Cell = str | Whole | float | None
Style = Literal["number", "count", "percent", "p_value"]
"""How to write a number. A percent is given as a fraction."""


class Metric(Struct, frozen=True):
    """A figure of merit, beside what a naive answer would score."""

    key: str  # its name in JSON, where the baseline is "baseline_<key>"
    label: str
    value: float | None
    baseline: float | None = None
    style: Style = "number"


class Heading(Struct, frozen=True):
    label: str
    style: Style | Literal["text"] = "number"


class Grid(Struct, frozen=True, tag=True):
    """A table of cells."""

    headings: list[Heading]
    rows: list[list[Cell]]
    marked: int | None = None  # a row to pick out, such as the chosen model

    def __post_init__(self) -> None:
        _require_length(len(self.headings), self.rows)


class Axis(Struct, frozen=True):
    label: str
    style: Style = "number"
    log: bool = False
    dates: bool = False  # its values are days since 1970


class Series(Struct, frozen=True):
    """A guide is a quiet reference line, and arrows run from the origin."""

    label: str
    x: list[float]
    y: list[float]
    mark: Literal["points", "line", "guide", "arrows"] = "points"
    names: list[str] = []  # to write beside the points, of which there are then few

    def __post_init__(self) -> None:
        _require_length(len(self.x), [self.y])


class Plot(Struct, frozen=True, tag=True):
    """Points and lines on two axes."""

    x: Axis
    y: Axis
    series: list[Series]


class Estimate(Struct, frozen=True):
    label: str
    value: float
    low: float | None = None
    high: float | None = None
    rival: float | None = None  # the same quantity by another method


class Estimates(Struct, frozen=True, tag=True):
    """Labelled values, one above another, each with its interval, against a line at zero."""

    axis: Axis
    rows: list[Estimate]
    value_label: str = ""  # with `rival_label`, the legend
    rival_label: str = ""


class Bars(Struct, frozen=True, tag=True):
    """Labelled amounts as horizontal bars from zero, with a bar for each of one to four groups."""

    axis: Axis
    labels: list[str]
    groups: dict[str, list[float | None]]  # a single group's name is not shown

    def __post_init__(self) -> None:
        _require_length(len(self.labels), self.groups.values())


class Histogram(Struct, frozen=True, tag=True):
    """Heights between edges, under any curves and guides."""

    x: Axis
    y: Axis
    edges: list[float]
    heights: list[float]
    series: list[Series] = []

    def __post_init__(self) -> None:
        _require_length(max(len(self.edges) - 1, 0), [self.heights])


class Heatmap(Struct, frozen=True, tag=True):
    """A small matrix in colour, with its numbers written in. Colours diverge if signs differ."""

    row_title: str
    column_title: str
    row_labels: list[str]
    column_labels: list[str]
    values: list[list[float | None]]
    style: Style = "number"
    marked: tuple[Whole, Whole] | None = None  # a cell to pick out

    def __post_init__(self) -> None:
        _require_length(len(self.row_labels), [self.values])
        _require_length(len(self.column_labels), self.values)


Chart = Plot | Estimates | Bars | Histogram | Heatmap


class Section(Struct, frozen=True):
    """A finding: a title, what it means in plain words, and the evidence."""

    title: str
    text: str
    exhibits: list[Grid | Chart]
    shows_rows: bool = False  # reveals training rows, so it stays out of the model file


class Summary(Struct, frozen=True):
    title: str  # "A model of price"
    source: str  # the table's name
    answer: str  # two or three plain sentences
    rows_read: Whole
    rows_used: Whole
    metrics: list[Metric]
    baseline_label: str  # "always the mean"
    highlights: Grid | None  # the few rows that the terminal has room for
    notes: list[str]  # every decision that the job made
    terms: Grid | None = None  # its headings are the keys in JSON
    sections: list[Section] = []
    highlights_show_rows: bool = False  # as a section's `shows_rows`
    quotes: list[str] = []  # the passages of the answer and the notes that reveal training rows

    def without_rows(self) -> "Summary":
        """What a model file may hold."""
        texts = [self.answer, *self.notes]
        for quote in self.quotes:
            texts = [text.replace(quote, "").strip() for text in texts]
        return replace(
            self,
            answer=texts[0],
            highlights=None if self.highlights_show_rows else self.highlights,
            notes=texts[1:],
            sections=[section for section in self.sections if not section.shows_rows],
            quotes=[],
        )


def _require_length(length: int, parts: Iterable[Sized]) -> None:
    if any(len(part) != length for part in parts):
        raise ValueError("the parts of a table or a chart differ in length")
