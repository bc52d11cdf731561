import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leastloss.views.numbers import number, tick_labels


@pytest.mark.parametrize(
    ("value", "style", "expected"),
    [
        (180_921.196, "number", "180,921"),
        (-12.3456, "number", "-12.35"),
        (0.000123456, "number", "0.0001235"),
        (9999.96, "number", "10,000"),
        (0.9, "number", "0.9"),
        (0.90003, "number", "0.9000"),
        (100, "number", "100"),
        (-0.0, "number", "0"),
        (1.23456e-9, "number", "1.235e-9"),
        (2e20, "number", "2e20"),
        (np.float32(0.25), "number", "0.25"),
        (-math.inf, "number", "-∞"),
        (np.int64(2930), "count", "2,930"),
        (0.9213, "percent", "92.1%"),
        (0.95, "percent", "95%"),
        (0.9996, "percent", "99.96%"),
        (0.0004, "p_value", "<0.001"),
        (0.0312, "p_value", "0.031"),
    ],
)
def test_numbers_are_written_as_people_write_them(value, style, expected):
    assert number(value, style) == expected


@pytest.mark.parametrize("value", [None, math.nan])
def test_a_missing_value_is_a_dash(value):
    assert number(value) == number(value, "percent") == "–"


@given(st.floats(-1e300, 1e300, allow_subnormal=False))
def test_a_written_number_reads_back_to_four_digits(value):
    assert float(number(value).replace(",", "")) == pytest.approx(value, rel=5.1e-4, abs=0)


@pytest.mark.parametrize(
    ("ticks", "style", "expected"),
    [
        ([2006, 2007.5, 2009], "number", ["2006", "2007.5", "2009"]),
        ([-50_000, 0, 50_000], "number", ["-50k", "0", "50k"]),
        ([500_000, 1_000_000], "number", ["0.5M", "1M"]),
        ([1_000_001, 1_000_002], "number", ["1,000,001", "1,000,002"]),
        ([10, 1000, 100_000], "count", ["10", "1,000", "100,000"]),
        ([0.1, 0.1 + 0.2], "percent", ["10%", "30%"]),
        ([0, 2e-9], "number", ["0", "2e-09"]),
    ],
)
def test_ticks_are_brief_and_lose_no_digit(ticks, style, expected):
    assert tick_labels(ticks, style) == expected
