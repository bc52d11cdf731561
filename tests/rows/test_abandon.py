import threading

import pytest

from leastloss.rows.abandon import give_up_if_abandoned, in_parallel


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    monkeypatch.setenv("LEASTLOSS_NUM_THREADS", "2")


def test_results_come_in_order():
    assert in_parallel(lambda index: index**2, 50) == [index**2 for index in range(50)]


@pytest.mark.parametrize("failure", [KeyboardInterrupt, ValueError])
@pytest.mark.parametrize("failing", [0, 1])
def test_an_endless_task_gives_up_when_another_fails(failure, failing):
    both_started = threading.Barrier(2, timeout=30)

    def endless(_):
        while True:
            give_up_if_abandoned()

    def task(index):
        both_started.wait()
        if index == failing:
            raise failure
        in_parallel(endless, 2)

    with pytest.raises(failure):
        in_parallel(task, 2)
    give_up_if_abandoned()  # later work is not affected
