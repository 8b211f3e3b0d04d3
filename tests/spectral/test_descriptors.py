import numpy as np
import pytest
from surface.solids import TURN, placed, potato, sheet, sphere
from transfer.tubes import shuffled

from shapecore import Mesh, spectrum
from shapecore.spectral.descriptors import (
    heat_kernel,
    heat_kernel_signature,
    scale_invariant_heat_kernel_signature,
    shape_dna,
    wave_kernel_signature,
)
from shapecore.spectral.eigensolver import Spectrum
from shapecore.spectral.handedness import handedness
from shapecore.surface.welding import weld

SIGNATURES = [heat_kernel_signature, scale_invariant_heat_kernel_signature, wave_kernel_signature]


@pytest.fixture(scope="module")
def lumpy():
    return spectrum(potato(), 100)


@pytest.fixture(scope="module")
def ball():
    return spectrum(sphere(4), 100)


def relative_gap(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("signature", SIGNATURES)
def test_placement_size_mirroring_and_vertex_order_do_not_matter(signature, lumpy):
    copy, originals = shuffled(placed(potato(), 1e3, 5e4, -TURN))
    expected = signature(lumpy)
    assert relative_gap(signature(spectrum(copy, 100)), expected[originals["point"]]) < 1e-3
    assert relative_gap(expected, expected[originals["point"]]) > 0.01


@pytest.mark.parametrize("signature", [*SIGNATURES, shape_dna])
def test_bending_without_stretching_does_not_matter(signature):
    flat = Mesh(sheet(20).vertices * [1.37, 1, 1], sheet(20).triangles)
    x, y, _ = flat.vertices.T
    rolled = Mesh(np.c_[np.cos(3 * x) / 3, y, np.sin(3 * x) / 3], flat.triangles)
    assert relative_gap(signature(spectrum(rolled, 60)), signature(spectrum(flat, 60))) < 0.01


@pytest.mark.parametrize("signature", SIGNATURES)
def test_all_points_of_a_sphere_look_alike(signature, ball):
    found = signature(ball)
    assert relative_gap(found, np.broadcast_to(found.mean(axis=0), found.shape)) < 0.01


@pytest.mark.parametrize("signature", [heat_kernel_signature, wave_kernel_signature])
def test_each_column_has_a_mean_of_one(signature, lumpy):
    np.testing.assert_allclose(lumpy.mass @ signature(lumpy, 30), np.ones(30), rtol=1e-4)


def test_heat_on_a_sphere_follows_its_expansion_and_then_evens_out(ball):
    short, long = heat_kernel(ball, np.array([0.006, 1])).T
    np.testing.assert_allclose(short, 1 / (4 * np.pi * 0.006) + 1 / 3, rtol=0.02)
    np.testing.assert_allclose(long, 1)


def test_only_the_scale_invariant_signature_survives_a_change_of_area(lumpy):
    doubled = Spectrum(lumpy.values / 2, lumpy.vectors / np.sqrt(2), lumpy.mass * 2)
    plain, invariant = (relative_gap(kind(doubled), kind(lumpy)) for kind in SIGNATURES[:2])
    assert invariant < 0.01 < 0.3 < plain


def test_a_spheres_shape_dna(ball):
    np.testing.assert_allclose(shape_dna(ball, 15), [1] * 3 + [3] * 5 + [6] * 7, rtol=0.01)


def test_x_then_y_is_right_handed_seen_from_above():
    flat = sheet(4)
    x, y, _ = flat.vertices.T
    found = handedness(flat.vertices, flat.triangles, np.c_[x, y, 5 * x])
    assert found[0, 0] > 0.5
    np.testing.assert_allclose(found, np.tile([found[0, 0], 0, -found[0, 0]], (25, 1)), atol=1e-9)


@pytest.mark.parametrize("hand", [1, -1])
def test_handedness_turns_with_a_shape_and_changes_sign_in_a_mirror(hand, lumpy):
    functions = heat_kernel_signature(lumpy, 4)
    home, away = weld(potato()), weld(placed(potato(), 7, 3, hand * TURN))
    expected = handedness(home.points, home.triangles, functions)
    assert 0.2 < np.abs(expected).max() < 1
    found = handedness(away.points, away.triangles, functions)
    np.testing.assert_allclose(found, hand * expected, atol=1e-9)


def test_a_constant_or_a_collapsed_triangle_has_no_hand():
    points, functions = np.r_[np.eye(3), np.zeros((3, 3))], np.c_[np.ones(6), np.arange(6)]
    np.testing.assert_array_equal(handedness(points, np.arange(6).reshape(2, 3), functions), 0)
