"""Where a material reads the mesh's UVs and colours, and copies that read them elsewhere."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import bpy
from mathutils import Matrix

Place = tuple[str, ...]
"""A node's name, after those of the group nodes that it is inside."""

OUTPUTS = {"OUTPUT_MATERIAL", "GROUP_OUTPUT"}
# The property in which each kind of node names its layer. Empty means the one that renders.
LAYER_NAMES = {
    "ATTRIBUTE": "attribute_name",
    "NORMAL_MAP": "uv_map",
    "TANGENT": "uv_map",
    "UVMAP": "uv_map",
    "VERTEX_COLOR": "layer_name",
}


@dataclass(frozen=True, eq=False)
class Use:
    """A node that the material's look depends on."""

    place: Place
    node: Any
    socket: str  # its output
    role: tuple[str, ...]  # the inputs on its way out, such as ("Surface", "Base Color")


@dataclass(frozen=True, eq=False)
class Lookup:
    """How an image node finds its pixel."""

    uv_map: str
    matrix: Matrix


def uses(material: Any, skipping: Collection[Place] = ()) -> list[Use]:
    """All that reaches the output, but for the nodes to skip and what reaches it only by them."""
    seen: set[tuple[Place, str]] = set()

    def inside(tree: Any, group: Place, role: tuple[str, ...]) -> Iterator[Use]:
        for node in tree.nodes if tree else ():
            if node.type in OUTPUTS:
                yield from behind(node, group, role)

    def behind(node: Any, group: Place, role: tuple[str, ...]) -> Iterator[Use]:
        for socket in node.inputs:
            if not (origin := _origin(socket)):
                continue
            use = Use((*group, origin.node.name), origin.node, origin.name, (*role, socket.name))
            if use.place not in skipping and (use.place, use.socket) not in seen:
                seen.add((use.place, use.socket))
                yield use
                yield from behind(use.node, group, use.role)
                if use.node.type == "GROUP":
                    yield from inside(use.node.node_tree, use.place, use.role)

    return list(inside(material and material.node_tree, (), ()))


def uv_map_of(use: Use, uv_maps: Collection[str]) -> str | None:
    """The UV map that the node itself reads: "" for the one that renders, None if it reads none."""
    node = use.node
    if node.type == "TEX_IMAGE":
        return "" if node.image and not _origin(node.inputs["Vector"]) else None
    if node.type == "TEX_COORD":
        return "" if use.socket == "UV" else None
    if node.type == "ATTRIBUTE":
        return node.attribute_name if node.attribute_name in uv_maps else None
    is_tangent = (
        getattr(node, "space", "") == "TANGENT" or getattr(node, "direction_type", "") == "UV_MAP"
    )
    if node.type == "UVMAP" or (node.type in LAYER_NAMES and is_tangent):
        return node.uv_map if node.uv_map in uv_maps else ""
    return None


def colors_of(use: Use, colors: Collection[str]) -> str | None:
    """Like `uv_map_of`, for colour attributes."""
    if use.node.type not in ("VERTEX_COLOR", "ATTRIBUTE"):
        return None
    name = getattr(use.node, LAYER_NAMES[use.node.type])
    return name if name in colors or (not name and use.node.type == "VERTEX_COLOR") else None


def lookup_of(use: Use, uv_maps: Collection[str]) -> Lookup | None:
    """None unless it is an image that is read by UVs, through fixed Mapping nodes at most."""
    node = use.node
    if node.type != "TEX_IMAGE" or not node.image or node.projection != "FLAT":
        return None
    own = node.texture_mapping
    if any(own.translation) or any(own.rotation) or own.scale[:] != (1, 1, 1):
        return None
    matrix, origin = Matrix.Identity(4), _origin(node.inputs["Vector"])
    if not origin:
        return Lookup("", matrix)
    while (
        origin and origin.node.type == "MAPPING" and origin.node.vector_type in ("POINT", "TEXTURE")
    ):
        vector, *settings = origin.node.inputs
        if any(map(_origin, settings)):
            return None
        step = Matrix.LocRotScale(*(setting.default_value for setting in settings))
        matrix @= step if origin.node.vector_type == "POINT" else step.inverted_safe()
        origin = _origin(vector)
    is_coordinate = origin and origin.node.type in ("TEX_COORD", "UVMAP", "ATTRIBUTE")
    name = uv_map_of(Use((), origin.node, origin.name, ()), uv_maps) if is_coordinate else None
    return None if name is None else Lookup(name, matrix)


def normal_maps_of(image: Use, all_uses: list[Use]) -> list[Use]:
    """The tangent-space Normal Map nodes that take the image's colour as it is."""
    return [
        use
        for use in all_uses
        if use.node.type == "NORMAL_MAP"
        and (use.node.space, getattr(use.node, "convention", "OPENGL")) == ("TANGENT", "OPENGL")
        and getattr(_origin(use.node.inputs["Color"]), "node", None) == image.node
    ]


def rewired_copy(
    material: Any,
    name: str,
    images: Mapping[Place, Any],
    turned: Collection[Place],
    uv_maps: Collection[str],
    carried_name: Callable[[str], str | None],
) -> Any:
    """A copy in which the nodes of `images` show those by the UVs that render.

    The `turned` Normal Map nodes take those UVs too. All else reads each of the source's `uv_maps`
    under the name that `carried_name` gives, unless that is None.
    """
    copy = material.copy()
    copy.name = name
    trees: dict[Place, Any] = {(): copy.node_tree}

    def own_tree(group: Place) -> Any:
        if group not in trees:
            holder = own_tree(group[:-1]).nodes[group[-1]]
            trees[group] = holder.node_tree = holder.node_tree.copy()
        return trees[group]

    for use in uses(material, skipping=images):
        read = uv_map_of(use, uv_maps)
        if (
            read is not None
            and (uv_map := "" if use.place in turned else carried_name(read)) is not None
        ):
            tree = own_tree(use.place[:-1])
            _read_uv_map(tree, tree.nodes[use.place[-1]], uv_map)
    for place in {use.place for use in uses(material)}.intersection(images):
        tree = own_tree(place[:-1])
        _show_image(tree, tree.nodes[place[-1]], images[place])
    return copy


def color_material(name: str, image: Any) -> Any:
    """A plain material that shows the image."""
    material: Any = bpy.data.materials.new(name)
    if material.node_tree is None:  # before Blender 5
        material.use_nodes = True
    tree = material.node_tree
    shader = next(node for node in tree.nodes if node.type == "BSDF_PRINCIPLED")
    reader = _beside(tree, shader, "ShaderNodeTexImage")
    reader.image = image
    tree.links.new(reader.outputs["Color"], shader.inputs["Base Color"])
    return material


def _origin(socket: Any) -> Any:
    """The output that feeds an input, past any reroutes, or None."""
    link = next((one for one in socket.links if one.is_valid and not one.is_muted), None)
    if link and link.from_node.type == "REROUTE":
        return _origin(link.from_node.inputs[0])
    return link and link.from_socket


def _read_uv_map(tree: Any, node: Any, name: str) -> None:
    if node.type in LAYER_NAMES:
        setattr(node, LAYER_NAMES[node.type], name)
        return
    reader = _beside(tree, node, "ShaderNodeUVMap")
    reader.uv_map = name
    is_image = node.type == "TEX_IMAGE"
    for socket in [node.inputs["Vector"]] if is_image else _takers(node.outputs["UV"]):
        tree.links.new(reader.outputs["UV"], socket)


def _show_image(tree: Any, node: Any, image: Any) -> None:
    if node.type != "TEX_IMAGE":
        colors, node = node, _beside(tree, node, "ShaderNodeTexImage")
        for output in colors.outputs:
            for socket in _takers(output):
                tree.links.new(node.outputs["Alpha" if output.name == "Alpha" else "Color"], socket)
        tree.nodes.remove(colors)
    node.image, node.extension = image, "REPEAT"
    for link in node.inputs["Vector"].links:
        tree.links.remove(link)


def _takers(output: Any) -> list[Any]:
    return [link.to_socket for link in output.links]


def _beside(tree: Any, node: Any, kind: str) -> Any:
    added = tree.nodes.new(kind)
    added.parent = node.parent
    added.location = node.location.x - added.width - 40, node.location.y
    return added
