"""When a match is doubted, and where."""

import numpy as np
import pytest
from matching.cases import cut, near, sample
from surface.solids import TURN, crumbs, placed, potato, sheet, sphere, torus

from shapecore import Mesh, ShapeCoreError, match


@pytest.mark.parametrize(
    "source, target",
    [
        (sample("person_rest").mesh, sample("cat_walk").mesh),
        (sample("frog_rest").mesh, sample("dinosaur_walk").mesh),
        (sample("cat_rest").mesh, torus()),
        (sheet(), potato()),
        (potato(), torus()),
    ],
)
def test_shapes_with_nothing_in_common_are_doubted(source, target):
    found = match(source, placed(target, 2, (5, 6, 7), TURN))
    assert not found.trusted and "landmark" in found.reason
    assert 0 <= found.doubtful_vertex < len(target.vertices)


def test_a_symmetric_shape_is_doubted_unless_it_is_turned_alike():
    def egg(level):
        return Mesh(sphere(level).vertices * [3, 1.5, 1], sphere(level).faces)

    found = match(egg(3), placed(egg(4), 2, (5, 6, 7), TURN))
    assert not found.trusted and "Another match" in found.reason
    beside = match(egg(3), placed(egg(4), 2, (5, 6, 7)))
    assert beside.trusted
    np.testing.assert_allclose(beside.transfer(egg(3).vertices), egg(4).vertices, atol=0.03)


def test_confidence_is_low_where_there_is_no_counterpart():
    source, target = sample("person_rest"), sample("person_walk")
    maimed = cut(source, ~near(source, "hand.L", 0.25))
    confidence = match(maimed.mesh, target.mesh).confidence
    arm, other = near(target, "hand.L", 0.2), near(target, "hand.R", 0.2)
    assert confidence[arm].mean() < confidence[other].mean() - 0.1


def test_thousands_of_crumbs_do_not_hide_a_character():
    source, target = sample("cat_rest"), sample("cat_walk")

    roots = target.mesh.vertices
    corners = roots[:, None] + 2e-3 * np.eye(4, 3)
    fur = Mesh(corners.reshape(-1, 3), crumbs(len(roots)).faces)
    found = match(source.mesh, Mesh.join([target.mesh, fur]))
    carried = found.transfer(source.rest_positions)[: len(target.rest_positions)]
    misses = np.linalg.norm(carried - target.rest_positions, axis=1)
    assert misses.mean() < 0.02 * np.ptp(source.rest_positions)


def test_too_many_parts_are_refused():
    with pytest.raises(ShapeCoreError, match="30,000 loose parts"):
        match(crumbs(30_001), potato())
