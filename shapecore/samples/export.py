"""The samples as ordinary files."""

from pathlib import Path

from shapecore.files.meshes import save_mesh
from shapecore.files.tables import write_landmarks
from shapecore.samples import load_sample_with_truth, sample_names


def export_samples(folder: Path) -> None:
    """Write `<kind>/<kind>_<pose>.ply` for each sample, and one `landmarks.csv` for all."""
    landmarks = {}
    for name in sample_names():
        sample = load_sample_with_truth(name)
        save_mesh(folder / name.partition("_")[0] / f"{name}.ply", sample.mesh)
        landmarks[name] = sample.landmarks
    write_landmarks(folder / "landmarks.csv", landmarks)
