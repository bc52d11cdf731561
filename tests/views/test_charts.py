import math
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest

from leastloss.views.canvas import NARROW, WIDE, colours
from leastloss.views.charts import as_svg
from leastloss.views.plots import draw_plot
from leastloss.views.summary import (
    Axis,
    Bars,
    Estimate,
    Estimates,
    Heatmap,
    Histogram,
    Plot,
    Series,
)
from tests.views.summaries import clusters, gallery, saying


def plot(x, y, log=False, **series):
    return Plot(Axis("x", log=log), Axis("y", log=log), [Series("", x, y, **series)])


def text_elements(chart, **options):
    svg = as_svg(chart, "chart", **options).replace("xlink:", "")
    return list(ElementTree.fromstring(svg).iter("text"))


def texts(chart, **options):
    return [element.text for element in text_elements(chart, **options)]


@pytest.mark.parametrize("text", ["<script>", "$x^$", "_hidden", "価格 कीमत", '<g id="a">'])
def test_labels_are_shown_as_they_are(text):
    _, points, estimates = saying(text).sections[0].exhibits
    assert texts(points).count(text) == 8  # two axes, two series, four points
    assert texts(estimates).count(text) == 4  # the axis, the row, two methods


def test_long_labels_are_shortened_and_still_differ():
    rows = [Estimate("neighborhood " * 20 + end, 1) for end in ("North", "South")]
    labels = texts(Estimates(Axis("effect"), rows), width=WIDE)
    assert max(map(len, labels)) < 60
    assert [label[-5:] for label in labels if "…" in label] == ["North", "South"]


def test_values_with_no_place_on_the_axis_are_skipped():
    x, y = [1, math.nan, 3, -4, 5], [1, 2, math.inf, 4, 5]
    shown = texts(plot(x, y, log=True, names=list("abcde")))
    assert set(shown) & set("abcde") == {"a", "e"}


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("values", [[], [math.nan], [0, 0], [7], [1e-200, 1e200], [1, 1 + 1e-15]])
def test_degenerate_values_still_give_a_chart(values, log):
    assert {"x", "y"} <= set(texts(plot(values, values, log)))
    rows = [Estimate("term", value, value, math.inf) for value in values]
    assert "effect" in texts(Estimates(Axis("effect", log=log), rows))


def test_years_are_written_in_full():
    assert {"2006", "2010"} <= set(texts(plot([2006, 2010], [0, 1])))


def test_a_log_axis_has_plain_round_ticks():
    assert {"100", "200", "500", "1000"} <= set(texts(plot([75, 2000], [1, 2], log=True)))


def test_the_names_of_neighbouring_points_keep_apart():
    chart = plot([0, 5, 5.01, 10], [0, 5, 5, 10], names=["", "one", "two", ""])
    one, two = (float(e.get("x")) for e in text_elements(chart) if e.text in ("one", "two"))
    assert abs(one - two) > 25


def test_thousands_of_points_stay_small():
    x, y = np.random.default_rng(0).normal(size=(2, 3000)).tolist()
    assert len(as_svg(plot(x, y), "chart")) < 120_000  # as shapes, several times that


def test_the_users_settings_neither_matter_nor_change():
    chart = plot([1, 2], [3, 4])
    expected = as_svg(chart, "chart")
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        before = matplotlib.rcParams.copy()
        with ThreadPoolExecutor(4) as pool:
            assert set(pool.map(as_svg, [chart] * 4, ["chart"] * 4)) == {expected}
        assert matplotlib.rcParams.copy() == before


@pytest.mark.parametrize("text", ["<script>", "$x^$", "_hidden"])
def test_every_other_kind_of_chart_shows_labels_as_they_are(text):
    shown = {section.title: section.exhibits[0] for section in gallery(text).sections}
    for title in "Histogram", "Bars", "Dates", "Arrows", "Confusion":
        assert texts(shown[title]).count(text) >= 1


@pytest.mark.parametrize(
    "chart",
    [
        Bars(Axis("x"), [], {}),
        Bars(Axis("x", log=True), ["a", "b"], {"": [None, 0]}),
        Histogram(Axis("x"), Axis("y"), [], []),
        Histogram(Axis("x"), Axis("y"), [1, 1], [0]),
        Heatmap("y", "x", [], [], []),
        Heatmap("y", "x", ["a"], ["b", "c"], [[None, 0]]),
        plot([], [], mark="arrows"),
        plot([0, math.nan], [0, 1], mark="arrows"),
    ],
)
def test_an_empty_chart_still_has_its_axis(chart):
    assert "x" in texts(chart)


@pytest.mark.parametrize(
    ("days", "tick"), [(0, "1 Jan 2020"), (20, "Jan 2020"), (500, "Jan 2021"), (9000, "2030")]
)
def test_dates_are_ticked_in_a_unit_that_suits_their_span(days, tick):
    chart = Plot(Axis("", dates=True), Axis(""), [Series("", [18262, 18263 + days], [0, 1])])
    assert any(text.endswith(tick) for text in texts(chart))


def test_a_heatmap_writes_its_numbers_alike():
    chart = Heatmap("", "", ["a"], ["b", "c", "d"], [[0.91234, -0.00123, None]])
    assert set(texts(chart)) == {"a", "b", "c", "d", "0.91", "0.00"}


def test_a_hundred_clusters_have_their_own_colours_no_legend_and_a_small_file():
    assert len(set(colours(100))) == 100
    assert "Cluster 0" in texts(clusters(6))
    assert "Cluster 0" not in texts(clusters(100))
    assert len(as_svg(clusters(100), "chart", WIDE)) < 250_000


def test_names_crowded_into_a_corner_overlap_nothing_and_stay_inside():
    names = [f"line {number}" for number in range(2180, 2185)]
    chart = plot([0, 0.1, 0.2, 0.1, 0, 10], [0, 0.1, 0, 0.3, 0.2, 10], names=names)
    axes = draw_plot(chart, NARROW)
    centres = np.array([axes.transData.transform(text.xy) + text.xyann for text in axes.texts])
    apart = (np.abs(centres[:, None] - centres) >= [55, 12]).any(axis=2)
    assert apart.sum() == 5 * 4
    assert (centres - [27, 6] > axes.bbox.min).all()
