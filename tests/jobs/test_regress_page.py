import numpy as np
import polars as pl
import pytest

from benchmarks.environment import ROOT
from leastloss import load, regress
from tests.browser import open_page
from tests.views.summaries import HOSTILE, HOSTILE_SHOWN

APARTMENTS = ROOT / "examples/apartments.csv"


def test_the_page_opens_offline_with_every_finding(tmp_path):
    regress(APARTMENTS, "price", solver="gradient").report(tmp_path / "page.html")
    page = open_page(tmp_path / "page.html")
    assert (page.errors, page.requests, page.overflows) == ([], [], False)
    story = [
        "the model misses price",
        "What moves price",
        "Predicted against actual",
        "Do the intervals hold?",
        "Rows that pull the fit",
        "Squared loss against absolute loss",
        "Would more rows help?",
        "Gradient descent",
        "Models compared",
    ]
    places = [page.text.index(part) for part in story]
    assert places == sorted(places)


def test_hostile_names_stay_text(tmp_path):
    x, y = np.random.default_rng(0).normal(size=(2, 40))
    table = pl.DataFrame({HOSTILE: x + y, "$x^$": x, "[red]": [HOSTILE, "=1+1"] * 20})
    result = regress(table, HOSTILE)
    result.report(tmp_path / "page.html")
    page = open_page(tmp_path / "page.html")
    assert (page.errors, page.requests) == ([], [])
    assert f"A model of {HOSTILE_SHOWN}" in page.text
    assert "\x1b" not in repr(result)


@pytest.mark.parametrize(("n", "columns"), [(30, 1), (200, 3), (150, 30)])
def test_the_losses_are_said_to_part_on_outliers_and_not_on_normal_errors(n, columns, tmp_path):
    def says_so(X, y):
        regress(pl.DataFrame(X).with_columns(y=y), formula="y ~ .").save(tmp_path / "model")
        return any("pull them apart" in s.text for s in load(tmp_path / "model").summary.sections)

    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(n, columns))
        y = X.sum(axis=1) + rng.normal(size=n)
        assert not says_so(X, y)
        assert says_so(X, y + 25 * (np.arange(n) % 25 == 0))


def test_the_row_that_pulls_the_fit_is_found_by_its_line(tmp_path):
    x = np.append(np.random.default_rng(0).normal(size=40), 9)
    y = np.append(x[:-1] + np.sin(np.arange(40)), -9)
    y[0] = np.nan  # a row that is left out must not shift the count
    pl.DataFrame({"x": x, "y": y}, nan_to_null=True).write_csv(tmp_path / "pulled.csv")
    regress(tmp_path / "pulled.csv", formula="y ~ x").report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "1 row is above it" in page
    assert page.partition(">Where<")[2].partition("<td")[2].startswith(' class="text">line 42<')
