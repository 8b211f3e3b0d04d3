"""What one mesh file holds, carried to the mesh of another."""

from collections.abc import Iterable
from typing import Literal

import numpy as np

from shapecore.files.contents import MeshFile
from shapecore.maps.correspondence import Correspondence, Domain, moved
from shapecore.transfer.shape import reordered_target, reposed_target, vertex_order, wrapped_source

DOMAINS: dict[str, Domain] = {"colors": "point", "uvs": "corner", "face_colors": "face"}


def transferred_file(
    found: Correspondence,
    source: MeshFile,
    target: MeshFile,
    carried: Iterable[str],
    kept: Iterable[str],
    shape: Literal["pose", "wrap", "order"] | None = None,
) -> MeshFile:
    """The target, reshaped as asked, with the source's `carried` layers and its own `kept` ones.

    A wrap has the source's faces, and can keep nothing of the target's.
    """
    from_source = {name: getattr(source, name) for name in carried}
    from_target = {name: getattr(target, name) for name in kept}
    if shape == "wrap":
        return MeshFile(moved(found.source, wrapped_source(found)), **from_source)
    if shape == "order":
        back = Correspondence.from_vertices(found.target, found.source, vertex_order(found))
        return MeshFile(reordered_target(found), **from_source, **_through(back, from_target))
    mesh = moved(found.target, reposed_target(found)) if shape == "pose" else found.target
    return MeshFile(mesh, **_through(found, from_source), **from_target)


def _through(found: Correspondence, layers: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {
        name: found.transfer(rows, DOMAINS[name], fill_doubtful=True)
        for name, rows in layers.items()
    }
