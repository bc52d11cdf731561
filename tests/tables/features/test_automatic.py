from datetime import datetime, timedelta

import msgspec
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from leastloss.errors import InputError
from leastloss.tables.features import Columns, Design, prepare


def table(**columns):
    return Columns.of(pl.DataFrame(columns, strict=False))


def names(design):
    return [term.name for term in design.terms]


def by_name(design, columns):
    return dict(zip(names(design), design.matrix(columns).T.tolist(), strict=True))


@pytest.fixture
def frame():
    r = np.random.default_rng(0)
    n = 400
    gaps = r.random(n) < 0.1
    return pl.DataFrame(
        {
            "area": r.lognormal(4, 0.8, n),
            "age": np.where(gaps, np.nan, r.normal(30, 8, n)),
            "floor": np.where(gaps, np.nan, r.integers(0, 9, n)),
            "porch": r.lognormal(2, 1, n) * (r.random(n) < 0.3),
            "typo": np.r_[1e6, r.normal(size=n - 1)],
            "district": ["north", "North", "south", None] * 99 + ["a", "b", "c", "d"],
            "listed": [datetime(2020, 1, 1) + timedelta(days=5 * i) for i in range(n)],
        }
    )


@pytest.mark.parametrize(
    "name", ["id", "PID", "Order", "customer_id", "houseId", "Row Number", "Unnamed: 0", "#", ""]
)
def test_distinct_whole_numbers_under_an_identifiers_name_are_set_aside(name):
    design = prepare(table(**{name: np.arange(30) * 7, "x": np.arange(30) % 4}))
    assert design.kinds == {"x": "number"}
    assert list(design.notes) == [f"Set aside {name} (identifier)."]


@pytest.mark.parametrize(
    "name", ["x", "year", "area", "paid", "price index", "Reynolds number", "order size", "$"]
)
def test_a_measurement_is_kept_though_it_is_unique_sorted_and_whole(name):
    assert names(prepare(table(**{name: np.arange(21)}))) == [name]


def test_an_identifiers_name_alone_sets_nothing_aside():
    columns = table(order=np.arange(30) % 3, index=np.arange(30) / 7)
    assert names(prepare(columns)) == ["order", "index"]


def test_constants_are_told_from_tiny_and_from_shifted_values():
    steps = np.arange(20)
    design = prepare(table(flat=[0.3, 0.1 + 0.2] * 10, tiny=1e-14 * steps, late=1.7e9 + steps))
    assert names(design) == ["tiny", "late"]
    assert_allclose([term.step for term in design.terms], [1e-14 * steps.std(), steps.std()], 1e-6)


def test_useless_columns_are_set_aside_with_reasons_unless_asked_for():
    columns = table(
        sku=[f"k{i}" for i in range(20)],
        comment=[f"a remark, number {max(i, 1)}" for i in range(20)],
        country=["fr"] * 20,
        blank=np.full(20, np.nan),
        id=np.arange(20),
    )
    design = prepare(columns)
    assert design.matrix(columns).shape == (20, 0)
    assert list(design.notes) == [
        "Set aside sku and id (identifier); country (constant); blank (empty); comment (free text)."
    ]
    kept = prepare(columns, keep=list(columns.kinds))
    assert kept.kinds == columns.kinds
    assert np.isfinite(kept.matrix(columns)).all()


def test_gaps_take_the_median_and_identical_marks_are_not_repeated():
    columns = table(b=[1, None, 2, 9], a=[4, None, 6, 5], tick=[None, None, 1, 1])
    assert by_name(prepare(columns), columns) == {
        "b": [1, 2, 2, 9],
        "a": [4, 5, 6, 5],
        "a is missing": [0, 1, 0, 0],
        "tick is missing": [1, 1, 0, 0],
    }


def test_levels_are_merged_by_case_pooled_when_rare_and_coded_against_the_commonest(frame):
    columns = Columns.of(frame.select("district"))
    design = prepare(columns)
    assert names(design) == ["district: south", "district: missing", "district: other (rare)"]
    assert design.terms[0].change == "district: south (against North)"
    assert design.matrix(columns).sum(axis=0).tolist() == [99, 99, 4]
    assert design.remarks(columns).null_count() == len(frame)


def test_an_unseen_level_gets_the_average_effect_and_a_remark():
    training = table(g=["a"] * 5 + ["b"] * 3 + ["c"] * 2)
    design, new = prepare(training), table(g=["Foo", None, " B "])
    mean = design.matrix(training).mean(axis=0)
    assert_allclose(design.matrix(new), [mean, mean, [1, 0]])
    assert design.remarks(new).to_list() == [
        "g 'Foo' not seen in training",
        "g missing, given the average effect",
        None,
    ]


def test_a_fold_learns_nothing_from_the_other_rows(frame):
    rows = np.arange(50, 300)
    fold = prepare(Columns.of(frame).take(rows), tame=True)
    assert fold == prepare(Columns.of(frame[rows]), tame=True)


def test_very_many_levels_are_capped():
    codes = np.r_[np.arange(100_000), np.arange(30_000) % 300]
    design = prepare(table(shop=pl.Series(codes).cast(pl.String)), keep=["shop"])
    assert len(design.terms) == 100


def test_dates_become_elapsed_time_in_a_readable_unit(frame):
    years = prepare(Columns.of(frame.select("listed")))
    assert (names(years), years.kinds) == (["listed (years since 2020-01-01)"], {"listed": "date"})
    assert years.terms[0].change == "listed +1.58 years"
    shift = table(at=[datetime(2024, 3, 1, hour) for hour in (6, 9, 18)])
    assert_allclose(prepare(shift).matrix(shift)[:, 0], [6, 9, 18])


def test_remarks_tell_what_was_filled_and_what_is_out_of_range():
    design = prepare(table(area=[334, 1000, 5642], front=[60, 68, 70]))
    assert design.remarks(table(area=[9000, 500], front=[None, 61])).to_list() == [
        "area 9,000 is outside the training range 334 to 5,642; front missing, filled with 68",
        None,
    ]


def test_an_infinity_is_refused_by_column_and_row_of_the_whole_table():
    columns = table(x=[1, 2, 3, np.inf])
    with pytest.raises(InputError, match="'x' is infinite in row 4"):
        prepare(columns.take(np.array([3, 1])))
    with pytest.raises(InputError, match="'x' is infinite in row 4"):
        prepare(columns.take(np.arange(3))).matrix(columns)


def test_a_column_that_prediction_lacks_is_named():
    with pytest.raises(InputError, match="no column 'x'"):
        prepare(table(x=[1, 2])).matrix(table(z=[1, 2]))


def test_taming_logs_skewed_columns_and_caps_a_typo(frame):
    columns = Columns.of(frame)
    design = prepare(columns, tame=True)
    features = by_name(design, columns)
    assert_allclose(features["log(area)"], np.log(frame["area"]))
    assert names(design)[3].startswith("log(porch + ")
    assert max(features["typo (capped)"]) < 7
    assert_allclose(design.terms[0].step, np.log(frame["area"].to_numpy()).std())


@pytest.mark.parametrize("n", [5, 200, 50_000])
def test_taming_leaves_well_behaved_columns_alone(n):
    r = np.random.default_rng(0)
    columns = table(a=r.normal(50, 5, n), b=r.random(n), c=1.0 * (r.random(n) < 0.05))
    assert prepare(columns, tame=True) == prepare(columns)


@pytest.mark.parametrize("unit", [1e-200, 1e-9, 1e9, 1e200])
def test_taming_does_not_depend_on_units(frame, unit):
    def standardised(numbers):
        columns = Columns.of(numbers)
        design = prepare(columns, tame=True)
        X = design.matrix(columns) / [term.step for term in design.terms]
        return X - X.mean(axis=0)

    numbers = frame.select("area", "age", "porch", "typo")
    assert_allclose(standardised(numbers * unit), standardised(numbers), atol=1e-9)


def test_tamed_columns_are_safe_for_any_value(frame):
    design = prepare(Columns.of(frame.select("area", "porch", "typo")), tame=True)
    wild = [-1e300, -1, 0, 1e300]
    new = table(area=wild, porch=wild, typo=wild)
    assert np.abs(design.matrix(new)).max() < 20
    assert design.remarks(new).str.contains("area capped at").all()


@pytest.mark.parametrize("tame", [False, True])
def test_order_and_batch_change_no_bit(frame, tame):
    columns = Columns.of(frame)
    design = prepare(columns, tame=tame)
    assert prepare(Columns.of(frame.sample(fraction=1, shuffle=True, seed=0)), tame=tame) == design
    mirrored = prepare(Columns.of(frame.select(frame.columns[::-1])), tame=tame)
    assert by_name(mirrored, columns) == by_name(design, columns)
    for row in (0, 3, 399):
        assert_array_equal(design.matrix(Columns.of(frame[row]))[0], design.matrix(columns)[row])


def test_a_design_survives_json(frame):
    design = prepare(Columns.of(frame), tame=True)
    assert msgspec.json.decode(msgspec.json.encode(design), type=Design) == design


def test_a_design_whose_parts_disagree_is_not_decoded(frame):
    saved = msgspec.to_builtins(prepare(Columns.of(frame)))
    saved["terms"].pop()
    with pytest.raises(msgspec.ValidationError, match="do not make the terms"):
        msgspec.convert(saved, Design)


def test_term_names_are_unique_whatever_the_columns_are_called():
    design = prepare(table(**{"x": [1, None, 3], "x is missing": [5, 6, 8]}))
    assert names(design) == ["x", "x is missing", "x is missing (2)"]


def test_a_table_with_no_columns_or_no_rows_gives_an_empty_matrix(frame):
    bare = Columns.of(pl.DataFrame(), n_rows=3)
    assert prepare(bare).matrix(bare).shape == (3, 0)
    assert prepare(bare).remarks(bare).to_list() == [None] * 3
    design = prepare(Columns.of(frame))
    assert design.matrix(Columns.of(frame.clear())).shape == (0, len(design.terms))


def test_too_many_features_are_refused():
    labels = pl.Series(np.arange(500) % 100).cast(pl.String)
    with pytest.raises(InputError, match="10,098 features, and the limit is 10,000"):
        prepare(table(**{f"c{i}": labels for i in range(102)}))


def test_ames_loses_only_its_two_identifiers(shared):
    ames = pl.read_csv(
        shared / "data/regression/ames.csv", infer_schema_length=None, null_values="NA"
    )
    assert set(ames.columns) - set(prepare(Columns.of(ames)).kinds) == {"Order", "PID"}
