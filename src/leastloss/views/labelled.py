"""Charts with a labelled row for each thing: estimates and bars."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import blended_transform_factory

from leastloss.views import canvas
from leastloss.views.canvas import CHARACTER, LINE, MUTED, PALETTE, RULE, drawable
from leastloss.views.summary import Axis, Bars, Estimates
from leastloss.views.text import longest_line, wrapped

_BAR = 9  # the least thickness of one


def draw_estimates(chart: Estimates, width: int) -> Axes:
    rows = np.arange(len(chart.rows))
    value, low, high, rival = (
        drawable([getattr(row, field) for row in chart.rows], chart.axis)
        for field in ("value", "low", "high", "rival")
    )
    axes = canvas.new_axes(chart.axis)
    axes.axvline(1 if chart.axis.log else 0, color=MUTED, linewidth=1)  # no effect
    # One line for all the intervals, broken by a NaN after each.
    intervals = np.column_stack([low, high, np.full(len(rows), np.nan)]).ravel()
    axes.plot(intervals, rows.repeat(3), color=PALETTE[0], linewidth=3, alpha=0.4)
    (values,) = axes.plot(value, rows, "o", color=PALETTE[0], markersize=7, zorder=3)
    (rivals,) = axes.plot(rival, rows, "D", color=PALETTE[1], fillstyle="none", ms=7, mew=1.2)
    legend = [(chart.value_label, values), (chart.rival_label, rivals)]
    labels = [row.label for row in chart.rows]
    return _in_rows(axes, chart.axis, labels, legend if np.isfinite(rival).any() else [], width)


def draw_bars(chart: Bars, width: int) -> Axes:
    axes, count, legend = canvas.new_axes(chart.axis), len(chart.groups), []
    for index, (name, colour) in enumerate(zip(chart.groups, canvas.colours(count), strict=True)):
        amounts, thickness = drawable(chart.groups[name], chart.axis), 0.64 / count
        rows = np.arange(len(amounts)) + thickness * (index - (count - 1) / 2)
        known = np.isfinite(amounts)
        axes.barh(rows[known], amounts[known], thickness, color=colour, linewidth=0)
        legend.append((name, Line2D([], [], color=colour, marker="s", linestyle="")))
    if not chart.axis.log:
        axes.axvline(0, color=MUTED, linewidth=1)
    legend = legend if count > 1 else []
    return _in_rows(axes, chart.axis, chart.labels, legend, width, _BAR * count + 12)


def _in_rows(
    axes: Axes,
    axis: Axis,
    labels: list[str],
    legend: list[tuple[str, Line2D]],
    width: int,
    least_height: float = 0,
) -> Axes:
    """Label rows from the top down, with rules that lead the eye from a label to its value."""
    labels = [wrapped(label, int(0.42 * width / CHARACTER)) for label in labels]
    left, rows = CHARACTER * longest_line(labels) + LINE, max(len(labels), 1)
    row_height = 2 * LINE + 4 if any("\n" in label for label in labels) else LINE + 10
    canvas.label_x(axes, axis, width - left)
    axes.set(ylim=(rows - 0.5, -0.5), yticks=[])
    across = blended_transform_factory(axes.figure.transFigure, axes.transData)
    for row, label in enumerate(labels):
        axes.text(0, row, label, transform=across, va="center")
        rule = Line2D([0, 1], [row - 0.5] * 2, color=RULE, linewidth=0.6, zorder=0)
        rule.set(transform=across, clip_on=False)
        axes.add_artist(rule)
    canvas.lay_out(axes, width, max(row_height, least_height) * rows, left, legend)
    return axes
