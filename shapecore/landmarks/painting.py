"""Any one descriptor or eigenfunction as colours."""

from collections.abc import Sequence

import numpy as np

from shapecore.errors import ShapeCoreError
from shapecore.landmarks import raw
from shapecore.landmarks.model import DescriptorModel
from shapecore.progress import Progress, stage
from shapecore.spectral.descriptors import scale_invariant_heat_kernel_signature
from shapecore.spectral.prepared import AnyMesh, PreparedMesh, as_prepared

# sRGB from low to high: blue, through a pale middle, to red.
RAMP = np.array(
    [
        [0.10, 0.20, 0.60],
        [0.25, 0.60, 0.90],
        [0.93, 0.93, 0.88],
        [0.98, 0.60, 0.20],
        [0.72, 0.05, 0.12],
    ]
)
# The share of the surface at each end of the ramp, so that a few spikes do not take all of it.
CLIPPED = 0.02

_COLUMNS = {
    "heat": lambda ready: raw.signatures(ready)[:, : raw.HEAT_COUNT],
    "scale_invariant_heat": lambda ready: scale_invariant_heat_kernel_signature(ready.basis()),
    "wave": lambda ready: raw.signatures(ready)[:, raw.HEAT_COUNT :],
    "gaussian_curvature": lambda ready: raw.curvatures(ready)[:, :1],
    "mean_curvature": lambda ready: raw.curvatures(ready)[:, 1:],
    "relief": raw.relief,
    "handedness": lambda ready: raw.raw_descriptors(ready, "default")[:, raw.UNHANDED_COUNT :],
    "eigenfunction": lambda ready: ready.basis().vectors[:, 1:],
}


def descriptor_colors(
    meshes: Sequence[AnyMesh],
    kind: str,
    number: int = 1,
    model: DescriptorModel | None = None,
    progress: Progress | None = None,
) -> list[np.ndarray]:
    """For each mesh (vertices, 3) sRGB, from blue for low to red for high on one scale for all.

    `kind` is "learned", which needs the `model`, or "heat", "scale_invariant_heat", "wave",
    "gaussian_curvature", "mean_curvature", "relief", "handedness" or "eigenfunction".
    `number` counts the descriptors of that kind from 1.
    """
    if isinstance(meshes, AnyMesh) or not meshes:
        raise ShapeCoreError("Give a list of one or more meshes.")
    ready, values = [as_prepared(mesh) for mesh in meshes], []
    for done, mesh in enumerate(ready):
        stage(progress)(done / len(ready), "Describing the surface")
        columns = _columns(mesh, kind, model)
        if not isinstance(number, int | np.integer) or not 1 <= number <= columns.shape[1]:
            raise ShapeCoreError(
                f"This kind of descriptor has the numbers 1 to {columns.shape[1]}."
            )
        values.append(columns[:, number - 1])
    low, high = np.quantile(np.concatenate(values), [CLIPPED, 1 - CLIPPED])
    steps = (low + high) / 2 + max(high - low, 1e-9) * np.linspace(-0.5, 0.5, len(RAMP))
    lifted = (mesh.surface.lift(own) for mesh, own in zip(ready, values, strict=True))
    return [np.stack([np.interp(own, steps, part) for part in RAMP.T], axis=1) for own in lifted]


def _columns(ready: PreparedMesh, kind: str, model: DescriptorModel | None) -> np.ndarray:
    if kind == "learned":
        if model is None:
            raise ShapeCoreError("There are no learned descriptors yet. Train a model first.")
        return model.describe_surface(ready)
    if kind not in _COLUMNS:
        raise ShapeCoreError(
            f"There is no descriptor '{kind}'. Use learned, {', '.join(_COLUMNS)}."
        )
    return _COLUMNS[kind](ready)
