import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace
from polars.testing import assert_frame_equal
from scipy import sparse
from threadpoolctl import threadpool_limits
from typer.testing import CliRunner

import leastloss
from leastloss import InputError, recommend
from leastloss.cli import app
from leastloss.jobs.recommend import validation
from tests.browser import open_page
from tests.ratings import entries, random_lists

EXAMPLES = Path(__file__).parents[2] / "examples"
RATINGS, FILMS = pl.read_csv(EXAMPLES / "ratings.csv"), pl.read_csv(EXAMPLES / "films.csv")
FEW = RATINGS.filter(pl.col("viewer") <= 40)
COLUMNS = "viewer", "film", "stars"


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)))


def notes(result):
    return " ".join(result.notes)


@pytest.fixture(scope="module")
def result():
    return recommend(RATINGS, *COLUMNS, items=FILMS, for_user=7, top=5)


def test_ratings_and_lists_each_beat_their_baseline(result):
    found = result.metrics
    assert found["rmse"] < 0.97 * found["baseline_rmse"]
    for key in "precision_at_10", "ndcg_at_10", "coverage":
        assert found[key] > 1.5 * found[f"baseline_{key}"]


def test_noise_is_not_called_better_than_popularity():
    random = np.random.default_rng(0)
    noise = pl.DataFrame({"u": random.integers(300, size=6000), "i": random.geometric(0.02, 6000)})
    assert "not clearly better" in recommend(noise, "u", "i").summary.answer


def test_rows_are_everybodys_unseen_items_with_a_liked_reason(result):
    rows = result.rows().with_columns(pl.col("viewer").cast(int))
    assert rows.columns == ["viewer", "rank", "film", "title", "prediction", "because", "note"]
    assert rows["rank"].to_list() == [1, 2, 3, 4, 5] * 300
    assert rows.join(RATINGS, ["viewer", "film"]).is_empty()
    liked = RATINGS.filter(pl.col("stars") >= 4).join(FILMS, "film").rename({"title": "because"})
    assert rows.drop_nulls("because").join(liked, ["viewer", "because"], "anti").is_empty()
    assert rows["because"].null_count() < 0.05 * len(rows)
    assert [row[1] for row in result.summary.highlights.rows] == rows.filter(viewer=7)[
        "title"
    ].to_list()


def test_a_saved_summary_names_nobodys_first_choice(result, tmp_path):
    result.save(tmp_path / "model")
    first = result.summary.highlights.rows[0][1]
    assert first in result.summary.answer
    assert first not in repr(leastloss.load(tmp_path / "model"))


def test_a_saved_model_scores_pairs_and_makes_the_same_lists(result, tmp_path):
    result.save(tmp_path / "model")
    loaded = leastloss.load(tmp_path / "model")
    pairs = pl.DataFrame({"film": ["F001", "F240", "none", "F001"], "viewer": [1, 1, 1, 999]})
    scored = loaded.predict(pairs)
    assert_frame_equal(scored, result.predict(pairs))
    assert_frame_equal(loaded.predict(pairs[1]), scored[1])
    assert scored["note"].str.extract("(nobody|film is|viewer is)").to_list() == [
        None,
        "nobody",
        "film is",
        "viewer is",
    ]
    assert (scored["prediction_low"] < scored["prediction"]).all()
    assert_frame_equal(
        loaded.predict(RATINGS.select("viewer").sort("viewer"), top=5), result.rows()
    )
    with pytest.raises(InputError, match="add --top"):
        loaded.predict(pairs.drop("film"))


def test_predicting_does_not_import_scikit_learn():
    script = "import sys, leastloss.jobs.recommend.model; assert 'sklearn' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_model_whose_parts_do_not_fit_is_refused(result):
    model = result.model
    for change in (
        {"seen": model.seen + 240},
        {"pointers": model.pointers[::-1]},
        {"items": model.items[:-1]},
        {"ranker": None, "rater": None},
    ):
        with pytest.raises(ValueError, match="fit"):
            replace(model, **change)


def test_the_command_prints_json_and_writes_lists_and_a_model(tmp_path):
    FEW.write_csv(table := tmp_path / "few.csv")
    options = ["--user", "viewer", "--item", "film", "--rating", "stars", "--time", "watched"]
    outputs = ["-o", tmp_path / "lists.csv", "--save", tmp_path / "model", "--json"]
    done = run(
        "recommend",
        table,
        *options,
        "--items",
        EXAMPLES / "films.csv",
        "--for",
        3,
        "--top",
        2,
        *outputs,
    )
    printed, lists = json.loads(done.stdout), pl.read_csv(tmp_path / "lists.csv")
    assert printed["rows"] == {"read": len(FEW), "used": len(FEW)}
    assert lists.filter(viewer=3)["title"][0] in printed["answer"]
    again = pl.read_csv(io.StringIO(run("predict", tmp_path / "model", table, "--top", 2).stdout))
    assert_frame_equal(again.sort("viewer", "rank"), lists)


def test_the_page_shows_hostile_text_as_text(tmp_path):
    films = FILMS.with_columns(title="<script>x</script> $a$ [b] " + pl.col("title"))
    table = FEW.rename({"viewer": "<i>who</i>"})
    recommend(table, "<i>who</i>", "film", "stars", items=films).report(tmp_path / "page.html")
    page = open_page(tmp_path / "page.html", width=400)
    assert (page.errors, page.requests, page.overflows) == ([], [], False)
    for words in (
        "<script>x</script> $a$ [b]",
        "<i>who</i>",
        "How good are the lists?",
        "Biases alone",
    ):
        assert words in page.text


def test_the_latest_fifth_of_each_users_items_is_held_out(monkeypatch):
    monkeypatch.setattr(validation, "_MOST_RATINGS", 600)
    seen = random_lists([1, 20] * 50, 30, np.random.default_rng(0))
    train, test = validation.split(seen, seen.values, np.random.default_rng(0))
    assert 600 <= len(train.values) + len(test.values) < 620
    for (_, earlier), (_, later) in zip(entries(train), entries(test), strict=True):
        assert (len(earlier), len(later)) in [(1, 0), (16, 4)]
        assert (later > earlier.max()).all()


def test_each_half_of_the_users_is_judged_by_the_other_halfs_choice():
    contest = validation.Contest(["even", "odd"], np.array([[0, 1, 0, 1], [1, 0, 1, 0]]))
    assert contest.honest(contest.losses).tolist() == [1, 1, 1, 1]


def test_ids_with_leading_zeros_stay_apart_and_gaps_are_counted(tmp_path):
    (table := tmp_path / "t.csv").write_text("u,i,r\n007,a,1\n7,b,5\n7,c,4\n8,a,2\n8,b,\n,b,3\n")
    result = recommend(table, "u", "i", "r", top=3)
    assert result.rows().filter(u="7")["i"].to_list() == ["a"]
    assert set(result.rows().filter(u="007")["i"]) == {"b", "c"}
    assert "4 of 6 rows used, because u is missing in 1; r is missing in 1." in result.notes
    assert result.metrics["rmse"] is None


@pytest.mark.parametrize(
    ("time", "rule", "liked"), [(None, "their mean", True), ("t", "the latest", False)]
)
def test_a_repeated_rating_follows_the_stated_rule(time, rule, liked):
    table = pl.DataFrame(
        {"u": [1, 1, 1, 2], "i": list("aaab"), "r": [1, 5, 5, 3], "t": [9, 1, 2, 1]}
    )
    result = recommend(table, "u", "i", "r", time=time)
    assert f"2 rows repeat a pair of u and i: {rule} counts." in result.notes
    assert result.model.liked[0] == liked


@pytest.mark.parametrize("options", [{}, {"weights": "stars"}, {"rating": "same"}])
def test_events_get_lists_and_no_predicted_ratings(options, tmp_path):
    result = recommend(FEW.with_columns(same=1), "viewer", "film", for_user="nobody", **options)
    assert "rmse" not in result.metrics
    assert "fallback" in result.summary.answer
    result.save(tmp_path / "model")
    assert leastloss.predict(tmp_path / "model", FEW)["prediction"].is_finite().all()


@pytest.mark.parametrize(
    "pairs",
    [
        [(1, 1), (1, 1)],
        [(1, 1), (1, 2)],
        [(u, 1) for u in range(30)],
        [(u, i) for u in range(30) for i in range(3)],
    ],
)
def test_a_table_with_nothing_left_to_recommend_says_so(pairs):
    table = pl.DataFrame(pairs, ["u", "i"], orient="row").with_columns(
        r=pl.int_range(len(pairs)) % 4
    )
    result = recommend(table, "u", "i", "r", for_user=1)
    assert result.rows().is_empty()
    assert "nothing to recommend" in result._repr_html_()


def test_an_untidy_table_of_items_is_used_as_far_as_it_goes():
    films = pl.concat([FILMS[5:], FILMS[5:7]]).with_columns(
        pl.col("genres").str.replace_all(r"\|", "; "), empty=None
    )
    result = recommend(FEW, *COLUMNS, items=films.rename({"title": "called"}))
    for words in "Read genres as lists", "Left out 2 rows", "lacks", "the best of 3 by RMSE":
        assert words in notes(result)
    assert result.model.titles[-1] in FILMS["title"]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (FEW[:1], {}, "at least 2 rows"),
        (FEW.with_columns(stars=None), {}, "stars is missing"),
        (FEW.with_columns(stars=np.inf), {}, "row 1: 'stars' is infinite"),
        (FEW.with_columns(stars=pl.lit("good")), {}, "not a number"),
        (FEW, {"time": "stars"}, "two roles"),
        (FEW.with_columns(watched=pl.lit("once")), {"time": "watched"}, "not a date"),
        (FEW, {"weights": "watched"}, "cannot go with --rating"),
        (FEW, {"top": 0}, "--top"),
        (FEW, {"ignore": "year"}, "--items"),
        (FEW, {"items": FILMS.with_columns(film="x" + pl.col("film"))}, "None of the items"),
        (FEW, {"items": FILMS.drop("film")}, "no column 'film'"),
    ],
)
def test_bad_input_gets_one_clear_message(table, options, message):
    with pytest.raises(InputError, match=message):
        recommend(table, *COLUMNS, **options)


def test_lists_match_the_implicit_library_on_real_ratings(shared):
    als = pytest.importorskip("implicit.cpu.als")
    table = pl.read_parquet(shared / "data/ratings/movielens_small_ratings.parquet")
    table = table.select(u="userId", i=pl.col("movieId").rank("dense").cast(int), r="rating")
    held = np.random.default_rng(0).random(len(table)) < 0.2
    train, liked = table.filter(~held), table.filter(held, pl.col("r") >= 4)
    ours = recommend(train, "u", "i", "r").rows().select(pl.col("u", "i").cast(int))

    matrix, users = (
        sparse.csr_matrix((np.ones(len(train)), train[:, :2].to_numpy().T)),
        np.arange(611),
    )
    with threadpool_limits(1, "blas"):
        peer = als.AlternatingLeastSquares(32, random_state=0)
        peer.fit(matrix, show_progress=False)
        theirs = pl.DataFrame(
            {"u": users.repeat(10), "i": peer.recommend(users, matrix)[0].ravel()}
        )
    assert len(ours.join(liked, ["u", "i"])) >= len(theirs.cast(int).join(liked, ["u", "i"]))


def test_the_user_asked_for_is_spelt_as_the_table_is_read():
    pairs = pl.DataFrame({"user": ["7.0", "8", "8"], "item": ["a", "a", "b"]})
    answer = recommend(pairs, "user", "item", for_user="7E+00").summary.answer
    assert answer.startswith("The first choice for user 7 is b.")


def test_ids_that_a_spreadsheet_rounded_are_refused():
    pairs = pl.DataFrame({"user": ["a", "b"], "item": ["9.78014E+12", "9.78031E+12"]})
    with pytest.raises(InputError, match="rounded its long ids"):
        recommend(pairs, "user", "item")
    assert recommend(pairs, "user", "item", text="item").summary.rows_used == 2


def test_the_model_file_leaves_out_the_shown_list(result, tmp_path):
    result.save(tmp_path / "model")
    assert result.summary.highlights.rows
    assert leastloss.load(tmp_path / "model").summary.highlights is None


def test_ratings_without_tastes_and_a_short_list_are_both_pointed_out(result):
    noise = FEW.with_columns(stars=np.random.default_rng(0).integers(1, 6, len(FEW)))
    answer = recommend(noise, *COLUMNS, for_user=7, top=10_000).summary.answer
    for words in "not clearly lower", "list is short":
        assert words in answer
        assert words not in result.summary.answer
