"""Weighting a shell that the source wears, with its match; and refitting it, after the match."""

from functools import partial

import numpy as np

import shapecore
from benchmarks.clothes import lifted
from benchmarks.harness import Timed, case, command
from benchmarks.workload import Workload
from shapecore import Mesh

BONES = 30


def garment(body: Mesh) -> Mesh:
    """The middle of the body, lifted off it, with about as many vertices as the whole."""
    size = np.ptp(body.vertices, axis=0)
    along = body.vertices[:, size.argmax()]
    low, high = np.quantile(along, [0.35, 0.65])
    return lifted(body, (along > low) & (along < high), 0.006 * size.max())


def banded(body: Mesh) -> np.ndarray:
    along = body.vertices[:, np.ptp(body.vertices, axis=0).argmax()]
    bands = (BONES - 1) * (along - along.min()) / np.ptp(along)
    return (1 - np.abs(bands[:, None] - np.arange(BONES))).clip(0)


@case("weight a worn garment")
def weight(work: Workload) -> Timed:
    body = work.pair()[0]
    worn, weights = garment(body), banded(body)
    return lambda: shapecore.transfer_weights(shapecore.match(body, worn), weights)


@case("refit")
def refit(work: Workload) -> Timed:
    source, target = work.pair()
    return partial(shapecore.refit, shapecore.match(source, target), garment(source))


@case("refit, with its match", "command line")
def refit_command(work: Workload) -> Timed:
    shapecore.save_mesh(worn := work.output("worn.ply"), garment(work.pair()[0]))
    words = "--garments", worn, "-o", work.output("refitted.ply"), "--insist"
    return command("refit", *work.poses[:2], *words)


@case("refit, with its match", "Blender")
def refit_operator(work: Workload) -> Timed:
    from benchmarks.blender import add_object, pair_scene

    operator = pair_scene(work).ops.shapecore.refit
    add_object("Worn", garment(work.pair()[0]))
    return partial(operator, source="Source", target="Target", garments="Worn", insist=True)
