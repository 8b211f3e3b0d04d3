"""The one job that may be running beside Blender."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import bpy

from shapecore import ShapeCoreError

from . import prepared

if TYPE_CHECKING:
    from shapecore.addon_api import BackgroundCall

    from .job import Job

POLL_SECONDS = 0.05

child: BackgroundCall | None = None
gives_way = False  # it only keeps colours up to date, so nobody waits for it
_timer: Any = None  # wakes the waiting operator


def start(job: Job, may_give_way: bool = False) -> BackgroundCall:
    from shapecore.addon_api import BackgroundCall

    global child, gives_way, _timer
    make_way()
    if child is not None:
        raise ShapeCoreError("ShapeCore is still busy. Wait for it, or press Esc to cancel.")
    gives_way = may_give_way
    child = BackgroundCall(job.work, job.keep, bpy.app.tempdir)
    _timer = bpy.context.window_manager.event_timer_add(POLL_SECONDS, window=bpy.context.window)
    return child


def finish() -> Any:
    """The result of the job that has ended. If the work raised, so does this."""
    try:
        return child.result()
    finally:
        for ready in child.kept:
            prepared.keep(ready)
        stop()


def stop(*_handler_arguments: Any) -> None:
    global child
    if child is not None:
        bpy.context.window_manager.event_timer_remove(_timer)
        child.close()
        child = None


def make_way() -> None:
    if gives_way:
        stop()


def _leave_file(*_handler_arguments: Any) -> None:
    stop()
    prepared.forget_all()


# Undo and loading replace the objects that a waiting operator holds, so it must never resume.
HANDLERS = {"undo_pre": stop, "redo_pre": stop, "load_pre": _leave_file}


def unregister() -> None:
    _leave_file()
