"""Symmetry, animation, and a sequence's frames beside fresh matches of them."""

from functools import partial

import numpy as np

import shapecore
from benchmarks.harness import Timed, case, command
from benchmarks.workload import Workload
from shapecore import Mesh

FRAMES, SCANS, MOST_VERTICES = 24, 6, 250_000


def swaying(mesh: Mesh, count: int) -> np.ndarray:
    """(count, vertices, 3) in which it bends along its length, a little more in each frame."""
    points = mesh.vertices - mesh.vertices.mean(axis=0)
    spans = np.ptp(points, axis=0)
    long, across = np.argsort(-spans)[:2]
    frames = np.tile(points, (count, 1, 1))
    for number, frame in enumerate(frames):
        radius = spans[long] / (0.08 * (number + 1))
        angles, arms = points[:, long] / radius, radius - points[:, across]
        frame[:, long], frame[:, across] = arms * np.sin(angles), radius - arms * np.cos(angles)
    return frames


def scans(work: Workload) -> tuple[shapecore.PreparedMesh, list[Mesh]]:
    source, target = work.pair()
    return shapecore.prepare(source), [
        Mesh(one, target.triangles) for one in swaying(target, SCANS)
    ]


@case("symmetry")
def symmetry(work: Workload) -> Timed:
    return partial(shapecore.symmetry, work.pair()[1])


@case(f"transfer {FRAMES} frames", most_vertices=MOST_VERTICES)
def animation(work: Workload) -> Timed:
    found = shapecore.match(*work.pair())
    return partial(shapecore.transfer_animation, found, swaying(found.source, FRAMES))


@case("match the next frame")
def next_frame(work: Workload) -> Timed:
    source, frames = scans(work)
    return partial(shapecore.match, source, frames[1], start=shapecore.match(source, frames[0]))


@case("match the next frame", "afresh")
def next_frame_afresh(work: Workload) -> Timed:
    source, frames = scans(work)
    shapecore.match(source, frames[0])
    return partial(shapecore.match, source, frames[1])


@case(f"track {SCANS} frames", "command line", most_vertices=MOST_VERTICES)
def track_command(work: Workload) -> Timed:
    folder = work.output("scans")
    for number, frame in enumerate(scans(work)[1]):
        shapecore.save_mesh(folder / f"{number}.ply", frame)
    return command("track", work.poses[0], folder, "-o", work.output("tracked.glb"))
