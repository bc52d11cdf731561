import random
import unicodedata

import msgspec
import numpy as np
import polars as pl
import pytest

from leastloss.errors import InputError
from leastloss.tables.features import Columns, Design, Expression, Formula

NAMES = ["y", "a", "b", "c"]


def terms(text, names=NAMES):
    return [":".join(factor.name for factor in term) for term in Formula.parse(text, names).terms]


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        ("a*b", ["a", "b", "a:b"]),
        ("a:b + c + b:a", ["c", "a:b"]),
        ("(a + b):c", ["a:c", "b:c"]),
        (". - b", ["a", "c"]),
        (".*.", ["a", "b", "c", "a:b", "a:c", "b:c"]),
        ("a^2:b + log(c)**0.5", ["log(c)^0.5", "a^2:b"]),
        ("I(a - (b - 1e-3)) + max(a, 0)", ["I(a - (b - 0.001))", "max(a, 0)"]),
    ],
)
def test_terms_follow_the_usual_algebra(right, expected):
    assert terms(f"y ~ {right}") == expected


@pytest.mark.parametrize("right", ["a - 1", "-1 + a", "0 + a", "a + 0", "(a - 1)", "a + -1", ".-1"])
def test_the_intercept_can_be_removed(right):
    assert not Formula.parse(f"y ~ {right}", NAMES).intercept
    assert Formula.parse(f"y ~ {right} + 1", NAMES).intercept


@pytest.mark.parametrize(
    "name",
    [
        "Lot Area",
        "Lot.Area",
        "größe",
        "price (usd)",
        "km/h",
        "2nd floor",
        "class",
        "C",
        "df",
        "a b",
    ],
)
def test_real_names_work_bare_in_backticks_and_in_another_case(name):
    for typed in (name, f"`{name}`", name.title(), unicodedata.normalize("NFD", name)):
        formula = Formula.parse(f"y ~ {typed} + bs({typed}, df=4):C(a)", ["y", "a", name])
        assert formula.inputs == ["y", name, "a"]


def test_a_name_that_could_be_two_things_must_be_spelt_out():
    names = ["y", "a", "b", "a-b", "Ab", "AB", "2020"]
    assert terms("y ~ `a-b` + AB + `2020` + I(`a`-b)", names) == ["a-b", "AB", "2020", "I(a - b)"]
    with pytest.raises(InputError, match="both a column and a piece of formula"):
        terms("y ~ a-b", names)
    with pytest.raises(InputError, match="could be 'Ab' or 'AB'"):
        terms("y ~ ab", names)


@pytest.mark.parametrize("typed", ["Lot Aera", "log(lot_area)", "`Lot  Area`"])
def test_a_mistyped_column_gets_a_suggestion(typed):
    with pytest.raises(InputError, match="Did you mean 'Lot Area'"):
        terms(f"y ~ {typed}", ["y", "Lot", "Lot Area"])


@pytest.mark.parametrize("level", ["'n (1)'", 'ref="n (1)"', "Treatment(reference='n (1)')"])
def test_a_reference_level_can_be_any_text(level):
    assert Formula.parse(f"y ~ C(a, {level})", NAMES).factors[0].reference == "n (1)"


@pytest.mark.parametrize(
    ("left", "column", "logged", "value"),
    [
        ("Y", "y", None, 4),
        ("log(y)", None, "y", np.log(4)),
        ("log(y + 1)", None, None, np.log(5)),
        ("y / a^2", None, None, 1),
    ],
)
def test_the_target_is_arithmetic_and_knows_a_plain_log(left, column, logged, value):
    target = Formula.parse(f"{left} ~ b", NAMES).target
    assert msgspec.json.decode(msgspec.json.encode(target), type=Expression) == target
    assert (target.column, target.logged) == (column, logged)
    assert target.values(Columns.of(pl.DataFrame({"y": [4.0], "a": [2.0]}))) == pytest.approx(value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a + b", 'one "~"'),
        ("y ~ a ~ b", 'one "~"'),
        ("y ~ (a + b)**2", r"I\(\(a \+ b\)\^2\).*a\*b"),
        ("y ~ a/b", "for a ratio"),
        ("y ~ a*a", r"x\^2"),
        ("y ~ 2*a", "is a number"),
        ("y ~ a + log(y)", "is the target"),
        ("y ~ 0", "nothing to fit"),
        ("y ~ [a)", "not in pairs"),
        ("y ~ a +", "not well formed"),
        ("y ~ a | b", "cannot contain '|'"),
        ("y ~ print(a)", "cannot call print"),
        ("y ~ a.real", "not a column"),
        ("y ~ I(a[0])", "not well formed"),
        ("y ~ {a}", "cannot contain"),
        ("y ~ log('a')", "Quotes are for labels"),
        ("y ~ log(a, 2)", "takes 1 argument"),
        ("y ~ log(poly(a, 2))", "a term of its own"),
        ("y ~ poly(a, 21)", "degree of 1 to 20"),
        ("y ~ poly(a, 2, degree=3)", "is written as"),
        ("y ~ bs(a, df=2)", "is written as"),
        ("y ~ I(a * 1e999)", "cannot contain '1e999'"),
        pytest.param("y ~ " + "a + " * 3000 + "a", "longer than 10,000", id="long"),
        pytest.param("y ~ " + "(" * 21 + "a" + ")" * 21, "more than 20 deep", id="deep"),
        pytest.param("y ~ I(" + "-" * 5000 + "a)", "more than 100", id="large"),
        pytest.param("y ~ " + ":".join(f"a^{k}" for k in range(9)), "at most 8", id="wide"),
    ],
)
def test_anything_else_is_refused_with_a_remedy(text, message):
    with pytest.raises(InputError, match=message):
        Formula.parse(text, NAMES)


def test_a_long_sum_is_accepted_and_a_runaway_product_is_not():
    names = ["y", *(f"x{i}" for i in range(1500))]
    assert len(terms("y ~ " + "+".join(names[1:]), names)) == 1500
    with pytest.raises(InputError, match="too many terms"):
        terms("y ~ .*.", names)


def test_mangled_formulas_give_a_sound_design_or_a_clean_refusal():
    r = np.random.default_rng(0)
    frame = pl.DataFrame({"y": r.random(30), "a": r.normal(size=30), "b": r.random(30)})
    frame = frame.with_columns(c=pl.Series(["u", "v", None] * 10))
    columns = Columns.of(frame)
    seeds = [
        "log( y ) ~ a + poly( b , 2 , raw= True ) * c - 1",
        "y ~ ( a + b ) : C( c , ref= 'v' ) + a ^ 2",
        "y ~ . + ns( a , knots= [ - 0.5 , 0 ] ) + I( a / max( b , 1e300 ) )",
    ]
    pieces = " ".join(seeds).split() + list("`'\"\\%{}|=\n\0é_") + ["**", "bs(", "lambda", "_0"]
    dice, accepted = random.Random(0), 0
    for _ in range(3000):
        tokens = dice.choice(seeds).split()
        for _ in range(dice.randint(1, 3)):
            at = dice.randrange(len(tokens))
            tokens[at : at + dice.randint(0, 1)] = dice.choices(pieces, k=dice.randint(0, 2))
        try:
            design = Formula.parse(dice.choice(["", " "]).join(tokens), NAMES).learn(columns)
        except InputError:
            continue
        accepted += 1
        assert msgspec.json.decode(msgspec.json.encode(design), type=Design) == design
        incomplete = np.isnan(design.matrix(columns)).any(axis=1)
        assert design.remarks(columns).filter(incomplete).null_count() == 0
    assert accepted > 100
