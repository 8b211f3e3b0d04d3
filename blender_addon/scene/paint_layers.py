"""Which of a mesh's colour attributes are ours to overwrite and remove.

Beside each of our layers lies a hidden checksum of every vertex's colour. It is linear, so an edit
that blends or reorders vertices keeps it true, and only a brush does not. A layer that has been
painted on or renamed is the artist's from then on.
"""

from __future__ import annotations

from itertools import chain, count
from typing import TYPE_CHECKING, Any

from bpy.types import Object

from .storage import forget, store, stored_summary

if TYPE_CHECKING:
    import numpy as np

PAINT, CHECKSUM = "paint", ".shapecore_paint:"
# No stroke in 8-bit steps cancels out under these, and rounding stays well below the tolerance.
CHANNEL_WEIGHTS, TOLERANCE = (1.0, 1.414214, 1.732051, 2.236068), 1e-5


def write_paint(member: Object, name: str, colors: np.ndarray) -> bool:
    """Writes (base vertices, 3) sRGB colours, and says whether their layer became the active one.

    If the artist has taken the name, ours gets a number.
    """
    import numpy as np

    data: Any = member.data
    layers, record = data.color_attributes, _unchanged(data)
    if name not in record["layers"]:
        taken = {*data.attributes.keys(), *member.vertex_groups.keys()}
        names = chain([name], (f"{name}.{number:03}" for number in count(1)))
        free = next(one for one in names if one not in taken)
        record["layers"][name] = layers.new(free, "FLOAT_COLOR", "POINT").name
    ours = record["layers"][name]
    opaque = np.ones((len(colors), 4), np.float32)
    opaque[:, :3] = colors
    layers[ours].data.foreach_set("color_srgb", opaque.ravel())
    sums, attributes = _checksums(layers[ours]), data.attributes
    hidden = attributes.get(CHECKSUM + ours) or attributes.new(CHECKSUM + ours, "FLOAT", "POINT")
    hidden.data.foreach_set("value", sums)
    is_alone = _prefer_artists(data, record)
    if is_alone:
        layers.active_color_name = ours
    store(data, PAINT, record | {"is_alone": is_alone})
    data.update()
    return is_alone


def own_layers(data: Any) -> set[str]:
    """The names of the mesh's colour attributes that are our paint."""
    return _names(_unchanged(data))


def remove_paint(data: Any, unchecked: bool = False, painted: Any = None) -> None:
    """Removes our colours from one mesh, which may be a copy made from the mesh `painted`."""
    if PAINT not in (painted or data).shapecore_records:
        return
    record, layers = _unchanged(painted or data), data.color_attributes
    _prefer_artists(data, record)
    active = layers.active_color_name
    left = [] if unchecked or painted else record["unchecked"]
    doomed = _names(record).difference(left)
    for name in data.attributes.keys():  # noqa: SIM118
        if name in doomed or name.startswith(CHECKSUM):
            data.attributes.remove(data.attributes[name])
    if active in layers:
        layers.active_color_name = active
    forget(data, PAINT)
    if left:
        store(data, PAINT, record | {"layers": {}})
    data.update()


def give_way(data: Any) -> None:
    """Once a painted mesh gains colours of its own, they are what renders and exports."""
    record = stored_summary(data, PAINT, is_alone=bool)
    if record and record["is_alone"] and set(data.color_attributes.keys()) - _names(record):
        store(data, PAINT, record | {"is_alone": _prefer_artists(data, record)})


def _unchanged(data: Any) -> dict[str, Any]:
    """The mesh's record, less the layers that are no longer as we left them."""
    record = stored_summary(data, PAINT, layers=dict, active=str) or {"layers": {}, "active": ""}
    if "unchecked" not in record:  # 0.1.0 kept no checksums
        record |= {"unchecked": list(record["layers"].values()), "layers": {}}
    layers = {role: name for role, name in record["layers"].items() if _is_as_written(data, name)}
    return record | {"layers": layers}


def _names(record: dict[str, Any]) -> set[str]:
    return {*record["layers"].values(), *record["unchecked"]}


def _is_as_written(data: Any, name: str) -> bool:
    from .arrays import read_array

    layer, hidden = data.color_attributes.get(name), data.attributes.get(CHECKSUM + name)
    if not (layer and hidden) or (layer.domain, layer.data_type) != ("POINT", "FLOAT_COLOR"):
        return False
    changes = _checksums(layer) - read_array(hidden.data, "value", "f4")
    return not data.is_editmode and bool((abs(changes) < TOLERANCE).all())


def _checksums(layer: Any) -> np.ndarray:
    """White has 0, which is how Blender fills the two layers at a new vertex."""
    from .arrays import read_array

    return ((1 - read_array(layer.data, "color", "f4", 4)) * CHANNEL_WEIGHTS).sum(1).astype("f4")


def _prefer_artists(data: Any, record: dict[str, Any]) -> bool:
    """Makes the artist's colours active and rendered in place of ours. True if there are none."""
    layers = data.color_attributes
    theirs = [name for name in layers.keys() if name not in _names(record)]  # noqa: SIM118
    choices = layers.active_color_name, record["active"], layers.default_color_name, *theirs
    active = next((name for name in choices if name in theirs), "")
    if layers.default_color_name not in theirs:
        layers.default_color_name = active
    if theirs:
        layers.active_color_name = active
    return not theirs
