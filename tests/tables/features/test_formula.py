from datetime import datetime
from fractions import Fraction

import formulaic
import msgspec
import numpy as np
import patsy
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from leastloss.errors import InputError
from leastloss.tables.features import Columns, Design, Expression, Formula

RICH = "log(y) ~ poly(x, 3) + ns(z, 3) + bs(x, df=5):h + C(k, ref=2) + g*sqrt(z) + I(x/z)"


@pytest.fixture
def frame():
    r = np.random.default_rng(0)
    n = 300
    return pl.DataFrame(
        {
            "y": r.lognormal(size=n),
            "x": r.normal(size=n),
            "z": r.uniform(1, 5, n),
            "k": r.integers(1, 4, n).astype(float),
            "g": r.choice(["a", "b", "c"], n),
            "h": r.choice(["u", "v"], n),
        }
    )


def fit(text, frame):
    frame = pl.DataFrame(frame, strict=False)
    columns = Columns.of(frame)
    design = Formula.parse(text, frame.columns).learn(columns)
    return design, design.matrix(columns)


def names(design):
    return [term.name for term in design.terms]


@pytest.mark.parametrize("intercept", ["", " - 1"])
@pytest.mark.parametrize(
    "terms",
    [
        "x + g",
        "g + h",
        "g*h",
        "g:h",
        "g + g:h",
        "g:x",
        "g + g:x",
        "x + g:x",
        "g*x*h",
        "g:h:C(k)",
        "g:h + h:C(k)",
        "h + g:h:C(k) + x:z:g",
        "(x + g)*(z + h) - x:z",
        "np.log(z) + I(x*z) + I(x**2)",
        "bs(x, df=6)",
        "g*bs(z, knots=[2, 3], degree=1)",
    ],
)
def test_the_matrix_has_full_rank_and_spans_what_patsy_spans(frame, terms, intercept):
    design, X = fit(f"y ~ {terms}{intercept}", frame)
    X = np.c_[np.ones((len(X), int(design.intercept))), X]
    truth = np.asarray(patsy.dmatrix(terms + intercept, frame.to_pandas()))
    rank = np.linalg.matrix_rank
    assert X.shape[1] == rank(X) == rank(truth) == rank(np.c_[X, truth])


@pytest.mark.parametrize("term", ["poly(x, 5)", "poly(x, 3, raw=True)", "bs(x, df=6)", "C(k)"])
def test_a_basis_equals_formulaics(frame, term):
    truth = formulaic.model_matrix(term, frame.to_pandas()).to_numpy()[:, 1:]
    assert_allclose(fit(f"y ~ {term}", frame)[1], truth, atol=1e-12)


def test_a_natural_spline_spans_the_truncated_power_basis_even_beyond_the_data(frame):
    design, _ = fit("y ~ ns(z, df=4)", frame)
    knots, z = np.quantile(frame["z"], np.linspace(0, 1, 5)), np.linspace(-2, 9, 60)
    cubes = np.maximum(z[:, None] - knots, 0) ** 3
    d = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    truth = np.c_[np.ones(60), z, d[:, :-1] - d[:, -1:]]
    X = np.c_[np.ones(60), design.matrix(Columns.of(pl.DataFrame({"z": z})))]
    assert X.shape == truth.shape
    assert_allclose(X @ np.linalg.lstsq(X, truth)[0], truth, atol=1e-10)


def test_ties_do_not_cost_a_spline_its_degrees_of_freedom():
    x = np.r_[np.zeros(80), np.arange(1, 21)]
    assert np.linalg.matrix_rank(fit("y ~ ns(x, 4)", {"y": x, "x": x})[1]) == 4


def test_polynomials_stay_orthonormal_far_from_zero():
    t = 1.7e9 + 60.0 * np.arange(50)
    _, Q = fit("y ~ poly(t, 6)", {"y": t, "t": t})
    assert_allclose(Q.T @ Q, np.eye(6), atol=1e-7)


@pytest.mark.parametrize("terms", ["x + x**2", "x + x^2", "x + I(x^2)", "poly(x, 2, raw=TRUE)"])
def test_a_square_is_never_a_dropped_term(terms):
    x = np.arange(-3, 4)
    design, X = fit(f"y ~ {terms}", {"y": x**2, "x": x})
    assert names(design) == ["x", "x^2"]
    assert_array_equal(X, np.c_[x, x**2])


def test_the_cube_of_integers_does_not_overflow():
    x = [1_000_000, 2_000_000, 3_000_000]
    assert fit("y ~ x^3", {"y": x, "x": x})[1][-1, 0] == 2.7e19


def test_raw_powers_are_rounded_once():
    x = np.random.default_rng(0).uniform(-9, -3, 200)
    _, X = fit("y ~ poly(x, 10, raw=True)", {"y": x, "x": x})
    exact = [[float(Fraction(value) ** k) for k in range(1, 11)] for value in x]
    assert (exact == X).mean() > 0.99  # repeated multiplication gets about half


def test_terms_are_named_and_measured_in_the_users_words(frame):
    design, X = fit("y ~ g:x + log(z) + C(g, ref='b') + I(-(x + 1)*z) + poly(x, 2)", frame)
    assert names(design)[:6] == [
        "log(z)",
        "g: a",
        "g: c",
        "I(-(x + 1) * z)",
        "poly(x, 2)[1]",
        "poly(x, 2)[2]",
    ]
    assert (design.terms[-1].name, design.terms[-1].source) == ("g: c × x", "g:x")
    assert design.terms[0].change == f"z +{np.expm1(X[:, 0].std()):.0%}"
    assert design.terms[1].change == "g: a (against b)"


def test_a_date_counts_days():
    days = [datetime(1970, 1, day) for day in (2, 4)]
    design, X = fit("y ~ day", {"y": [1, 2], "day": days})
    assert (X.tolist(), design.terms[0].change) == ([[1], [3]], "day +1 days")


def test_an_intercept_alone_has_no_terms_and_needs_no_columns(frame):
    design, X = fit("y ~ 1", frame)
    assert (X.shape, design.intercept, design.kinds) == ((300, 0), True, {})
    assert design.remarks(Columns.of(pl.DataFrame(), n_rows=2)).to_list() == [None, None]


def test_nothing_is_pooled_merged_or_set_aside():
    design, _ = fit("y ~ .", {"y": [1, 2, 3], "id": [1, 2, 3], "g": ["a", "A", "b"]})
    assert names(design) == ["id", "g: a", "g: b"]


def test_incomplete_rows_are_told_by_cause_and_teach_nothing():
    frame = pl.DataFrame(
        {
            "y": [1, 2, 3, 0, 5, 6, 7, 8],
            "x": [None, 2, None, 4, 5, 6, np.inf, 8],
            "g": ["c", "a", "a", "a", "b", "a", "a", None],
        },
        strict=False,
    )
    formula, columns = Formula.parse("log(y) ~ exp(-x) + g", frame.columns), Columns.of(frame)
    assert {why: np.flatnonzero(rows).tolist() for why, rows in formula.gaps(columns).items()} == {
        "x is missing": [0, 2],
        "x is not finite": [6],
        "g is missing": [7],
        "log(y) is not finite": [3],
    }
    assert formula.learn(columns) == formula.learn(Columns.of(frame[[1, 4, 5]]))


def test_a_row_that_cannot_be_computed_is_nan_and_an_unseen_level_is_neutral(frame):
    design, X = fit("y ~ log(z) + g", frame)
    new = Columns.of(pl.DataFrame({"z": [None, 0.0, 2, 2, 2], "g": ["a", "a", None, "new", "b"]}))
    features = design.matrix(new)
    assert np.isnan(features[:3]).all()
    assert_allclose(features[3:, 1:], [X[:, 1:].mean(axis=0), [1, 0]])
    assert [note and note.split(";")[0] for note in design.remarks(new)] == [
        "z missing",
        "log(z) is not finite",
        "g missing",
        "g 'new' not seen in training",
        None,
    ]


def test_a_reference_that_the_rows_lack_is_replaced_aloud(frame):
    formula = Formula.parse("y ~ C(k, ref=2) + h", frame.columns)
    rows = ((frame["k"] != 2) & (frame["h"] == "u")).to_numpy()
    assert list(formula.learn(Columns.of(frame).take(rows)).notes) == [
        "No row used has '2', so k is against '1'.",
        "h is 'u' in every row used, so it has no effect to fit.",
    ]


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("log(g)", "'g' holds text"),
        ("C(g, ref='d')", "no level 'd', only 'a', 'b' and 'c'"),
        ("poly(k, 3)", "needs 4 distinct values of k"),
        ("bs(z, knots=[9])", "inside the range of z"),
        ("log(-z)", "No row can be used: log.-z. is not finite"),
        ("I(z*1e200):I(k*1e200)", "too large to compute"),
        ("C(x):C(z):C(k)", "the limit is 10,000"),
    ],
)
def test_what_the_data_cannot_support_is_refused(frame, terms, message):
    with pytest.raises(InputError, match=message):
        fit(f"y ~ {terms}", frame)


def test_order_batch_and_saving_change_no_bit(frame):
    design, X = fit(RICH, frame)
    assert fit(RICH, frame.reverse().select(frame.columns[::-1]))[0] == design
    loaded = msgspec.json.decode(msgspec.json.encode(design), type=Design)
    assert loaded == design
    for row in range(0, 300, 37):
        assert_array_equal(loaded.matrix(Columns.of(frame[row].drop("y")))[0], X[row])
    assert loaded.matrix(Columns.of(frame.clear())).shape == (0, X.shape[1])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b'"function":"sqrt"', b'"function":"eval"'),
        (b'"function":"sqrt"', b'"function":"max"'),
        (b'"type":"powers"', b'"type":"python"'),
        (b'"degree":1', b'"degree":1000000'),
        (b'"knots":[', b'"knots":[99,'),
        (b'"b":[', b'"b":[1,'),
    ],
)
def test_an_altered_design_is_not_decoded(frame, old, new):
    saved = msgspec.json.encode(fit(RICH, frame)[0])
    with pytest.raises(msgspec.ValidationError):
        msgspec.json.decode(saved.replace(old, new), type=Design)


def test_a_saved_expression_is_held_to_the_size_limit():
    saved = {"type": "column", "name": "x"}
    for _ in range(150):
        saved = {"type": "call", "function": "abs", "arguments": [saved]}
    with pytest.raises(msgspec.ValidationError, match="more than 100"):
        msgspec.convert(saved, Expression)
