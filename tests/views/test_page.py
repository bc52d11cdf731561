import re

import pytest

from leastloss.views.page import as_notebook_html, as_page
from tests.browser import open_page
from tests.views.summaries import HOSTILE, HOSTILE_SHOWN, NOTES, bare, house_prices, saying


@pytest.fixture(scope="module")
def page():
    return as_page(house_prices())


@pytest.fixture
def browse(tmp_path):
    def browse(html, **options):
        path = tmp_path / "page.html"
        path.write_text(html, encoding="utf-8")
        return open_page(path, **options)

    return browse


@pytest.mark.parametrize("width", [360, 1100])
def test_the_page_opens_offline_and_tells_its_story_in_order(page, browse, width):
    opened = browse(page, width=width)
    assert (opened.errors, opened.requests, opened.overflows) == ([], [], False)
    story = ["On rows that", "always the mean", "What moves price", "Huber", *NOTES, "Every term"]
    places = [opened.text.index(part) for part in story]
    assert places == sorted(places)
    assert opened.text.count("Huber") == 1


def test_a_long_table_of_terms_is_collapsed_and_readable(page):
    terms = page.partition("<details>")[2]
    assert "Standard error" in terms
    assert "&lt;0.001" in terms
    assert "Statistic" not in terms


def test_the_marked_row_is_picked_out(page):
    (row,) = re.findall(r"<tr aria-current.*", page)
    assert "chosen" in row


def test_the_same_summary_gives_the_same_bytes(page):
    assert as_page(house_prices()) == page


def test_ids_are_unique_and_every_reference_has_one(page):
    ids = re.findall(r' id="([^"]+)"', page)
    references = re.findall(r'(?:href="|url\()#([^")]+)', page)
    assert len(ids) == len(set(ids))
    assert references
    assert set(references) <= set(ids)


def test_a_bare_summary_has_no_empty_parts():
    assert not re.search("<(section|dl|details)", as_page(bare()))


def test_hostile_text_stays_text(browse):
    page = as_page(saying(HOSTILE))
    assert "<script" not in page
    assert "\x1b" not in page
    opened = browse(page, width=360)
    assert (opened.errors, opened.requests, opened.overflows) == ([], [], False)
    assert opened.text.count(HOSTILE_SHOWN) >= 12


def test_a_notebook_shows_the_page_and_gets_none_of_its_styles(browse):
    html = as_notebook_html(saying(HOSTILE))
    assert re.findall(r"<[^\s>]+", html) == ["<iframe", "</iframe"]
    opened = browse(html)
    assert opened.errors == []
    assert HOSTILE_SHOWN in opened.text


def test_the_browser_reports_errors_and_requests(browse):
    opened = browse('<img src="missing.png"><script>throw new Error("broken")</script>')
    assert "broken" in opened.errors
    assert [request.rpartition("/")[2] for request in opened.requests] == ["missing.png"]
