"""How much of the page's width each exhibit takes, so that no row is left half empty."""

from collections.abc import Sequence
from typing import Literal

from leastloss.views.canvas import CHARACTER, NARROW
from leastloss.views.grids import written
from leastloss.views.summary import Chart, Grid, Heatmap, Histogram, Plot

Size = Literal["tile", "half", "wide"]
_CELL_PADDING = 24


def sizes(exhibits: Sequence[Grid | Chart]) -> list[Size]:
    """Three or more histograms are tiles. Small exhibits pair up, or sit beside the text."""
    tiled = sum(isinstance(exhibit, Histogram) for exhibit in exhibits) >= 3
    found: list[Size] = [
        "tile" if tiled and isinstance(exhibit, Histogram) else _natural_size(exhibit)
        for exhibit in exhibits
    ]
    if len(exhibits) == 1 and not isinstance(exhibits[0], Grid):
        return found
    index = 0
    while index < len(found):
        if found[index : index + 2] == ["half", "half"]:
            index += 1
        elif found[index] == "half":
            found[index] = "wide"
        index += 1
    return found


def _natural_size(exhibit: Grid | Chart) -> Size:
    match exhibit:
        case Grid():
            small = _width(exhibit) <= NARROW
        case Plot():
            arrows = any(series.mark == "arrows" for series in exhibit.series)
            small = not (exhibit.x.dates or arrows or len(exhibit.series) > 7)
        case Heatmap():
            small = len(exhibit.column_labels) <= 4
        case _:
            small = isinstance(exhibit, Histogram)
    return "half" if small else "wide"


def _width(grid: Grid) -> float:
    lengths = [
        max(len(text) for text in [head.label, *(written(row[at], head) for row in grid.rows)])
        for at, head in enumerate(grid.headings)
    ]
    return sum(1.15 * CHARACTER * length + _CELL_PADDING for length in lengths)
