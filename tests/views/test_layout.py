import pytest

from leastloss.views.layout import sizes
from leastloss.views.summary import Axis, Grid, Heading, Histogram, Plot

PLOT, HISTOGRAM = Plot(Axis(""), Axis(""), []), Histogram(Axis(""), Axis(""), [], [])
SMALL, LARGE = (Grid([Heading("Leverage")] * count, []) for count in (2, 6))


@pytest.mark.parametrize(
    ("exhibits", "expected"),
    [
        ([PLOT], "half"),
        ([SMALL], "wide"),
        ([PLOT, SMALL], "half half"),
        ([PLOT, LARGE], "wide wide"),
        ([PLOT, PLOT, PLOT], "half half wide"),
        ([HISTOGRAM] * 2, "half half"),
        ([*[HISTOGRAM] * 3, PLOT], "tile tile tile wide"),
    ],
)
def test_no_row_is_left_half_empty(exhibits, expected):
    assert sizes(exhibits) == expected.split()
