"""The sample person and cat as rigged characters."""

import numpy as np
from scipy.spatial.transform import Rotation

from shapecore.errors import ShapeCoreError
from shapecore.files.archive import Format
from shapecore.rigging.poses import posed_vertices
from shapecore.rigging.rig import Rig
from shapecore.samples import Bone, load_sample, load_sample_with_truth, sample_path

RIGGED = ("person", "cat")

_FORMAT = Format("sample skin", 1)
_BONES_A_VERTEX = 4
_STRIDE_FRAMES = 24
# For the bones on the left: an axis, the mean turn and the swing in degrees, and when it peaks.
_WALKS: dict[str, dict[str, list[tuple[int, float, float, float]]]] = {
    "person": {
        "pelvis": [(2, 0, 5, 0.5)], "chest": [(0, 3, 0, 0), (2, 0, 10, 0)],
        "head": [(2, 0, 5, 0.5)],
        "elbow": [(0, 0, 22, 0), (1, 36, 0, 0)], "wrist": [(2, -20, 10, 0.05)],
        "knee": [(0, -5, 23, 0.46), (1, 7, 0, 0)], "ankle": [(0, 14, 22, 0.68)],
        "toe": [(0, -4, 10, 0.15), (1, -7, 0, 0)],
    },
    "cat": {
        "chest": [(2, 0, 4, 0.25)], "head": [(0, 4, 0, 0), (2, 0, 5, 0.75)],
        "elbow": [(0, 0, 22, 0.75)], "wrist": [(0, -10, 10, 0.5)], "hand": [(0, 18, 18, 0.9)],
        "knee": [(0, -2, 20, 0.5)], "heel": [(0, 8, 10, 0.75)], "ankle": [(0, -8, 10, 0.25)],
        "toe": [(0, 4, 12, 0.85)],
        "tail1": [(2, 0, 8, 0)], "tail2": [(2, 0, 12, 0.1)], "tail": [(2, 0, 14, 0.2)],
    },
}  # fmt: skip


def load_sample_rig(kind: str) -> Rig:
    """The rig of "person_rest" or "cat_rest", named by its kind. Its "root" is on the floor."""
    if kind not in RIGGED:
        raise ShapeCoreError(f'There is no rigged sample "{kind}". Use {" or ".join(RIGGED)}.')
    bones = load_sample_with_truth(f"{kind}_rest").bones
    x, y, z = bones[0].head
    bones = (
        Bone("root", None, (0, 0, 0), (0, 0.3, 0)),
        Bone("pelvis", "root", (x, y, z), (x, y + 0.15, z)),
        *(bone._replace(parent=bone.parent or "pelvis") for bone in bones),
    )
    with _FORMAT.open(sample_path(f"{kind}_skin")) as archive:
        columns, shares = (archive.array(name, int, (None, None)) for name in ("bones", "shares"))
    weights = np.zeros((len(columns), len(bones)))
    np.put_along_axis(weights, columns + 2, shares / shares.sum(axis=1, keepdims=True), axis=1)
    names, parents, heads, tails = zip(*bones, strict=True)
    numbers = [-1 if parent is None else names.index(parent) for parent in parents]
    return Rig(names, numbers, heads, tails, weights)


def store_weights(kind: str, weights: np.ndarray) -> None:
    """Put a rest sample's (vertices, bones) in the package, for the script that makes them."""
    bones = np.argsort(-weights, axis=1)[:, :_BONES_A_VERTEX]
    shares = np.take_along_axis(weights, bones, axis=1)
    shares = np.rint(255 * shares / shares.sum(axis=1, keepdims=True))
    arrays = {"bones": bones.astype(np.uint8), "shares": shares.astype(np.uint8)}
    _FORMAT.save(sample_path(f"{kind}_skin"), {}, arrays)


def sample_walk(kind: str) -> np.ndarray:
    """(97, bones, 4, 4) poses in which that rig sets off, walks on the spot, and stands again."""
    rig, vertices = load_sample_rig(kind), load_sample(f"{kind}_rest").vertices
    steps = np.arange(4 * _STRIDE_FRAMES + 1) / _STRIDE_FRAMES
    effort = np.sin(np.pi / 2 * np.minimum(2 * np.minimum(steps, steps[::-1]), 1)) ** 2
    poses = np.tile(np.eye(4), (len(steps), len(rig.names), 1, 1))
    for bone, name in enumerate(rig.names):
        is_right, angles = name.endswith(".R"), np.zeros((len(steps), 3))
        for axis, mean, swing, phase in _WALKS[kind].get(name.partition(".")[0], ()):
            wave = mean + swing * np.cos(2 * np.pi * (steps + is_right / 2 - phase))
            angles[:, axis] = effort * wave * (-1 if is_right and axis else 1)
        turns = Rotation.from_euler("yzx", angles[:, [1, 2, 0]], degrees=True).as_matrix()
        poses[:, bone, :3, :3] = rig.frames[bone] @ turns @ rig.frames[bone].T
    for pose in poses:
        sunk = vertices[:, 2].min() - posed_vertices(rig, vertices, pose)[:, 2].min()
        pose[1, :3, 3] = sunk * rig.frames[1, :, 2]
    return poses
