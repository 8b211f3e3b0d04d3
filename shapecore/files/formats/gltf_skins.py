"""The joints and skin weights of a glTF scene: reading them, and giving a scene new ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.sparse

from shapecore.files.formats.gltf_accessors import Accessors
from shapecore.files.formats.gltf_reading import (
    Part,
    instances,
    joint_matrices,
    primitive_triangles,
    scene_parts,
)
from shapecore.files.formats.gltf_schema import COMPONENTS, WIDTHS, Json, check, parse_document
from shapecore.files.formats.gltf_writing import FLOAT, INDEX_BUFFER, UNSIGNED, VERTEX_BUFFER
from shapecore.linear import cofactors, determinants
from shapecore.surface import geometry

SHORT = 5123


class Scene:
    """A glTF file, with the vertices of `read_scene` in their order. Raises ParseError."""

    def __init__(self, text: bytes, binary_chunk: bytes, folder: Path) -> None:
        self.document, self.folder = parse_document(text), folder
        check(self.document, {"nodes": [{"name": str}]}, "glTF", self.document)
        self.accessors = Accessors(self.document, binary_chunk, folder)
        self.nodes, self.placements, self.parts = scene_parts(self.document, self.accessors)
        self.parents = np.full(len(self.nodes), -1)
        for number, node in enumerate(self.nodes):
            self.parents[node.get("children", [])] = number

    def joints(self) -> list[int]:
        """The nodes that the shown skins name."""
        skins = {self.nodes[part.node].get("skin") for part in self.parts} - {None}
        return sorted({joint for skin in skins for joint in self.document["skins"][skin]["joints"]})

    def carrier(self, node: int, joints: list[int]) -> int:
        """The place in `joints` of the nearest at or above `node`, or -1."""
        while node >= 0 and node not in joints:
            node = self.parents[node]
        return joints.index(node) if node >= 0 else -1

    def weights(self, joints: list[int]) -> scipy.sparse.csr_matrix:
        """(vertices, joints). A part that is parented to a joint has that joint's full weight."""
        tables = []
        for part, _ in self.copies():
            count = self.accessors.count(part.attributes["POSITION"])
            if self._is_skinned(part):
                own = self.document["skins"][self.nodes[part.node]["skin"]]["joints"]
                numbers, shares = self._influences(part, len(own))
                columns = np.searchsorted(joints, own)[numbers]
            else:
                carrier = self.carrier(part.node, joints)
                columns, shares = (
                    np.full((count, 1), max(carrier, 0)),
                    np.full((count, 1), carrier >= 0),
                )
            layout = 1.0 * shares.ravel(), columns.ravel(), shares.shape[1] * np.arange(count + 1)
            tables.append(scipy.sparse.csr_matrix(layout, (count, len(joints))))
        table = scipy.sparse.vstack(tables, format="csr")
        table.sum_duplicates()
        return table

    def copies(self) -> Iterator[tuple[Part, np.ndarray]]:
        """Each drawing of a part, and what places it: (1, 4, 4), or one matrix for each vertex."""
        for part in self.parts:
            node = self.nodes[part.node]
            if self._is_skinned(part):
                skin = self.document["skins"][node["skin"]]
                joints = joint_matrices(skin, self.placements, self.accessors)
                numbers, shares = self._influences(part, len(joints))
                blends = np.einsum("vk,vkij->vij", shares, joints[numbers])
                totals = blends[:, 3:, 3:]
                yield part, np.where(totals > 0, blends / (totals + 1e-300), np.eye(4))
            else:
                for matrix in self.placements[part.node] @ instances(node, self.accessors):
                    yield part, matrix[None]

    def _is_skinned(self, part: Part) -> bool:
        return "skin" in self.nodes[part.node] and "JOINTS_0" in part.attributes

    def _influences(self, part: Part, joints: int) -> tuple[np.ndarray, np.ndarray]:
        given = part.attributes
        names = [name for name in given if name.startswith("JOINTS_")]
        numbers = [self.accessors.indices(given[name], 4, joints) for name in names]
        shares = [
            self.accessors.read(given[name.replace("JOINTS", "WEIGHTS")], 4) for name in names
        ]
        return np.hstack(numbers), np.hstack(shares)


@dataclass(frozen=True, eq=False)
class Builder:
    """A document, and the one buffer that it is growing."""

    document: Json
    buffer: bytearray

    def view(self, data: bytes | memoryview, settings: Json) -> int:
        self.buffer.extend(bytes(-len(self.buffer) % 4))
        place = {"buffer": 0, "byteOffset": len(self.buffer), "byteLength": len(data)}
        self.buffer.extend(data)
        return self.add("bufferViews", settings | place)

    def accessor(self, rows: np.ndarray, component: int = FLOAT, target: int = 0) -> int:
        rows = rows.reshape(len(rows), -1).astype(COMPONENTS[component])
        kind = next(name for name, width in WIDTHS.items() if width == rows.shape[1])
        view = self.view(rows.tobytes(), {"target": target} if target else {})
        bounds = {"min": rows.min(axis=0).tolist(), "max": rows.max(axis=0).tolist()}
        described = {
            "bufferView": view,
            "componentType": component,
            "count": len(rows),
            "type": kind,
        }
        return self.add("accessors", described | bounds)

    def add(self, kind: str, item: Json) -> int:
        self.document.setdefault(kind, []).append(item)
        return len(self.document[kind]) - 1


def with_skin(scene: Scene, weights: scipy.sparse.csr_matrix | None) -> Builder:
    """The scene's meshes where they are shown, each on a node of skin 0, which is yet to be added.

    Their materials, normals, morph targets and other attributes stay. All other nodes are dropped.
    Without `weights` they get no skin.
    """
    dropped = ("nodes", "meshes", "skins", "animations", "scenes", "cameras", "bufferViews")
    document = {name: one for name, one in scene.document.items() if name not in dropped}
    document["accessors"] = list(document["accessors"])
    built, first = Builder(document, bytearray()), 0
    for number, view in enumerate(scene.document.get("bufferViews", [])):
        built.view(scene.accessors.bytes_of(number), view)
    nodes: dict[int, int] = {}
    for part, matrices in scene.copies():
        count, node = scene.accessors.count(part.attributes["POSITION"]), scene.nodes[part.node]
        kept = {
            k: v for k, v in part.attributes.items() if not k.startswith(("JOINTS_", "WEIGHTS_"))
        }
        attributes = _placed(scene, built, kept, matrices, is_offset=False)
        if weights is not None:
            attributes |= _influences(built, weights[first : first + count])
        first += count
        if part.node not in nodes:
            mesh = scene.document["meshes"][node["mesh"]] | {"primitives": []}
            own = {name: node[name] for name in ("name", "weights", "extras") if name in node}
            nodes[part.node] = built.add("meshes", mesh)
            skin = {} if weights is None else {"skin": 0}
            built.add("nodes", own | skin | {"mesh": nodes[part.node]})
        for primitive in part.primitives:
            changes: Json = {"attributes": attributes}
            if targets := primitive.get("targets"):
                changes["targets"] = [_placed(scene, built, one, matrices, True) for one in targets]
            if len(matrices) == 1 and determinants(matrices[0, :3, :3]) < 0:
                turned = primitive_triangles(primitive, scene.accessors, count)[:, ::-1].reshape(-1)
                changes |= {"indices": built.accessor(turned, UNSIGNED, INDEX_BUFFER), "mode": 4}
            document["meshes"][nodes[part.node]]["primitives"].append(primitive | changes)
    return built


def _placed(
    scene: Scene, built: Builder, attributes: dict[str, int], matrices: np.ndarray, is_offset: bool
) -> dict[str, int]:
    """The attributes of a primitive or of a morph target, with those in space moved."""
    if np.allclose(matrices, np.eye(4), atol=1e-6):
        return dict(attributes)
    placed, linear = dict(attributes), matrices[:, :3, :3]
    volumes = determinants(linear)[:, None, None]
    turning = linear / (np.cbrt(np.abs(volumes)) + 1e-300)
    ways = {"POSITION": linear, "NORMAL": cofactors(turning) * np.sign(volumes), "TANGENT": turning}
    for name in ways.keys() & attributes.keys():
        rows = scene.accessors.read(attributes[name], 3, 4).astype(float)
        rows[:, :3] = np.einsum("...ij,...j->...i", ways[name], rows[:, :3])
        rows[:, 3:] *= np.sign(volumes[:, 0])
        if not is_offset and name == "POSITION":
            rows += matrices[:, :3, 3]
        elif not is_offset:
            rows[:, :3] = geometry.unit(rows[:, :3])
        placed[name] = built.accessor(rows, FLOAT, VERTEX_BUFFER)
    return placed


def _influences(built: Builder, weights: scipy.sparse.csr_matrix) -> dict[str, int]:
    """The strongest four of each vertex as the first set, the next four as the second..."""
    counts = weights.getnnz(axis=1)
    rows = np.repeat(np.arange(len(counts)), counts)
    order, ranks = np.lexsort((-weights.data, rows)), np.arange(len(rows)) - weights.indptr[rows]
    joints, shares = np.zeros((2, len(counts), 4 * -(-max(counts.max(), 1) // 4)))
    joints[rows, ranks], shares[rows, ranks] = weights.indices[order], weights.data[order]
    return {
        f"{name}_{number}": built.accessor(table[:, 4 * number :][:, :4], component, VERTEX_BUFFER)
        for number in range(joints.shape[1] // 4)
        for name, table, component in (("JOINTS", joints, SHORT), ("WEIGHTS", shares, FLOAT))
    }
