"""What an operator hands over to be computed."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from shapecore import PreparedMesh

    from ..scene.shapes import Shape


@dataclass(frozen=True)
class Job:
    """One call of the library.

    The child process has no bpy, so `work` is a `functools.partial` of a shapecore function, with
    arguments that pickle. It is called as `work(progress=...)`.
    """

    work: Callable[..., Any]
    shapes: Sequence[Shape] = ()  # the result is dropped if one is edited or deleted meanwhile
    keep: Sequence[PreparedMesh] = ()  # among the arguments; what they learn is kept for next time
    is_brief: bool = False  # over sooner than a process starts, so it runs in Blender's own


Result = TypeVar("Result")
Steps = Generator[Job, Any, Result]
"""A generator that yields jobs, is sent their results, and returns a Result."""
