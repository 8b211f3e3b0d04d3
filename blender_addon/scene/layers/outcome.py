"""What a transfer did to one target, for the artist and for scripts."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

NOUNS = {
    "vertex_groups": "vertex group",
    "uvs": "UV map",
    "colors": "color attribute",
    "attributes": "attribute",
    "materials": "material",
    "images": "baked image",
    "shape_keys": "shape key",
    "keyframes": "shape key animation",
    "drivers": "driver",
}


@dataclass
class Outcome:
    """Names of layers, by the kinds in NOUNS."""

    written: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    kept: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    notes: list[str] = field(default_factory=list)

    def report(self) -> dict[str, Any]:
        return {
            "written": {kind: sorted(names) for kind, names in self.written.items()},
            "kept": {kind: sorted(names) for kind, names in self.kept.items()},
            "notes": list(dict.fromkeys(self.notes)),
        }


def counted(layers: dict[str, set[str]]) -> str:
    """Such as "53 vertex groups, 1 UV map"."""
    counts = ((len(layers.get(kind, ())), noun) for kind, noun in NOUNS.items())
    return ", ".join(f"{count} {noun}{'s' * (count > 1)}" for count, noun in counts if count)
