from datetime import date

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA
from typer.testing import CliRunner

import leastloss
from leastloss import InputError
from leastloss.cli import app


def factors(n=200, d=8, count=2, noise=0.3):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, count)) @ rng.normal(size=(count, d)) + noise * rng.normal(size=(n, d))
    return pl.DataFrame(X * np.geomspace(1, 100, d) + 50, orient="row")


@pytest.mark.parametrize("scale", [True, False])
def test_scores_and_loadings_are_those_of_the_textbook(scale):
    table = factors()
    X = table.to_numpy() / (table.to_numpy().std(axis=0) if scale else 1)
    result, peer = leastloss.reduce(table, scale=scale), PCA(0.95).fit(X)
    assert_allclose(result.rows().select("^pc.*$"), peer.transform(X), atol=1e-9)
    assert_allclose(result.terms().drop("term"), peer.components_.T, atol=1e-9)
    assert_allclose(result.metrics["variance_kept"], peer.explained_variance_ratio_.sum())


def test_shuffling_tells_shared_patterns_from_chance():
    assert leastloss.reduce(factors()).metrics["beyond_chance"] == 2
    assert "No component stands out" in leastloss.reduce(factors(count=0)).summary.answer


def test_held_out_variance_exposes_components_of_noise():
    metrics = leastloss.reduce(factors(30, 100, count=0)).metrics
    assert metrics["variance_kept"] > 0.95
    assert metrics["held_out_variance_kept"] == pytest.approx(23 / 100, abs=0.05)


@pytest.mark.parametrize(("keep", "count"), [(1, 1), ("3", 3), (1.0, 8), ("50%", 1), (99, 8)])
def test_keep_is_a_count_or_a_share(keep, count):
    table = factors().with_columns(twin=2 * pl.col("column_0"))
    assert leastloss.reduce(table, keep).metrics["components"] == count


@pytest.mark.parametrize("keep", [0, -1, 1.5, "nan", "most", True])
def test_any_other_keep_is_refused(keep):
    with pytest.raises(InputError, match="--keep"):
        leastloss.reduce(factors(), keep)


def test_all_the_components_restore_every_kind_of_column():
    table = factors(24, 2).with_columns(
        day=pl.date_range(date(2024, 1, 1), date(2024, 1, 24)).cast(pl.Datetime("ms")),
        kind=pl.Series(["a", "b", None] * 8),
        tick=pl.Series([5.0, None] * 12),
    )
    result = leastloss.reduce(table, 1.0)
    restored = result.predict(result.rows().select("^pc.*$"), restore=True)
    assert_allclose(restored["column_0", "column_1"], table["column_0", "column_1"])
    assert restored["day", "kind", "tick"].equals(table["day", "kind", "tick"])


def test_the_command_restores_scores_and_notes_a_missing_one(tmp_path):
    table, model, scores = factors(), str(tmp_path / "m.model"), tmp_path / "scores.csv"
    leastloss.reduce(table, 2).save(model)
    scores.write_text("pc2,pc1\n0,0\n,0\n")
    ran = CliRunner().invoke(app, ["predict", model, str(scores), "--restore"])
    restored = pl.read_csv(ran.stdout.encode())
    assert_allclose(restored[table.columns], [table.mean().row(0)] * 2)
    assert restored["note"].to_list() == [None, "pc2 missing, taken as 0"]

    scores.write_text("pc1,other\n0,0\n")
    for option, words in (["--restore"], "no column 'pc2'"), (["--top", "3"], "--top does not"):
        ran = CliRunner().invoke(app, ["predict", model, str(scores), *option])
        assert ran.exit_code == 2
        assert words in ran.stderr
