"""Skin weights for worn clothes: ours beside those of closest points, in a walk and a squat.

`python run.py tool python -m benchmarks.clothes` prints a Markdown table. *Stretch* is the strain
of the cloth's edges, as a root mean square. *Poking* is the share of the cloth that has newly gone
under the skin. Both are per cent, and means over the poses.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

import shapecore
from shapecore import Mesh, Rig
from shapecore.rigging.poses import posed_vertices
from shapecore.samples import load_sample
from shapecore.samples.rigs import load_sample_rig, sample_walk
from shapecore.surface import geometry
from shapecore.surface.closest import SurfaceLocator
from shapecore.surface.points import SurfacePoints

# Of the root of the body's area: 3 mm on a person.
DEPTH = 0.002
# Where each triangle is probed, so that one stretched across a leg counts too.
PROBES = np.array([[4, 1, 1], [1, 4, 1], [1, 1, 4], [2, 2, 2]]) / 6
# Turns about the world's axes, in degrees, for the bones on the left.
SQUAT = {"chest": (20, 0, 0), "knee": (-80, 0, 10), "ankle": (95, 0, 0), "elbow": (0, 0, -60)}


class Score(NamedTuple):
    stretch: float
    poking: float


def closest_points(body: Mesh, places: np.ndarray) -> SurfacePoints:
    return SurfacePoints(*SurfaceLocator(body.vertices, body.triangles).closest(places)[:2])


def closest_weights(body: Mesh, rig: Rig, garment: Mesh) -> np.ndarray:
    """What Blender's Data Transfer gives with Nearest Face Interpolated."""
    return closest_points(body, garment.vertices).read(body.triangles, rig.weights.toarray())


def our_weights(body: Mesh, rig: Rig, garment: Mesh) -> np.ndarray:
    return shapecore.transfer_weights(shapecore.match(body, garment), rig.weights).toarray()


def turned_pose(rig: Rig, angles: dict[str, tuple[float, float, float]]) -> np.ndarray:
    """The pose in which both sides turn alike."""
    pose = np.tile(np.eye(4), (len(rig.names), 1, 1))
    for bone, name in enumerate(rig.names):
        degrees = np.array(angles.get(name.partition(".")[0], (0, 0, 0)))
        degrees[1:] *= -1 if name.endswith(".R") else 1
        turn = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
        pose[bone, :3, :3] = rig.frames[bone] @ turn @ rig.frames[bone].T
    return pose


def dressed(
    body: Mesh, rig: Rig, garment: Mesh, weights: np.ndarray, pose: np.ndarray
) -> tuple[Mesh, Mesh]:
    """The body and the garment in that pose."""
    own = Rig(rig.names, rig.parents, rig.heads, rig.tails, weights, rig.frames)
    return (
        Mesh(posed_vertices(rig, body.vertices, pose), body.triangles),
        Mesh(posed_vertices(own, garment.vertices, pose), garment.triangles),
    )


def is_sunk(body: Mesh, garment: Mesh) -> np.ndarray:
    """(triangles, probes) whether the garment is under the skin there."""
    places = np.einsum("pc,tcx->tpx", PROBES, garment.vertices[garment.triangles]).reshape(-1, 3)
    skin = closest_points(body, places)
    normals = geometry.vertex_normals(body.vertices, body.triangles)
    arms = places - skin.read(body.triangles, body.vertices)
    heights = geometry.dot(arms, geometry.unit(skin.read(body.triangles, normals)))
    return heights.reshape(-1, len(PROBES)) < -DEPTH * np.sqrt(_areas(body).sum())


def score(body: Mesh, rig: Rig, garment: Mesh, weights: np.ndarray, poses: np.ndarray) -> Score:
    edges = geometry.half_edges(garment.triangles)
    lengths = geometry.length(geometry.edge_vectors(garment.vertices, edges))
    was_clear, shares, scores = ~is_sunk(body, garment), np.repeat(_areas(garment), 3), []
    for pose in poses:
        skin, cloth = dressed(body, rig, garment, weights, pose)
        strains = geometry.length(geometry.edge_vectors(cloth.vertices, edges)) / lengths - 1
        poking = np.average((is_sunk(skin, cloth) & was_clear).mean(axis=1), weights=_areas(cloth))
        scores.append([np.sqrt(np.average(strains**2, weights=shares)), poking])
    return Score(*100 * np.mean(scores, axis=0))


def _areas(mesh: Mesh) -> np.ndarray:
    return geometry.length(geometry.area_vectors(mesh.vertices, mesh.triangles))


def sample_motions(rig: Rig) -> dict[str, np.ndarray]:
    return {"walk": sample_walk("person")[24:48:4], "squat": turned_pose(rig, SQUAT)[None]}


def flared_skirt(length: float = 0.45, flare: float = 1.0, around: int = 48) -> Mesh:
    """A plain cone that hangs from the sample person's waist."""
    down = round(0.7 * around * length) + 1
    angles, falls = np.meshgrid(2 * np.pi * np.arange(around) / around, np.linspace(0, 1, down))
    radii = np.multiply.outer(flare * falls, [0.15, 0.1]) + np.array([0.19, 0.18])
    points = np.dstack([radii * np.dstack([np.cos(angles), np.sin(angles)]), 0.9 - length * falls])
    grid = np.arange(around * down).reshape(down, around)
    beside = np.roll(grid, -1, axis=1)
    quads = np.stack([grid[:-1], grid[1:], beside[1:], beside[:-1]], axis=-1)
    return Mesh(points.reshape(-1, 3), quads.reshape(-1, 4))


def lifted(body: Mesh, is_covered: np.ndarray, gap: float) -> Mesh:
    """The body's covered part, off its skin, with each face cut in four so that none is its own."""
    points = body.vertices + gap * geometry.vertex_normals(body.vertices, body.triangles)
    part = body.triangles[is_covered[body.triangles].all(axis=1)]
    sides, middles = np.unique(geometry.edge_keys(geometry.half_edges(part)), return_inverse=True)
    middles = middles.reshape(-1, 3) + len(points)
    points = np.r_[points, points[geometry.edges_from_keys(sides)].mean(axis=1)]
    tips = np.stack([part, middles, np.roll(middles, 1, axis=1)], axis=-1).reshape(-1, 3)
    used, triangles = np.unique(np.r_[middles, tips], return_inverse=True)
    return Mesh(points[used], triangles.reshape(-1, 3))


def wardrobe(body: Mesh) -> dict[str, Mesh]:
    return {
        "tights": lifted(body, np.abs(body.vertices[:, 2] - 0.5) < 0.35, 0.005),
        "T-shirt": load_sample("shirt"),
        "pleated skirt": load_sample("skirt"),
        "flared skirt": flared_skirt(),
        "gown": flared_skirt(0.8, 1.5),
    }


def main() -> None:
    body, rig = load_sample("person_rest"), load_sample_rig("person")
    motions = sample_motions(rig)
    header = [f"{measure}, {motion}" for motion in motions for measure in Score._fields]
    print("| ours (closest points) |", " | ".join(header), "|\n|" + " --- |" * (len(header) + 1))
    for name, garment in wardrobe(body).items():
        ours, theirs = (
            np.ravel([score(body, rig, garment, weights, poses) for poses in motions.values()])
            for weights in (our_weights(body, rig, garment), closest_weights(body, rig, garment))
        )
        cells = (f"{one:.1f} ({other:.1f})" for one, other in zip(ours, theirs, strict=True))
        print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
