import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from operator import add

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

from leastloss import InputError, LinearRegression
from leastloss.rows.threads import reduce_in_order, serial_blas, thread_count
from tests.truth import regression

PATIENCE = 60  # seconds before a wait counts as a deadlock
X, Y, WEIGHTS = regression(n=90_000, d=10)


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    monkeypatch.setenv("LEASTLOSS_NUM_THREADS", "2")


def fitted(**parameters):
    groups = np.arange(len(X)) % 999 if parameters.get("cov_type") == "cluster" else None
    model = LinearRegression(**parameters).fit(X, Y, WEIGHTS, groups)
    return np.hstack([model.coef_, model.intercept_, model.std_errors_])


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def on_two_threads(function):
    """The answers of two blocks that cannot finish unless they run at the same time."""
    meeting = threading.Barrier(2, timeout=PATIENCE)

    def meet(index):
        meeting.wait()
        return [function(index)]

    return reduce_in_order(meet, 2, add)


@pytest.mark.parametrize(
    ("own", "openmp", "expected"),
    [("3", "5", 3), ("", "5", 5), ("", "4,2", 4), ("0", "", 1), ("", "", joblib.cpu_count())],
)
def test_the_thread_count_is_ours_then_openmps_then_the_machines(
    monkeypatch, own, openmp, expected
):
    monkeypatch.setenv("LEASTLOSS_NUM_THREADS", own)
    monkeypatch.setenv("OMP_NUM_THREADS", openmp)
    assert thread_count() == expected


@pytest.mark.parametrize("setting", ["many", "-1", "1.5"])
def test_a_bad_thread_count_is_named(monkeypatch, setting):
    monkeypatch.setenv("LEASTLOSS_NUM_THREADS", setting)
    with pytest.raises(InputError, match="LEASTLOSS_NUM_THREADS must be a whole number"):
        thread_count()


def test_one_thread_is_the_callers_own(monkeypatch):
    monkeypatch.setenv("LEASTLOSS_NUM_THREADS", "1")
    assert set(reduce_in_order(lambda _: [threading.get_ident()], 9, add)) == {
        threading.get_ident()
    }


def test_blocks_merge_in_order_when_the_first_finishes_last():
    last_done = threading.Event()

    def block(index):
        if index == 0:
            assert last_done.wait(PATIENCE)
        if index == 2:
            last_done.set()
        return [index]

    assert reduce_in_order(block, 3, add) == [0, 1, 2]


def test_a_block_may_itself_reduce():
    assert on_two_threads(lambda _: reduce_in_order(int, 5, add)) == [10, 10]


def test_numpys_error_handling_reaches_every_thread():
    with np.errstate(over="raise"):
        assert on_two_threads(lambda _: np.geterr()["over"]) == ["raise", "raise"]


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
@pytest.mark.parametrize("in_caller", [True, False])
def test_an_error_on_either_thread_reaches_the_caller_and_frees_blas(error, in_caller):
    caller = threading.get_ident()

    def block(_):
        if (threading.get_ident() == caller) == in_caller:
            raise error

    with threadpool_limits(2, "blas"):
        before = blas_threads()
        with pytest.raises(error):
            on_two_threads(block)
        assert blas_threads() == before


def test_blas_is_serial_until_the_last_holder_lets_go():
    first, second = serial_blas(), serial_blas()
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        first.__enter__(), second.__enter__()
        first.__exit__(None, None, None)
        meanwhile = blas_threads()
        second.__exit__(None, None, None)
        assert meanwhile <= {1}
        assert blas_threads() == before


@pytest.mark.parametrize("solver", ["normal", "qr"])
@pytest.mark.parametrize("cov_type", ["classical", "hc3", "cluster", "newey-west"])
def test_one_and_two_threads_give_the_same_bits(monkeypatch, solver, cov_type):
    on_two = fitted(solver=solver, cov_type=cov_type)
    monkeypatch.setenv("LEASTLOSS_NUM_THREADS", "1")
    assert_array_equal(fitted(solver=solver, cov_type=cov_type), on_two)


def test_fits_from_several_threads_at_once_agree_and_free_blas():
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(4) as callers:
        before = blas_threads()
        answers = list(callers.map(lambda _: fitted(cov_type="hc3"), range(12)))
        assert blas_threads() == before
    assert_array_equal(answers, [fitted(cov_type="hc3")] * 12)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_forked_during_a_fit_has_its_own_threads_and_a_free_blas():
    def in_child():
        assert blas_threads() == before
        assert on_two_threads(int) == [0, 1]
        assert_array_equal(fitted(), expected)

    with threadpool_limits(2, "blas"):
        before, expected = blas_threads(), fitted()
        child = multiprocessing.get_context("fork").Process(target=in_child, daemon=True)
        with serial_blas():
            child.start()
        child.join(PATIENCE)
    assert child.exitcode == 0
