"""How the cores are used."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import TypeVar

import scipy.linalg  # noqa: F401  (its BLAS must be loaded before the controller looks for it)
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_controller = cache(ThreadpoolController)
_lock = Lock()
_restorers: list[Callable[[], None]] = []


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Our matrix products are small, and threads make them several times slower.

    The limit is the whole process's, so the last block to end restores what the first one found.
    """
    with _lock:
        _restorers.append(_controller().limit(limits=1, user_api="blas").restore_original_limits)
    try:
        yield
    finally:
        with _lock:
            _restorers.pop()()


def side_by_side(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`work` on each item, in two threads that have ended when this returns."""
    with one_blas_thread(), ThreadPoolExecutor(2) as pool:
        return list(pool.map(work, items))
