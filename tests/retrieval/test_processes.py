"""Worker processes."""

import operator
import os
import signal
import threading
import time

import pytest

from shapecore.retrieval import processes


@pytest.fixture(autouse=True)
def eager_workers(monkeypatch):
    monkeypatch.setattr(processes, "START_UP", 1e-9)
    monkeypatch.setattr(processes, "_cores", lambda: 2)


def until_a_worker_answers(outcomes):
    for number, pid in outcomes:
        yield number, pid
        if pid != os.getpid():
            return
        time.sleep(0.02)
    pytest.fail("No worker did any work")


def test_every_item_is_done_once_even_if_a_worker_is_killed():
    threads = threading.active_count()
    outcomes = processes.on_all_cores(operator.call, [os.getpid] * 5000)
    first = list(until_a_worker_answers(outcomes))
    os.kill(first[-1][1], signal.SIGTERM)
    assert sorted(number for number, _ in [*first, *outcomes]) == list(range(5000))
    assert threading.active_count() == threads


@pytest.mark.skipif(os.name != "posix", reason="only there does signal 0 ask after a process")
def test_cancelling_ends_the_workers():
    outcomes = processes.on_all_cores(operator.call, [os.getpid] * 5000)
    *_, (_, pid) = until_a_worker_answers(outcomes)
    outcomes.close()
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
