"""Child processes that call functions for us, and never outlive us.

multiprocessing would run the user's script again in each child, or fork Blender.
"""

import os
import pickle
import subprocess
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import IO, Any

# Seconds to wait for a killed process, which a stalled disk or driver can hold up for ever.
PATIENCE = 2.0


class Child:
    """A new Python that sees this one's packages. It ends at once when this process does.

    What it prints goes to `log`. Further keywords are added to its environment.
    """

    def __init__(self, log: IO[bytes] | None = None, **environment: str) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-s", "-c", f"import {__name__} as m; m.serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log or subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **environment},
            start_new_session=True,  # Ctrl-C is the parent's to handle
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        assert self.process.stdin and self.process.stdout
        self._calls, self._answers = self.process.stdin, self.process.stdout

    def send(self, function: Callable[..., Any], *arguments: Any) -> None:
        """Has it call `function`. Raises OSError if it has ended."""
        pickle.dump((function, arguments), self._calls, pickle.HIGHEST_PROTOCOL)
        self._calls.flush()

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """What `function` returns there. Raises ChildProcessError if that ends the child."""
        try:
            self.send(function, *arguments)
            return pickle.load(self._answers)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError) as problem:
            raise ChildProcessError("The child process has ended.") from problem

    def stop(self) -> None:
        """Ends it, and so its own children. It never raises, and never waits for long."""
        with suppress(OSError, subprocess.TimeoutExpired):
            self.process.kill()
            self.process.wait(PATIENCE)
        for pipe in (self._calls, self._answers):
            with suppress(OSError):
                pipe.close()


def serve() -> None:
    """A child's life: it answers calls until one raises, or the parent's pipe closes."""
    # The pipes move off the standard streams, which libraries print to, and on Windows lock.
    calls, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    waiting: SimpleQueue[tuple[Callable[..., Any], tuple[Any, ...]]] = SimpleQueue()

    def listen() -> None:
        try:
            while calls.peek(1):
                waiting.put(pickle.load(calls))
        except Exception:
            traceback.print_exc()
        os._exit(1)

    Thread(target=listen, daemon=True).start()
    try:
        while True:
            function, arguments = waiting.get()
            pickle.dump(function(*arguments), answers, pickle.HIGHEST_PROTOCOL)
            answers.flush()
    except Exception:
        traceback.print_exc()
        os._exit(1)
