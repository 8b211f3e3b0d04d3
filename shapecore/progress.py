"""Progress callbacks, which long calls take as `progress=`."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Gets the share done, from 0 to 1, and what is being done. It may raise to cancel."""


def stage(progress: Progress | None, start: float = 0.0, end: float = 1.0) -> Progress:
    """A callback whose 0 to 1 covers `start` to `end` of `progress`, which may be None."""

    def report(done: float, doing: str) -> None:
        if progress is not None:
            progress(start + done * (end - start), doing)

    return report
