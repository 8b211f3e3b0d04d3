"""Rigged characters in glTF files."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shapecore.errors import RigError
from shapecore.files.contents import MeshFile
from shapecore.files.disk import PathLike
from shapecore.files.formats.gltf_animations import Animation, add_animation, read_animations
from shapecore.files.formats.gltf_reading import IDENTITY, node_matrix
from shapecore.files.formats.gltf_skins import Scene, with_skin
from shapecore.files.meshes import load_mesh
from shapecore.files.skinned import (
    as_scene,
    opened_scene,
    original_vertices,
    require_gltf,
    save_built,
)
from shapecore.linear import nearest_rotations
from shapecore.rigging.poses import (
    from_channels,
    inverse_matrices,
    offsets_from_parents,
    poses_of,
    to_channels,
)
from shapecore.rigging.rig import Rig
from shapecore.surface import geometry
from shapecore.surface.mesh import Mesh

UP = 0, 1, 0


@dataclass(frozen=True, eq=False)
class Clip:
    name: str
    times: np.ndarray  # (t,) in seconds
    poses: np.ndarray  # (t, bones, 4, 4)


@dataclass(frozen=True, eq=False)
class Character:
    """As a viewer shows it before any animation, with Y up."""

    mesh: Mesh
    rig: Rig
    clips: list[Clip]


def load_character(path: PathLike) -> Character:
    """The character in a glTF file. Raises FileError, MeshError, or RigError if it has no skin."""
    require_gltf(Path(path))
    mesh = load_mesh(path)
    with opened_scene(Path(path)) as scene:
        if not (joints := scene.joints()):
            raise RigError(f"{path} has no skin. Export the template with its armature.")
        rests = np.array([scene.placements[joint] for joint in joints])
        names = [scene.nodes[joint].get("name", f"Joint {joint}") for joint in joints]
        parents = [scene.carrier(scene.parents[joint], joints) for joint in joints]
        heads, frames = (
            rests[:, :3, 3],
            nearest_rotations(geometry.unit(rests[:, :3, :3].swapaxes(1, 2))),
        )
        rig = Rig(names, parents, heads, heads, scene.weights(joints), frames)
        rig = Rig(names, parents, heads, _tails(mesh, rig), rig.weights, frames)
        clips = []
        for animation in read_animations(scene):
            motions = _placements(scene, animation, joints) @ inverse_matrices(rests)
            clips.append(
                Clip(animation.name, animation.times, poses_of(rig, motions @ rig.matrices))
            )
    return Character(mesh, rig, clips)


def save_character(
    path: PathLike, contents: MeshFile, rig: Rig, clips: Iterable[Clip], origin: Path | None = None
) -> None:
    """Writes the mesh with its `rig` and `clips` as glTF. Raises FileError or RigError.

    `origin` is the file that it was loaded from, whose materials, normals and morphs are kept.
    """
    rig.require_for(contents.mesh)
    with as_scene(contents, origin) as scene:
        built = with_skin(scene, rig.weights[original_vertices(scene, rig.weights.shape[0])])
        first, offsets = len(built.document["nodes"]), offsets_from_parents(rig)
        joints = list(range(first, first + len(rig.names)))
        for bone, channels in enumerate(
            zip(*(one[0] for one in to_channels(offsets[None])), strict=True)
        ):
            node = {name: rows.tolist() for name, rows in zip(IDENTITY, channels, strict=True)}
            children = (first + np.flatnonzero(rig.parents == bone)).tolist()
            built.add(
                "nodes",
                node | {"name": rig.names[bone]} | ({"children": children} if children else {}),
            )
        roots = (first + np.flatnonzero(rig.parents < 0)).tolist()
        top = built.add("nodes", {"name": "Armature", "children": roots})
        binds = built.accessor(inverse_matrices(rig.matrices).swapaxes(1, 2))
        built.add("skins", {"joints": joints, "inverseBindMatrices": binds})
        built.document["scene"] = built.add("scenes", {"nodes": [*range(first), top]})
        for clip in clips:
            parts = to_channels(offsets @ clip.poses)
            by_node = {node: tuple(one[:, node - first] for one in parts) for node in joints}
            add_animation(built, Animation(clip.name, clip.times, by_node))
        save_built(Path(path), built, scene.folder)


def _placements(scene: Scene, animation: Animation, joints: list[int]) -> np.ndarray:
    """(times, joints, 4, 4) in the world."""
    placed = {-1: np.tile(np.eye(4), (len(animation.times), 1, 1))}
    # Parents come first among the scene's placements.
    for node in scene.placements:
        own = animation.channels.get(node)
        local = from_channels(*own) if own else node_matrix(scene.nodes[node])
        placed[node] = placed[scene.parents[node]] @ local
    return np.stack([placed[joint] for joint in joints], axis=1)


def _tails(mesh: Mesh, rig: Rig) -> np.ndarray:
    """glTF has only joints. A bone ends at the child that its skin leads to, or amid that skin."""
    areas = geometry.length(geometry.area_vectors(mesh.vertices, mesh.triangles))
    areas = geometry.sum_at_vertices(mesh.triangles, areas, len(mesh.vertices))
    shares = rig.weights.power(2).T
    masses, tails = shares @ areas, rig.heads.copy()
    reaches = shares @ (areas[:, None] * mesh.vertices) / (masses[:, None] + 1e-300) - rig.heads
    for bone in rig.order:
        head, spans = rig.heads[bone], rig.heads[rig.parents == bone] - rig.heads[bone]
        spans = spans[geometry.length(spans) > 1e-5 * np.sqrt(areas.sum())]
        if not masses[bone]:
            reaches[bone] = 0.01 * np.sqrt(areas.sum()) * rig.frames[bone, 1]
        # Most rigs run each bone along one of its own axes.
        axes = np.r_[rig.frames[bone], -rig.frames[bone]]
        is_on_axis = (geometry.unit(spans) @ axes.T).max(axis=1, initial=0) > 0.9999
        merits = geometry.unit(spans) @ geometry.unit(reaches[bone]) + is_on_axis / 2
        if len(spans) == 1 or merits.max(initial=0) > 0.7:
            tails[bone] = head + spans[merits.argmax()]
            continue
        way = geometry.unit(reaches[bone])
        way = axes[(axes @ way).argmax()] if (axes @ way).max() > 0.8 else way
        tails[bone] = head + 1.8 * (reaches[bone] @ way) * way
    return tails
