"""A chart record as SVG. A new kind is a record, a function that draws it and a case here."""

from leastloss.views import canvas
from leastloss.views.canvas import NARROW
from leastloss.views.heatmap import draw_heatmap
from leastloss.views.labelled import draw_bars, draw_estimates
from leastloss.views.plots import draw_histogram, draw_plot
from leastloss.views.summary import Bars, Chart, Estimates, Heatmap, Histogram, Plot


def as_svg(chart: Chart, name: str, width: int = NARROW) -> str:
    """An `<svg>` element, `width` pixels wide. Its ids derive from `name`, unique in its page."""
    with canvas.house_style(name):
        match chart:
            case Plot():
                axes = draw_plot(chart, width)
                description = f"{chart.y.label} against {chart.x.label}"
            case Histogram():
                axes = draw_histogram(chart, width)
                description = f"Histogram of {chart.x.label}"
            case Estimates():
                axes = draw_estimates(chart, width)
                description = chart.axis.label
            case Bars():
                axes = draw_bars(chart, width)
                description = chart.axis.label
            case Heatmap():
                axes = draw_heatmap(chart, width)
                description = f"{chart.row_title} by {chart.column_title}"
        return canvas.inline_svg(axes, description)
