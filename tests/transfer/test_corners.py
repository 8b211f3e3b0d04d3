from dataclasses import replace

import numpy as np
import pytest
from transfer.tubes import bent, face_spans, posed, true_match, tube, tube_uvs

from shapecore import Mesh
from shapecore.surface import geometry
from shapecore.surface.seams import seam_edges


def on_wall(mesh):
    return mesh.face_sizes == 4


def with_accidents(found, seed):
    """The match with small slips everywhere, and one vertex in fifty anywhere at all."""
    random = np.random.default_rng(seed)
    places = found.target.vertices + random.normal(scale=0.01, size=found.target.vertices.shape)
    slipped = true_match(found.source, found.target, places)
    anywhere = random.integers(len(found.source.triangles), size=len(places))
    return replace(
        slipped, faces=np.where(random.random(len(places)) < 0.02, anywhere, slipped.faces)
    )


@pytest.mark.parametrize(
    "coarse, fine", [((8, 5), (37, 50)), ((40, 60), (9, 11)), ((16, 20), (17, 21))]
)
def test_no_face_spans_a_seam_and_the_rest_keep_their_uvs(coarse, fine):
    source, target = tube(*coarse), tube(*fine, phase=0.3)
    found = true_match(source, target).in_pose(target=bent(target.vertices))
    uvs, ideal = found.transfer(tube_uvs(source), "corner"), tube_uvs(target)
    assert (face_spans(target, uvs) < 1.6 * face_spans(target, ideal))[on_wall(target)].all()
    wall = on_wall(target)[target.corner_faces]
    assert uvs[wall, 1].max() <= 0.5 < uvs[~wall, 1].min()
    assert np.median(np.abs(uvs - ideal)) < 0.005


def test_the_only_seams_are_the_sources():
    source, target = tube(), tube(23, 31, 0.3)
    uvs = true_match(source, target).transfer(tube_uvs(source), "corner")
    edges = geometry.unique_edges(geometry.half_edges(target.triangles))
    assert seam_edges(target, uvs, edges).sum() == 31 + 2 * 23


@pytest.mark.parametrize("seed", range(4))
def test_wrong_vertices_neither_stretch_uvs_nor_speckle_materials(seed):
    source, target = tube(), tube(23, 31, 0.3)
    found = with_accidents(true_match(source, target), seed)
    spans = face_spans(target, found.transfer(tube_uvs(source), "corner"))
    assert spans[on_wall(target)].max() < 0.2
    heights = [
        mesh.vertices[mesh.corner_vertices[mesh.face_starts], 2] for mesh in (source, target)
    ]
    assert np.abs(found.transfer(heights[0], "face") - heights[1]).max() < 0.3


def test_a_torn_match_stretches_no_face_over_the_tear():
    source, target = tube(), tube(23, 31, 0.3)
    places = target.vertices.copy()
    places[:, 2] = (places[:, 2] + 1) % 2.001
    uvs = true_match(source, target, places).transfer(tube_uvs(source), "corner")
    assert np.sort(face_spans(target, uvs)[on_wall(target)])[-1] < 0.2


def test_vertices_split_by_a_file_are_no_seam():
    whole, target = tube(), tube(23, 31, 0.3)
    corners = np.arange(len(whole.corner_vertices))
    split = Mesh.from_corners(whole.vertices[whole.corner_vertices], corners, whole.face_sizes)
    carried = [
        true_match(one, target).transfer(tube_uvs(whole), "corner") for one in (whole, split)
    ]
    np.testing.assert_allclose(*carried, atol=1e-6)


def test_a_triangulated_copy_gets_its_own_faces_values():
    source = tube()
    found = true_match(source, Mesh(source.vertices, source.triangles))
    values = np.random.default_rng(0).random((len(source.corner_vertices), 2))
    np.testing.assert_allclose(
        found.transfer(values, "corner"), values[source.triangle_corners.ravel()], atol=1e-6
    )
    np.testing.assert_array_equal(
        found.transfer(np.arange(len(source.face_sizes)), "face"), source.triangle_faces
    )


def test_flat_colors_stay_flat_and_agree_with_the_materials():
    source, target = tube(), tube(23, 31, 0.3)
    found = true_match(source, target)
    labels = np.random.default_rng(0).integers(4, size=len(source.face_sizes))
    for values in (labels, labels / 3):
        corners = found.transfer(values[source.corner_faces], "corner")
        np.testing.assert_allclose(corners, found.transfer(values, "face")[target.corner_faces])


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_size_and_place_change_nothing(scale):
    source, target = tube(), tube(23, 31, 0.3)
    found = true_match(source, target)
    far = found.in_pose(source.vertices / scale, (target.vertices + 1000) * scale)
    uvs = tube_uvs(source)
    np.testing.assert_allclose(
        far.transfer(uvs, "corner"), found.transfer(uvs, "corner"), atol=1e-6
    )


def test_a_mirrored_target_is_laid_out_alike():
    source, target = tube(), tube(23, 31, 0.3)
    found = true_match(source, target)
    mirrored = replace(found, target=posed(target, target.vertices * [-1, 1, 1]))
    uvs = tube_uvs(source)
    np.testing.assert_allclose(mirrored.transfer(uvs, "corner"), found.transfer(uvs, "corner"))
