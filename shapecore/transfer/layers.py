"""All the layers of a character, carried to its targets in one call."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from shapecore.maps.correspondence import Correspondence, moved
from shapecore.progress import Progress, stage
from shapecore.surface.mesh import Mesh
from shapecore.transfer.beneath import matched_beneath
from shapecore.transfer.binding import resting_target
from shapecore.transfer.garments import worn_offsets
from shapecore.transfer.marks import transfer_edge_marks, transfer_vertex_marks
from shapecore.transfer.normals import CarriedNormals, transfer_normals
from shapecore.transfer.offsets import OffsetTransfer
from shapecore.transfer.packing import PackedOffsets
from shapecore.transfer.skinning import skin_matrices
from shapecore.transfer.weights import Weights, transfer_weights


@dataclass(frozen=True, eq=False)
class Attribute:
    domain: str  # "point", "corner", "face" or "edge"
    values: np.ndarray
    kind: str = ""  # the caller's name for its type
    is_mark: bool = False  # single vertices have it, as with creases, so it is not blended
    arrived: float = 1.0  # of marks and edges, the share that found a place on the target


@dataclass(frozen=True, eq=False)
class CustomNormals:
    pose: np.ndarray  # (vertices, 3) that they belong to
    vectors: np.ndarray  # (corners, 3)


@dataclass(frozen=True, eq=False)
class Layers:
    """What lies on one mesh."""

    rest: np.ndarray  # (vertices, 3) the pose that the offsets belong to
    edges: np.ndarray  # (edges, 2)
    weights: Weights
    attributes: dict[str, Attribute] = field(default_factory=dict)
    offsets: PackedOffsets = field(default_factory=lambda: PackedOffsets(0))  # each (vertices, 3)
    normals: CustomNormals | None = None


@dataclass(frozen=True, eq=False)
class Order:
    """One target, and what it is to receive."""

    found: Correspondence
    source: Layers
    target: Layers  # its offsets are needed only for binding
    bones: np.ndarray  # (source groups,) which of them are
    limit: int = 0  # the most bones on a vertex, unless 0
    fill_doubtful: bool = True
    bind_to: np.ndarray | None = None  # (source groups, 4, 4) what each bone now does to a point
    beneath: Mesh | None = None  # what `source` lies on, if `found.source` is a remeshed copy
    far_side: Correspondence | None = None  # the same target, matched as its mirror image is
    bend: bool = False  # binding may move the target onto the source, and into its rest pose


@dataclass(frozen=True, eq=False)
class Delivery:
    """The source's layers on the target."""

    layers: Layers
    is_exact: bool
    is_copy: bool  # it has the source's rest shape too, so no shape key is baked into it
    own_offsets: PackedOffsets  # the target's, turned into `layers.rest` by binding
    placement: np.ndarray  # (4, 3) how binding moves the target as a whole
    normals: CarriedNormals | None
    far_side: Layers | None  # the weights and offsets that the mirror image would need


def carry_layers(orders: Sequence[Order], progress: Progress | None = None) -> list[Delivery]:
    """What each order's target receives. Raises TransferError for values that are not finite."""
    return [
        _deliver(order, stage(progress, number / len(orders), (number + 1) / len(orders)))
        for number, order in enumerate(orders)
    ]


def _deliver(order: Order, progress: Progress) -> Delivery:
    if order.beneath:
        order = replace(
            order,
            found=matched_beneath(order.found, order.beneath),
            far_side=order.far_side and matched_beneath(order.far_side, order.beneath),
            beneath=None,
        )
    found, source, target, fill = order.found, order.source, order.target, order.fill_doubtful
    progress(0, "Carrying weights")
    weights = transfer_weights(
        found, source.weights, bones=order.bones, limit=order.limit, fill_doubtful=fill
    )
    attributes = _attributes(order, stage(progress, 0.2, 0.5))

    rest, own_offsets, placement = target.rest, target.offsets, np.eye(4, 3)
    if order.bind_to is not None:
        progress(0.5, "Finding the rest pose")
        skin = skin_matrices(weights[:, order.bones], order.bind_to[order.bones])
        resting, posed = found.in_pose(source.rest, rest), found.in_pose(target=rest)
        rest, placement = resting_target(resting, posed, skin, order.bend)
        if own_offsets:
            same = np.arange(len(rest))
            itself = Correspondence.from_vertices(resting.target, moved(found.target, rest), same)
            own_offsets = _offsets(
                OffsetTransfer(itself), own_offsets, len(rest), stage(progress, 0.6, 0.7)
            )

    offsets, is_copy = PackedOffsets(len(rest)), False
    if source.offsets and found.gaps is not None:
        offsets = _offsets(
            worn_offsets(found, source.rest, rest), source.offsets, len(rest), stage(progress, 0.7)
        )
    elif source.offsets:
        carry = OffsetTransfer(found.in_pose(source.rest, rest), fill_doubtful=fill)
        offsets, is_copy = (
            _offsets(carry, source.offsets, len(rest), stage(progress, 0.7)),
            carry.is_copy,
        )
    layers = Layers(rest, target.edges, weights, attributes, offsets)

    normals = far_side = None
    if source.normals:
        normals = transfer_normals(found.in_pose(source.normals.pose, rest), source.normals.vectors)
    if order.far_side and offsets:
        keys_alone = replace(source, attributes={}, normals=None)
        half = Layers(rest, target.edges, target.weights)
        far_order = Order(order.far_side, keys_alone, half, order.bones, fill_doubtful=fill)
        far_side = _deliver(far_order, stage(progress, 1)).layers
    return Delivery(layers, found.exact, is_copy, own_offsets, placement, normals, far_side)


def _attributes(order: Order, progress: Progress) -> dict[str, Attribute]:
    found, edges, carried = order.found, order.target.edges, {}
    for number, (name, layer) in enumerate(order.source.attributes.items()):
        progress(number / len(order.source.attributes), "Carrying UVs and attributes")
        if layer.domain == "edge":
            values, arrived = transfer_edge_marks(found, layer.values, order.source.edges, edges)
        elif layer.is_mark:
            values, arrived = transfer_vertex_marks(found, layer.values, edges)
        else:
            fill, arrived = order.fill_doubtful and not found.exact, 1.0
            values = found.transfer(layer.values, layer.domain, fill_doubtful=fill)  # type: ignore[arg-type]
        carried[name] = replace(layer, values=values, arrived=arrived)
    return carried


def _offsets(
    carry: Callable[[np.ndarray], np.ndarray],
    offsets: PackedOffsets,
    count: int,
    progress: Progress,
) -> PackedOffsets:
    carried = PackedOffsets(count)
    for number, (name, values) in enumerate(offsets.items()):
        progress(number / len(offsets), "Carrying shape keys")
        carried.add(name, carry(values).astype(values.dtype, copy=False))
    return carried
