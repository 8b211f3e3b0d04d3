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


@pytest.mark.parametrize("kind, size, on_both", [("cat", 2e-3, False), ("person", 6e-3, True)])
def test_thousands_of_crumbs_do_not_hide_a_character(kind, size, on_both):
    source, target = sample(f"{kind}_rest"), sample(f"{kind}_walk")

    def furry(mesh):
        corners = mesh.vertices[:, None] + size * np.eye(4, 3)
        return Mesh.join([mesh, Mesh(corners.reshape(-1, 3), crumbs(len(corners)).faces)])

    found = match(furry(source.mesh) if on_both else source.mesh, furry(target.mesh))
    carried = found.transfer(found.source.vertices)[: len(target.rest_positions)]
    misses = np.linalg.norm(carried - target.rest_positions, axis=1)
    assert misses.mean() < 0.02 * np.ptp(source.rest_positions)


def test_too_many_parts_are_refused():
    with pytest.raises(ShapeCoreError, match="30,000 loose parts"):
        match(crumbs(30_001), potato())


def test_confidence_falls_on_the_one_finger_that_has_no_partner():
    source, target = sample("person_rest"), sample("person_walk")
    bones = {bone.name: bone for bone in source.bones}

    def on_finger(one, name):
        ends = bones[f"{name}3.L"].head, bones[f"{name}3.L"].tail
        return np.linalg.norm(one.rest_positions[:, None] - ends, axis=2).min(axis=1) < 0.014

    # The index finger is drawn in to its root.
    points, root = source.mesh.vertices.copy(), np.array(bones["index1.L"].head)
    along = np.subtract(bones["index3.L"].tail, root)
    shares = (points - root) @ along / (along @ along)
    is_on = np.linalg.norm(points - root - shares[:, None] * along, axis=1) < 0.013
    points -= 0.9 * (is_on * shares.clip(0))[:, None] * along
    found = match(Mesh(points, source.mesh.faces), target.mesh)
    index, ring = (found.confidence[on_finger(target, name)].mean() for name in ("index", "ring"))
    assert found.trusted and index < 0.6 and ring > 0.8


def test_a_doubt_heeds_the_landmarks_that_were_given():
    cat, ring = sample("cat_rest"), placed(torus(), 2, (5, 6, 7), TURN)
    marks = {
        name: (cat.landmarks[name], 40 * row) for row, name in enumerate(list(cat.landmarks)[:4])
    }
    found = match(cat.mesh, ring, marks)
    assert not found.trusted and "head, hands and feet" not in found.reason
    assert any(name in found.reason for name in marks) or "4 landmarks" in found.reason
