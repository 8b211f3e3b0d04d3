"""The base of every operator: results and errors for scripts, and jobs that keep Blender alive."""

from __future__ import annotations

import textwrap
from collections.abc import Generator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import bpy
from bpy.props import CollectionProperty, StringProperty
from bpy.types import Context, Event

from shapecore import ShapeCoreError

from ..jobs import prepared, running
from ..jobs.job import Job, Steps
from ..scene.choice import (
    Holder,
    chosen_pair,
    in_sidebar,
    require_pair,
    shown_pair,
)
from ..scene.evaluation import object_mode
from . import messages

Report = dict[str, Any]
"""What an operator tells scripts: plain values, as JSON holds them."""

# While one of these tools drags or paints it holds pointers into the mesh, so results wait.
MESH_TOOLS = ("TRANSFORM_OT", "MESH_OT", "SCULPT_OT", "PAINT_OT", "UV_OT", "OBJECT_OT")

_last_report: Report = {}

PROPERTIES = {(bpy.types.WindowManager, "shapecore_result"): property(lambda _: _last_report)}


class ShownError(ShapeCoreError):
    """A refusal whose cause is shown in the viewport, which takes an undo step."""


class ShapeCoreOperator(bpy.types.Operator):
    """A subclass writes `run`, which raises ShapeCoreError only before it changes the scene."""

    bl_options = {"UNDO"}
    needs_object_mode = True
    gives_way = False  # its jobs stop as soon as another operator begins

    def run(self, context: Context) -> Report | Steps[Report]:
        """Does the task. For long work it is a generator: `result = yield Job(...)`."""
        raise NotImplementedError

    @classmethod
    def obstacle(cls, context: Context) -> str | None:
        """Why the sidebar's button is disabled. Scripts name their objects, so they skip this."""
        return None

    @classmethod
    def poll(cls, context: Context) -> bool:
        reason = cls.obstacle(context) if in_sidebar(context) else None
        if reason:
            cls.poll_message_set(reason)
        return not reason

    @property
    def is_watched(self) -> bool:
        """Whether an artist ran it who has the sidebar in view, and so needs no pop-up."""
        return self._may_wait and messages.are_in_view(bpy.context)

    def say(self, text: str, is_warning: bool = False) -> None:
        """Tells what changed: in the sidebar, or else as Blender's operators do."""
        messages.last.append(messages.Message(text, is_warning))
        if not self.is_watched:
            self.report({"WARNING" if is_warning else "INFO"}, text)

    def warn(self, text: str) -> None:
        self.say(text, is_warning=True)

    def refuse(self, problem: ShapeCoreError) -> None:
        if isinstance(problem, ShownError) and self.is_watched:
            self.warn(str(problem))
        else:
            # Blender's pop-up does not wrap, and scripts want one line.
            self.report({"ERROR"}, textwrap.fill(str(problem)) if self._may_wait else str(problem))

    def execute(self, context: Context) -> set[str]:
        # After a file browser or a dialog, Blender comes here and not back to `invoke`.
        return self.start(context) if self.options.is_invoke else self._begin(context, False)

    def invoke(self, context: Context, event: Event) -> set[str]:
        return self.start(context)

    def start(self, context: Context) -> set[str]:
        """In a window, the jobs run beside Blender."""
        return self._begin(context, may_wait=not bpy.app.background)

    def modal(self, context: Context, event: Event) -> set[str]:
        is_escape = event.type == "ESC" and event.value == "PRESS"
        child = running.child
        if is_escape or child is None or child is not self._child:
            self.cancel(context)
            self.say(f"{self.bl_label} cancelled")
            return {"CANCELLED"} if is_escape else {"CANCELLED", "PASS_THROUGH"}
        if event.type != "TIMER":
            return {"PASS_THROUGH"}
        redraw(context)
        if not child.has_ended() or _is_mesh_tool_running(context):
            return {"PASS_THROUGH"}
        return self._advance(context, self._job)

    def cancel(self, context: Context) -> None:
        if running.child is getattr(self, "_child", None):
            running.stop()
        redraw(context)

    def _begin(self, context: Context, may_wait: bool) -> set[str]:
        global _last_report
        _last_report = {}
        messages.forget()
        running.make_way()
        self._may_wait = may_wait
        self._steps = self._all_steps(context)
        status = self._advance(context, None)
        if "RUNNING_MODAL" in status:
            context.window_manager.modal_handler_add(self)
        return status

    def _all_steps(self, context: Context) -> Steps[None]:
        global _last_report
        outcome = self.run(context)
        _last_report = (yield from outcome) if isinstance(outcome, Generator) else outcome

    def _advance(self, context: Context, ended: Job | None) -> set[str]:
        """Runs up to the next job that needs a child process, or to the end."""
        try:
            with object_mode(context) if self.needs_object_mode else nullcontext():
                job = self._steps.send(_checked_result(ended) if ended else None)
                while job.is_brief or not self._may_wait:
                    job = self._steps.send(_result_here(job))
            self._job, self._child = job, running.start(job, self.gives_way)
        except StopIteration:
            redraw(context, ("UI", "WINDOW"))
            return {"FINISHED"}
        except ShapeCoreError as problem:
            self.refuse(problem)
            redraw(context, ("UI", "WINDOW"))
            return {"FINISHED"} if isinstance(problem, ShownError) else {"CANCELLED"}
        return {"RUNNING_MODAL"}


class PairOperator(ShapeCoreOperator):
    """An operator on a source and one or more targets."""

    source: StringProperty(
        name="Source",
        description="Name of a mesh, an armature or a collection. If empty, the active object",
        options={"SKIP_SAVE"},
    )
    target: StringProperty(
        name="Target",
        description="Name of a mesh, an armature or a collection. If empty, the other selected",
        options={"SKIP_SAVE"},
    )
    targets: CollectionProperty(
        type=bpy.types.OperatorFileListElement,
        name="Targets",
        description="Further targets, each given as {'name': ...}",
        options={"SKIP_SAVE", "HIDDEN"},
    )

    @classmethod
    def obstacle(cls, context: Context) -> str | None:
        try:
            require_pair(shown_pair(context))
        except ShapeCoreError as problem:
            return str(problem).rstrip(".")
        return None

    def pair(self, context: Context) -> tuple[Holder, list[Holder]]:
        names = [name for name in (self.target, *self.targets.keys()) if name]
        return chosen_pair(context, self.source, names)


def _naming_the_faulty(job: Job) -> AbstractContextManager[None]:
    from shapecore.addon_api import naming_the_faulty

    return naming_the_faulty((f"'{shape.name}'", shape.mesh) for shape in job.shapes)


def _result_here(job: Job) -> Any:
    with _naming_the_faulty(job):
        result = job.work(progress=None)
    for ready in job.keep:
        prepared.keep(ready)
    return result


def _checked_result(job: Job) -> Any:
    with _naming_the_faulty(job):
        result = running.finish()
    for shape in job.shapes:
        if not shape.is_unedited():
            raise ShapeCoreError(
                f"'{shape.name}' was edited or deleted meanwhile, so nothing was changed. "
                "Run it again."
            )
    return result


def _is_mesh_tool_running(context: Context) -> bool:
    windows = context.window_manager.windows
    tools = (tool for window in windows for tool in window.modal_operators)
    return any(tool.bl_idname.startswith(MESH_TOOLS) for tool in tools)


def redraw(context: Context, kinds: tuple[str, ...] = ("UI",)) -> None:
    """Redraws the status bar and the sidebars, but not the scene unless asked: it may be heavy."""
    if bpy.app.background or context.workspace is None:
        return
    context.workspace.status_text_set_internal(None)
    for window in context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions:
                if area.type == "VIEW_3D" and region.type in kinds:
                    region.tag_redraw()
