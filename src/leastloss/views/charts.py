"""Each kind of chart, drawn on a canvas. A new kind is a record, a function and a case here."""

import textwrap
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox, blended_transform_factory

from leastloss.views import canvas
from leastloss.views.canvas import CHARACTER, INK, LINE, MUTED, NARROW, PALETTE, RULE
from leastloss.views.summary import Axis, Estimates, Plot, Series
from leastloss.views.text import plain, shortened

_PLOT_HEIGHT = 210
_CROWD = 300  # more points than this are smaller as one picture than as shapes


def as_svg(chart: Plot | Estimates, name: str, width: int = NARROW) -> str:
    """An `<svg>` element, `width` pixels wide. Its ids derive from `name`, unique in its page."""
    with canvas.house_style(name):
        match chart:
            case Plot():
                axes = _draw_plot(chart, width)
                description = f"{chart.y.label} against {chart.x.label}"
            case Estimates():
                axes = _draw_estimates(chart, width)
                description = chart.axis.label
        return canvas.inline_svg(axes, description)


def _draw_plot(plot: Plot, width: int) -> Axes:
    axes = canvas.new_axes(plot.x, plot.y)
    colours = cycle(PALETTE)
    legend = []
    named: list[tuple[str, float, float]] = []
    for series in plot.series:
        x, y = _drawable(series.x, plot.x), _drawable(series.y, plot.y)
        colour = INK if series.mark == "guide" else next(colours)
        legend.append((series.label, _draw_series(axes, series, x, y, colour)))
        named += zip(series.names, x, y, strict=False)
    left = canvas.label_y(axes, plot.y, _PLOT_HEIGHT)
    canvas.label_x(axes, plot.x, width - left)
    canvas.lay_out(axes, width, _PLOT_HEIGHT, left, legend if len(legend) > 1 else [])
    _name_points(axes, named)
    return axes


def _draw_series(axes: Axes, series: Series, x: np.ndarray, y: np.ndarray, colour: str) -> Line2D:
    match series.mark:
        case "guide":
            (line,) = axes.plot(x, y, color=colour, linewidth=1, dashes=(4, 3), zorder=3)
        case "line":
            marker = "o" if len(x) <= 20 else ""
            (line,) = axes.plot(x, y, color=colour, marker=marker, markersize=5, zorder=4)
        case "points":
            # The more points, the smaller and fainter, so that their density shows.
            crowding = np.log10(len(x) + 1)
            size = np.interp(crowding, [1, 3.5], [6.5, 3])
            alpha = np.interp(crowding, [1, 3.5], [0.95, 0.35])
            (line,) = axes.plot(x, y, "o", color=colour, markersize=size, alpha=alpha)
            line.set_rasterized(len(x) > _CROWD)
    return line


def _name_points(axes: Axes, named: list[tuple[str, float, float]]) -> None:
    """Write each name where it covers least: right of its point, else left, above or below."""
    named = [(name, x, y) for name, x, y in named if name and np.isfinite([x, y]).all()]
    centres = [axes.transData.transform((x, y)) for _, x, y in named]
    taken = [Bbox([centre - 3, centre + 3]) for centre in centres]
    for (name, x, y), centre in zip(named, centres, strict=True):
        text = shortened(plain(name), 18)
        half = np.array([CHARACTER * len(text), LINE - 2]) / 2
        offsets = (half + 7) * [(1, 0), (-1, 0), (0, 1), (0, -1)]
        places = [Bbox([centre + offset - half, centre + offset + half]) for offset in offsets]
        costs = [
            place.count_overlaps(taken) + 2 * (not all(map(axes.bbox.containsx, place.intervalx)))
            for place in places
        ]
        best = int(np.argmin(costs))
        taken.append(places[best])
        axes.annotate(
            text, (x, y), offsets[best], textcoords="offset points", ha="center", va="center"
        )


def _draw_estimates(chart: Estimates, width: int) -> Axes:
    labels = [_wrapped(row.label, int(0.42 * width / CHARACTER)) for row in chart.rows]
    longest = max((len(line) for label in labels for line in label.splitlines()), default=0)
    left = CHARACTER * longest + LINE
    row_height = 2 * LINE + 4 if any("\n" in label for label in labels) else LINE + 10
    rows = np.arange(len(labels))
    value, low, high, rival = (
        _drawable([getattr(row, field) for row in chart.rows], chart.axis)
        for field in ("value", "low", "high", "rival")
    )

    axes = canvas.new_axes(chart.axis)
    axes.axvline(1 if chart.axis.log else 0, color=MUTED, linewidth=1)  # no effect
    # One line for all the intervals, broken by a NaN after each.
    intervals = np.column_stack([low, high, np.full(len(rows), np.nan)]).ravel()
    axes.plot(intervals, rows.repeat(3), color=PALETTE[0], linewidth=3, alpha=0.4)
    (values,) = axes.plot(value, rows, "o", color=PALETTE[0], markersize=7, zorder=3)
    (rivals,) = axes.plot(rival, rows, "D", color=PALETTE[1], fillstyle="none", ms=7, mew=1.2)
    canvas.label_x(axes, chart.axis, width - left)

    _label_rows(axes, labels)
    legend = [(chart.value_label, values), (chart.rival_label, rivals)]
    height = row_height * max(len(rows), 1)
    canvas.lay_out(axes, width, height, left, legend if np.isfinite(rival).any() else [])
    return axes


def _label_rows(axes: Axes, labels: list[str]) -> None:
    """Label rows from the top down, with rules that lead the eye from a label to its value."""
    axes.set(ylim=(max(len(labels), 1) - 0.5, -0.5), yticks=[])
    across = blended_transform_factory(axes.figure.transFigure, axes.transData)
    for row, label in enumerate(labels):
        axes.text(0, row, label, transform=across, va="center")
        rule = Line2D([0, 1], [row - 0.5] * 2, color=RULE, linewidth=0.6, zorder=0)
        rule.set(transform=across, clip_on=False)
        axes.add_artist(rule)


def _drawable(values: list[float], axis: Axis) -> np.ndarray:
    """The values, with NaN, which Matplotlib skips, for those that have no place on the axis."""
    array = np.array(values, dtype=float)
    return np.where(np.isfinite(array) & (array > (0 if axis.log else -np.inf)), array, np.nan)


def _wrapped(label: str, length: int) -> str:
    """The label on at most two lines of `length` characters."""
    first, *rest = textwrap.wrap(plain(label), length) or [""]
    if not rest:
        return first
    return first + "\n" + shortened(plain(label).removeprefix(first).strip(), length)
