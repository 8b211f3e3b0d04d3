from functools import cache

import numpy as np
import pytest
import trimesh
from odd_meshes import ANSWERED
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation
from surface.solids import placed, potato, sphere
from transfer.wardrobe import (
    PERSON,
    SHIRT,
    SKIRT,
    box,
    buckle_on,
    heights,
    shifted,
    stout,
    swollen,
    thickened,
)

from shapecore import Correspondence, Mesh, TransferError, match, refit
from shapecore.samples import load_sample


@cache
def onto(name):
    return match(PERSON, stout() if name == "stout" else load_sample(name))


def middles(vertices, mesh):
    return np.r_[vertices, vertices[mesh.triangles].mean(axis=1)]


@pytest.mark.parametrize("hand", [1, -1])
def test_on_a_moved_copy_it_is_moved_alike(hand):
    linear = 7 * Rotation.from_rotvec([1, 2, 3]).as_matrix() * [hand, 1, 1]
    copy = Mesh(PERSON.vertices @ linear + 5, PERSON.faces)
    found = Correspondence.from_vertices(PERSON, copy, np.arange(len(copy.vertices)))
    outfit = Mesh.join([SKIRT, buckle_on(SKIRT, (0, -0.3, 0.8))])
    np.testing.assert_allclose(refit(found, outfit), outfit.vertices @ linear + 5, atol=7 * 0.002)


@pytest.mark.parametrize("name", ["stout", "person_walk"])
def test_an_outfit_keeps_its_gaps_folds_and_layers(name):
    found, coat = onto(name), swollen(SHIRT, 0.004)
    shirt, over, skirt = refit(found, [SHIRT, coat, SKIRT])
    for garment, vertices in ((SHIRT, shirt), (SKIRT, skirt)):
        assert heights(found.target, middles(vertices, garment)).min() > 0
        before, after = (
            trimesh.Trimesh(one, garment.triangles, process=False).face_adjacency_angles
            for one in (garment.vertices, vertices)
        )
        assert (np.abs(after - before) > np.radians(45)).mean() < 0.01
    gaps = heights(found.target, shirt) / heights(PERSON, SHIRT.vertices)
    assert np.quantile(gaps, [0.1, 0.9]) == pytest.approx([1, 1], abs=0.25)
    assert (heights(Mesh(shirt, SHIRT.triangles), over) > 0).mean() > 0.995


def test_cloth_keeps_its_thickness():
    inner, outer = np.split(refit(onto("stout"), thickened(SHIRT, 0.004)), 2)
    thickness = np.linalg.norm(outer - inner, axis=1)
    assert np.quantile(thickness, [0.02, 0.98]) == pytest.approx([0.004, 0.004], rel=0.25)


def test_hard_pieces_keep_their_shape():
    buckle, sword = buckle_on(SHIRT, (0, -0.3, 0.9)), box((0.24, 0, 0.55), (0.01, 0.05, 0.7))
    shirt, *fitted = refit(onto("stout"), [SHIRT, buckle, sword], hard=[False, False, True])
    for piece, vertices in zip((buckle, sword), fitted, strict=True):
        assert np.ptp(pdist(vertices) / pdist(piece.vertices)) < 1e-6
    assert abs(heights(Mesh(shirt, SHIRT.triangles), fitted[0].mean(axis=0)[None])) < 0.012


def test_a_garment_that_is_not_on_the_source_is_refused():
    with pytest.raises(TransferError, match="Garment 2 is nowhere near"):
        refit(onto("stout"), [SKIRT, shifted(SHIRT, (2, 0, 0))])
    with pytest.raises(TransferError, match="whether it is hard"):
        refit(onto("stout"), [SKIRT], hard=[True, False])


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", ANSWERED)
def test_an_odd_mesh_can_be_worn(name):
    odd, ball = Mesh(*ANSWERED[name]), potato()
    used = odd.vertices[odd.corner_vertices]
    places = (odd.vertices - used[0]) / np.ptp(used, axis=0).max() + ball.vertices[0]
    odd = Mesh.from_corners(places, odd.corner_vertices, odd.face_sizes)
    found = Correspondence.from_vertices(ball, shifted(ball, 1), np.arange(len(ball.vertices)))
    rows = odd.corner_vertices
    np.testing.assert_allclose(refit(found, odd)[rows], places[rows] + 1, atol=0.02)


def test_a_belly_does_not_push_the_shirt_through_a_coarse_apron():
    corners = np.meshgrid([-0.07, 0.07], [SHIRT.vertices[:, 1].min() - 0.003], [0.82, 1.12])
    apron = Mesh(np.stack(corners, axis=-1).reshape(-1, 3), [[0, 2, 3, 1]])
    shirt, fitted = refit(onto("stout"), [SHIRT, apron])
    shares = np.random.default_rng(0).dirichlet(np.ones(3), 200)
    spots = (shares @ fitted[apron.triangles]).reshape(-1, 3)
    assert heights(Mesh(shirt, SHIRT.triangles), spots).min() > 0


def test_a_helmet_keeps_the_size_of_the_head_on_a_broader_body():
    head = PERSON.vertices[PERSON.vertices[:, 2] > PERSON.vertices[:, 2].max() - 0.2]
    helmet = placed(sphere(2), 0.14, (head.min(axis=0) + head.max(axis=0)) / 2)
    widths = np.interp(PERSON.vertices[:, 2], head[:, 2].min() - np.array([0.4, 0.1]), [2, 1])
    broad = Mesh(PERSON.vertices * np.c_[widths, widths, np.ones(len(widths))], PERSON.faces)
    found = Correspondence.from_vertices(PERSON, broad, np.arange(len(widths)))
    sizes = pdist(refit(found, helmet, hard=True)) / pdist(helmet.vertices)
    assert sizes.mean() == pytest.approx(1, abs=0.05)
