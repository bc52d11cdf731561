"""Charts on two axes: points, lines and arrows, and histograms."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from leastloss.views import canvas
from leastloss.views.canvas import INK, MUTED, NARROW, PALETTE, TILE, WIDE, drawable
from leastloss.views.point_names import name_points
from leastloss.views.summary import Axis, Histogram, Plot, Series

_HEIGHTS = {TILE: 100, NARROW: 210, WIDE: 300}
_CROWD = 300  # more points than this are smaller as one picture than as shapes
_FEW_GROUPS = 4  # of points, which may then differ in weight, as the usual and the unusual do


def draw_plot(plot: Plot, width: int) -> Axes:
    axes = canvas.new_axes(plot.x, plot.y)
    colours = canvas.colours(sum(series.mark != "guide" for series in plot.series))
    return _overlay(axes, plot, colours, width)


def draw_histogram(chart: Histogram, width: int) -> Axes:
    axes = canvas.new_axes(chart.x, chart.y)
    heights, edges = drawable(chart.heights, chart.y), drawable(chart.edges, chart.x)
    if heights.size and not np.isnan(edges).any():
        axes.stairs(heights, edges, fill=True, color=PALETTE[0], alpha=0.45, linewidth=0)
    return _overlay(axes, chart, canvas.colours(len(chart.series) + 1)[1:], width)


def _overlay(axes: Axes, chart: Plot | Histogram, colours: list[str], width: int) -> Axes:
    """Draw the chart's series, and everything around them."""
    groups = [len(s.x) for s in chart.series if s.mark == "points" and not s.names]
    unused, legend = iter(colours), []
    named: list[tuple[str, float, float]] = []
    for series in chart.series:
        x, y = drawable(series.x, chart.x), drawable(series.y, chart.y)
        colour = INK if series.mark == "guide" else next(unused)
        crowd = sum(groups) if len(groups) > _FEW_GROUPS and not series.names else len(x)
        legend.append((series.label, _draw_series(axes, series, x, y, colour, crowd)))
        named += zip(series.names, x, y, strict=False)
    height = _HEIGHTS[width]
    y_axis = chart.y if width > TILE else Axis("", chart.y.style, chart.y.log, chart.y.dates)
    left = canvas.label_y(axes, y_axis, height)
    canvas.label_x(axes, chart.x, width - left)
    alone = len(legend) == 1 and isinstance(chart, Plot)
    canvas.lay_out(axes, width, height, left, [] if alone else legend)
    name_points(axes, named)
    return axes


def _draw_series(
    axes: Axes, series: Series, x: np.ndarray, y: np.ndarray, colour: str, crowd: int
) -> Line2D:
    match series.mark:
        case "guide":
            (line,) = axes.plot(x, y, color=colour, linewidth=1, dashes=(4, 3), zorder=3)
        case "line":
            marker = "o" if len(x) <= 20 else ""
            thickness = 2 if len(x) <= 200 else 1.25
            (line,) = axes.plot(x, y, color=colour, lw=thickness, marker=marker, ms=5, zorder=4)
        case "points":
            # The more points, the smaller and fainter, so that their density shows.
            crowding = np.log10(crowd + 1)
            size = np.interp(crowding, [1, 3.5], [6.5, 3])
            alpha = np.interp(crowding, [1, 3.5], [0.95, 0.35 if crowd == len(x) else 0.7])
            (line,) = axes.plot(x, y, "o", color=colour, markersize=size, alpha=alpha)
            line.set_rasterized(crowd > _CROWD)
        case "arrows":
            line = _draw_arrows(axes, x, y, colour)
    return line


def _draw_arrows(axes: Axes, x: np.ndarray, y: np.ndarray, colour: str) -> Line2D:
    tips = np.column_stack([x, y])[np.isfinite(x) & np.isfinite(y)]
    style = {"arrowstyle": "-|>", "color": colour, "linewidth": 1.4, "shrinkA": 0, "shrinkB": 0}
    for tip in tips:
        axes.annotate("", tuple(tip), (0, 0), arrowprops=style, zorder=4)
    axes.plot(0, 0, "o", color=MUTED, markersize=3)
    axes.update_datalim(1.15 * tips)  # with room for the names
    (key,) = axes.plot([], [], color=colour, linewidth=1.4)
    return key
