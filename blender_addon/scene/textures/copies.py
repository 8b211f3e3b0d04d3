"""Copies of the source's materials that look the same on a target with UVs of its own."""

from collections.abc import Collection, Mapping
from typing import Any

from shapecore.addon_api import is_same_layout

from ..layers.attributes import MOST_UV_MAPS, active_names, own_uvs, share_on
from ..layers.receiver import Receiver
from ..layers.source import Source
from ..layers.target import Rows
from ..storage import forget, store
from . import nodes
from .nodes import Place

# Marks a copy that differs from the source's material only in the UV map that it reads.
REDIRECTED = "redirected"


class MaterialCopies:
    """For one target. `carried` holds the source's attributes, on the target's base mesh."""

    def __init__(self, name: str, source: Source, carried: Mapping[str, Any]) -> None:
        self._name, self._source, self._carried = name, source, carried
        self._copies: dict[tuple[Any, ...], Any] = {}

    def fitted(
        self,
        receiver: Receiver,
        rows: Rows,
        material: Any,
        images: Mapping[Place, Any] = {},
        turned: Collection[Place] = (),
    ) -> Any:
        """The material itself if it suits the receiver, or else a copy.

        In the copy, the nodes of `images` show those, and they and the `turned` Normal Map nodes
        read the receiver's own UVs. All others read the source's, which are added if need be.
        """
        uv_maps = self._source.names_of("uvs")
        uses = (use for use in nodes.uses(material, images) if use.place not in turned)
        read = sorted({nodes.uv_map_of(use, uv_maps) for use in uses} - {None})
        names = {name: own for name in read if (own := self._uv_map(receiver, rows, name))}
        for own in names.values():
            receiver.outcome.notes.append(
                f"Not all of '{material.name}' could be baked, so it also reads the UV map '{own}'."
                if images
                else f"'{receiver.object.name}' keeps its own UV layout, so its materials read "
                f"'{own}'. Bake Textures puts their images on its own."
            )
        if not (images or names):
            return material
        key = material, *images.values(), *names.items()
        if key not in self._copies:
            label = f"{material.name} on {self._name}"
            copy = nodes.rewired_copy(material, label, images, turned, uv_maps, names.get)
            forget(copy, REDIRECTED) if images else store(copy, REDIRECTED, {})
            self._copies[key] = copy
        return self._copies[key]

    def _uv_map(self, receiver: Receiver, rows: Rows, name: str) -> str | None:
        """The receiver's map to read for the source's, unless the name will do or there is none."""
        member, theirs = receiver.object, name or self._source.active["render uv"]
        maps, covered = member.data.uv_layers, share_on(receiver, "corner") > 0
        if not (theirs and maps):
            return None
        if theirs in self._carried:
            uvs = self._carried[theirs].values[rows["corner"]]
            usual = name or active_names(member.data)["render uv"]
            for own in (usual, *maps.keys()):
                if own in maps and is_same_layout(own_uvs(member.data, own)[covered], uvs[covered]):
                    return None if own == usual else own
            if len(maps) < MOST_UV_MAPS:
                added = maps.new(name=f"{theirs} (source)", do_init=False)
                added.uv.foreach_set("vector", uvs.ravel())
                receiver.outcome.written["uvs"].add(added.name)
                return added.name
        receiver.outcome.notes.append(
            f"'{member.name}' did not get the UV map '{theirs}', which its new materials were made "
            "for. If its own layout is another, use Bake Textures."
        )
        return None
