"""Landmark names, which say left and right as Blender's bone names do."""

import re
from collections.abc import Sequence

_OTHER_SIDE = {"l": "r", "r": "l", "left": "right", "right": "left"}
_SIDE_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        r"(?<=[._\- ])[LRlr](?=(\.\d+)?$)",
        r"^[LRlr](?=[._\- ])",
        r"(?<![A-Za-z])(left|right|LEFT|RIGHT)(?![a-z])|(Left|Right)(?![a-z])",
    )
]


def twin_name(name: str) -> str | None:
    """The other side of hand.L, hand_l, L_hand or LeftHand, or None if the name has no side."""
    for pattern in _SIDE_PATTERNS:
        if found := pattern.search(name):
            side = found[0]
            case = str.upper if side.isupper() else str.title if side.istitle() else str.lower
            return name[: found.start()] + case(_OTHER_SIDE[side.lower()]) + name[found.end() :]
    return None


def twin_pairs(names: Sequence[str]) -> list[tuple[int, int]]:
    """The positions in `names` of each two that are mirror twins, once."""
    position: dict[str | None, int] = {name: at for at, name in enumerate(names)}
    twins = (position.get(twin_name(name), -1) for name in names)
    return [(at, twin) for at, twin in enumerate(twins) if twin > at]
