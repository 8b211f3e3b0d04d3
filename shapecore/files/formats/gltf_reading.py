"""A glTF scene as one mesh, with each part where a viewer shows it before any animation."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from shapecore.files.colors import to_srgb
from shapecore.files.contents import MeshFile, require_within_limits, strip_triangles
from shapecore.files.formats.gltf_accessors import Accessors
from shapecore.files.formats.gltf_schema import INSTANCING, Json, parse_document
from shapecore.files.parse_errors import ParseError
from shapecore.surface import geometry

TRIANGLES, STRIP, FAN = 4, 5, 6
# A node's translation, rotation and scale when it states none.
IDENTITY = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}


@dataclass(frozen=True, eq=False)
class Part:
    """The primitives of one node that share their vertices."""

    node: int
    attributes: dict[str, int]
    morphs: list[tuple[float, int]]  # each morph target's weight, and the accessor of its offsets
    primitives: list[Json]


def read_scene(text: bytes, binary_chunk: bytes, folder: Path) -> MeshFile:
    """The default scene of the JSON in `text`. Raises ParseError or MeshError."""
    document = parse_document(text)
    accessors = Accessors(document, binary_chunk, folder)
    nodes, placements, parts = scene_parts(document, accessors)

    vertices, triangles = [np.empty((0, 3))], [np.empty((0, 3), np.intp)]
    colors, uvs, materials, before = [], [], [np.empty(0, np.intp)], 0
    for part in parts:
        node, points = nodes[part.node], _morphed(part, accessors)
        pieces = [
            primitive_triangles(primitive, accessors, len(points)) for primitive in part.primitives
        ]
        faces = np.concatenate(pieces)
        matrices = placements[part.node] @ instances(node, accessors)
        if "skin" in node and "JOINTS_0" in part.attributes:
            skin = document["skins"][node["skin"]]
            points = _skinned(points, part.attributes, skin, placements, accessors)
            matrices = np.eye(4)[None]
        placed, faces = _placed(points, faces, matrices)
        vertices.append(placed)
        triangles.append(faces + before)
        colors += [_layer(part, "COLOR_0", accessors, np.ones((len(points), 4)))] * len(matrices)
        uvs += [_layer(part, "TEXCOORD_0", accessors, np.zeros((len(points), 2)))] * len(matrices)
        numbers = [primitive.get("material", -1) for primitive in part.primitives]
        materials += [np.repeat(numbers, list(map(len, pieces)))] * len(matrices)
        before += len(placed)

    corners, held = np.concatenate(triangles).ravel(), {n for p in parts for n in p.attributes}
    return MeshFile.from_file_arrays(
        np.concatenate(vertices),
        corners,
        np.full(len(corners) // 3, 3),
        to_srgb(np.concatenate(colors)) if "COLOR_0" in held else None,
        (np.concatenate(uvs) * [1, -1] + [0, 1])[corners] if "TEXCOORD_0" in held else None,
        face_materials=np.concatenate(materials),
    )


def scene_parts(
    document: Json, accessors: Accessors
) -> tuple[list[Json], dict[int, np.ndarray], list[Part]]:
    """All nodes; their world matrices, parents first; and the parts of the default scene."""
    nodes = document.get("nodes") or [{"mesh": i} for i in range(len(document.get("meshes", [])))]
    shown = placements = _placements(nodes, _roots(nodes))
    if len(placements) < len(nodes):
        raise ParseError("a node is its own ancestor")
    if scenes := document.get("scenes"):
        shown = _placements(nodes, scenes[document.get("scene", 0)].get("nodes", []))
    return nodes, placements, _parts(document, nodes, sorted(shown), accessors)


def _roots(nodes: list[Json]) -> list[int]:
    children = {child for node in nodes for child in node.get("children", [])}
    return [number for number in range(len(nodes)) if number not in children]


def _placements(nodes: list[Json], roots: list[int]) -> dict[int, np.ndarray]:
    """The (4, 4) world matrix of each node at or below `roots`."""
    placements, waiting = {}, [(root, np.eye(4)) for root in roots]
    while waiting:
        number, parent = waiting.pop()
        if number in placements:
            raise ParseError(f"node {number} has two parents")
        placements[number] = parent @ node_matrix(node := nodes[number])
        waiting += [(child, placements[number]) for child in node.get("children", [])]
    return placements


def node_matrix(node: Json) -> np.ndarray:
    """(4, 4) from the node's space to its parent's."""
    if "matrix" in node:
        return np.array(node["matrix"], float).reshape(4, 4).T
    return _matrices(1, *(node.get(name, plain) for name, plain in IDENTITY.items()))[0]


def _matrices(count: int, shifts: ArrayLike, turns: ArrayLike, scales: ArrayLike) -> np.ndarray:
    """(count, 4, 4) from translations, quaternions and scales, each one row or `count`."""
    quaternions = np.array(turns, float)
    lengths = geometry.length(quaternions)
    if not (np.isfinite(lengths) & (lengths > 0)).all():
        raise ParseError("a rotation is no unit quaternion")
    matrices = np.tile(np.eye(4), (count, 1, 1))
    rotations = Rotation.from_quat(quaternions).as_matrix()
    matrices[:, :3, :3] = rotations * np.array(scales, float)[..., None, :]
    matrices[:, :3, 3] = shifts
    return matrices


def _instance_attributes(node: Json) -> dict[str, int]:
    return node.get("extensions", {}).get(INSTANCING, {}).get("attributes", {})


def _instance_count(node: Json, accessors: Accessors) -> int:
    return max(map(accessors.count, _instance_attributes(node).values()), default=1)


def instances(node: Json, accessors: Accessors) -> np.ndarray:
    """(copies, 4, 4) where the node draws its mesh, in its own space."""
    if not (given := _instance_attributes(node)):
        return np.eye(4)[None]
    count, rows = _instance_count(node, accessors), []
    for name, plain in IDENTITY.items():
        number = given.get(name.upper())
        rows.append(plain if number is None else accessors.read(number, len(plain), count=count))
    return _matrices(count, *rows)


def _parts(document: Json, nodes: list[Json], shown: list[int], accessors: Accessors) -> list[Part]:
    """What has faces, counted as it is found, since nodes can repeat a mesh without limit."""
    parts: dict[tuple[int, str], Part] = {}
    vertex_count = corner_count = 0
    for node in (number for number in shown if "mesh" in nodes[number]):
        mesh = document["meshes"][nodes[node]["mesh"]]
        weights = nodes[node].get("weights", mesh.get("weights", []))
        copies = _instance_count(nodes[node], accessors)
        for primitive in mesh["primitives"] if copies else []:
            attributes = primitive["attributes"]
            if primitive.get("mode", TRIANGLES) < TRIANGLES or "POSITION" not in attributes:
                continue
            targets = zip(weights, primitive.get("targets", []), strict=False)
            morphs = [
                (w, target["POSITION"]) for w, target in targets if w and "POSITION" in target
            ]
            if (key := (node, str((attributes, morphs)))) not in parts:
                parts[key] = Part(node, attributes, morphs, [])
                vertex_count += copies * accessors.count(attributes["POSITION"])
            parts[key].primitives.append(primitive)
            listed = primitive.get("indices", attributes["POSITION"])
            corner_count += copies * accessors.count(listed)
            require_within_limits(vertex_count, corner_count // 3)
    return list(parts.values())


def _morphed(part: Part, accessors: Accessors) -> np.ndarray:
    points = accessors.read(part.attributes["POSITION"], 3).astype(float)
    for weight, offsets in part.morphs:
        points += float(weight) * accessors.read(offsets, 3, count=len(points))
    return points


def primitive_triangles(primitive: Json, accessors: Accessors, vertex_count: int) -> np.ndarray:
    listed = np.arange(vertex_count)
    if "indices" in primitive:
        listed = accessors.indices(primitive["indices"], 1, vertex_count).ravel()
    if primitive.get("mode") == STRIP:
        return strip_triangles(listed, np.array([len(listed)]))
    if primitive.get("mode") == FAN:
        steps = np.arange(len(listed) - 2)
        return listed[np.c_[steps + 1, steps + 2, 0 * steps]]
    if len(listed) % 3:
        raise ParseError("a list of triangles ends in the middle of one")
    return listed.reshape(-1, 3)


def _placed(
    points: np.ndarray, faces: np.ndarray, matrices: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The vertices and triangles of a copy for each matrix. A mirrored one still faces out."""
    axes = matrices[:, :3, :3].transpose(0, 2, 1)
    placed = points @ axes + matrices[:, None, :3, 3]
    copies = faces + (np.arange(len(matrices)) * len(points))[:, None, None]
    is_mirrored = geometry.dot(geometry.cross(axes[:, 0], axes[:, 1]), axes[:, 2]) < 0
    copies[is_mirrored] = copies[is_mirrored, :, ::-1]
    return placed.reshape(-1, 3), copies.reshape(-1, 3)


def joint_matrices(
    skin: Json, placements: dict[int, np.ndarray], accessors: Accessors
) -> np.ndarray:
    """(joints, 4, 4) what each joint does to the stored vertices."""
    joints = np.array([placements[joint] for joint in skin["joints"]]).reshape(-1, 4, 4)
    if "inverseBindMatrices" in skin:
        inverse_binds = accessors.read(skin["inverseBindMatrices"], 16).reshape(-1, 4, 4)
        if len(inverse_binds) < len(joints):
            raise ParseError("a skin has fewer bind matrices than joints")
        joints = joints @ inverse_binds[: len(joints)].transpose(0, 2, 1)
    return joints


def _skinned(
    points: np.ndarray,
    attributes: dict[str, int],
    skin: Json,
    placements: dict[int, np.ndarray],
    accessors: Accessors,
) -> np.ndarray:
    """The points where their joints put them, which is where props on those joints fit."""
    joints = joint_matrices(skin, placements, accessors)
    rest, posed = np.c_[points, np.ones(len(points))], np.zeros((len(points), 4))
    for name in (name for name in attributes if name.startswith("JOINTS_")):
        if (paired := name.replace("JOINTS", "WEIGHTS")) not in attributes:
            raise ParseError(f"{paired} is missing")
        numbers = accessors.indices(attributes[name], 4, len(joints), len(points))
        weights = accessors.read(attributes[paired], 4, count=len(points))
        for joint, weight in zip(numbers.T, weights.T, strict=True):
            posed += weight[:, None] * np.einsum("ijk,ik->ij", joints[joint], rest)
    return np.where(posed[:, 3:] > 0, posed[:, :3] / posed[:, 3:], points)


def _layer(part: Part, name: str, accessors: Accessors, default: np.ndarray) -> np.ndarray:
    if name in part.attributes:
        count, width = default.shape
        values = accessors.read(part.attributes[name], *range(2, width + 1), count=count)
        default[:, : values.shape[1]] = values
    return default
