"""Spreading work over a Dask cluster, whose workers see the files at the same paths."""

from collections.abc import Callable, Generator, Hashable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from shapecore.errors import ShapeCoreError
from shapecore.retrieval import views
from shapecore.retrieval.cache import Outcome, Task

if TYPE_CHECKING:
    from distributed import Client

# Seconds to wait for the scheduler, and then for its first worker.
PATIENCE = 30
# Tasks that the scheduler holds at once. More keep a larger cluster busy, and cost it memory.
IN_FLIGHT = 5000


def on_cluster(
    address: str, work: Callable[[Task], Outcome], sources: Sequence[Task]
) -> Generator[tuple[int, Outcome], None, None]:
    """Each source's number and outcome, as it ends. Dask redoes the work of a worker that dies."""
    with _connected(address) as client:
        from distributed import KilledWorker, as_completed

        unsent = enumerate(sources)
        numbers: dict[Hashable, int] = {}
        running = as_completed(loop=client.loop)
        for _ in sources:
            for number, source in islice(unsent, IN_FLIGHT - len(numbers)):
                task = client.submit(_run, work, source, views.SIZE, pure=False)
                numbers[task.key] = number
                running.add(task)
            task = next(running)
            try:
                outcome = task.result()
            except KilledWorker:
                outcome = "Every worker that took it died. Decimate it, or give them more memory."
            except Exception as problem:  # whatever a remote machine raised, or its loss
                raise ShapeCoreError(
                    f"The cluster at {address} failed ({problem}). Check that its scheduler and "
                    "its workers have this version of ShapeCore, and that the workers see the "
                    "files. Then run the same command to resume."
                ) from problem
            yield numbers.pop(task.key), outcome


def _connected(address: str) -> "Client":
    try:
        from distributed import Client
    except ImportError as problem:
        raise ShapeCoreError(
            'Indexing on a cluster needs Dask. Install the extra: pip install "shapecore[dask]".'
        ) from problem
    try:
        client = Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError) as problem:
        raise ShapeCoreError(
            f"No Dask scheduler answers at {address} ({problem}). Check the address."
        ) from problem
    try:
        client.wait_for_workers(1, timeout=PATIENCE)
    except TimeoutError as problem:
        client.close()
        raise ShapeCoreError(f"The cluster at {address} has no workers. Start some.") from problem
    return client


def _run(work: Callable[[Task], Outcome], task: Task, size: int) -> Outcome:
    if size != views.SIZE:
        raise ShapeCoreError("a worker describes shapes by other views")
    # A file that only this worker cannot see must not pass for an unreadable one.
    if isinstance(task.source, Path):
        with suppress(PermissionError):  # it is there, and reading will say what is wrong
            task.source.stat()
    return work(task)
