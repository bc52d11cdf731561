"""What all charts share: the style, axes, margins and legend, and the way from figure to SVG.

Lengths are in CSS pixels. Margins come from counting characters, since a layout engine would
draw everything twice, to measure a font that the browser will not use.
"""

import colorsys
import html
import io
import math
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import Locator, LogLocator, MaxNLocator

from leastloss.views.dates import date_ticks
from leastloss.views.numbers import tick_labels
from leastloss.views.summary import Axis
from leastloss.views.text import plain, shortened

TILE, NARROW, WIDE = 250, 380, 792  # a third of the page, a half or a phone, and the whole
CHARACTER, LINE = 6.5, 15  # the room that text takes

INK, MUTED, RULE = "#1c2530", "#5d6875", "#e1e5ea"
PALETTE = ["#1f5f99", "#d1691f", "#2b8a6e", "#8d5aa8", "#b8405e", "#8a7a1e", "#4aa3c7"]

_RIGHT, _BOTTOM = 16, 44  # margins
_KEY = 36  # the room that a legend gives to a sample of a line
_LONGEST_LEGEND = 12
_FARTHEST = 1e300  # beyond this, Matplotlib's margins overflow
_DPI = 72  # makes Matplotlib's points, its pixels and the SVG's units all the same
_STYLE = {
    "font.size": 12,
    "text.color": INK,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.edgecolor": "#aab2bc",
    "axes.labelcolor": INK,
    "axes.labelpad": 7,
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titley": 1,  # or Matplotlib measures everything, to place a title that is not there
    "grid.color": RULE,
    "lines.linewidth": 2,
    "lines.markeredgewidth": 0,
    "lines.solid_capstyle": "round",
    "xtick.bottom": False,
    "xtick.labelcolor": MUTED,
    "xtick.major.size": 2,
    "ytick.left": False,
    "ytick.labelcolor": MUTED,
    "ytick.major.size": 2,
    "legend.frameon": False,
    "legend.borderpad": 0.6,
    "legend.borderaxespad": 0,
    "legend.columnspacing": 1,
    "legend.handlelength": 1.5,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.3,
}
_settings_lock = threading.Lock()  # Matplotlib's settings and the warning filters are global


@contextmanager
def house_style(name: str) -> Iterator[None]:
    """Our style in place of the user's, for a while. `name` seeds the ids in the SVG."""
    style = matplotlib.style.context(["default", _STYLE | {"svg.hashsalt": name}])
    with _settings_lock, style, warnings.catch_warnings():
        # The browser draws the text, with fonts of its own.
        warnings.filterwarnings("ignore", r"Glyph \d+|Matplotlib currently does not support")
        yield


def colours(count: int) -> list[str]:
    """The palette, then hues a golden angle apart in three shades, so that neighbours differ."""
    more = (
        colorsys.hls_to_rgb((0.13 + 0.381966 * index) % 1, (0.55, 0.3, 0.68)[index % 3], 0.7)
        for index in range(count - len(PALETTE))
    )
    return [*PALETTE[:count], *map(to_hex, more)]


def drawable(values: list[Any], axis: Axis) -> np.ndarray:
    """The values, with NaN, which Matplotlib skips, for those that have no place on the axis."""
    array = np.array(values, dtype=float)
    return np.where((array > (0 if axis.log else -_FARTHEST)) & (array <= _FARTHEST), array, np.nan)


def new_axes(x: Axis, y: Axis | None = None) -> Axes:
    """Empty axes on a figure of their own, to draw on and then to `lay_out`."""
    xscale, yscale = ("log" if axis and axis.log else "linear" for axis in (x, y))
    axes = Figure(dpi=_DPI).add_axes((0, 0, 1, 1), xscale=xscale, yscale=yscale)
    axes.minorticks_off()
    return axes


def label_x(axes: Axes, axis: Axis, width: float) -> None:
    """Label the horizontal axis, with as many ticks as `width` has room for."""
    for most in range(7, 1, -1):
        ticks, labels = _ticks(*axes.get_xlim(), axis, most)
        if CHARACTER * sum(len(label) + 3 for label in labels) <= width:
            break
    axes.set_xticks(ticks, labels)
    axes.set_xlabel(fitted(axis.label, width))


def label_y(axes: Axes, axis: Axis, height: float) -> float:
    """Label the vertical axis, and return the margin that this takes."""
    ticks, labels = _ticks(*axes.get_ylim(), axis, most=min(int(height / 25), 8))
    axes.set_yticks(ticks, labels)
    axes.set_ylabel(fitted(axis.label, height + 2 * LINE))
    return (2 * LINE if axis.label else 6) + CHARACTER * max([4, *map(len, labels)])


def lay_out(
    axes: Axes,
    width: float,
    height: float,
    left: float,
    legend: list[tuple[str, Line2D]],
    right: float = _RIGHT,
    below: float = 0,
) -> None:
    """Size the figure: `width` in all, around axes of `height`, with the legend above them."""
    top = LINE + _add_legend(axes, legend, width - left)
    bottom = _BOTTOM + below
    whole = bottom + height + top
    axes.figure.figure.set_size_inches(width / _DPI, whole / _DPI)
    axes.set_position((left / width, bottom / whole, 1 - (left + right) / width, height / whole))


def inline_svg(axes: Axes, description: str) -> str:
    """The figure as an element that can share a page with others."""
    figure, output = axes.figure.figure, io.StringIO()
    figure.savefig(output, format="svg", dpi=2 * _DPI, transparent=True)
    # The prologue has a date, the style sheet would apply to the whole page, and groups have the
    # same ids in every figure. User text cannot match: its "<" is escaped.
    body = output.getvalue().partition("</metadata>")[2]
    body = re.sub(r'<style.*?</style>|(?<=<g) id="[^"]*"|(?<=>)\s+(?=<)', "", body)
    width, height = figure.bbox.size
    label = html.escape(plain(description))
    return f'<svg viewBox="0 0 {width:g} {height:g}" role="img" aria-label="{label}">{body.strip()}'


def _ticks(low: float, high: float, axis: Axis, most: int) -> tuple[list[float], list[str]]:
    if axis.dates:
        return date_ticks(low, high, most + 2)
    ticks = _round_values(low, high, axis, most)
    return ticks, tick_labels(ticks, axis.style)


def _round_values(low: float, high: float, axis: Axis, most: int) -> list[float]:
    locator: Locator
    if axis.log and high > 8 * low:
        multiples = [1, 2, 5] if high < low * 10 ** (most / 3) else [1]
        locator = LogLocator(subs=multiples, numticks=most + 1)
    else:
        locator = MaxNLocator(most, steps=[1, 2, 5, 10], integer=axis.style == "count")
    with np.errstate(over="ignore"):  # a locator looks beyond the limits
        return [float(tick) for tick in locator.tick_values(low, high) if low <= tick <= high]


def _add_legend(axes: Axes, entries: list[tuple[str, Line2D]], width: float) -> float:
    """Add the entries that have a label, and return the height that they take."""
    labels = [fitted(label, width - _KEY) for label, _ in entries if label]
    if not 0 < len(labels) <= _LONGEST_LEGEND:
        return 0
    widths = [_KEY + CHARACTER * len(label) for label in labels]
    columns = len(labels) if sum(widths) <= width else max(int(width / max(widths)), 1)
    keys = [line for label, line in entries if label]
    legend = axes.legend(keys, labels, ncols=columns, loc="lower left", bbox_to_anchor=(0, 1))
    for key in legend.get_lines():
        key.set(alpha=1, markersize=6, rasterized=False)
    return (LINE + 2) * math.ceil(len(labels) / columns)


def fitted(text: str, room: float) -> str:
    return shortened(plain(text), int(room / CHARACTER))
