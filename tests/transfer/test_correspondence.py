import pickle
from dataclasses import replace

import numpy as np
import pytest
from surface.solids import soup
from transfer.tubes import bent, posed, shuffled, true_match, tube

from shapecore import Correspondence, Mesh, ShapeCoreError
from shapecore.errors import FileError, StaleMatchError
from shapecore.maps import stored
from shapecore.surface.points import SurfacePoints
from shapecore.transfer.colors import correspondence_colors, doubt_colors


@pytest.fixture(scope="module")
def found():
    return true_match(tube(), tube(23, 31, 0.3))


def test_floats_are_interpolated_in_their_own_shape_and_type(found):
    heights = found.source.vertices[:, 2]
    carried = found.transfer(np.multiply.outer(heights, np.ones((2, 2))).astype(np.float32))
    assert carried.dtype == np.float32
    np.testing.assert_allclose(carried[:, 1, 0], found.target.vertices[:, 2], atol=2e-3)


@pytest.mark.parametrize("low, high", [(3, 900), (False, True), ("low", "high")])
def test_labels_are_taken_from_the_nearest_vertex(found, low, high):
    carried = found.transfer(np.where(found.source.vertices[:, 2] > 1.05, high, low))
    assert set(carried) == {low, high}
    clear = np.abs(found.target.vertices[:, 2] - 1.05) > 0.05
    assert ((carried == high) == (found.target.vertices[:, 2] > 1.05))[clear].all()


@pytest.mark.parametrize("domain", ["point", "corner", "face"])
@pytest.mark.parametrize("seed", range(3))
def test_a_shuffled_copy_gets_back_every_value(domain, seed):
    source = tube()
    copy, originals = shuffled(source, seed)
    found = Correspondence.from_vertices(
        source, posed(copy, bent(copy.vertices)), originals["point"]
    )
    values = np.random.default_rng(seed).random((len(originals[domain]), 2))
    assert found.exact
    np.testing.assert_array_equal(found.transfer(values, domain), values[originals[domain]])


def test_faces_back_to_back_keep_their_own_values():
    source = Mesh(np.eye(3), [[0, 1, 2], [2, 1, 0]])
    found = Correspondence.from_vertices(
        source, Mesh(np.eye(3), [[1, 0, 2], [1, 2, 0]]), np.arange(3)
    )
    assert found.transfer([10, 20], "face").tolist() == [20, 10]
    assert found.transfer(np.arange(6), "corner").tolist() == [4, 5, 3, 1, 2, 0]


def test_doubtful_vertices_take_after_the_sure_ones(found):
    heights = found.target.vertices[:, 2]
    band = np.abs(heights - 1) < 0.25
    wrong = replace(found, faces=np.where(band, 0, found.faces), confidence=1.0 - band)
    values = found.source.vertices[:, 2]
    assert np.abs(wrong.transfer(values) - heights).max() > 1
    np.testing.assert_allclose(wrong.transfer(values, fill_doubtful=True), heights, atol=0.03)


def test_a_match_that_is_doubtful_everywhere_is_left_as_it_is(found):
    values, unsure = found.source.vertices, replace(found, confidence=0 * found.confidence)
    np.testing.assert_allclose(unsure.transfer(values, fill_doubtful=True), found.transfer(values))


@pytest.mark.parametrize(
    "values, domain, words",
    [
        (np.zeros(5), "point", "336 vertices"),
        (3.0, "face", "322 faces"),
        ([[1], [1, 2]], "point", "one length"),
        (np.zeros(336), "edge", "not 'edge'"),
        (np.full(1312, "a"), "corner", "numbers"),
    ],
)
def test_values_that_do_not_fit_are_refused(found, values, domain, words):
    with pytest.raises(ShapeCoreError, match=words):
        found.transfer(values, domain)


def test_a_stored_match_comes_back_whole(found, tmp_path):
    doubted = replace(found, trusted=False, reason="Why = not", doubtful_vertex=7)
    doubted.save(tmp_path / "match")
    loaded = Correspondence.load(tmp_path / "match", found.source, found.target)
    assert (loaded.trusted, loaded.reason, loaded.doubtful_vertex) == (False, "Why = not", 7)
    points = found.source.vertices
    np.testing.assert_allclose(loaded.transfer(points), found.transfer(points), atol=1e-6)


def test_a_stored_match_outlives_a_pose_that_cuts_a_quad_the_other_way():
    square = Mesh([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], [[0, 1, 2, 3]])
    dart = posed(square, [[0, 0, 0], [0.4, 0.6, 0], [1, 1, 0], [0, 1, 0]])
    assert not np.array_equal(square.triangles, dart.triangles)
    target = Mesh([[0.1, 0.8, 0], [1, 0, 0], [0.3, 0.9, 0]], [[0, 1, 2]])
    found = true_match(square, target)
    loaded = Correspondence.load(found.to_bytes(), dart, target)
    assert loaded.source is dart
    np.testing.assert_allclose(
        loaded.transfer(dart.vertices), found.transfer(dart.vertices), atol=1e-6
    )


def test_an_edit_makes_a_stored_match_stale(found):
    with pytest.raises(StaleMatchError, match="target"):
        Correspondence.load(found.to_bytes(), found.source, shuffled(found.target)[0])


@pytest.mark.parametrize("role", ["source", "target"])
def test_a_stored_match_of_a_soup_outlives_a_pose_but_fits_no_other_soup(role):
    mesh = soup(tube())
    saved = true_match(mesh, mesh).to_bytes()
    meshes = {"source": mesh, "target": mesh}
    assert Correspondence.load(saved, **meshes | {role: posed(mesh, bent(mesh.vertices))}).trusted
    with pytest.raises(StaleMatchError, match=role):
        Correspondence.load(saved, **meshes | {role: soup(shuffled(tube())[0])})


@pytest.mark.parametrize(
    "name, value", [("source_faces", 999), ("source_vertices", -1), ("weights", 7.0)]
)
def test_a_stored_match_is_checked(found, name, value):
    header, arrays = stored.contents(found)
    arrays[name][3] = value
    with pytest.raises(FileError, match="damaged"):
        Correspondence.load(stored.FORMAT.to_bytes(header, arrays), found.source, found.target)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_every_version_still_opens(project_root, version):
    source, target = tube(4, 2), tube(5, 3)
    path = project_root / f"tests/stored/correspondence-{version}.npz"
    found = Correspondence.load(path, source, target)
    np.testing.assert_allclose(
        found.transfer(source.vertices[:, 2]), target.vertices[:, 2], atol=0.02
    )


def test_a_used_match_pickles(found):
    doubted = replace(found, confidence=found.target.vertices[:, 2] / 2)
    values = doubted.transfer(found.source.vertices, fill_doubtful=True)
    copy = pickle.loads(pickle.dumps(doubted))
    np.testing.assert_array_equal(copy.transfer(found.source.vertices, fill_doubtful=True), values)


@pytest.mark.parametrize("pattern", [False, True])
def test_colors_agree_where_the_meshes_correspond_and_tell_the_sides_apart(pattern):
    source = tube()
    copy, originals = shuffled(source)
    found = Correspondence.from_vertices(source, copy, originals["point"])
    colors, carried = correspondence_colors(found, pattern)
    np.testing.assert_allclose(carried, colors[originals["point"]])
    assert 0 <= colors.min() < colors.max() <= 1
    for side in (source.vertices - source.vertices.mean(axis=0)).T:
        assert np.linalg.norm(colors[side > 0].mean(axis=0) - colors[side < 0].mean(axis=0)) > 0.25


def test_doubt_is_red_with_a_blue_spot_for_a_landmark(found):
    doubted = replace(found, confidence=found.target.vertices[:, 2] / 2, doubtful_vertex=350)
    doubtful, spot, sure = doubt_colors(doubted)[[0, 350, -1]]
    assert doubtful[0] > 3 * doubtful[1]
    assert spot[2] > 3 * spot[0]
    assert np.ptp(sure) < 0.1


def test_a_match_is_read_between_vertices_inverted_and_composed():
    first, second, third = tube(), tube(23, 31, 0.3), tube(19, 27, 0.6)
    found = true_match(first, second).in_pose(target=bent(second.vertices))
    middles = SurfacePoints(np.arange(50, 1350), np.full((1300, 3), 1 / 3))
    partners = found.at(middles).read(first.triangles, first.vertices)
    np.testing.assert_allclose(
        partners, middles.read(found.target.triangles, second.vertices), atol=0.01
    )
    back = found.inverse()
    np.testing.assert_allclose(back.transfer(second.vertices), first.vertices, atol=0.01)
    assert not back.unmatched.any()
    chain = found.then(true_match(second, third))
    np.testing.assert_allclose(chain.transfer(first.vertices), third.vertices, atol=0.015)
    with pytest.raises(ShapeCoreError, match="does not start from"):
        found.then(found)


def test_the_inverse_marks_what_the_target_lacks():
    whole = tube()
    half = Mesh(whole.vertices[:176], [face for face in whole.faces if face.max() < 176])
    unmatched, heights = true_match(whole, half).inverse().unmatched, whole.vertices[:, 2]
    assert unmatched[heights > 1.25].all() and not unmatched[heights <= 1].any()
