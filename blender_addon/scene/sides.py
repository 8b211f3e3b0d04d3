"""The base meshes of a shape as one mesh with two sides, and its layers across all its objects."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.sparse import vstack

from shapecore import Mesh, TransferError
from shapecore.addon_api import Weights, leftness_of, side_of, twin_name

from .arrays import read_array, read_faces, transformed
from .landmark_tags import read_spots
from .layers import groups, keys
from .layers.attributes import active_names, read_edges, read_values
from .layers.mirrors import has_mirror
from .layers.outcome import Outcome
from .layers.receiver import Receiver, take_over_mesh
from .layers.target import Rows, require_writable, spans
from .shapes import Shape


@dataclass(frozen=True, eq=False)
class Piece:
    object: Any
    rows: Rows
    matrix: np.ndarray  # (4, 4) into the axes of the shape's first object


class Body:
    """The meshes as Edit Mode has them at their basis, so no armature or shape key poses them."""

    def __init__(self, shape: Shape) -> None:
        require_writable(shape)
        inverse = np.linalg.pinv(shape.parts[0].matrix)
        self.shape = shape
        self.pieces = [
            Piece(part.object, rows, inverse @ part.matrix) for part, rows in spans(shape)
        ]
        if any(has_mirror(piece.object) for piece in self.pieces):
            raise TransferError(
                f"'{shape.name}' gets its other side from a Mirror modifier. Apply that first."
            )
        self.mesh = Mesh.join(
            [
                Mesh.from_corners(
                    transformed(keys.read_basis(piece.object), piece.matrix),
                    *read_faces(piece.object.data),
                )
                for piece in self.pieces
            ]
        )
        self.landmarks = {
            name: piece.rows["point"].start + spot.vertex
            for piece in self.pieces
            for name, spot in read_spots(piece.object.data).items()
        }

    @cached_property
    def group_names(self) -> list[str]:
        names = (group.name for piece in self.pieces for group in piece.object.vertex_groups)
        return list(dict.fromkeys(names))

    def weights(self) -> Weights:
        """(vertices, `group_names`)."""
        blocks = []
        for piece in self.pieces:
            own = piece.object.vertex_groups.keys()
            weights = groups.read_weights(piece.object.data, len(own))
            blocks.append(groups.renamed(weights, own, self.group_names))
        return Weights(vstack(blocks))

    def leftness(self) -> np.ndarray:
        """Where the names of groups and landmarks say that the left is."""
        leftness = np.zeros(len(self.mesh.vertices))
        if any(map(side_of, self.group_names)):
            leftness += leftness_of(self.weights(), self.group_names)
        for name, vertex in self.landmarks.items():
            leftness[vertex] += side_of(name)
        return leftness

    def write_weights(self, weights: Weights, names: list[str]) -> Outcome:
        """Each object gets the groups that it has, and those that it now needs."""
        outcome, options = Outcome(), SimpleNamespace(replace=True, mask="", limit=0)
        for piece in self.pieces:
            own = weights[piece.rows["point"]]
            chosen = groups.used_groups(own, names) | set(piece.object.vertex_groups.keys())
            take_over_mesh(piece.object)
            receiver = Receiver(
                piece.object, self.mesh, np.ones(own.shape[0]), True, options, outcome
            )
            groups.write_groups(receiver, own, names, chosen, bones=set())
            piece.object.data.update()
        return outcome

    def key_blocks(self, name: str) -> list[Any]:
        """Each object's shape key of that name, or None."""
        return [
            next((key for key in keys.shape_keys(piece.object) if key.name == name), None)
            for piece in self.pieces
        ]

    def offsets(self, name: str) -> np.ndarray:
        """(vertices, 3) what the key adds to the one that it is relative to."""
        offsets = np.zeros(self.mesh.vertices.shape)
        for piece, key in zip(self.pieces, self.key_blocks(name), strict=True):
            if key:
                own = keys.read_key(key) - keys.read_key(key.relative_key)
                offsets[piece.rows["point"]] = own @ piece.matrix[:3, :3].T
        return offsets

    def write_key(self, name: str, offsets: np.ndarray, like: str) -> None:
        """Overwrites the key, or adds it, set up `like` another but for its own side."""
        model = next(filter(None, self.key_blocks(like)))
        group, parent = model.vertex_group, model.relative_key.name
        if name == twin_name(like):
            group, parent = twin_name(group) or group, twin_name(parent) or parent
        for piece, key in zip(self.pieces, self.key_blocks(name), strict=True):
            member, own = piece.object, offsets[piece.rows["point"]]
            if not (key or own.any() or len(self.pieces) == 1):
                continue
            take_over_mesh(member)
            block = member.data.shape_keys.key_blocks[name] if key else keys.add_key(member, name)
            if not key:
                keys.copy_settings(model, block)
                blocks = block.id_data.key_blocks
                block.relative_key = blocks.get(parent, block.relative_key)
                block.vertex_group = group if group in member.vertex_groups else model.vertex_group
            own = own @ np.linalg.pinv(piece.matrix[:3, :3]).T
            keys.write_key(block, keys.read_key(block.relative_key) + own)
            member.data.update()

    def color_layers(self, name: str) -> list[Any]:
        """Each object's color attribute of that name, or else of the active one's; or None."""
        meshes = [piece.object.data for piece in self.pieces]
        name = name or next(filter(None, (active_names(data)["color"] for data in meshes)), "")
        layers = [data.color_attributes.get(name) for data in meshes]
        if len({layer.domain for layer in layers if layer}) != 1:
            raise TransferError(
                f"Choose a color attribute that '{self.shape.name}' has, on the same domain in "
                "all its objects."
            )
        return layers

    def change_colors(self, name: str, change: Callable[..., np.ndarray]) -> str:
        """Passes those colours and their `domain` through `change`, and returns their name."""
        layers = self.color_layers(name)
        name, domain = next((one.name, one.domain.lower()) for one in layers if one)
        colors = np.ones((self.pieces[-1].rows[domain].stop, 4), np.float32)
        painted = [(piece, one) for piece, one in zip(self.pieces, layers, strict=True) if one]
        for piece, layer in painted:
            colors[piece.rows[domain]] = read_values(layer)
        colors = change(colors, domain=domain)
        for piece, _ in painted:
            take_over_mesh(piece.object)
            layer = piece.object.data.color_attributes[name]
            layer.data.foreach_set("color", colors[piece.rows[domain]].ravel())
            piece.object.data.update()
        return name

    def selection(self) -> np.ndarray:
        """(vertices,) whether each is selected."""
        return np.concatenate(
            [read_array(p.object.data.vertices, "select", bool) for p in self.pieces]
        )

    def select(self, is_selected: np.ndarray) -> None:
        """These vertices unless they are hidden, with the edges and faces between them."""
        for piece in self.pieces:
            data = piece.object.data
            chosen = is_selected[piece.rows["point"]] & ~read_array(data.vertices, "hide", bool)
            corner_vertices, sizes = read_faces(data)
            faces = np.minimum.reduceat(chosen[corner_vertices], np.cumsum(sizes) - sizes)
            data.vertices.foreach_set("select", chosen)
            data.edges.foreach_set("select", chosen[read_edges(data)].all(axis=1))
            data.polygons.foreach_set("select", faces)
            data.update()
