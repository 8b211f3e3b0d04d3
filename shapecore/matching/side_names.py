"""Names that say left and right, as those of Blender's bones do."""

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
    if not (found := _side_in(name)):
        return None
    side = found[0]
    case = str.upper if side.isupper() else str.title if side.istitle() else str.lower
    return name[: found.start()] + case(_OTHER_SIDE[side.lower()]) + name[found.end() :]


def side_of(name: str) -> int:
    """1 if the name says left, -1 if it says right, and else 0."""
    found = _side_in(name)
    return 0 if found is None else 1 if found[0][0] in "Ll" else -1


def _side_in(name: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.search(name) for pattern in _SIDE_PATTERNS)), None)


def twin_pairs(names: Sequence[str]) -> list[tuple[int, int]]:
    """The positions in `names` of each two that are mirror twins, once."""
    position: dict[str | None, int] = {name: at for at, name in enumerate(names)}
    twins = (position.get(twin_name(name), -1) for name in names)
    return [(at, twin) for at, twin in enumerate(twins) if twin > at]
