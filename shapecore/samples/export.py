"""The samples as ordinary files."""

from pathlib import Path

import numpy as np

from shapecore.files.contents import MeshFile
from shapecore.files.meshes import save_mesh
from shapecore.files.tables import write_landmarks
from shapecore.rigging.characters import Clip, save_character
from shapecore.rigging.rig import Rig
from shapecore.samples import EXTRAS, load_sample, load_sample_with_truth, sample_names
from shapecore.samples.rigs import RIGGED, load_sample_rig, sample_walk
from shapecore.surface.mesh import Mesh

_Y_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])


def export_samples(folder: Path) -> None:
    """Write `<kind>/<kind>_<pose>.ply` for each sample, and one `landmarks.csv` for all.

    Files that are there already stay, since the user may have edited them.
    """
    landmarks = {}
    for name in sample_names():
        sample = load_sample_with_truth(name)
        if not (path := folder / name.partition("_")[0] / f"{name}.ply").exists():
            save_mesh(path, sample.mesh)
        landmarks[name] = sample.landmarks
    if not (table := folder / "landmarks.csv").exists():
        write_landmarks(table, landmarks)


def export_extras(folder: Path) -> None:
    """Write `person.glb` and `cat.glb` with their walks, and the clothes and heads as PLY.

    Files that are there already stay.
    """
    for name in EXTRAS:
        if not (path := folder / f"{name}.ply").exists():
            save_mesh(path, load_sample(name))
    for kind in RIGGED:
        if not (path := folder / f"{kind}.glb").exists():
            mesh, rig, walk = load_sample(f"{kind}_rest"), load_sample_rig(kind), sample_walk(kind)
            heads, tails = rig.heads @ _Y_UP, rig.tails @ _Y_UP
            rig = Rig(rig.names, rig.parents, heads, tails, rig.weights, rig.frames @ _Y_UP)
            contents = MeshFile(Mesh(mesh.vertices @ _Y_UP, mesh.faces))
            save_character(path, contents, rig, [Clip("Walk", np.arange(len(walk)) / 24, walk)])
