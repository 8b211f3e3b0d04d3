"""Points the drivers of a refitted garment's shape keys at its new wearer."""

from typing import Any

from ..layers.rigs import rig_of
from ..shapes import Shape


def follow_wearer(garment: Any, source: Shape, wearer: Shape) -> bool:
    """Whether none reads the source any more. One does if the wearer lacks its bone or key."""
    keys = garment.data.shape_keys
    curves = keys.animation_data.drivers if keys and keys.animation_data else ()
    variables = (variable for curve in curves for variable in curve.driver.variables)
    theirs, ours, is_free = _blocks(source), _blocks(wearer), True
    for target in (one for variable in variables for one in variable.targets if one.id in theirs):
        if block := next((one for one in ours if _can_stand_in(one, target)), None):
            target.id = block
        else:
            is_free = False
    return is_free


def _blocks(shape: Shape) -> list[Any]:
    """Its meshes and armatures, with their data and shape keys."""
    meshes: list[Any] = [part.object for part in shape.parts]
    objects = [*meshes, *filter(None, map(rig_of, meshes))]
    keys = filter(None, (one.data.shape_keys for one in meshes))
    return [*objects, *(one.data for one in objects), *keys]


def _can_stand_in(block: Any, target: Any) -> bool:
    if type(block) is not type(target.id):
        return False
    if block.id_type == "OBJECT" and block.type != target.id.type:
        return False
    pose = getattr(block, "pose", None)
    if pose and target.bone_target and target.bone_target not in pose.bones:
        return False
    try:
        block.path_resolve(target.data_path or "name")
    except ValueError:
        return False
    return True
