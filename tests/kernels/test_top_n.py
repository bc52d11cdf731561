import numpy as np
import pytest
from numpy.testing import assert_array_equal

from leastloss.kernels.top_n import closest_listed, item_panels, top_n
from tests.ratings import entries, random_lists


@pytest.mark.parametrize(
    ("n_users", "n_items", "d", "n"),
    [(1, 1, 1, 1), (7, 33, 5, 10), (131, 100, 17, 3), (5, 70, 0, 70)],
)
def test_lists_are_the_highest_unbarred_scores_with_ties_to_the_earlier_item(
    n_users, n_items, d, n
):
    random = np.random.default_rng(0)
    users, items = (random.integers(-3, 4, (count, d)) for count in (n_users, n_items))
    barred = random_lists(random.integers(0, n_items + 1, n_users), n_items, random)
    best, scores = top_n(users, item_panels(items), barred, n)
    for row, (columns, _) in enumerate(entries(barred)):
        order = np.argsort(-(items @ users[row]), kind="stable")
        wanted = order[~np.isin(order, columns)][:n]
        assert_array_equal(best[row], np.pad(wanted, (0, n - len(wanted)), constant_values=-1))
        assert_array_equal(scores[row, : len(wanted)], items[wanted] @ users[row])


@pytest.mark.parametrize("d", [1, 16, 35])
def test_the_closest_listed_item_has_the_highest_positive_product(d):
    random = np.random.default_rng(0)
    items, lists = random.normal(size=(50, d)), random_lists([0, 1, 2, 20, 7], 50, random)
    picks = np.column_stack([random.integers(50, size=(5, 3)), np.full(5, -1)]).astype(np.int32)
    for own, (columns, _), found in zip(
        picks, entries(lists), closest_listed(items, lists, picks), strict=True
    ):
        products = np.column_stack([items[own[:3]] @ items[columns].T, np.zeros(3)])
        assert_array_equal(found, [*np.append(columns, -1)[products.argmax(axis=1)], -1])
