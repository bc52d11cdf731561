import csv
import math
from datetime import date, datetime

import polars as pl
import pytest

from leastloss.errors import InputError
from leastloss.tables.read import Reading, read_table

MARCH_31, FEBRUARY_1 = datetime(2024, 3, 31), datetime(2024, 2, 1)


@pytest.fixture
def table(tmp_path):
    """A file with the given cells in a column `x`, beside a column `other`."""

    def table(cells, other="a", separator=";", **options):
        with (tmp_path / "t.csv").open("w", newline="", encoding="utf-8") as file:
            rows = [("other", "x"), *((other, cell) for cell in cells)]
            csv.writer(file, delimiter=separator).writerows(rows)
        return read_table(tmp_path / "t.csv", Reading(**options))

    return table


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([*["1"] * 2000, "2.5"], [*[1] * 2000, 2.5]),
        (["1e3", "-.5", "+2", " 3 "], [1000, -0.5, 2, 3]),
        (["inf", "-Infinity", "nan", "1"], [math.inf, -math.inf, None, 1]),
        (["1,234.5", "12,34,567", "1,000"], [1234.5, 1234567, 1000]),
        (["1.234,5", "1.000", "1,5e-2"], [1234.5, 1000, 0.015]),
        (["1 234,5", "1\u202f000"], [1234.5, 1000]),
        (["1'234.5"], [1234.5]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["$5", "-$5", "$-5", "($1,000.50)", "7"], [5, -5, -5, -1000.5, 7]),
        (["−5,5 €", "5,5- €"], [-5.5, -5.5]),
        (["12.3%", "-5 %", "0"], [0.123, -0.05, 0]),
        (["1", "NA", "n/a", "-", "?", "None", "#DIV/0!", ""], [1, *[None] * 7]),
        (["10000000000000000000", "0.5"], [1e19, 0.5]),
    ],
)
def test_numbers_are_read_as_people_write_them(table, cells, expected):
    values = table(cells).column("x")
    assert (values.dtype, values.to_list()) == (pl.Float64, expected)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        *(
            (cell, MARCH_31)
            for cell in [
                "2024-03-31", "2024/3/31", "31/03/2024", "3/31/24", "31.03.2024", "31-Mar-24",
                "31 March 2024", "Mar. 31, 2024", "Sunday, March 31st, 2024", "31MAR2024",
                "2024-03-31T00:00:00Z", "3/31/2024 12:00 AM", "2024-03-30 18:30:00-05:30",
            ]
        ),
        ("2024-03-31 16:05:06.5", datetime(2024, 3, 31, 16, 5, 6, 500_000)),
        ("31/3/99 4:05 pm", datetime(1999, 3, 31, 16, 5)),
        ("2024-02", FEBRUARY_1),
        ("Feb 2024", FEBRUARY_1),
    ],
)  # fmt: skip
def test_dates_are_read_as_people_write_them(table, cell, expected):
    values = table([cell, "", "n/a"]).column("x")
    assert (values.dtype, values.to_list()) == (pl.Datetime("us"), [expected, None, None])


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "12"],
        ["9007199254740993", "1"],
        ["123456789012345678901234567890"],
        ["None", "Stone", "-", "Na"],
        ["1", "A", "B"],
        ["1.2.10", "1.2.11"],
    ],
)
def test_codes_and_categories_stay_as_they_are(table, cells):
    assert table(cells).column("x").to_list() == cells


def test_text_loses_only_differences_that_cannot_be_seen(table):
    values = table([" Old\u00a0Town ", "Co\u0302te", " ", "NA", "TRUE"]).column("x")
    assert values.to_list() == ["Old Town", "Côte", None, None, "true"]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.234"], "line 2: column 'x' has '1.234'.* --decimal"),
        (["5", "1,234"], "line 3: column 'x' has '1,234'.* --decimal"),
        (["1.5", "2,5"], "line 3.* mixes a decimal point and a decimal comma"),
        (["01/02/2024"], "line 2.* --date-format"),
        (["31/03/2024", "03/31/2024"], "line 3.* mixes the day first and the month first"),
        (["2024-02-01", "2024-02-30"], "line 3.* not a date"),
        (["1", "2", "ask"], "line 4.* --missing 'ask'.* --text 'x'"),
        (["$1", "€2"], "line 3.* unit"),
        (["12", "12%"], "line 2.* unit"),
    ],
)
def test_a_doubtful_column_is_refused_but_stops_no_other(table, cells, message):
    doubtful = table(cells)
    with pytest.raises(InputError, match=message):
        doubtful.column("x")
    assert doubtful.column("other")[0] == "a"
    assert doubtful.original()["x"].to_list() == cells


@pytest.mark.parametrize(
    ("cell", "setting", "expected"),
    [
        ("1.234", {"separator": ","}, 1.234),
        ("1,234", {"separator": ","}, 1234),
        ("1,234", {"separator": ",", "other": "2,5"}, 1.234),
        ("1.234", {"other": "2,5"}, 1234),
        ("1.234", {"other": "2.5"}, 1.234),
        ("1.234", {"decimal": ","}, 1234),
        ("1.234", {"decimal": "."}, 1.234),
        ("01/02/2024", {"other": "31/03/2024"}, FEBRUARY_1),
        ("02/01/2024", {"date_format": "%m/%d/%Y"}, FEBRUARY_1),
        ("1/2/24 0:00", {"date_format": "%d/%m/%Y"}, FEBRUARY_1),
        ("1/2/24", {"date_format": "%d/%m/%Y"}, FEBRUARY_1),
        ("2024-02-01", {"date_format": "%m/%d/%Y"}, FEBRUARY_1),
        ("24/02/01", {"date_format": "%y/%m/%d"}, FEBRUARY_1),
        ("20240201", {"date_format": "%Y%m%d"}, FEBRUARY_1),
        ("ask", {"missing": ["ask"]}, None),
        ("-999", {"missing": "-999"}, None),
        ("12", {"text": ["X"]}, "12"),
        ("NA", {"text": ["x"]}, "NA"),
    ],
)
def test_one_row_is_settled_by_an_option_or_by_the_rest_of_the_file(table, cell, setting, expected):
    assert table([cell], **setting).column("x").to_list() == [expected]


@pytest.mark.parametrize(
    ("cell", "kind", "expected"),
    [
        ("007", "number", 7.0),
        ("TRUE", "number", 1.0),
        ("false", "number", 0.0),
        ("7", "text", "7"),
        ("7.0", "text", "7"),
        ("2024-02-01", "text", "2024-02-01"),
        ("20240201", "date", FEBRUARY_1),
    ],
)
def test_a_given_kind_overrules_the_look_of_a_cell(table, cell, kind, expected):
    assert table([cell]).column("x", kind).to_list() == [expected]


def test_a_spreadsheets_serials_are_dates_only_where_dates_are_expected(table):
    serials = table(["45382", "45323,5", ""])
    assert serials.column("x").to_list() == [45382, 45323.5, None]
    assert serials.column("x", "date").to_list() == [MARCH_31, FEBRUARY_1.replace(hour=12), None]
    assert "spreadsheet's dates" in serials.notes[-1]
    with pytest.raises(InputError, match="not a date"):
        table(["19813"]).column("x", "date")  # days since 1970, perhaps


def test_an_id_is_the_same_however_a_program_spelt_it(table):
    sevens, others = ["7", "7.0", "7E+00", "7.000000e+00", "７"], ["7E0", "07", "7.5E+00"]
    found = table([*sevens, *others, "#REF!"]).column("x", "text")
    assert found.to_list() == ["7"] * 5 + others + [None]


@pytest.mark.parametrize(
    ("kind", "dtype"), [("number", pl.Float64), ("text", pl.String), ("date", pl.Datetime("us"))]
)
def test_an_empty_column_takes_any_kind(table, kind, dtype):
    for source in (table([""]), table(["NA"]), read_table(pl.DataFrame({"x": [None]}))):
        values = source.column("x", kind)
        assert (values.dtype, values.to_list()) == (dtype, [None])


@pytest.mark.parametrize("kind", ["number", "date"])
def test_a_word_is_refused_where_a_value_is_expected(table, kind):
    with pytest.raises(InputError, match=f"line 2: column 'x' has 'soon', which is not a {kind}"):
        table(["soon"]).column("x", kind)


def test_a_name_is_found_in_any_case_or_else_suggested():
    table = read_table(pl.DataFrame({"Price": [1], "area": [2], "Area": [3]}))
    assert [table.find(" price "), table.find("Area")] == ["Price", "Area"]
    for name, hint in [("prise", "'Price'"), ("AREA", "'area' or 'Area'"), ("z", "It has 'Price'")]:
        with pytest.raises(InputError, match=hint):
            table.find(name)


def test_columns_that_share_a_name_are_refused_only_when_used(tmp_path):
    (tmp_path / "t.csv").write_text("a,a,b\n1,2,3\n")
    table = read_table(tmp_path / "t.csv")
    assert table.original().to_dicts() == [{"a": 1, "a_2": 2, "b": 3}]
    assert table.column("b").to_list() == [3]
    with pytest.raises(InputError, match="called 'a'"):
        table.column("a")


@pytest.mark.parametrize("n_rows", [3, 30_000])
def test_many_columns_come_in_the_order_and_kinds_asked_for(table, n_rows):
    frame = table(["1,5"] * n_rows, other="7").columns(["X", "other"], {"other": "text"})
    assert frame.columns == ["x", "other"]
    assert frame.rows() == [(1.5, "7")] * n_rows


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["007", " NA"], ["007", " NA"]),
        (["-3", "4"], [-3, 4]),
        (["1.234,5"], [1234.5]),
        (["31.03.2024"], [date(2024, 3, 31)]),
        (["12%"], ["12%"]),
        (["+4930123"], ["+4930123"]),
        (["2024-03-31 10:00+02:00"], ["2024-03-31 10:00+02:00"]),
    ],
)
def test_the_original_is_typed_only_where_that_loses_nothing(table, cells, expected):
    assert repr(table(cells).original()["x"].to_list()) == repr(expected)
