import numpy as np
import pytest
from surface.solids import TURN, placed, potato, sheet, sphere, torus, vertex_areas

from shapecore import Mesh, prepare, spectrum
from shapecore.spectral.curvature import gaussian_curvature, mean_curvature
from shapecore.spectral.laplacian import cotangent_stiffness


def curvature(kind, mesh):
    return kind(mesh.vertices, mesh.triangles, vertex_areas(mesh))


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_a_triangle_with_sides_3_4_and_5(scale):
    points = np.array([[0, 0, 0], [4, 0, 0], [0, 3, 0]]) @ TURN * scale
    stiffness = cotangent_stiffness(points, np.array([[0, 1, 2]])).toarray()
    # The angles at the three corners have cotangents of 0, 4/3 and 3/4.
    expected = [[3 / 8 + 2 / 3, -3 / 8, -2 / 3], [-3 / 8, 3 / 8, 0], [-2 / 3, 0, 2 / 3]]
    np.testing.assert_allclose(stiffness, expected, atol=1e-12)


def test_the_energy_of_the_coordinates_is_twice_the_area():
    mesh = potato(2)
    pull = cotangent_stiffness(mesh.vertices, mesh.triangles) @ mesh.vertices
    assert (mesh.vertices * pull).sum() == pytest.approx(2 * vertex_areas(mesh).sum())


@pytest.mark.parametrize("height", [1, 1e-4, 1e-12, 0])
def test_slivers_and_non_manifold_edges_leave_it_semi_definite(height):
    random = np.random.default_rng(0)
    points = random.random((12, 3)) * [1, height, height]
    points[11] = points[10]
    stiffness = cotangent_stiffness(points, random.integers(12, size=(150, 3))).toarray()
    rounding = 1e-12 * np.abs(stiffness).max()
    np.testing.assert_allclose(stiffness, stiffness.T, atol=rounding)
    np.testing.assert_allclose(stiffness.sum(axis=1), 0, atol=rounding)
    assert np.linalg.eigvalsh(stiffness)[0] > -rounding


def test_the_working_surface_has_the_low_spectrum_of_the_whole_mesh():
    mesh = potato(5)
    np.testing.assert_allclose(prepare(mesh).basis(20).values, spectrum(mesh, 20).values, rtol=0.03)


def test_a_buried_part_hardly_changes_the_working_spectrum():
    body = potato(4)
    stuffed = prepare(Mesh.join([body, placed(sphere(3), 0.4)]))
    values = stuffed.basis(10).values
    # A mass of 1 is shared out over the open surface alone.
    np.testing.assert_allclose(values, spectrum(body, 10).values, rtol=0.05)


@pytest.mark.parametrize(("mesh", "euler"), [(potato(2), 2), (sphere(0), 2), (torus(), 0)])
def test_gauss_bonnet(mesh, euler):
    total = curvature(gaussian_curvature, mesh) @ vertex_areas(mesh)
    assert total == pytest.approx(2 * np.pi * euler, abs=1e-9)


@pytest.mark.parametrize("radius", [0.01, 3])
def test_a_spheres_curvatures(radius):
    ball = placed(sphere(3), radius, [1, 2, 3])
    # Barycentric areas are too small at the icosahedron's own twelve vertices.
    np.testing.assert_allclose(curvature(mean_curvature, ball)[12:], 1 / radius, rtol=0.02)
    np.testing.assert_allclose(curvature(gaussian_curvature, ball)[12:], radius**-2, rtol=0.02)


def test_a_torus_is_a_saddle_on_the_inside():
    ring = torus()
    from_axis = np.hypot(*ring.vertices.T[:2])
    across, around = 1 / 0.4, (from_axis - 1) / 0.4 / from_axis
    np.testing.assert_allclose(curvature(gaussian_curvature, ring), across * around, atol=0.05)
    np.testing.assert_allclose(curvature(mean_curvature, ring), (across + around) / 2, atol=0.02)


@pytest.mark.parametrize("kind", [gaussian_curvature, mean_curvature])
def test_a_sheet_is_flat_up_to_its_rim(kind):
    np.testing.assert_allclose(curvature(kind, placed(sheet(), turn=TURN)), 0, atol=1e-9)
