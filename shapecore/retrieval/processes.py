"""Spreading work over this machine's cores.

Describing a small shape is mostly Python, which threads cannot share.
"""

import os
import sys
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

from shapecore.children import Child

Item = TypeVar("Item")
Result = TypeVar("Result")

# Seconds that a worker takes to start. One is started for each such span of work ahead.
START_UP = 0.4


def on_all_cores(
    work: Callable[[Item], Result], items: Sequence[Item]
) -> Generator[tuple[int, Result], None, None]:
    """Each item's number and result, as it ends. No thread or process outlives the generator.

    This process works too, so a short job never waits for workers. It also takes over the item of
    a worker that dies.
    """
    waiting = deque(range(len(items)))
    returned: SimpleQueue[tuple[int, list[Result]]] = SimpleQueue()
    workers, own, started = 0, 0, time.perf_counter()
    with ExitStack() as hired:
        for _ in items:
            number, results = _next_task(waiting, returned)
            if not results:
                results, own = [work(items[number])], own + 1
                ahead = len(waiting) * (time.perf_counter() - started) / own
                while workers < min(_cores() - 1, len(waiting) - 1, int(ahead / START_UP)):
                    hired.callback(_Worker(work, items, waiting, returned).stop)
                    workers += 1
            yield number, results[0]


def _next_task(waiting: deque[int], returned: SimpleQueue) -> tuple[int, list[Any]]:
    """An item's number, with its result if a worker has made it."""
    if returned.empty():
        with suppress(IndexError):
            return waiting.popleft(), []
    return returned.get()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class _Worker:
    """A child process, and the thread that feeds it."""

    def __init__(
        self, work: Callable, items: Sequence, waiting: deque[int], returned: SimpleQueue
    ) -> None:
        # It keeps no log: a fault shows again when the parent takes the item over.
        self._child = Child(OPENBLAS_NUM_THREADS="1")
        self._thread = Thread(target=self._feed, args=(work, items, waiting, returned), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._child.stop()
        self._thread.join()

    def _feed(
        self, work: Callable, items: Sequence, waiting: deque[int], returned: SimpleQueue
    ) -> None:
        # The worker has died or been stopped, or nothing is waiting.
        with suppress(ChildProcessError, IndexError):
            self._child.call(callable, work)  # so that no item waits for its imports
            while True:
                number, results = waiting.popleft(), []
                try:
                    results.append(self._child.call(work, items[number]))
                finally:
                    returned.put((number, results))
