"""One long call in a child process, for a program with a window.

Progress and the outcome come back through files, so that the program needs no thread to listen.
The folder is private to this user and this call, so the pickles in it are our own.
"""

import json
import os
import pickle
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from shapecore.children import Child
from shapecore.errors import ShapeCoreError

WORK, PROGRESS, OUTCOME, LOG = "work.pickle", "progress.jsonl", "outcome.pickle", "log.txt"


class BackgroundCall:
    """Starts `work(progress=...)`. `kept` is among its arguments, and comes back as it was left."""

    def __init__(self, work: Callable[..., Any], kept: Any = (), folder: str | None = None) -> None:
        self.kept, self.done, self.doing = kept, 0.0, "Getting ready"
        self._folder = Path(tempfile.mkdtemp(prefix="shapecore-", dir=folder))
        with (self._folder / WORK).open("wb") as file:
            pickle.dump((work, kept), file, pickle.HIGHEST_PROTOCOL)
        (self._folder / PROGRESS).touch()
        with (self._folder / LOG).open("wb") as log:
            self._child = Child(log)
        self.process = self._child.process
        self._child.send(_run, self._folder)

    def has_ended(self) -> bool:
        """Also brings `done` and `doing` up to date."""
        *whole_lines, _ = (self._folder / PROGRESS).read_text().rsplit("\n", 2)
        if whole_lines:
            self.done, self.doing = json.loads(whole_lines[-1])
        return self.process.poll() is not None

    def result(self) -> Any:
        """What the work returned. Raises its ShapeCoreError, or one that tells of a crash."""
        if self.process.returncode:
            log = (self._folder / LOG).read_text(errors="replace").strip()
            print(log, file=sys.stderr)
            cause = log.rpartition("\n")[2] or "the computer may have run out of memory"
            raise ShapeCoreError(f"The work stopped unexpectedly: {cause}")
        with (self._folder / OUTCOME).open("rb") as file:
            result, self.kept, problem = pickle.load(file)
        if problem is not None:
            raise problem
        return result

    def close(self) -> None:
        """Ends the work if it still runs, and removes its files."""
        self._child.stop()
        shutil.rmtree(self._folder, ignore_errors=True)


def _run(folder: Path) -> None:
    def progress(done: float, doing: str) -> None:
        with (folder / PROGRESS).open("a") as file:
            print(json.dumps([float(done), doing]), file=file)

    with (folder / WORK).open("rb") as file:
        work, kept = pickle.load(file)
    result = refusal = None
    try:
        result = work(progress=progress)
    except ShapeCoreError as problem:
        refusal = problem
    with (folder / OUTCOME).open("wb") as outcome:
        pickle.dump((result, kept, refusal), outcome, pickle.HIGHEST_PROTOCOL)
    os._exit(0)
