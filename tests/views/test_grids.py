import math

from leastloss.views.grids import readable_terms, written
from leastloss.views.summary import Grid, Heading


def test_a_cell_takes_its_columns_style():
    assert written(2010, Heading("rows", "count")) == "2,010"
    assert written(2010, Heading("year", "text")) == "2010"
    assert written("redundant", Heading("estimate")) == "redundant"
    assert written(None, Heading("note", "text")) == "–"


def test_terms_get_readable_headings_and_lose_empty_columns():
    headings = [Heading(key) for key in ("odds_ratio", "statistic", "std_error")]
    terms = readable_terms(Grid(headings, [[1, None, None], [2, math.nan, 0]]))
    assert [heading.label for heading in terms.headings] == ["Odds ratio", "Standard error"]
    assert terms.rows == [[1, None], [2, 0]]
