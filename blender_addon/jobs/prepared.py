"""The meshes prepared most recently, so that the next operator starts where the last one ended."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from shapecore import Mesh, PreparedMesh

# More of either saves preparing again, and holds memory for as long as the file is open.
MOST_MESHES = 12
MOST_VERTICES = 2_500_000

_recent: dict[str, PreparedMesh] = {}


def prepared(mesh: Mesh) -> PreparedMesh:
    """`mesh` with whatever earlier jobs computed on it. List it in the job's `keep`."""
    from shapecore.addon_api import as_prepared

    return _recent.get(mesh.fingerprint) or as_prepared(mesh)


def keep(ready: PreparedMesh) -> None:
    _recent.pop(ready.mesh.fingerprint, None)
    _recent[ready.mesh.fingerprint] = ready
    while (
        len(_recent) > MOST_MESHES
        or sum(len(kept.mesh.vertices) for kept in _recent.values()) > MOST_VERTICES
    ):
        del _recent[next(iter(_recent))]


def forget_all() -> None:
    _recent.clear()
