"""Saying which file or object a refusal is about, since a mesh does not know its name."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from shapecore.errors import MeshError
from shapecore.surface.mesh import Mesh
from shapecore.surface.welding import weld


@contextmanager
def naming_the_faulty(meshes: Iterable[tuple[object, Mesh]]) -> Iterator[None]:
    """A MeshError inside gets the name of the first of these meshes that has no surface.

    They are looked at only then, so work that succeeds pays nothing.
    """
    try:
        yield
    except MeshError:
        for name, mesh in meshes:
            try:
                weld(mesh)
            except MeshError as problem:
                raise MeshError(f"{name}: {problem}") from problem
        raise
