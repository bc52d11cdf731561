"""A summary as one HTML file that needs no script and no network."""

import html

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from leastloss.views.canvas import NARROW, TILE, WIDE
from leastloss.views.charts import as_svg
from leastloss.views.grids import readable_terms, written
from leastloss.views.layout import Size, sizes
from leastloss.views.numbers import number
from leastloss.views.summary import Chart, Grid, Summary
from leastloss.views.text import plain


def as_page(summary: Summary) -> str:
    """The answer, the metrics, each section, the decisions and the terms. Save it as UTF-8."""
    return _templates.get_template("page.html").render(summary=summary)


def as_notebook_html(summary: Summary) -> str:
    """The page in a frame, which keeps its styles and the notebook's apart."""
    return (
        f'<iframe sandbox title="{html.escape(plain(summary.title))}"'
        ' style="width: 100%; height: 640px; border: 1px solid #e1e5ea; resize: vertical"'
        f' srcdoc="{html.escape(as_page(summary))}"></iframe>'
    )


def _chart(chart: Chart, name: str, size: Size) -> Markup:
    width = {"tile": TILE, "half": NARROW, "wide": WIDE}[size]
    return Markup(as_svg(chart, f"{name}-{size}", width))


def _without_controls(value: object) -> object:
    return value if isinstance(value, Markup) else plain(str(value))


_templates = Environment(
    loader=PackageLoader("leastloss.views"),
    autoescape=True,
    finalize=_without_controls,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(
    chart=_chart, number=number, readable_terms=readable_terms, sizes=sizes, written=written
)
_templates.tests.update(grid=lambda exhibit: isinstance(exhibit, Grid))
