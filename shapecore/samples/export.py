"""The samples as ordinary files."""

from pathlib import Path

from shapecore.files.meshes import save_mesh
from shapecore.files.tables import write_landmarks
from shapecore.samples import load_sample_with_truth, sample_names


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
