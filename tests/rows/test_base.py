"""The contract that every kind of `Rows` keeps."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from leastloss import InputError
from leastloss.rows import base
from leastloss.rows.base import Block, add_each
from leastloss.rows.memory import MemoryRows
from tests.uneven import UnevenRows

N = 100_003
NUMBER = np.arange(N)
X = NUMBER[:, None] + np.arange(8) / 8
Y, WEIGHTS, GROUPS = -1.0 * NUMBER, NUMBER % 3.0, NUMBER[:, None] // 10


@pytest.fixture(scope="module", params=[MemoryRows, UnevenRows])
def rows(request):
    return request.param(X, Y, WEIGHTS, GROUPS)


def assert_holds(block, which):
    assert_array_equal(block.X, X[which])
    assert_array_equal(block.y, Y[which, None])
    assert_array_equal(block.weights, WEIGHTS[which])
    assert_array_equal(block.groups, GROUPS[which])


def test_blocks_hold_every_row_once_and_merge_in_order(rows):
    blocks = rows.reduce(lambda block: [block])
    assert (rows.n_rows, rows.n_columns) == X.shape
    assert len(blocks) > 1
    assert [block.start for block in blocks] + [N] == [0, *np.cumsum(list(map(len, blocks)))]
    for block in blocks:
        assert len(block) > 0
        assert block.X.flags.c_contiguous
        assert_holds(block, slice(block.start, block.start + len(block)))


def test_several_sums_merge_at_once(rows):
    assert rows.reduce(lambda block: (len(block), block.y.sum()), add_each) == (N, Y.sum())


def test_stack_answers_in_the_order_of_the_rows(rows):
    assert_array_equal(rows.stack(lambda block: block.X[:, :2]), X[:, :2])
    assert_array_equal(rows.stack(lambda block: block.weights > 0), WEIGHTS > 0, strict=True)


def test_a_view_changes_blocks_only_when_they_are_visited(rows):
    visited = []

    def first_column(block):
        visited.append(block.start)
        return Block(block.start, block.X[:, :1].copy(), block.y)

    view = rows.view(first_column, n_columns=1)
    assert (view.n_rows, view.n_columns, visited) == (N, 1, [])
    assert_array_equal(view.stack(lambda block: block.X), X[:, :1])


def test_gather_leaves_out_rows_of_no_weight(rows):
    assert_holds(rows.gather(), WEIGHTS > 0)


def test_gather_is_bounded(rows, monkeypatch):
    monkeypatch.setattr(base, "GATHER_LIMIT", 1000)
    with pytest.raises(InputError, match="more than 1,000 numbers"):
        rows.gather()


def test_a_sample_depends_on_the_seed_and_not_on_the_blocks(rows):
    sample = rows.sample(500, seed=1)
    drawn = sample.X[:, 0].astype(int)
    assert len(set(drawn)) == 500
    assert abs(drawn.mean() / N - 0.5) < 0.05
    assert_holds(sample, drawn)
    assert_holds(UnevenRows(X, Y, WEIGHTS, GROUPS, seed=9).sample(500, seed=1), drawn)
    assert not np.array_equal(rows.sample(500, seed=2).X, sample.X)


def test_a_sample_larger_than_the_rows_is_all_of_them(rows):
    assert_holds(rows.sample(2 * N, seed=0), NUMBER)


def test_an_error_in_a_block_reaches_the_caller(rows):
    with pytest.raises(ZeroDivisionError):
        rows.reduce(lambda block: 1 / (N - block.start - len(block)))


def test_pieces_know_their_place_among_all_rows():
    block = Block(50, X[50:], Y[50:, None], WEIGHTS[50:], GROUPS[50:])
    pieces = block.sum_pieces(lambda piece: [piece], width=8)
    assert len(pieces) > 1
    assert sum(map(len, pieces)) == len(block)
    for piece in pieces:
        assert_holds(piece, slice(piece.start, piece.start + len(piece)))


def test_a_value_that_is_not_finite_is_named_by_its_row_among_all_rows():
    with pytest.raises(InputError, match="X contains infinity in row 41, column 0"):
        Block(40, np.array([[0, 0], [np.inf, 0]]), np.zeros((2, 1))).refuse_non_finite()
