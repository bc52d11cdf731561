import math
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest

from leastloss.views.canvas import WIDE
from leastloss.views.charts import as_svg
from leastloss.views.summary import Axis, Estimate, Estimates, Plot, Series
from tests.views.summaries import saying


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
