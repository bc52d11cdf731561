"""A small matrix in colour."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Rectangle

from leastloss.views import canvas
from leastloss.views.canvas import CHARACTER, INK, LINE, PALETTE, drawable, fitted
from leastloss.views.numbers import brief
from leastloss.views.summary import Axis, Heatmap
from leastloss.views.text import longest_line, plain, shortened, wrapped

_SHADES = LinearSegmentedColormap.from_list("", ["#b8530f", "#f7f9fb", PALETTE[0]])
_ROW, _WIDEST_CELL = 26, 110


def draw_heatmap(chart: Heatmap, width: int) -> Axes:
    rows, columns = max(len(chart.row_labels), 1), max(len(chart.column_labels), 1)
    labels = [shortened(plain(label), int(0.3 * width / CHARACTER)) for label in chart.row_labels]
    left = CHARACTER * longest_line(labels) + (2.2 if chart.row_title else 0.6) * LINE
    cell = min((width - left) / columns, _WIDEST_CELL)

    axes = canvas.new_axes(Axis(""))
    axes.grid(False)
    axes.spines["bottom"].set_visible(False)
    axes.set(xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5))
    _fill_cells(axes, chart, cell)
    axes.set_yticks(range(len(labels)), labels, color=INK)
    axes.set_ylabel(fitted(chart.row_title, _ROW * rows + 3 * LINE))
    axes.set_xlabel(fitted(chart.column_title, width - left))
    below = _label_columns(axes, chart.column_labels, cell)
    spare = max(width - left - cell * columns, 0)
    canvas.lay_out(axes, width, _ROW * rows, left, [], right=spare, below=below)
    return axes


def _fill_cells(axes: Axes, chart: Heatmap, cell: float) -> None:
    values = drawable(chart.values, Axis(""))
    known = values[np.isfinite(values)]
    if not known.size:
        return
    # Values of one sign use the whole range of one colour, however close together they are.
    one_sign = known.min() >= 0 or known.max() <= 0
    nearest = known[np.abs(known).argmin()] if one_sign else 0
    strengths = (values - nearest) / (np.abs(known - nearest).max() or 1)
    edges = (np.arange(count + 1) - 0.5 for count in values.shape[::-1])
    axes.pcolormesh(*edges, strengths, cmap=_SHADES, vmin=-1, vmax=1, edgecolor="white", lw=1)
    places = np.argwhere(np.isfinite(values))
    texts = [brief(value, np.abs(known).max(), chart.style) for value in known]
    size = min(12 * (cell - 3) / (CHARACTER * longest_line(texts)), 12)
    if size >= 7:  # any smaller could not be read
        for (row, column), text in zip(places, texts, strict=True):
            colour = "white" if abs(strengths[row, column]) > 0.7 else INK
            axes.text(column, row, text, color=colour, size=size, ha="center", va="center")
    if chart.marked:
        corner = (chart.marked[1] - 0.5, chart.marked[0] - 0.5)
        axes.add_patch(Rectangle(corner, 1, 1, fill=False, ec=PALETTE[1], lw=2.5, clip_on=False))


def _label_columns(axes: Axes, labels: list[str], cell: float) -> float:
    """Write them level if their words fit, or else upright. Returns the extra room taken."""
    length = max(int(cell / CHARACTER) - 1, 1)
    level = all(len(word) <= length for label in labels for word in label.split())
    texts = [wrapped(label, length) if level else shortened(plain(label), 20) for label in labels]
    axes.set_xticks(range(len(texts)), texts, color=INK, rotation=0 if level else 90)
    if level:
        return LINE * any("\n" in text for text in texts)
    return max(CHARACTER * longest_line(texts) - LINE, 0)
