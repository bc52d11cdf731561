import copy

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array

from leastloss.errors import InputError
from leastloss.rows.memory import MemoryRows, SeparateColumns

FORMS = {
    "C": np.asarray,
    "Fortran": np.asfortranarray,
    "sparse": csr_array,
    "columns": lambda X: SeparateColumns(list(X.T)),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16])
@pytest.mark.parametrize("n", [1, 70_001])
def test_every_form_of_matrix_gives_dense_blocks_of_floats(form, dtype, n):
    X = np.random.default_rng(0).integers(0, 3, (n, 9)).astype(dtype)
    blocks = MemoryRows(FORMS[form](X)).reduce(lambda block: [block])
    for block in blocks:
        assert block.X.flags.c_contiguous
        assert block.X.dtype == (np.float32 if dtype == np.float32 else np.float64)
        assert block.y.shape == (len(block), 0)
    assert_array_equal(np.vstack([block.X for block in blocks]), X)


def test_rows_of_floats_are_not_copied():
    X = np.ones((70_001, 9))
    assert all(MemoryRows(X).reduce(lambda block: [np.shares_memory(block.X, X)]))


def test_targets_become_columns_of_float64():
    block = MemoryRows(np.ones((3, 1)), np.array([True, False, True])).gather()
    assert_array_equal(block.y, np.array([[1.0], [0.0], [1.0]]), strict=True)


def test_blocks_do_not_depend_on_the_thread_count(monkeypatch):
    def heights(threads):
        monkeypatch.setenv("LEASTLOSS_NUM_THREADS", threads)
        return MemoryRows(np.zeros((200_000, 9))).reduce(lambda block: [len(block)])

    assert heights("1") == heights("7")


@pytest.mark.parametrize(
    "form", [np.asarray, np.asfortranarray, csr_array, lambda X: SeparateColumns(list(X.T))]
)
def test_products_are_the_same_in_every_layout_and_name_a_gap(form):
    rng = np.random.default_rng(0)
    X, matrix = rng.normal(size=(70_000, 9)), rng.normal(size=(9, 2))
    found = MemoryRows(form(X)).products(matrix, np.negative)
    np.testing.assert_allclose(found, -X @ matrix, atol=1e-12)
    X[69_000, 3] = np.nan
    with pytest.raises(InputError, match="row 69000, column 3"):
        MemoryRows(form(X)).products(matrix, np.negative)


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_stored_blocks_keep_their_form_and_lose_nothing_to_a_far_column(form):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90_000, 9)) * (rng.random((90_000, 9)) < 0.3)
    X[:, 4] += 1e12
    matrix, origin = rng.normal(size=(9, 2)), X.mean(axis=0)
    rows = MemoryRows(form(X)).as_stored()
    assert rows.reduce(lambda block: {type(block.X)}, set.union) == {type(form(X))}
    found = rows.stack(lambda block: block.times(matrix, origin))
    np.testing.assert_allclose(found, (X - origin) @ matrix, atol=1e-12)


def test_a_copy_of_separate_columns_reads_its_own_numbers():
    X = np.arange(140_000.0).reshape(2, -1)
    copied = copy.deepcopy(SeparateColumns([X[0], X[1].astype(np.int32)]))
    expected, X[:] = X.T.copy(), 0
    assert_array_equal(copied[5:], expected[5:])
