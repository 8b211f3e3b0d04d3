"""What a run of clicks means: which landmark each one places, and where its mirror twin goes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bpy.types import Context
from mathutils import Vector

from .choice import Holder, holder_named, mesh_objects
from .landmark_dots import marked_objects
from .landmark_names import highlight, names_on, rename_landmark, unused_name
from .landmarks import place_landmarks, remove_landmarks, require_editable, shape_landmarks

if TYPE_CHECKING:
    from shapecore.addon_api import TwinFinder

# At unit area. A click that would get a twin nearer than this was aimed at the midline.
LEAST_GAP = 0.1
# Twins this many times further apart on one shape than on another show that a symmetry is wrong.
MOST_DISPARITY = 3


class Clicks:
    """Shapes are known by name here, so that it outlives an undo."""

    def __init__(self) -> None:
        self.current = ""  # the landmark placed last
        self.finders: dict[str, TwinFinder] = {}
        # Pairs of shape and landmark: those that a twin follows, and those that await one.
        self._leaders: set[tuple[str, str]] = set()
        self._lonely: list[tuple[str, str]] = []
        self._gaps: dict[str, float] = {}  # from each landmark to its twin, on the first shape
        self.is_in_dispute = False  # the shapes disagreed on the last twin, so it was left out

    def next_name(self, context: Context, holder: Holder) -> str:
        """The last landmark's, if another shape has it and this one lacks it, or else a new one."""
        awaited = names_on(context, marked_objects(context)) - names_on(
            context, mesh_objects(holder)
        )
        return self.current if self.current in awaited else unused_name(context)

    def place(self, context: Context, holder: Holder, name: str, place: Vector) -> None:
        """Adds or moves a landmark, at the point of the shape nearest to `place` in the world.

        A twin that was placed with it moves with it, until the artist moves that twin.
        """
        import numpy as np

        from shapecore.addon_api import closest_landmark, nearest_vertex, twin_name

        from .shapes import read_shape

        shape, settings = read_shape(context, holder), context.scene.shapecore_clicking
        members = [part.object for part in shape.parts]
        require_editable(members)
        own, key = names_on(context, members), (holder.name, name)
        if name not in names_on(context, marked_objects(context)):
            self._forget(name)
        point = closest_landmark(shape.mesh, np.array(place))
        place_landmarks(shape, {name: nearest_vertex(point) if settings.snap else point})
        highlight(members, name)
        self.current, self.is_in_dispute = name, False
        self._leaders.discard((holder.name, twin_name(name) or ""))
        if settings.mirror and (key in self._leaders or not own & {name, twin_name(name)}):
            self._lonely.append(key)
            self.add_twins(context)

    def add_twins(self, context: Context) -> bool:
        """Places those that are due, once there are `finders`. True if there were any."""
        were_due = bool(self.finders and self._lonely)
        while self.finders and self._lonely:
            self._add_twin(context, *self._lonely.pop(0))
        return were_due

    def _forget(self, name: str) -> None:
        """After an undo or a removal, a name comes round again for another place."""
        names = {name, f"{name}.L", f"{name}.R"}
        self._leaders = {key for key in self._leaders if key[1] not in names}
        self._gaps = {one: gap for one, gap in self._gaps.items() if one not in names}

    def _add_twin(self, context: Context, shape_name: str, name: str) -> None:
        from shapecore.addon_api import twin_name

        from .shapes import read_shape

        shape, finder = read_shape(context, holder_named(shape_name)), self.finders[shape_name]
        landmarks, marked = shape_landmarks(shape), marked_objects(context)
        if name not in landmarks or not finder.is_usable_on(shape.mesh):
            return
        [twin] = finder.twins([landmarks[name]], [landmarks[name]])
        if not twin_name(name):
            # A name that was found to lie on one shape's midline has no twin on another.
            is_settled = any(other == name for _, other in self._leaders)
            sided = f"{name}.{twin.side}"
            is_taken = {sided, twin_name(sided)} & names_on(context, marked)
            if is_settled or is_taken or twin.gap < LEAST_GAP:
                self._leaders.add((shape_name, name))
                return
            rename_landmark(context, marked, name, sided)
            self._lonely = [(owner, sided if one == name else one) for owner, one in self._lonely]
            self.current = sided if self.current == name else self.current
            name = sided
        other, gap = twin_name(name) or "", max(twin.gap, LEAST_GAP)
        disparity = gap / self._gaps.setdefault(name, gap)
        if other in landmarks or 1 / MOST_DISPARITY < disparity < MOST_DISPARITY:
            place_landmarks(shape, {other: twin.point})
            self._leaders.add((shape_name, name))
            return
        leaders = {key for key in self._leaders if key[1] == name}
        members = [one for owner, _ in leaders for one in mesh_objects(holder_named(owner))]
        remove_landmarks(members, {other})
        self._leaders -= leaders
        self.is_in_dispute = True
