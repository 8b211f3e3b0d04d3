"""Adds a garment's copy on another body."""

from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import bpy
import numpy as np
from bpy.types import Collection, Context, Object
from mathutils import Matrix
from scipy.spatial import KDTree

from shapecore import Mesh
from shapecore.addon_api import (
    Refitted,
    determinants,
    has_shape_of,
    moved,
    skin_matrices,
    to_matrices,
    unskinned,
)

from ..arrays import transformed
from ..choice import BOUND
from ..evaluation import evaluated
from ..layers import keys, rigs
from ..layers.groups import write_groups
from ..layers.mirrors import pinned
from ..layers.outcome import Outcome
from ..layers.receiver import Receiver
from ..layers.reshaping import restore_look
from ..layers.transforms import unsheared
from ..matches import Match
from ..paint_layers import remove_paint
from ..shapes import Part, read_part
from ..storage import store
from .drivers import follow_wearer
from .reading import Garment, Skin

# Bodies whose sizes differ by less than this share are of one size.
SAME_SIZE = 0.03


@dataclass(frozen=True, eq=False)
class Dressing:
    """One garment, and where it goes."""

    garment: Garment
    match: Match
    fit: Refitted
    skin: Skin | None
    limit: int

    def add(self, context: Context, notes: list[str]) -> Object:
        """The new object. It has the garment's modifiers, unless those would spoil the fit."""
        added = self._add_fitted(context, notes)
        if not follow_wearer(added, self.match.source, self.match.target):
            notes.append(
                f"A driver of '{added.name}' still reads the source, "
                "since the new body has no bone or shape key of that name."
            )
        return added

    def _add_fitted(self, context: Context, notes: list[str]) -> Object:
        garment, part = self.garment, self.garment.part
        faces = part.mesh.corner_vertices, part.mesh.face_sizes
        goal = Mesh.from_corners(moved(part.mesh.vertices, self.fit.motions), *faces)
        added = self._copy(context, part.object.data.copy())
        self._fit(added, part.origins.vertex_of_base, garment.to_world)
        if not garment.applied:
            if self.skin and self.skin.binding.preserves_volume:
                restore_look(context, replace(part, object=added, mesh=goal, matrix=self._matrix))
            return added
        if (shown := read_part(context, added)) and has_shape_of(shown.mesh, goal):
            return added
        data = added.data
        bpy.data.objects.remove(added)
        bpy.data.meshes.remove(data)
        return self._add_applied(context, garment.applied, notes)

    def _add_applied(self, context: Context, applied: Part, notes: list[str]) -> Object:
        garment, member = self.garment, applied.object
        with evaluated(context, member, applied.without) as result:
            data = bpy.data.meshes.new_from_object(
                result, preserve_all_data_layers=True, depsgraph=context.evaluated_depsgraph_get()
            )
        added = self._copy(context, data)
        gone = [
            one.name
            for one in added.modifiers
            if one.show_viewport and one.type != "ARMATURE" and one.name not in applied.without
        ]
        for name in gone:
            added.modifiers.remove(added.modifiers[name])
        # The mesh is written as it is shown, in the world, and its keys are turned to suit.
        keys.write_positions(data, applied.mesh.vertices)
        for name, offsets in garment.applied_offsets.items():
            turns = garment.to_world[applied.origins.base_of_vertex, :3, :3]
            shape = applied.mesh.vertices + np.einsum("ijk,ik->ij", turns, offsets)
            keys.write_key(keys.add_key(added, name), shape)
        rows = KDTree(garment.part.mesh.vertices).query(applied.mesh.vertices)[1]
        self._fit(added, rows, np.eye(4))
        names = ", ".join(f"'{name}'" for name in gone)
        notes.append(f"'{added.name}' has {names} applied, which would not suit the new body.")
        return added

    def _copy(self, context: Context, data: Any) -> Any:
        """The garment's object with this mesh, free of the source and beside the target."""
        member, source, target = self.garment.part.object, self.match.source, self.match.target
        added: Any = member.copy()
        added.data = data
        added.name = data.name = f"{member.name} on {target.name}"
        remove_paint(data, painted=member.data)
        added.shapecore_records.clear()
        added.animation_data_clear()
        added.constraints.clear()
        added.parent, added.hide_viewport = None, False
        added.matrix_world = Matrix(self._matrix.tolist())
        body, old = target.parts[0].object, {part.object for part in source.parts}
        for modifier in list(added.modifiers):
            if modifier.type == "ARMATURE" and not self.skin:
                added.modifiers.remove(modifier)
                continue
            for field in ("target", "mirror_object", "object"):
                if getattr(modifier, field, None) in old:
                    setattr(modifier, field, body)
        # In a collection that is the target, it would become a part of the body.
        homes = [] if isinstance(target.holder, Collection) else body.users_collection
        next((one for one in homes if one.is_editable), context.scene.collection).objects.link(
            added
        )
        return added

    @property
    def _matrix(self) -> np.ndarray:
        """It stands to the target as it did to the source, and grows with it, as thickness must."""
        overlay = self.match.found.overlay
        here, there = (one.parts[0].matrix for one in (self.match.source, self.match.target))
        size = overlay.target_surface.scale / overlay.source_surface.scale
        change = np.cbrt(determinants(there[:3, :3]) / determinants(here[:3, :3]))
        factor = 1 if abs(size / abs(change) - 1) < SAME_SIZE else size / abs(change)
        hand = np.sign(change) * (-1 if self.match.mirrored else 1)
        scale = np.diag([hand * factor, factor, factor, 1])
        return unsheared(there @ scale @ np.linalg.pinv(here) @ self.garment.part.matrix)

    def _fit(self, added: Any, rows: np.ndarray, to_world: np.ndarray) -> None:
        """Moves the mesh and its keys as the garment's shown vertices `rows` move, and binds it."""
        matrix, skin, weights = self._matrix, self.skin, self.fit.weights
        motions, posing = to_matrices(self.fit.motions[rows]) @ to_world, None
        if skin and weights is not None:
            posing = skin_matrices(weights[rows], skin.binding.motions)
        basis = keys.read_basis(added)

        def fitted(points: np.ndarray) -> np.ndarray:
            places = np.einsum("ijk,ik->ij", motions[:, :3, :3], points) + motions[:, :3, 3]
            places = places if posing is None else unskinned(places, posing)
            return pinned(added, basis, transformed(places, np.linalg.pinv(matrix)))

        for key in added.data.shape_keys.key_blocks if added.data.shape_keys else ():
            keys.write_key(key, fitted(keys.read_key(key)))
        keys.write_positions(added.data, fitted(basis))
        if not skin or weights is None:
            added.parent = self.match.target.parts[0].object
            added.parent_type = "OBJECT"
            added.matrix_parent_inverse = Matrix(
                self.match.target.parts[0].matrix.tolist()
            ).inverted_safe()
            store(added, BOUND, {})
            return
        bones = set(skin.bones)
        for group in list(added.vertex_groups):
            if group.name in self.garment.bones | bones:
                added.vertex_groups.remove(group)
        options = SimpleNamespace(mask="", replace=True, limit=self.limit)
        receiver = Receiver(
            added, self.garment.part.base, np.ones(len(rows)), True, options, Outcome()
        )
        write_groups(receiver, weights[rows], skin.bones, bones, bones)
        rigs.bind(added, skin.binding, matrix)
