"""A glTF scene as one mesh, with each part where a viewer shows it before any animation."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from shapecore.errors import MeshError
from shapecore.files.colors import to_srgb
from shapecore.files.contents import MeshFile, require_within_limits
from shapecore.files.formats.gltf_accessors import Accessors, Json

TRIANGLES, STRIP, FAN = 4, 5, 6


@dataclass(frozen=True, eq=False)
class Part:
    """The primitives of one node that share their vertices."""

    node: int
    attributes: dict[str, int]
    primitives: list[Json]


def read_scene(document: Json, binary_chunk: bytes, folder: Path) -> MeshFile:
    for extension in document.get("extensionsRequired", []):
        if extension.endswith(("mesh_compression", "meshopt_compression")):
            raise MeshError(f"It is compressed with {extension}. Export it without compression.")
    accessors = Accessors(document, binary_chunk, folder)
    nodes = document.get("nodes") or [{"mesh": i} for i in range(len(document.get("meshes", [])))]
    placements = _placements(nodes, _roots(nodes))
    scenes = document.get("scenes")
    shown = _placements(nodes, scenes[document.get("scene", 0)]["nodes"]) if scenes else placements
    parts = _parts(document, nodes, sorted(shown), accessors)

    vertices, triangles, colors, uvs, before = (
        [np.empty((0, 3))],
        [np.empty((0, 3), int)],
        [],
        [],
        0,
    )
    for part in parts:
        points, placement = accessors[part.attributes["POSITION"]], placements[part.node]
        faces = np.concatenate([_triangles(p, accessors, len(points)) for p in part.primitives])
        if "skin" in nodes[part.node] and "JOINTS_0" in part.attributes:
            skin = document["skins"][nodes[part.node]["skin"]]
            vertices.append(_skinned(points, part.attributes, skin, placements, accessors))
        else:
            vertices.append(points @ placement[:3, :3].T + placement[:3, 3])
            faces = faces[:, ::-1] if np.linalg.det(placement) < 0 else faces
        triangles.append(faces + before)
        colors.append(_layer(part, "COLOR_0", accessors, np.ones((len(points), 4))))
        uvs.append(_layer(part, "TEXCOORD_0", accessors, np.zeros((len(points), 2))))
        before += len(points)

    corners, held = np.concatenate(triangles).ravel(), {n for p in parts for n in p.attributes}
    return MeshFile.from_file_arrays(
        np.concatenate(vertices),
        corners,
        np.full(len(corners) // 3, 3),
        to_srgb(np.concatenate(colors)) if "COLOR_0" in held else None,
        (np.concatenate(uvs) * [1, -1] + [0, 1])[corners] if "TEXCOORD_0" in held else None,
    )


def _roots(nodes: list[Json]) -> list[int]:
    children = {child for node in nodes for child in node.get("children", [])}
    return [number for number in range(len(nodes)) if number not in children]


def _placements(nodes: list[Json], roots: list[int]) -> dict[int, np.ndarray]:
    """The (4, 4) world matrix of each node at or below `roots`."""
    placements, waiting = {}, [(root, np.eye(4)) for root in roots]
    while waiting:
        number, parent = waiting.pop()
        if number in placements:
            raise ValueError(f"node {number} has two parents")
        placements[number] = parent @ _local_matrix(nodes[number])
        waiting += [(child, placements[number]) for child in nodes[number].get("children", [])]
    return placements


def _local_matrix(node: Json) -> np.ndarray:
    if "matrix" in node:
        return np.array(node["matrix"], float).reshape(4, 4).T
    matrix = np.eye(4)
    rotation = Rotation.from_quat(node.get("rotation", [0, 0, 0, 1]))
    matrix[:3, :3] = rotation.as_matrix() * node.get("scale", 1)
    matrix[:3, 3] = node.get("translation", 0)
    return matrix


def _parts(document: Json, nodes: list[Json], shown: list[int], accessors: Accessors) -> list[Part]:
    """What has faces, counted as it is found, since nodes can repeat a mesh without limit."""
    parts: dict[tuple[int, str], Part] = {}
    vertex_count = corner_count = 0
    for node in (number for number in shown if "mesh" in nodes[number]):
        for primitive in document["meshes"][nodes[node]["mesh"]]["primitives"]:
            attributes = primitive["attributes"]
            if primitive.get("mode", TRIANGLES) >= TRIANGLES and "POSITION" in attributes:
                if (key := (node, str(attributes))) not in parts:
                    parts[key] = Part(node, attributes, [])
                    vertex_count += accessors.count(attributes["POSITION"])
                parts[key].primitives.append(primitive)
                corner_count += accessors.count(primitive.get("indices", attributes["POSITION"]))
                require_within_limits(vertex_count, corner_count // 3)
    return list(parts.values())


def _triangles(primitive: Json, accessors: Accessors, vertex_count: int) -> np.ndarray:
    listed = np.arange(vertex_count)
    if "indices" in primitive:
        listed = accessors[primitive["indices"]].ravel().astype(int)
        if ((listed < 0) | (listed >= vertex_count)).any():
            raise ValueError("a face uses a vertex that its part does not have")
    steps = np.arange(len(listed) - 2)
    if primitive.get("mode") == STRIP:
        return listed[np.c_[steps, steps + 1 + steps % 2, steps + 2 - steps % 2]]
    if primitive.get("mode") == FAN:
        return listed[np.c_[steps + 1, steps + 2, 0 * steps]]
    return listed.reshape(-1, 3)


def _skinned(
    points: np.ndarray,
    attributes: dict[str, int],
    skin: Json,
    placements: dict[int, np.ndarray],
    accessors: Accessors,
) -> np.ndarray:
    """The points where their joints put them, which is where props on those joints fit."""
    joints = np.array([placements[joint] for joint in skin["joints"]])
    if "inverseBindMatrices" in skin:
        inverse_binds = accessors[skin["inverseBindMatrices"]].reshape(-1, 4, 4)
        joints = joints @ inverse_binds[: len(joints)].transpose(0, 2, 1)
    rest, posed = np.c_[points, np.ones(len(points))], np.zeros((len(points), 4))
    for name in (name for name in attributes if name.startswith("JOINTS_")):
        weights = accessors[attributes[name.replace("JOINTS", "WEIGHTS")]]
        for joint, weight in zip(accessors[attributes[name]].T, weights.T, strict=True):
            posed += weight[:, None] * np.einsum("ijk,ik->ij", joints[joint], rest)
    return np.where(posed[:, 3:] > 0, posed[:, :3] / posed[:, 3:], points)


def _layer(part: Part, name: str, accessors: Accessors, default: np.ndarray) -> np.ndarray:
    if name in part.attributes:
        values = accessors[part.attributes[name]]
        default[:, : values.shape[1]] = values
    return default
