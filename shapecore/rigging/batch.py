"""One template fitted to many characters, as a call whose arguments and results pickle."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from shapecore.maps.correspondence import Correspondence
from shapecore.progress import Progress, stage
from shapecore.rigging.fitting import fit_rig
from shapecore.rigging.retargeting import Retargeting
from shapecore.rigging.rig import Rig


def rig_each(
    matches: Sequence[Correspondence],
    rig: Rig,
    up: ArrayLike,
    limit: int,
    progress: Progress | None = None,
) -> list[Retargeting]:
    """For each match, the way from the source's poses to the target's. It has the fitted rig."""
    results = []
    for done, found in enumerate(matches):
        report = stage(progress, done / len(matches), (done + 1) / len(matches))
        fitted = fit_rig(found, rig, limit=limit, progress=report)
        results.append(Retargeting(found.source, rig, found.target, fitted, up))
    return results
