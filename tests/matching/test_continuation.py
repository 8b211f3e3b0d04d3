"""A match that starts from an earlier one."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from matching.cases import errors, pairs, sample
from scipy.spatial.transform import Rotation

from shapecore import Correspondence, Mesh, TransferError, match, prepare

SOURCE, TARGET = sample("person_rest"), sample("person_crouch")
TIPS = ["nose", "hand.L", "hand.R", "toe.L", "toe.R"]


@cache
def ready(one):
    return prepare(one.mesh)


@cache
def first():
    return match(ready(SOURCE), ready(TARGET))


def again(start, names=(), source=SOURCE, target=TARGET, **options):
    """The match, and whether it took a search."""
    steps, given = [], pairs(source, target, names) or None
    options["progress"] = lambda done, doing: steps.append(doing)
    found = match(ready(source), ready(target), given, start=start, **options)
    return found, "Pairing the limbs" in steps


def test_a_new_landmark_needs_no_search_even_from_a_stored_match():
    stored = Correspondence.load(first().to_bytes(), SOURCE.mesh, TARGET.mesh)
    found, searched = again(stored, ["nose", "knee.L"])
    assert found.trusted and not searched and errors(SOURCE, TARGET, found).mean() < 1


def test_a_landmark_that_contradicts_the_match_starts_a_search():
    found, searched = again(first().alternatives[0], TIPS)
    assert found.trusted and searched and errors(SOURCE, TARGET, found).mean() < 1


def test_many_restarts_on_another_build_do_not_slide():
    points = SOURCE.mesh.vertices * [1.15, 1.3, 0.9]
    source = replace(SOURCE, mesh=Mesh(points, SOURCE.mesh.triangles))
    found = start = again(None, TIPS, source)[0]
    for _ in range(5):
        found, searched = again(found, TIPS, source)
        assert not searched
    assert errors(SOURCE, TARGET, found).mean() < errors(SOURCE, TARGET, start).mean() + 0.15


def test_a_mirrored_match_stays_mirrored():
    start = again(None, mirrored=True)[0]
    found, searched = again(start, mirrored=True)
    sides = found.transfer(SOURCE.rest_positions) * [-1, 1, 1] - TARGET.rest_positions
    assert not searched and np.abs(sides).mean() < 0.01 * np.ptp(TARGET.rest_positions)


@pytest.mark.parametrize(("angle", "is_far"), [(0.1, False), (2.0, True)])
def test_a_target_that_has_moved_is_followed_or_searched_for(angle, is_far):
    points = Rotation.from_rotvec([0, 0, angle]).apply(TARGET.mesh.vertices)
    target = replace(TARGET, mesh=Mesh(points, TARGET.mesh.triangles))
    found, searched = again(first(), target=target)
    assert searched == is_far and found.trusted and errors(SOURCE, target, found).mean() < 1


def test_a_start_from_another_source_is_refused():
    with pytest.raises(TransferError, match="another source"):
        again(first(), source=sample("cat_rest"))
