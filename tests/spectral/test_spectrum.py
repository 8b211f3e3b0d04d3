import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from scipy.sparse.linalg import eigsh
from surface.solids import (
    TURN,
    crumbs,
    hull,
    placed,
    potato,
    sheet,
    soup,
    sphere,
    torus,
    vertex_areas,
)
from transfer.tubes import shuffled

from shapecore import Mesh, ShapeCoreError, prepare, spectrum
from shapecore.spectral.eigensolver import lowest_eigenpairs
from shapecore.spectral.laplacian import cotangent_stiffness


def laplacian(mesh):
    areas = vertex_areas(mesh)
    return cotangent_stiffness(mesh.vertices, mesh.triangles), areas / areas.sum()


def dense_values(mesh):
    stiffness, mass = laplacian(mesh)
    return scipy.linalg.eigvalsh(stiffness.toarray(), np.diag(mass))


def assert_orthonormal(found):
    products = found.vectors.T @ (found.mass[:, None] * found.vectors)
    np.testing.assert_allclose(products, np.eye(len(products)), atol=1e-3)


def test_a_sphere_has_its_harmonics_with_their_multiplicities():
    degrees = np.arange(10).repeat(2 * np.arange(10) + 1)
    found = spectrum(sphere(5), 100)
    np.testing.assert_allclose(found.values, 4 * np.pi * degrees * (degrees + 1), rtol=0.01)
    assert_orthonormal(found)


def test_a_square_has_its_cosines():
    squares = np.arange(6) ** 2
    expected = np.pi**2 * np.sort(np.add.outer(squares, squares), axis=None)[:20]
    np.testing.assert_allclose(spectrum(sheet(50), 20).values, expected, rtol=0.01)


@pytest.mark.parametrize("size", [4, 5, 6, 9, 20, 50, 99, 100])
@pytest.mark.parametrize("k", [1, 3, 100])
def test_small_meshes_agree_with_a_dense_solver(size, k):
    mesh = hull(size)
    found, (stiffness, mass) = spectrum(mesh, k), laplacian(mesh)
    np.testing.assert_allclose(found.values, dense_values(mesh)[:k], atol=1e-7)
    np.testing.assert_allclose(
        stiffness @ found.vectors, mass[:, None] * found.vectors * found.values, atol=1e-7
    )
    assert_orthonormal(found)


@pytest.mark.parametrize(
    "mesh",
    [potato(4), torus(), hull(1500), Mesh(potato(3).vertices * [300, 1, 1], potato(3).faces)],
    ids=["even", "symmetric", "uneven", "slivers"],
)
def test_large_meshes_agree_with_arpack(mesh):
    stiffness, mass = laplacian(mesh)
    start = np.random.default_rng(0).random(len(mass))
    expected = np.sort(eigsh(stiffness, 70, scipy.sparse.diags(mass), sigma=-0.01, v0=start)[0])
    found = spectrum(mesh, 60)
    np.testing.assert_allclose(found.values, expected[:60], rtol=1e-3, atol=1e-6)
    assert_orthonormal(found)


def test_a_tighter_tolerance_is_met():
    mesh = potato(3)
    (stiffness, mass), exact = laplacian(mesh), dense_values(mesh)[1:40]
    errors = []
    for tolerance in (1e-1, 1e-2, 1e-4):
        found = lowest_eigenpairs(stiffness, mass, 40, tolerance)
        errors.append(np.abs(found.values[1:] / exact - 1).max())
        assert errors[-1] < tolerance
    assert errors[-1] <= errors[0]


def test_equal_loose_parts_each_repeat_every_eigenvalue():
    part = potato(2)
    found = spectrum(Mesh.join([placed(part, shift=[5 * i, 0, 0]) for i in range(12)]), 60)
    np.testing.assert_allclose(found.values, 12 * dense_values(part)[:5].repeat(12), 1e-3, 1e-7)
    assert_orthonormal(found)


def test_equal_limbs_on_one_body_hide_none_of_their_repeats():
    # Twelve equal chains from one hub: most eigenvalues come eleven times.
    chains = np.c_[np.zeros(12, int), 1 + np.arange(600).reshape(12, 50)]
    links = np.ones(600), (chains[:, :-1].ravel(), chains[:, 1:].ravel())
    weights = scipy.sparse.csr_matrix(links, (601, 601))
    stiffness = scipy.sparse.csgraph.laplacian(weights + weights.T).tocsr() * 5
    found = lowest_eigenpairs(stiffness, np.full(601, 1 / 601), 30)
    expected = 601 * np.linalg.eigvalsh(stiffness.toarray())[:30]
    np.testing.assert_allclose(found.values, expected, rtol=1e-3, atol=1e-9)


def test_ten_thousand_loose_parts_give_zeros():
    found = spectrum(crumbs(10_000), 20)
    np.testing.assert_array_equal(found.values, np.zeros(20))
    assert_orthonormal(found)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_placement_size_and_vertex_order_do_not_matter(scale):
    home = spectrum(potato(), 20)
    copy, originals = shuffled(placed(potato(), scale, 1e4 * scale, TURN))
    away = spectrum(copy, 20)
    np.testing.assert_allclose(away.values, home.values, rtol=1e-4)
    overlap = (away.mass[:, None] * away.vectors * home.vectors[originals["point"]]).sum(axis=0)
    np.testing.assert_allclose(np.abs(overlap), 1, atol=1e-2)


def test_split_seams_give_the_whole_surfaces_spectrum_at_every_vertex():
    found = spectrum(soup(potato(2)), 20)
    np.testing.assert_allclose(found.values, dense_values(potato(2))[:20], atol=1e-7)
    assert len(found.vectors) == 3 * 320
    assert_orthonormal(found)


def test_the_same_mesh_gives_the_same_answer_prepared_or_not():
    first, second = spectrum(potato(), 30), spectrum(prepare(potato()), 30)
    np.testing.assert_array_equal(first.vectors, second.vectors)


@pytest.mark.parametrize("k", [0, -1, 2.5, "ten", None])
def test_k_must_be_a_count(k):
    with pytest.raises(ShapeCoreError, match="whole number"):
        spectrum(hull(9), k)


def test_a_spectrum_too_large_for_memory_is_refused():
    with pytest.raises(ShapeCoreError, match="Ask for at most"):
        spectrum(sheet(160), 25_000)
