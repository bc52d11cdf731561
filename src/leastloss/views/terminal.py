"""A summary on one screen.

Rich is only ever given `Text`, never a string, so it has no markup to interpret.
"""

import io
from collections.abc import Iterator

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from leastloss.views.grids import written
from leastloss.views.numbers import number
from leastloss.views.summary import Cell, Grid, Heading, Summary
from leastloss.views.text import plain, shortened

__all__ = ["as_text", "plain", "print_summary"]

_WIDEST = 100  # longer lines are hard to read
_LONGEST_CELL = 60
_ASCII_TWINS = str.maketrans(
    {"–": "-", "−": "-", "·": "-", "•": "*", "…": "...", "×": "x", "±": "+/-", "²": "^2"}
    | {"∞": "inf", "‘": "'", "’": "'", "“": '"', "”": '"'}
)


def print_summary(summary: Summary, console: Console | None = None) -> None:
    """Print the answer, the metrics beside their baseline, the highlights and every note."""
    console = console or Console()
    screen = _Screen(console.encoding)
    console.print(Group(*screen.blocks(summary)), width=min(console.width, _WIDEST))


def as_text(summary: Summary) -> str:
    """What `print_summary` prints, without colour."""
    output = io.StringIO()
    print_summary(summary, Console(file=output, width=88, color_system=None, force_jupyter=False))
    return "\n".join(line.rstrip() for line in output.getvalue().splitlines())


class _Screen:
    """Lays a summary out in the characters that an encoding has."""

    def __init__(self, encoding: str) -> None:
        self.encoding = encoding

    def blocks(self, summary: Summary) -> Iterator[RenderableType]:
        used, read = number(summary.rows_used, "count"), number(summary.rows_read, "count")
        source = f" · {summary.source} · {used} of {read} rows used"
        yield self.text(summary.title, "bold") + self.text(source, "not bold dim")
        yield Text()
        yield self.text(summary.answer)
        for grid in (_metrics_grid(summary), summary.highlights):
            if grid and grid.rows:
                yield Padding(self.table(grid), (1, 0, 0, 2), expand=False)
        if summary.notes:
            yield Text()
            yield self.bullets(summary.notes)

    def table(self, grid: Grid) -> Table:
        table = Table(box=None, pad_edge=False, padding=(0, 0, 0, 3), header_style="bold")
        for heading in grid.headings:
            is_text = heading.style == "text"
            table.add_column(
                self.cell(heading.label, heading),
                justify="left" if is_text else "right",
                overflow="fold",  # an ellipsis would hide digits
            )
        for index, row in enumerate(grid.rows):
            style = "bold cyan" if index == grid.marked else None
            table.add_row(*map(self.cell, row, grid.headings), style=style)
        return table

    def bullets(self, notes: list[str]) -> Table:
        table = Table.grid(padding=(0, 1))
        table.add_column(no_wrap=True)
        table.add_column(overflow="fold")
        for note in notes:
            table.add_row(self.text("•", "cyan"), self.text(note))
        return table

    def cell(self, cell: Cell, heading: Heading) -> Text:
        return self.text(shortened(written(cell, heading), _LONGEST_CELL))

    def text(self, text: str, style: str = "") -> Text:
        if not self.encoding.startswith("utf"):
            text = text.translate(_ASCII_TWINS)
        showable = plain(text).encode(self.encoding, "backslashreplace").decode(self.encoding)
        return Text(showable, style)


def _metrics_grid(summary: Summary) -> Grid:
    headings = [Heading("", "text"), Heading("this model"), Heading(summary.baseline_label)]
    rows: list[list[Cell]] = [
        [
            metric.label,
            number(metric.value, metric.style),
            "" if metric.baseline is None else number(metric.baseline, metric.style),
        ]
        for metric in summary.metrics
    ]
    if all(metric.baseline is None for metric in summary.metrics):
        return Grid(headings[:2], [row[:2] for row in rows])
    return Grid(headings, rows)
