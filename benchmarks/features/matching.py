"""The spectrum of 100 eigenpairs, and matching."""

from functools import partial

import shapecore
from benchmarks.harness import Timed, case, command
from benchmarks.workload import Workload

# Beyond this the peers take many minutes.
PEERS_UP_TO = 250_000


@case("spectrum")
def spectrum(work: Workload) -> Timed:
    return partial(shapecore.spectrum, work.pair()[0], k=100)


@case("spectrum", "pyFM", needs="pyFM", most_vertices=PEERS_UP_TO)
def spectrum_with_pyfm(work: Workload) -> Timed:
    from benchmarks.peers import pyfm_mesh

    mesh = work.pair()[0]
    return lambda: pyfm_mesh(mesh).process(100)


@case("spectrum", "LaPy", needs="lapy", most_vertices=PEERS_UP_TO)
def spectrum_with_lapy(work: Workload) -> Timed:
    from lapy import Solver, TriaMesh

    mesh = work.pair()[0]
    return lambda: Solver(TriaMesh(mesh.vertices, mesh.triangles), lump=True).eigs(100)


@case("match")
def match(work: Workload) -> Timed:
    return partial(shapecore.match, *work.pair())


@case("match", "command line")
def match_command(work: Workload) -> Timed:
    return command("match", *work.poses[:2], "-o", work.output("matched.ply"))


@case("match", "Blender")
def match_operator(work: Workload) -> Timed:
    from benchmarks.blender import pair_scene

    return partial(pair_scene(work).ops.shapecore.match, source="Source", target="Target")


@case("match", "pyFM", needs="pyFM", most_vertices=PEERS_UP_TO)
def match_with_pyfm(work: Workload) -> Timed:
    from benchmarks.peers import pyfm_match

    return partial(pyfm_match, *work.pair())


@case("match again with a landmark")
def match_again(work: Workload) -> Timed:
    source, target = work.pair()
    ready = shapecore.prepare(source), shapecore.prepare(target)
    first = shapecore.match(*ready)
    landmarks = [(source.triangles[first.faces[0], 0], 0)]
    return partial(shapecore.match, *ready, landmarks, start=first)
