"""What scanners, generators and artists make: walls, hair, clutter, fingers and other builds."""

from dataclasses import replace

import numpy as np
import pytest
from matching.cases import cut, errors, matched, near, sample, scrambled, with_faces
from surface.solids import sheet

from shapecore import Mesh, match
from shapecore.surface import geometry

REST, WALK = sample("person_rest"), sample("person_walk")


def normals(one):
    return geometry.vertex_normals(one.mesh.vertices, one.mesh.triangles)


def with_hair(one, count):
    """Cards of three quads that fall from the head, with several times the body's area."""
    rng = np.random.default_rng(count)
    roots = rng.choice(np.flatnonzero(near(one, "head", 0.07)), count)
    along = geometry.unit(normals(one)[roots] / 2 + [0, 0, -1] + rng.normal(0, 0.25, (count, 3)))
    across = geometry.unit(np.cross(along, rng.normal(size=(count, 3))))
    steps, sides = np.linspace(0, 0.25, 4)[:, None, None], np.array([-0.01, 0.01])[:, None]
    points = one.mesh.vertices[roots, None, None] + steps * along[:, None, None]
    points = points + sides * across[:, None, None]
    quads = np.array([0, 1, 3, 2]) + [[0], [2], [4]] + 8 * np.arange(count)[:, None, None]
    return Mesh.join([one.mesh, Mesh(points.reshape(-1, 3), quads.reshape(-1, 4))])


def test_both_walls_of_a_shell_with_pinholes_go_to_their_place():
    outer, faces, holes = WALK.mesh.vertices, WALK.mesh.triangles, [100, 2000, 4000]
    count, kept = len(outer), np.delete(faces, holes, axis=0)
    a, b = geometry.half_edges(faces[holes]).T
    tunnels = np.r_[np.c_[a, b, b + count], np.c_[a, b + count, a + count]]
    points = np.r_[outer, outer - 0.005 * normals(WALK)] + [2, 0, 0]
    triangles = np.r_[kept, kept[:, ::-1] + count, tunnels]
    shell = with_faces(WALK, points, triangles, np.tile(np.arange(count), 2))
    found = match(REST.mesh, shell.mesh)
    assert found.trusted
    assert errors(REST, shell, found).reshape(2, -1).mean(axis=1).max() < 1


@pytest.mark.parametrize("on_source", [0, 2500])
def test_hair_cards_do_not_move_the_body(on_source):
    source = with_hair(REST, on_source) if on_source else REST.mesh
    found = match(source, with_hair(WALK, 3000))
    carried = found.transfer(source.vertices)[: len(WALK.rest_positions)]
    assert found.trusted
    assert geometry.length(carried - WALK.rest_positions).mean() < 0.012


def test_a_floor_is_marked_as_having_no_partner():
    floor = sheet().vertices
    floor = (floor - floor.mean(axis=0)) / np.ptp(floor, axis=0).max() * 1.2 - [0, 0, 0.005]
    count = len(WALK.rest_positions)
    found = match(REST.mesh, Mesh.join([WALK.mesh, Mesh(floor, sheet().faces)]))
    carried = found.transfer(REST.rest_positions)[:count]
    assert found.trusted and geometry.length(carried - WALK.rest_positions).mean() < 0.015
    assert found.unmatched[count:].mean() > 0.8 and found.unmatched[:count].mean() < 0.05


def test_a_head_finds_its_place_on_a_bust():
    head, bust = cut(REST, near(REST, "head", 0.11)), cut(WALK, near(WALK, "neck", 0.2))
    found = match(bust.mesh, scrambled(head).mesh)
    misses = found.transfer(bust.rest_positions) - scrambled(head).rest_positions
    assert geometry.length(misses).mean() < 0.015


@pytest.mark.parametrize("pose", ["walk", "wave"])
def test_each_finger_goes_to_its_own(pose):
    target = scrambled(sample(f"person_{pose}"))
    carried = match(REST.mesh, target.mesh).transfer(REST.rest_positions)
    tips = np.array([bone.tail for bone in REST.bones if bone.name[-3] == "3"])
    own, got = (
        np.linalg.norm(places[:, None] - tips, axis=2)
        for places in (target.rest_positions, carried)
    )
    is_on_tip = own.min(axis=1) < 0.015
    assert len(set(own[is_on_tip].argmin(axis=1))) == 8
    assert (own.argmin(axis=1) == got.argmin(axis=1))[is_on_tip].mean() > 0.95


def test_a_big_head_on_short_legs_is_matched_limb_to_limb():
    standing = cut(REST, np.arange(len(REST.rest_positions)) % 97 > 0)
    points, neck = standing.mesh.vertices.copy(), REST.mesh.vertices[REST.landmarks["neck"], 2]
    growth = 1 + 1.6 * np.clip((points[:, 2:] - neck) / 0.06, 0, 1)
    points = [0, 0, neck] + (points - [0, 0, neck]) * growth
    points[:, 2] = np.where(points[:, 2] < 0.85, 0.85 + 0.45 * (points[:, 2] - 0.85), points[:, 2])
    chibi = replace(standing, mesh=Mesh(points + 3, standing.mesh.faces))
    found, _ = matched(WALK, chibi)
    tips = [chibi.landmarks[name] for name in ("head", "hand.L", "hand.R", "toe.L", "toe.R")]
    assert errors(WALK, chibi, found)[tips].max() < 10
