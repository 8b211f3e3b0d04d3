"""Baking, against functions of position whose every texel is known."""

import numpy as np
import pytest
from scipy.ndimage import map_coordinates
from transfer.squares import SOURCE, TARGET, flat_uvs, grid
from transfer.tubes import bent, posed, true_match, tube, tube_uvs

from shapecore import Correspondence, Mesh, Texture, TransferError, VertexColors, bake_textures
from shapecore.transfer.textures.layout import Layout, texture_sets


def read(image, uvs):
    size = len(image)
    places = (1 - uvs[:, 1]) * size - 0.5, uvs[:, 0] * size - 0.5
    layers = image.astype(float).transpose(2, 0, 1)
    return np.stack([map_coordinates(one, places, order=1, mode="nearest") for one in layers], 1)


FOUND = true_match(SOURCE, TARGET)
NOISE = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)


def bake(*textures, uvs=None, size=64, found=FOUND):
    uvs = flat_uvs(found.target) if uvs is None else uvs
    return bake_textures(found, uvs, [list(textures)], size)[0]


@pytest.mark.parametrize("image", [NOISE, NOISE[..., 0] * np.uint16(257), NOISE / np.float32(9)])
def test_the_same_layout_gives_every_pixel_back(image):
    (baked,) = bake(Texture(image, flat_uvs(SOURCE))).values()
    assert baked.dtype == image.dtype
    np.testing.assert_allclose(baked, np.atleast_3d(image), atol=1e-4 * image.max())


def test_the_sources_seams_leave_no_mark():
    uvs = flat_uvs(plain := grid(8))
    is_right = (plain.vertices[plain.faces, 0].mean(axis=1) > 0.5)[plain.corner_faces, None]
    swapped = np.where(is_right, uvs - (0.5, 0), uvs + np.array([0.5, 0]))
    baked = bake(Texture(np.roll(NOISE, 32, axis=1), swapped), found=true_match(plain, TARGET))
    np.testing.assert_array_equal(baked[1001], NOISE)


@pytest.mark.parametrize(
    "wrap, mode",
    [("repeat", "wrap"), ("extend", "edge"), ("mirror", "symmetric"), ("clip", "constant")],
)
def test_what_lies_beyond_the_image(wrap, mode):
    texture = Texture(
        NOISE[:16, :16], flat_uvs(SOURCE), wrap=wrap, transform=np.array([[4, 0, -1], [0, 4, -2]])
    )
    expected = np.pad(NOISE[:16, :16], ((16, 32), (16, 32), (0, 0)), mode)
    np.testing.assert_array_equal(bake(texture)[1001], expected)


def test_tiles_are_read_and_written_and_margins_reach_everywhere():
    texture = Texture({1001: NOISE, 1012: NOISE[::-1]}, flat_uvs(SOURCE) + 1)
    baked = bake(texture, uvs=flat_uvs(TARGET) / 2 + (3.25, 0.25), size=128)
    assert list(baked) == [1004]
    np.testing.assert_array_equal(
        baked[1004], np.pad(NOISE[::-1], ((32, 32), (32, 32), (0, 0)), "edge")
    )


def test_a_layout_that_crosses_the_images_edge_wraps_round():
    baked = bake(Texture(NOISE, flat_uvs(SOURCE)), uvs=flat_uvs(TARGET) - (0.25, 0))
    np.testing.assert_array_equal(baked[1001], np.roll(NOISE, -16, axis=1))


def test_a_smaller_image_is_the_mean_and_the_default_keeps_the_detail():
    texture = Texture(NOISE, flat_uvs(SOURCE))
    means = NOISE.reshape(16, 4, 16, 4, 3).mean(axis=(1, 3))
    np.testing.assert_allclose(bake(texture, size=16)[1001], means, atol=0.6)
    large = Texture(np.zeros((512, 512), np.uint8), flat_uvs(SOURCE))
    assert len(bake(large, uvs=flat_uvs(TARGET) / 4, size=None)[1001]) == 2048


def test_an_island_smaller_than_a_texel_gets_its_own_colour():
    uvs = flat_uvs(TARGET) / 2
    uvs[-4:] = 0.9 + uvs[-4:] / 1000
    baked = bake(VertexColors(SOURCE.vertices), uvs=uvs)[1001]
    assert (read(baked, uvs[-4:])[:, :2] > 200).all()


@pytest.mark.parametrize("turn", [[[0, 1], [-1, 0]], [[-1, 0], [0, 1]], [[0.6, 0.8], [0.8, -0.6]]])
def test_a_normal_map_turns_with_the_layout_and_not_with_the_pose(turn):
    leaning = np.broadcast_to(np.float32([0.8, 0.6, 0.9]), (4, 4, 3))
    uvs = (flat_uvs(TARGET) - 0.5) @ turn / 2 + 0.5
    found = FOUND.in_pose(target=bent(TARGET.vertices[:, [0, 2, 1]]))
    baked = bake(Texture(leaning, flat_uvs(SOURCE), is_normal_map=True), uvs=uvs, found=found)
    expected = [*(np.array([0.3, 0.1]) @ turn + 0.5), 0.9]
    np.testing.assert_allclose(baked[1001], np.broadcast_to(expected, (64, 64, 3)), atol=0.02)
    level = Texture(np.full((4, 4, 3), (128, 128, 255), np.uint8), flat_uvs(SOURCE), None, True)
    assert (bake(level, uvs=uvs)[1001] == (128, 128, 255)).all()


def test_a_coarse_posed_target_shows_the_fine_sources_surface():
    source, rest = tube(90, 60), tube(12, 7, 0.3)
    found = true_match(source, posed(rest, bent(rest.vertices)), rest.vertices)
    uvs = tube_uvs(rest) * 0.9
    colors = source.vertices * [1, 1, 0.5] + [0.5, 0.5, 0]
    baked = bake(VertexColors(colors), uvs=uvs, size=256, found=found)[1001]
    middles = read(baked, uvs[:-24].reshape(-1, 4, 2).mean(axis=1))[:, :3] / 255
    expected = true_match(source, rest, rest.vertices[rest.faces[:-2]].mean(axis=1))
    expected = (colors[source.triangles[expected.faces]] * expected.barycentric[..., None]).sum(1)
    np.testing.assert_allclose(middles, expected, atol=0.01)


def test_where_a_face_lies_astride_two_parts_the_upper_one_shows():
    plain = grid(8)
    patch = posed(plain, plain.vertices * [0.375, 1, 1] + [0, 0, 0.002])
    source = Mesh.join([plain, patch])
    lifted = TARGET.vertices + (TARGET.vertices[:, :1] < 0.375) * [0, 0, 0.002]
    colors = np.repeat([[0, 0, 0], [1, 1, 1]], len(plain.vertices), axis=0)
    baked = bake(VertexColors(colors), found=true_match(source, TARGET, lifted))[1001]
    assert ((baked[..., 0] > 0) == (np.arange(64) < 24)).mean() > 0.995


def test_overlapping_faces_are_parted_by_the_first_labels_that_do():
    both = Mesh.join([TARGET, TARGET])
    labels = np.c_[np.zeros(50), np.arange(50) // 25, np.arange(50)]
    assert Layout(both, flat_uvs(both)).overlap() == pytest.approx(0.5)
    sets, overlap = texture_sets(both, flat_uvs(both), labels)
    assert (sets.tolist(), overlap) == ([[0, 0], [0, 1]], 0)


def test_a_collapsed_match_still_bakes():
    found = Correspondence.from_vertices(SOURCE, TARGET, np.zeros(len(TARGET.vertices), int))
    assert (bake(VertexColors(1 - SOURCE.vertices), found=found)[1001] == 255).all()


@pytest.mark.parametrize(
    "words, texture, options",
    [
        ("Unwrap", None, {"uvs": 0 * flat_uvs(TARGET)}),
        ("Unwrap", None, {"uvs": 1e9 * flat_uvs(TARGET)}),
        ("Unwrap", None, {"uvs": np.nan * flat_uvs(TARGET)}),
        ("100 corners", None, {"uvs": TARGET.vertices[:, :2]}),
        ("size", None, {"size": 10**6}),
        ("256 corners", Texture(NOISE, SOURCE.vertices[:, :2]), {}),
        ("An image must", Texture(NOISE.astype(int), flat_uvs(SOURCE)), {}),
        ("three channels", Texture(NOISE[..., 0], flat_uvs(SOURCE), is_normal_map=True), {}),
    ],
)
def test_what_cannot_be_baked_is_explained(words, texture, options):
    with pytest.raises(TransferError, match=words):
        bake(texture or Texture(NOISE, flat_uvs(SOURCE)), **options)
