"""How well each pair of poses of the samples is matched: `python -m benchmarks.accuracy`.

The target is turned at random first. The error is the mean distance from the true place, at rest,
in hundredths of the root of the area.
"""

from collections.abc import Callable
from importlib.util import find_spec
from itertools import combinations

import numpy as np
from scipy.spatial.transform import Rotation

from shapecore import Mesh, match
from shapecore.samples import KINDS, POSES, Sample, load_sample_with_truth, match_errors

# Above this a limb or a side is wrong.
FAILED_ERROR = 5

Method = Callable[[Sample, Mesh], np.ndarray]


def with_shapecore(source: Sample, target: Mesh) -> np.ndarray:
    return match(source.mesh, target).transfer(source.rest_positions)


def with_pyfm(source: Sample, target: Mesh) -> np.ndarray:
    from benchmarks.peers import pyfm_match

    return source.rest_positions[pyfm_match(source.mesh, target)]


def summary(method: Method, kind: str) -> str:
    errors = []
    for seed, poses in enumerate(combinations(POSES, 2)):
        source, target = (load_sample_with_truth(f"{kind}_{pose}") for pose in poses)
        turn = Rotation.random(random_state=seed).as_matrix()
        carried = method(source, Mesh(target.mesh.vertices @ turn, target.mesh.faces))
        errors.append(match_errors(source, target, carried).mean())
    failed = sum(error > FAILED_ERROR for error in errors)
    return f"{np.mean(errors):.2f}, {failed} of {len(errors)} failed"


def main() -> None:
    methods = {"ShapeCore": with_shapecore} | ({"pyFM": with_pyfm} if find_spec("pyFM") else {})
    print("| creature |", " | ".join(methods), "|\n|" + " --- |" * (1 + len(methods)))
    for kind in KINDS:
        print(
            f"| {kind} |", " | ".join(summary(m, kind) for m in methods.values()), "|", flush=True
        )


if __name__ == "__main__":
    main()
