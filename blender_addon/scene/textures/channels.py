"""Which images are to be baked. Nodes that play one role in their materials share an image."""

from dataclasses import dataclass, field
from functools import cache
from itertools import count
from typing import Any

import numpy as np

from shapecore import Texture, VertexColors
from shapecore.addon_api import to_srgb

from ..layers.attributes import MATERIAL
from ..layers.source import Source
from . import nodes
from .nodes import Place, Use
from .pixels import Encoding, encoding_of, read_image

WRAPS: Any = {"REPEAT": "repeat", "EXTEND": "extend", "MIRROR": "mirror", "CLIP": "clip"}


@dataclass(eq=False)
class Channel:
    """One image to be baked. By the source's slot: what goes into it, and which nodes show it."""

    name: str
    encoding: Encoding
    parts: dict[int, Texture | VertexColors] = field(default_factory=dict)
    places: dict[int, list[Place]] = field(default_factory=dict)
    turned: dict[int, list[Place]] = field(default_factory=dict)  # its Normal Map nodes


def read_channels(source: Source) -> list[Channel]:
    """The images and colour attributes that the source shows."""
    channels: dict[tuple[Any, ...], Channel] = {}
    reader, uv_maps = _Reader(source), source.names_of("uvs")
    for slot, material in enumerate(source.slots):
        uses, known = nodes.uses(material), {}
        if not material and (colors := reader.colors("", slot)):
            channels.setdefault((), Channel("Base Color", Encoding())).parts[slot] = colors
        for use in uses:
            bumps = nodes.normal_maps_of(use, uses)
            if not (
                read := reader.read(use, slot, [nodes.uv_map_of(one, uv_maps) for one in bumps])
            ):
                continue
            identity, part, encoding = read
            if identity not in known:
                keys = ((use.role, encoding, identity[-1], number) for number in count())
                key = next(
                    one for one in keys if one not in channels or slot not in channels[one].parts
                )
                name = use.role[min(1, len(use.role) - 1)]
                known[identity] = channels.setdefault(key, Channel(name, encoding))
            channel = known[identity]
            channel.parts[slot] = part
            channel.places.setdefault(slot, []).append(use.place)
            if getattr(part, "is_normal_map", False):
                channel.turned.setdefault(slot, []).extend(one.place for one in bumps)
    return list(channels.values())


class _Reader:
    def __init__(self, source: Source) -> None:
        self._source, self._pixels = source, cache(read_image)
        self._uv_maps, self._colors = source.names_of("uvs"), source.names_of("colors")

    def read(
        self, use: Use, slot: int, tangent_maps: list[Any]
    ) -> tuple[tuple[Any, ...], Texture | VertexColors, Encoding] | None:
        """A key for what the node shows, which ends in its kind; that content; and its encoding."""
        name = nodes.colors_of(use, self._colors)
        if name is not None and (colors := self.colors(name, slot)):
            return (name, "colors"), colors, Encoding()
        node, lookup, rendered = (
            use.node,
            nodes.lookup_of(use, self._uv_maps),
            self._source.active["render uv"],
        )
        if not lookup or (name := lookup.uv_map or rendered) not in self._uv_maps:
            return None
        if (pixels := self._pixels(node.image)) is None:
            return None
        is_normal_map = {one or rendered for one in tangent_maps} == {name}
        texture = Texture(
            pixels,
            self._source.layers.attributes[name].values,
            self._faces(slot),
            is_normal_map,
            WRAPS[node.extension],
            node.interpolation == "Closest",
            np.array(lookup.matrix)[:2, [0, 1, 3]],
        )
        identity = node.image, name, lookup.matrix.copy().freeze(), node.extension, is_normal_map
        return identity, texture, encoding_of(node.image)

    def colors(self, name: str, slot: int) -> VertexColors | None:
        name = name or self._source.active["render color"]
        if name not in self._colors:
            return None
        return VertexColors(to_srgb(self._source.layers.attributes[name].values), self._faces(slot))

    def _faces(self, slot: int) -> np.ndarray:
        return self._source.layers.attributes[MATERIAL].values == slot
