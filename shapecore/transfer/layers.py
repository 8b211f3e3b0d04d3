"""All the layers of a character, carried to its targets in one call."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from shapecore.maps.correspondence import Correspondence, moved
from shapecore.maps.shared_faces import twin_edges
from shapecore.progress import Progress, stage
from shapecore.transfer.binding import resting_target
from shapecore.transfer.offsets import OffsetTransfer
from shapecore.transfer.placement import Placement
from shapecore.transfer.skinning import skin_matrices
from shapecore.transfer.weights import Weights, transfer_weights


@dataclass(frozen=True, eq=False)
class Attribute:
    domain: str  # "point", "corner", "face" or "edge"
    values: np.ndarray
    kind: str = ""  # the caller's name for its type


@dataclass(frozen=True, eq=False)
class Layers:
    """What lies on one mesh."""

    rest: np.ndarray  # (vertices, 3) the pose that the offsets belong to
    edges: np.ndarray  # (edges, 2)
    weights: Weights
    attributes: dict[str, Attribute] = field(default_factory=dict)
    offsets: dict[str, np.ndarray] = field(default_factory=dict)  # each (vertices, 3)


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


@dataclass(frozen=True, eq=False)
class Delivery:
    """The source's layers on the target. Those on edges arrive only if the match is exact."""

    layers: Layers
    is_exact: bool
    is_copy: bool  # it has the source's rest shape too, so no shape key is baked into it
    own_offsets: dict[str, np.ndarray]  # the target's, turned into `layers.rest` by binding
    placement: Placement  # how binding moves the target as a whole


def carry_layers(orders: Sequence[Order], progress: Progress | None = None) -> list[Delivery]:
    return [
        _deliver(order, stage(progress, number / len(orders), (number + 1) / len(orders)))
        for number, order in enumerate(orders)
    ]


def _deliver(order: Order, progress: Progress) -> Delivery:
    found, source, target, fill = order.found, order.source, order.target, order.fill_doubtful
    progress(0, "Carrying weights")
    weights = transfer_weights(
        found, source.weights, bones=order.bones, limit=order.limit, fill_doubtful=fill
    )
    attributes = _attributes(order, stage(progress, 0.2, 0.5))

    rest, own_offsets, placement = target.rest, target.offsets, Placement()
    if order.bind_to is not None:
        progress(0.5, "Finding the rest pose")
        skin = skin_matrices(weights[:, order.bones], order.bind_to[order.bones])
        resting, posed = found.in_pose(source.rest, rest), found.in_pose(target=rest)
        rest, placement = resting_target(resting, posed, skin)
        if own_offsets:
            same = np.arange(len(rest))
            itself = Correspondence.from_vertices(resting.target, moved(found.target, rest), same)
            own_offsets = _offsets(OffsetTransfer(itself), own_offsets, stage(progress, 0.6, 0.7))

    offsets, is_copy = {}, False
    if source.offsets:
        carry = OffsetTransfer(found.in_pose(source.rest, rest), fill_doubtful=fill)
        offsets, is_copy = _offsets(carry, source.offsets, stage(progress, 0.7)), carry.is_copy
    layers = Layers(rest, target.edges, weights, attributes, offsets)
    return Delivery(layers, found.exact, is_copy, own_offsets, placement)


def _attributes(order: Order, progress: Progress) -> dict[str, Attribute]:
    found, carried = order.found, {}
    for number, (name, layer) in enumerate(order.source.attributes.items()):
        progress(number / len(order.source.attributes), "Carrying UVs and attributes")
        if layer.domain != "edge":
            fill = order.fill_doubtful and not found.exact
            values = found.transfer(layer.values, layer.domain, fill_doubtful=fill)  # type: ignore[arg-type]
        elif found.exact and len(layer.values):
            rows = twin_edges(order.source.edges, order.target.edges, found.overlay.twin_vertices)
            values = layer.values[rows]
            values[rows < 0] = 0
        else:
            continue
        carried[name] = replace(layer, values=values)
    return carried


def _offsets(
    carry: OffsetTransfer, offsets: dict[str, np.ndarray], progress: Progress
) -> dict[str, np.ndarray]:
    carried = {}
    for number, (name, values) in enumerate(offsets.items()):
        progress(number / len(offsets), "Carrying shape keys")
        carried[name] = carry(values).astype(values.dtype)
    return carried
