"""What `blender.py` has Blender run. It is never imported, and needs only bpy and numpy.

Each line of its input asks for a file. It answers beside itself, with `meshes.npz` and then
`answer.json`, and ends with its input.
"""

import json
import os
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import bpy
import numpy as np

FOLDER = Path(__file__).parent
# Instances in one object. A scattered landscape is no shape to look for, and would fill the memory.
MOST_PIECES = 10_000


def load(path: str) -> dict[str, list[Any]]:
    """Brings the file into an empty scene. Returns its assets' objects by the assets' names."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    preferences: Any = bpy.context.preferences
    preferences.filepaths.use_scripts_auto_execute = False
    if path.lower().endswith(".fbx"):
        is_built_in = "fbx_import" in dir(bpy.ops.wm)
        (bpy.ops.wm.fbx_import if is_built_in else bpy.ops.import_scene.fbx)(filepath=path)
        return {}
    # Appending, unlike opening, brings no handlers, registered texts or window settings.
    libraries: Any = bpy.data.libraries
    with libraries.load(path, assets_only=True) as (listed, _):
        names = {kind: list(getattr(listed, kind)) for kind in ("objects", "collections", "meshes")}
    with libraries.load(path) as (listed, loaded):
        loaded.objects = list(listed.objects)
        loaded.collections, loaded.meshes = list(names["collections"]), list(names["meshes"])
    assets = {
        f"Object/{member.name}": family(member)
        for member in filter(None, loaded.objects)
        if member.name in names["objects"]
    }
    assets |= {f"Collection/{c.name}": list(c.all_objects) for c in loaded.collections if c}
    for mesh in filter(None, loaded.meshes):
        assets[f"Mesh/{mesh.name}"] = [bpy.data.objects.new(mesh.name, mesh)]
    return assets


def family(member: Any) -> list[Any]:
    """An armature or an empty stands for what is under it."""
    is_holder = member.type in ("ARMATURE", "EMPTY")
    return [member, *(member.children_recursive if is_holder else ())]


def evaluate(arrays: dict[str, np.ndarray]) -> dict[Any, list[Any]]:
    """Each object's pieces, as a mesh's number in `arrays` and a matrix, hidden or not."""
    scene: Any = bpy.context.scene
    for member in set(bpy.data.objects) - set(scene.collection.objects):
        scene.collection.objects.link(member)
    hidden = [member for member in bpy.data.objects if member.hide_viewport]
    for member in hidden:
        member.hide_viewport = False
    numbers: dict[int, int] = {}
    pieces: dict[Any, list[Any]] = defaultdict(list)
    instances: Any = bpy.context.evaluated_depsgraph_get().object_instances
    for instance in instances:
        shown = instance.object
        owner = (instance.parent if instance.is_instance else shown).original
        if shown.type == "MESH" and shown.data.polygons and len(pieces[owner]) < MOST_PIECES:
            number = numbers.setdefault(shown.data.as_pointer(), len(numbers))
            if f"vertices{number}" not in arrays:
                arrays[f"vertices{number}"] = rows(shown.data.vertices, "co", np.float32)
                arrays[f"triangles{number}"] = rows(shown.data.loop_triangles, "vertices", np.int32)
            pieces[owner].append((number, [list(row) for row in instance.matrix_world[:3]]))
    for member in hidden:
        member.hide_viewport = True
    return pieces


def rows(items: Any, field: str, kind: type) -> np.ndarray:
    values: np.ndarray = np.empty(3 * len(items), kind)
    items.foreach_get(field, values)
    return values.reshape(-1, 3)


def find_items(
    assets: dict[str, list[Any]], pieces: dict[Any, list[Any]], is_fbx: bool
) -> dict[str, list[Any]]:
    """The assets, the rigged characters, each object, and an FBX file whole; none twice."""
    rigs: list[Any] = [member for member in bpy.data.objects if member.type == "ARMATURE"]
    widgets = {bone.custom_shape for rig in rigs if rig.pose for bone in rig.pose.bones}
    own = [m for m in bpy.data.objects if m.library is None and m not in widgets]
    # A cutter shapes another object, and is no part of what is seen.
    helpers = widgets | {m for m in own if m.hide_render or m.display_type in ("WIRE", "BOUNDS")}
    options = list(assets.items())
    options += [(f"Object/{m.name}", [m]) for m in own if m.type != "EMPTY"]
    options += [(f"Object/{m.name}", family(m)) for m in own if m.type == "ARMATURE"]
    options += [("", own)] if is_fbx else []
    items, seen = {}, set()
    for name, members in options:
        shown = [m for m in members if pieces.get(m) and (m not in helpers or len(members) == 1)]
        if shown and frozenset(shown) not in seen and name not in items:
            seen.add(frozenset(shown))
            items[name] = [members, shown]
    return items


def write_item(members: list[Any], output: str) -> None:
    """As one collection, with the armatures that move it, and without any other parent."""
    modifiers = [modifier for member in members for modifier in member.modifiers]
    kept = {*members, *(m.object for m in modifiers if m.type == "ARMATURE" and m.object)}
    collection = bpy.data.collections.new("ShapeCore Hit")
    for member in kept:
        if member.parent and member.parent not in kept:
            placed = member.matrix_world.copy()
            member.parent, member.matrix_world = None, placed
        collection.objects.link(member)
    if len(members) == 1:
        members[0].hide_viewport = members[0].hide_select = False
    bpy.data.libraries.write(output, {collection}, path_remap="ABSOLUTE", fake_user=True)


def answer(path: str, item: str | None = None, output: str = "") -> dict[str, Any]:
    arrays: dict[str, np.ndarray] = {}
    assets = load(path)
    pieces = evaluate(arrays)
    items = find_items(assets, pieces, path.lower().endswith(".fbx"))
    if item is not None:
        items = {item: items[item]} if item in items else {}
        for members, _ in items.values():
            write_item(members, output)
    np.savez(FOLDER / "meshes.npz", **arrays)
    listed = {name: [p for m in shown for p in pieces[m]] for name, (_, shown) in items.items()}
    return {"items": listed}


if __name__ == "__main__":
    (FOLDER / "started").touch()
    for line in sys.stdin:
        try:
            found = answer(**json.loads(line))
        except (OSError, RuntimeError) as problem:  # how Blender refuses a file
            found = {"fault": str(problem).strip().splitlines()[-1].removeprefix("Error: ")}
        (FOLDER / "draft").write_text(json.dumps(found))
        (FOLDER / "draft").replace(FOLDER / "answer.json")
    os._exit(0)  # Blender as a module can hang in its own clean-up
