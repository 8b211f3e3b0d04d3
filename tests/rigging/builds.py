"""The sample person in another build, pose and topology, with the truth about it."""

from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from shapecore import Correspondence, Mesh
from shapecore.rigging.poses import applied, inverse_matrices, placements, posed_vertices
from shapecore.samples import load_sample, load_sample_with_truth
from shapecore.samples.rigs import load_sample_rig
from shapecore.surface.closest import SurfaceLocator

PERSON, RIG = load_sample("person_rest"), load_sample_rig("person")
LIMBS = [
    RIG.names.index(f"{bone}.{side}")
    for bone in ("elbow", "wrist", "knee", "ankle")
    for side in "LR"
]


def stout(points):
    """Short in the legs, and broad."""
    heights = np.interp(points[:, 2], [0, 0.42, 0.72, 2], [0, 0.22, 0.45, 1.73])
    return np.c_[1.15 * points[:, 0], 1.25 * points[:, 1], heights]


@cache
def dwarf(shift=(3, 1, 0.5)):
    """The true match to a stout person with the arms 35 degrees lower, and its true joints."""
    pose = np.tile(np.eye(4), (len(RIG.names), 1, 1))
    for name, degrees in (("elbow.L", 35), ("elbow.R", -35)):
        frame = RIG.frames[RIG.names.index(name)]
        turn = Rotation.from_euler("y", degrees, degrees=True).as_matrix()
        pose[RIG.names.index(name), :3, :3] = frame @ turn @ frame.T
    other = load_sample_with_truth("person_wave")
    faces, shares, _ = SurfaceLocator(PERSON.vertices, PERSON.triangles).closest(
        other.rest_positions
    )
    found = Correspondence(PERSON, other.mesh, faces, shares, np.ones(len(faces)))
    points = stout(found.transfer(posed_vertices(RIG, PERSON.vertices, pose))) + shift
    heads = applied(placements(RIG, pose) @ inverse_matrices(RIG.matrices), RIG.heads)
    return found.in_pose(target=points), stout(heads) + shift


def with_parts(found, *parts):
    """The match with loose parts added to its target, each matched as the nearest skin is."""
    target = Mesh.join([found.target, *parts])
    locator = SurfaceLocator(found.target.vertices, found.target.triangles)
    nearest = found.target.triangles[locator.closest(target.vertices)[0], 0]
    nearest[: len(found.faces)] = np.arange(len(found.faces))
    return found.onto(target, nearest)


def degrees_between(first, second):
    cosines = (
        (first * second).sum(-1) / np.linalg.norm(first, axis=-1) / np.linalg.norm(second, axis=-1)
    )
    return np.degrees(np.arccos(cosines.clip(-1, 1)))
