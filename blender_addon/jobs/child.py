"""A job in a child process. It talks through files, so that Blender needs no thread to listen."""

import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy

from shapecore.errors import ShapeCoreError

from . import prepared, worker
from .job import Job


class Child:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.done, self.doing = 0.0, "Starting"
        self._folder = Path(tempfile.mkdtemp(prefix="shapecore-", dir=bpy.app.tempdir))
        with (self._folder / worker.JOB).open("wb") as file:
            pickle.dump((job.work, job.keep), file, pickle.HIGHEST_PROTOCOL)
        (self._folder / worker.PROGRESS).touch()
        with (self._folder / worker.LOG).open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-s", worker.__file__, self._folder],
                # Blender alone knows where the extension's wheels are.
                env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )

    def has_ended(self) -> bool:
        """Also brings `done` and `doing` up to date."""
        *whole_lines, _ = (self._folder / worker.PROGRESS).read_text().rsplit("\n", 2)
        if whole_lines:
            self.done, self.doing = json.loads(whole_lines[-1])
        return self._process.poll() is not None

    def result(self) -> Any:
        """What the work returned. If it raised, so does this."""
        if self._process.returncode:
            log = (self._folder / worker.LOG).read_text(errors="replace").strip()
            print(log, file=sys.stderr)
            cause = log.rpartition("\n")[2] or "the computer may have run out of memory"
            raise ShapeCoreError(f"The work stopped unexpectedly: {cause}")
        with (self._folder / worker.OUTCOME).open("rb") as file:
            result, keep, problem = pickle.load(file)
        for ready in keep:
            prepared.keep(ready)
        if problem is not None:
            raise problem
        return result

    def close(self) -> None:
        """Kills the process, and any that it started, and removes its files."""
        if self._process.poll() is None:
            if sys.platform == "win32":
                command = ["taskkill", "/F", "/T", "/PID", str(self._process.pid)]
                subprocess.run(command, creationflags=subprocess.CREATE_NO_WINDOW, check=False)
            else:
                with suppress(ProcessLookupError):
                    os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        shutil.rmtree(self._folder, ignore_errors=True)
