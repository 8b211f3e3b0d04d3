"""Makes an object play positions of its vertices: by keyed shape keys, or from a mesh cache."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Context

from shapecore import ShapeCoreError
from shapecore.addon_api import save_point_cache, unskinned

from .arrays import read_positions, transformed
from .evaluation import evaluated
from .layers import keys
from .layers.key_animation import key_in_turn
from .layers.receiver import take_over_mesh
from .layers.reshaping import add_object
from .layers.rigs import own_skin, preserves_volume
from .layers.transforms import unsheared
from .shapes import Part, read_part

# These only refine the mesh, which can be animated beneath them.
REFINING = {"SUBSURF", "MULTIRES", "BEVEL", "SOLIDIFY", "EDGE_SPLIT", "TRIANGULATE"}
SHADING = {"WEIGHTED_NORMAL", "NORMAL_EDIT", "UV_PROJECT", "UV_WARP", "COLLISION"}


@dataclass(frozen=True, eq=False)
class Performance:
    """Where the vertices of `part.mesh` go in the world, frame by frame."""

    part: Part
    frames: np.ndarray
    copy_name: str = ""  # if given, a new object plays them and the part's own is left alone


def cage_of(context: Context, part: Part) -> Part | None:
    """The object's own vertices where they are shown, if moving them moves what is seen alike."""
    member = part.object
    blocks = member.data.shape_keys
    shown = [one for one in member.modifiers if one.show_viewport]
    kinds = [one.type for one in shown if one.type not in SHADING and not _only_shades(one)]
    if (
        not member.is_editable
        or member.override_library
        or member.show_only_shape_key
        or (blocks and (not blocks.use_relative or blocks.animation_data))
        or not set(kinds) <= {*REFINING, "ARMATURE"}
        or kinds.count("ARMATURE") > 1
        or preserves_volume([member])
    ):
        return None
    refining = tuple(one.name for one in shown if one.type in REFINING)
    cage = read_part(context, member, refining) if refining else part
    return cage if cage and cage.is_plain else None


def _only_shades(modifier: Any) -> bool:
    group = getattr(modifier, "node_group", None)
    return bool(group and group.name.startswith("Smooth by Angle"))


def cache_folder(directory: str) -> Path:
    """Where caches go: in `directory`, or else beside the file. Raises ShapeCoreError."""
    if not bpy.data.filepath and (directory or "//").startswith("//"):
        raise ShapeCoreError("A mesh cache goes beside the .blend file. Save the file first.")
    folder = Path(bpy.path.abspath(directory or "//"))
    if not folder.is_dir():
        raise ShapeCoreError(f"There is no folder {folder} for the mesh cache. Make it first.")
    return folder


def play(
    context: Context, performances: list[Performance], first_frame: int, folder: Path | None
) -> list[Any]:
    """The objects that now play: from caches in `folder` if given. No file is overwritten."""
    local = [_in_own_space(context, one, folder is not None) for one in performances]
    files = _saved(performances, local, folder) if folder else []
    members = []
    for number, (one, frames) in enumerate(zip(performances, local, strict=True)):
        member = one.part.object
        if one.copy_name:
            member = add_object(context, one.part, one.frames[0], one.part.matrix, one.copy_name)
        if files:
            _add_cache(member, files[number], first_frame)
        else:
            _add_keys(member, frames, first_frame)
        members.append(member)
    context.view_layer.update()
    return members


def _in_own_space(context: Context, performance: Performance, is_cache: bool) -> np.ndarray:
    part, frames = performance.part, np.empty_like(performance.frames)
    member, size = part.object, np.abs(part.matrix[:3, :3]).max()
    if performance.copy_name:
        to_object = np.linalg.pinv(unsheared(part.matrix))
        for number, frame in enumerate(performance.frames):
            frames[number] = transformed(frame, to_object)
        return frames
    to_world = own_skin(context, member) @ part.matrix / size
    to_world[:, :3, 3] = 0
    # A key is added to the mix of the others, whereas a cache replaces that.
    start = keys.read_basis(member)
    if is_cache:
        with evaluated(context, member, member.modifiers.keys()) as result:
            start = read_positions(result.data)
    for number, frame in enumerate(performance.frames):
        frames[number] = start + unskinned((frame - part.mesh.vertices) / size, to_world)
    return frames


def _saved(performances: list[Performance], local: list[np.ndarray], folder: Path) -> list[Path]:
    files: list[Path] = []
    try:
        for one, frames in zip(performances, local, strict=True):
            stem = bpy.path.clean_name(one.copy_name or one.part.object.name)
            options = (folder / f"{stem}{f'_{n}' * (n > 1)}.pc2" for n in count(1))
            save_point_cache(path := next(one for one in options if not one.exists()), frames)
            files.append(path)
    except ShapeCoreError:
        for path in files:
            path.unlink()
        raise
    return files


def _add_cache(member: Any, path: Path, first_frame: int) -> None:
    cache = member.modifiers.new("Animation", "MESH_CACHE")
    is_beside = bpy.data.filepath and path.is_relative_to(Path(bpy.data.filepath).parent)
    cache.filepath = bpy.path.relpath(str(path)) if is_beside else str(path)
    cache.cache_format, cache.frame_start = "PC2", first_frame
    member.modifiers.move(member.modifiers.find(cache.name), 0)


def _add_keys(member: Any, frames: np.ndarray, first_frame: int) -> None:
    take_over_mesh(member)
    added = [keys.add_key(member, f"Frame {first_frame + one}") for one in range(len(frames))]
    for key, frame in zip(added, frames, strict=True):
        keys.write_key(key, frame)
    key_in_turn(added, first_frame)
    member.data.update()
