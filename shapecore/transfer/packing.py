"""Shape keys in little memory: most of them leave most vertices still."""

from collections.abc import Iterator, Mapping

import numpy as np


class PackedOffsets(Mapping[str, np.ndarray]):
    """Named offsets for `count` vertices. Only the rows that are not zero are held.

    Each reading makes a new array, (count, 3).
    """

    def __init__(self, count: int) -> None:
        self._count = count
        self._packed: dict[str, tuple[np.ndarray, np.ndarray]] = {}

    def add(
        self, name: str, offsets: np.ndarray, first: int = 0, turn: np.ndarray | None = None
    ) -> None:
        """Gives `offsets`, times a (3, 3) `turn`, to the next vertices, from `first` on."""
        rows = np.flatnonzero(moving(offsets))
        values = offsets.take(rows, axis=0)
        packed = (rows + first).astype(np.int32), values if turn is None else values @ turn
        if before := self._packed.get(name):
            packed = np.r_[before[0], packed[0]], np.r_[before[1], packed[1]]
        self._packed[name] = packed

    def part(self, span: slice, turn: np.ndarray) -> "PackedOffsets":
        """Those of a run of vertices, times a (3, 3) `turn`."""
        part = PackedOffsets(span.stop - span.start)
        for name, (rows, values) in self._packed.items():
            own = slice(*np.searchsorted(rows, [span.start, span.stop]))
            part._packed[name] = rows[own] - span.start, values[own] @ turn
        return part

    def __getitem__(self, name: str) -> np.ndarray:
        rows, values = self._packed[name]
        offsets = np.zeros((self._count, 3), values.dtype)
        offsets[rows] = values
        return offsets

    def __iter__(self) -> Iterator[str]:
        return iter(self._packed)

    def __len__(self) -> int:
        return len(self._packed)


def moving(offsets: np.ndarray) -> np.ndarray:
    """(vertices,) which rows are not zero. `any` along so short an axis is many times slower."""
    x, y, z = (offsets != 0).T
    return x | y | z
