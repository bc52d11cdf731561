import math
import subprocess
import sys
from datetime import date, datetime, timedelta
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from leastloss.errors import InputError
from leastloss.tables.read import Reading, read_table

DAY = datetime(2024, 2, 1)


@pytest.mark.parametrize("make", [pl.DataFrame, pl.LazyFrame, pd.DataFrame, pa.table])
def test_every_library_gives_the_same_table(make):
    table = read_table(make({"n": [1.5, math.nan], "s": [" a", None], "d": [DAY, None]}))
    assert table.columns(table.names).rows() == [(1.5, "a", DAY), (None, None, None)]
    assert (table.name, table.locate(1), table.notes) == ("the data frame", "row 2", [])


@pytest.mark.parametrize(
    ("column", "kind", "expected"),
    [
        (pl.Series([True, None]), None, ["true", None]),
        (pl.Series([True, False]), "number", [1, 0]),
        (pl.Series([7.0, 7.5, math.nan]), "text", ["7", "7.5", None]),
        (pl.Series([2**53 + 1]), None, ["9007199254740993"]),
        (pl.Series(["1", "2"], dtype=pl.Categorical), None, ["1", "2"]),
        (pl.Series([Decimal("1.25")]), None, [1.25]),
        (pl.Series([date(2024, 2, 1)]), None, [DAY]),
        (pl.Series([DAY]), "text", ["2024-02-01"]),
        (pl.Series([20240201]), "date", [DAY]),
        (pl.Series([timedelta(minutes=1)]), None, [60]),
        (pd.Series([1, None], dtype="Int64"), None, [1, None]),
        (pd.Series([2**53 + 1, None], dtype="Int64"), None, ["9007199254740993", None]),
        (pd.Series([1.5], dtype="float16"), None, [1.5]),
        (pd.Series([True, None], dtype="boolean"), "number", [1, None]),
        (pd.Series([1, None, 2], dtype="category"), None, ["1", None, "2"]),
        (pd.Series([1, "2.5", 1.234, pd.NA, "n/a"]), None, [1, 2.5, 1.234, None, None]),
        (pd.Series([1, "a", "b"]), None, ["1", "a", "b"]),
        (pd.Series([date(2024, 2, 1), None]), None, [DAY, None]),
        (pd.Series([DAY], dtype="datetime64[s]"), None, [DAY]),
        (pd.Series(pd.to_datetime(["2024-02-01 02:00+02:00"])), None, [DAY]),
        (pd.Series([timedelta(minutes=1), None]), None, [60, None]),
    ],
)
def test_a_typed_column_keeps_its_meaning(column, kind, expected):
    assert read_table(column.to_frame("x")).column("x", kind).to_list() == expected


def test_a_code_for_missing_applies_to_typed_numbers():
    table = read_table(pl.DataFrame({"x": [1, -999]}), Reading(missing=["-999", "ask"]))
    assert table.column("x").to_list() == [1, None]


def test_a_named_index_is_a_column():
    assert read_table(pd.DataFrame({"id": ["a"], "x": [1]}).set_index("id")).names == ["id", "x"]


def test_a_column_of_lists_is_refused_only_when_used():
    frame = pl.DataFrame({"x": [[1]], "y": [2]})
    table = read_table(frame)
    assert table.original().equals(frame)
    with pytest.raises(InputError, match=r"'x' holds List.* --ignore"):
        table.column("x")


@pytest.mark.parametrize(
    ("source", "cause"), [([1], "not list"), (pd.DataFrame({"x": []}), "no rows")]
)
def test_what_is_no_table_is_refused(source, cause):
    with pytest.raises(InputError, match=cause):
        read_table(source)


def test_pandas_needs_no_pyarrow():
    script = """
import sys
sys.modules["pyarrow"] = None
import pandas as pd
from leastloss.tables.read import read_table
frame = pd.DataFrame({0: ["a", None], 1: pd.array([1, None]), 2: pd.Categorical(["u", "v"])})
table = read_table(frame)
print(table.columns(table.names).to_dict(as_series=False))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.strip() == "{'0': ['a', None], '1': [1.0, None], '2': ['u', 'v']}"
