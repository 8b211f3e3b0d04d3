"""Matches kept in the .blend, each on its target, and how they are shown."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import bpy
from bpy.types import Context

from shapecore import FileError

from .choice import Holder, remember_pair
from .glance import meshes_in
from .paint import overlay, overlay_facts, paint
from .pointing import point_through
from .storage import store, stored_data, stored_summary, update_summary

if TYPE_CHECKING:
    from shapecore import Correspondence

    from .shapes import Shape

RECORD = "match"
FIELDS = {
    **dict.fromkeys(("source", "reason", "poses"), str),
    **dict.fromkeys(("trusted", "mirrored"), bool),
    "confidence": float,
    "candidate": int,
    "glances": dict,
}
CORRESPONDENCE, CONFIDENCE = "Correspondence", "Confidence"

PAINTS = (
    ("GRADIENT", "Colors", "Paint both shapes, with equal colors at places that correspond"),
    ("PATTERN", "Pattern", "Add a fine pattern to the colors, which shows small slips"),
    ("CONFIDENCE", "Doubt", "Hatch the colors in red where the match may be wrong"),
)


@dataclass(frozen=True, eq=False)
class Match:
    source: Shape
    target: Shape
    found: Correspondence  # from source.mesh to target.mesh
    guidance: str  # a fingerprint of the landmarks and the model that it was made with
    mirrored: bool = False
    candidate: int = 0
    is_reused: bool = False
    placement: str = "AUTO"  # empty for a doubtful one from before clothes were recognised
    method: str = "FIT"

    def report(self) -> dict[str, Any]:
        """What scripts and the panel are told."""
        vertex = self.found.doubtful_vertex
        return {
            "source": self.source.name,
            "target": self.target.name,
            "trusted": bool(self.found.trusted),
            "reason": self.found.reason,
            "confidence": float(self.found.confidence.mean()),
            "doubtful_place": None
            if vertex is None
            else self.target.mesh.vertices[vertex].tolist(),
            "worn": self.found.gaps is not None,
            "placement": self.placement,
            "method": self.method,
            "mirrored": self.mirrored,
            "candidate": self.candidate,
            "reused": self.is_reused,
        }


def fingerprint(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]


def keep_match(context: Context, match: Match) -> None:
    """Stores the match on its target. One linked from another file cannot hold it."""
    remember_pair(context, match.source.holder, match.target.holder)
    holder = match.target.holder
    if not holder.is_editable:
        return
    parts = (*match.source.parts, *match.target.parts)
    shown = {
        **match.report(),
        "glances": {part.object.name: _glance(part.object) for part in parts},
        "hands": _hands(match.source, match.target),
    }
    if match.is_reused:
        update_summary(holder, RECORD, shown)
        return
    fingerprints = {
        "meshes": _meshes(match.source, match.target),
        "poses": _poses(match.source, match.target),
        "guidance": match.guidance,
    }
    store(holder, RECORD, shown | fingerprints, match.found.to_bytes())


def stored_match(
    source: Shape, target: Shape, guidance: str | None, same_pose: bool
) -> Match | None:
    """The match kept on the target, unless the meshes, landmarks or model have changed since.

    With no `guidance`, the landmarks and the model may have.
    """
    from shapecore import Correspondence

    summary = stored_summary(target.holder, RECORD, **FIELDS) or {}
    guidance = guidance or summary.get("guidance", "")
    if (summary.get("meshes"), summary.get("guidance")) != (_meshes(source, target), guidance):
        return None
    # Lining the two up is a cure for a doubtful match, unless the artist chose that match.
    is_settled = summary["trusted"] or summary["mirrored"] or summary["candidate"]
    if summary["poses"] != _poses(source, target) and (
        same_pose or not is_settled or _is_flipped(summary, source, target)
    ):
        return None
    try:
        data = stored_data(target.holder, RECORD) or b""
        found = Correspondence.load(data, source.mesh, target.mesh)
    except FileError:  # damaged, or from a later release: a match can always be made again
        return None
    variant = summary["mirrored"], summary["candidate"]
    placement = summary.get("placement", "AUTO" if is_settled else "")
    return Match(
        source, target, found, guidance, *variant, True, placement, summary.get("method", "FIT")
    )


def match_summary(source: Holder, target: Holder) -> dict[str, Any] | None:
    """The report of the match kept for this pair, without reading any mesh."""
    summary = stored_summary(target, RECORD, **FIELDS)
    return summary if summary and summary["source"] == source.name else None


def looks_stale(summary: dict[str, Any]) -> bool:
    """Whether a glance shows a change. Operators check fully, which a panel cannot afford."""
    for name, glance in summary["glances"].items():
        member: Any = bpy.data.objects.get(name)
        if member and member.type == "MESH" and _glance(member) != glance:
            return True
    return False


def compare_match(context: Context, match: Match, style: str = "AUTO") -> None:
    """Keeps the match, and draws it in one of PAINTS. "AUTO" shows the doubt, if there is any."""
    keep_match(context, match)
    is_doubted = not match.found.trusted
    style = ("CONFIDENCE" if is_doubted else "GRADIENT") if style == "AUTO" else style
    compare(context, match.source, match.target, match.found, style)


def compare(
    context: Context, source: Shape, target: Shape, found: Correspondence, style: str
) -> None:
    """Draws the same colours over both shapes, whose meshes stay as they are."""
    from shapecore.addon_api import correspondence_colors, doubt_levels

    here, there = correspondence_colors(found, pattern=style == "PATTERN")
    doubt = doubt_levels(found) if style == "CONFIDENCE" else None
    overlay(context, source, here)
    overlay(context, target, there, doubt, found.doubtful_vertex, style)
    point_through(found, source, target)


def shown_style(context: Context, target: Holder) -> str:
    """Which of PAINTS is drawn over the target, or else "AUTO"."""
    facts = (overlay_facts(context, member) for member in meshes_in(target))
    return next(filter(None, (one.get("style") for one in facts)), "AUTO")


def paint_match(context: Context, match: Match, style: str = "AUTO") -> None:
    """Like `compare_match`, but into colour attributes, which scripts can read and render."""
    from shapecore.addon_api import correspondence_colors, doubt_colors

    keep_match(context, match)
    colors = correspondence_colors(match.found, pattern=style == "PATTERN")
    shapes = match.source, match.target
    # Traced after the source is painted, the target would run the source's modifiers again.
    for shape in shapes:
        _ = shape.vertex_of_base
    for shape, shape_colors in zip(shapes, colors, strict=True):
        paint(context, shape, CORRESPONDENCE, shape_colors)
    if style == "CONFIDENCE" or (style == "AUTO" and not match.found.trusted):
        paint(context, match.target, CONFIDENCE, doubt_colors(match.found))


def _hands(*shapes: Shape) -> list[tuple[int, int]]:
    """The handedness of each part's surface, which is 0 if it is flat, and of its transform."""
    from shapecore.addon_api import determinants, handedness

    return [
        (handedness(part.mesh), -1 if determinants(part.matrix[:3, :3]) < 0 else 1)
        for shape in shapes
        for part in shape.parts
    ]


def _is_flipped(summary: dict[str, Any], *shapes: Shape) -> bool:
    """Whether a scale, a bone, a key or a modifier has since swapped a part's left and right."""
    hands = _hands(*shapes)
    before = summary.get("hands", [(0, 1)] * len(hands))
    return any(
        (surface * old_surface or transform * old_transform) < 0
        for (surface, transform), (old_surface, old_transform) in zip(hands, before, strict=True)
    )


def _meshes(*shapes: Shape) -> str:
    """Changes with an edit, or a modifier that changes the faces, and not with a pose."""
    parts = [[part.base_fingerprint for part in shape.parts] for shape in shapes]
    return fingerprint(parts, [shape.mesh.topology_fingerprint for shape in shapes])


def _poses(*shapes: Shape) -> str:
    return fingerprint([shape.mesh.fingerprint for shape in shapes])


def _glance(member: Any) -> str:
    data = member.data
    landmarks = [
        (entry.name, entry.vertex, entry.copy_number, *(one.weight for one in entry.corners))
        for entry in data.shapecore_landmarks
    ]
    flipped = ["flipped"] * member.matrix_world.is_negative
    return fingerprint(len(data.vertices), len(data.polygons), landmarks, *flipped)
