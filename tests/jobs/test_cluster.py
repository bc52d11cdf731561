import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import leastloss
from leastloss import InputError

GROUP = np.repeat([0, 1, 2], [150, 100, 50])


def blobs(apart=10):
    X = np.random.default_rng(0).normal(size=(len(GROUP), 2)) + apart * np.eye(3, 2)[GROUP]
    return pl.DataFrame({"x": X[:, 0] * 1000, "y": X[:, 1]})


def labels(count, agreement):
    rng = np.random.default_rng(1)
    shape = count, len(GROUP)
    drawn = np.where(rng.random(shape) < agreement, GROUP, rng.integers(3, size=shape))
    return pl.DataFrame({f"c{j}": np.array(list("abc"))[row] for j, row in enumerate(drawn)})


def test_clusters_are_found_numbered_by_size_and_described_in_their_own_units():
    table = blobs().with_columns(z=pl.Series(np.where(np.arange(300) % 50, 5.0 * GROUP, np.nan)))
    result = leastloss.cluster(table.drop("z"))
    assert_array_equal(result.rows()["cluster"], GROUP + 1)
    assert result.metrics["stability"] > 0.99
    assert result.metrics["held_out_variance_explained"] < result.metrics["variance_explained"]
    assert f"high x ({table['x'][:150].mean():,.0f})" in result.summary.highlights.rows[0][3]

    result = leastloss.cluster(table, 3)
    means = result.rows().drop("note").fill_nan(None).group_by("cluster").mean().sort("cluster")
    assert_allclose(result.terms()[:, 2:], means["x", "y", "z"].to_numpy().T)


def test_noise_has_no_clear_clusters_and_its_slices_are_called_slices():
    assert leastloss.cluster(blobs(apart=0)).summary.answer.startswith("No clear clusters")
    forced = leastloss.cluster(blobs(apart=0), 5)
    assert forced.rows()["cluster"].n_unique() == 5
    assert "slices of one cloud" in forced.summary.answer
    assert forced.metrics["stability"] < 0.8


@pytest.mark.parametrize(
    ("parts", "k"),
    [
        ([blobs(), labels(1, 0)], 3),
        ([blobs(0), labels(2, 0)], 1),
        ([labels(2, 0)], 1),
        ([labels(6, 0)], 1),
        ([labels(3, 0.8)], 3),
        ([blobs(0), labels(6, 0.8)], 3),
    ],
)
def test_labels_make_clusters_only_where_they_go_with_other_columns(parts, k):
    table = pl.DataFrame([column for part in parts for column in part])
    assert leastloss.cluster(table).metrics["clusters"] == k


def test_there_are_no_more_clusters_than_distinct_rows():
    result = leastloss.cluster(pl.DataFrame({"x": [0, 5, 9] * 4, "y": [3, 8, 1] * 4}), 5)
    assert (result.metrics["clusters"], result.metrics["variance_explained"]) == (3, 1)
    assert any("only 3 distinct rows" in note for note in result.notes)


def test_a_mistyped_value_is_capped_and_hides_no_cluster():
    table = blobs()
    table[7, "x"] = 1e8
    result = leastloss.cluster(table)
    assert "Capped extreme values in x." in result.notes
    assert "x capped at" in result.rows()["note"][7]
    assert_array_equal(np.delete(result.rows()["cluster"], 7), np.delete(GROUP + 1, 7))


def test_a_cluster_of_one_stray_row_is_pointed_out():
    table = blobs()
    table[7, "x"] = 1e5
    assert any("very few rows of cluster 4" in note for note in leastloss.cluster(table, 4).notes)


@pytest.mark.parametrize("k", [0, -2, 2.5, "many", 301, 10**6])
def test_an_impossible_k_is_refused(k):
    with pytest.raises(InputError, match="-k"):
        leastloss.cluster(blobs(), k)


def test_restore_is_for_another_kind_of_model():
    with pytest.raises(InputError, match="--restore does not apply"):
        leastloss.cluster(blobs(), 1).predict(blobs(), restore=True)


def test_a_cluster_is_not_described_by_a_column_that_few_of_its_rows_have():
    far = np.arange(100) >= 70
    rare = np.where(far, np.nan, np.random.default_rng(0).normal(size=100))
    rare[-1] = 3
    table = pl.DataFrame({"x": 10.0 * far, "y": 10.0 * far, "rare": rare}, nan_to_null=True)
    assert "rare" not in leastloss.cluster(table, 2).summary.highlights.rows[1][-1]
