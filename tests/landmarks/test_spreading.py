"""Suggesting, mirroring and carrying landmarks."""

import numpy as np
import pytest
import trimesh
from fast_simplification import simplify
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from shapecore import FacePoint, Mesh, PreparedMesh, ShapeCoreError
from shapecore.landmarks import carry_landmarks, find_mirror, mirror_landmarks, suggest_landmarks
from shapecore.landmarks.proxy import MOST_VERTICES, proxies

FLIP = np.array([-1, 1, 1])


@pytest.mark.parametrize("pose", ["cat_rest", "cat_walk"])
def test_suggestions_cover_the_creature_with_twins_on_the_right_sides(creature, pose):
    cat = creature(pose)
    marks = suggest_landmarks(cat.ready, 30)
    places, size = cat.at_rest(marks), np.ptp(cat.rest, axis=0).max()
    assert len(marks) in (30, 31)
    assert KDTree(places).query(cat.rest)[0].max() < 0.15 * size
    assert pdist(places).min() > 0.02 * size
    for name, place in zip(marks, places, strict=True):
        if name.endswith(".L"):
            assert place[0] > 0
            assert np.linalg.norm(cat.rest[marks[name[:-1] + "R"]] * FLIP - place) < 0.04 * size
        elif not name.endswith(".R"):
            assert abs(place[0]) < 0.04 * size


def test_more_suggestions_keep_clear_of_the_first(cats):
    first = suggest_landmarks(cats[0].ready, 10)
    more = suggest_landmarks(cats[0].ready, 10, first)
    assert first.keys().isdisjoint(more)
    assert KDTree(cats[0].at_rest(first)).query(cats[0].at_rest(more))[0].min() > 0.05


def test_a_mesh_with_few_vertices_gets_each_at_most_once():
    tetrahedron = Mesh(np.r_[np.eye(3), [[0, 0, 0]]], [[0, 1, 2], [0, 3, 1], [1, 3, 2], [2, 3, 0]])
    assert sorted(suggest_landmarks(tetrahedron).values()) == [0, 1, 2, 3]


def test_a_symmetric_mesh_is_mirrored_exactly_however_it_is_turned(cats):
    cat = cats[0]
    turned = Mesh(Rotation.random(random_state=0).apply(cat.mesh.vertices + 5), cat.mesh.faces)
    np.testing.assert_array_equal(
        cat.mesh.vertices[find_mirror(turned).twins], cat.mesh.vertices * FLIP
    )


def test_mirroring_adds_twins_and_sides_and_leaves_the_midline_alone(cats):
    true = cats[0].landmarks
    given = {
        "toe.R": true["toe.R"],
        "ear": true["ear.R"],
        "hand": true["hand.L"],
        "nose": true["nose"],
    }
    mirrored = mirror_landmarks(cats[0].ready, given)
    assert mirrored.renamed == {"ear": "ear.R", "hand": "hand.L"}
    assert mirrored.twins == {name: true[name] for name in ("toe.L", "ear.L", "hand.R")}


def test_mirroring_by_name_corrects_a_twin(cats):
    true = cats[0].landmarks
    mirrored = mirror_landmarks(cats[0].ready, true | {"toe.L": true["nose"]}, ["toe.R"])
    assert mirrored.twins == {"toe.L": true["toe.L"]}


def test_carrying_is_exact_on_shared_vertices_and_close_through_a_match(cats):
    source, walk = cats[:2]
    stretched = Mesh(source.mesh.vertices * [1, 3, 1], source.mesh.faces)
    own = {"nose": walk.landmarks["nose"], "extra": 7}
    same, matched = carry_landmarks(
        source.ready, source.landmarks, [stretched, walk.ready], [{}, own]
    )
    assert same.landmarks == source.landmarks
    assert matched.trusted
    assert matched.landmarks.items() >= own.items()
    del matched.landmarks["extra"]
    gaps = np.linalg.norm(
        walk.at_rest(matched.landmarks) - source.at_rest(source.landmarks), axis=1
    )
    assert gaps.max() < 0.04 * np.ptp(source.rest, axis=0).max()


def test_soups_of_as_many_triangles_do_not_count_as_sharing_vertices(cats):
    cat = cats[0].mesh
    corners, faces = cat.vertices[cat.triangles], np.arange(cat.triangles.size).reshape(-1, 3)
    source, target = (Mesh(soup.reshape(-1, 3), faces) for soup in (corners, corners[::-1]))
    vertex = carry_landmarks(source, {"mark": 30}, [target])[0].landmarks["mark"]
    assert np.linalg.norm(target.vertices[vertex] - source.vertices[30]) < 0.03


def test_a_landmark_carried_to_a_coarse_mesh_and_back_comes_home(cats):
    cat = cats[0]
    coarse = Mesh(*simplify(cat.mesh.vertices.copy(), cat.mesh.triangles.copy(), 0.85))
    [there] = carry_landmarks(cat.ready, cat.landmarks, [coarse])
    assert any(isinstance(point, FacePoint) for point in there.points.values())
    exact, rounded = (
        np.linalg.norm(cat.at_rest(back.landmarks) - cat.at_rest(cat.landmarks), axis=1).mean()
        for marks in (there.points, there.landmarks)
        for back in carry_landmarks(coarse, marks, [cat.ready])
    )
    assert exact < rounded / 2


def test_a_point_on_a_face_is_mirrored_to_one(cats):
    mesh = cats[0].mesh
    corners = mesh.triangles[(mesh.triangles == cats[0].landmarks["knee.L"]).any(axis=1).argmax()]
    point = FacePoint(corners, [0.4, 0.3, 0.3])
    twin = mirror_landmarks(cats[0].ready, {"spot.L": point}).points["spot.R"]
    here, there = (one.weights @ mesh.vertices[list(one.vertices)] for one in (point, twin))
    np.testing.assert_allclose(there, here * FLIP, atol=1e-3)


def test_dense_meshes_are_marked_through_light_stand_ins(cats):
    dense, rests = [], []
    for cat in cats[:2]:
        rows, faces = np.c_[cat.mesh.vertices, cat.rest], cat.mesh.triangles
        while len(rows) <= MOST_VERTICES:
            rows, faces = trimesh.remesh.subdivide(rows, faces)
        dense.append(PreparedMesh(Mesh(rows[:, :3], faces)))
        rests.append(rows[:, 3:])
    marks = suggest_landmarks(dense[0], 8)
    [carried] = carry_landmarks(dense[0], marks, dense[1:])
    assert all(len(proxy.vertices) < MOST_VERTICES / 2 for proxy in proxies(dense))
    assert not any(proxy.ready.hierarchy.is_open for proxy in proxies(dense))
    assert carried.trusted and all(
        rests[0][at, 0] > 0 for name, at in marks.items() if ".L" in name
    )
    misses = rests[1][[*carried.landmarks.values()]] - rests[0][[*marks.values()]]
    assert np.linalg.norm(misses, axis=1).max() < 0.04 * np.ptp(rests[0], axis=0).max()


def test_wrong_requests_are_refused(cats):
    with pytest.raises(ShapeCoreError, match="1 to 1000"):
        suggest_landmarks(cats[0].ready, 0)
    with pytest.raises(ShapeCoreError, match="'nose' is on vertex 99999"):
        carry_landmarks(cats[0].ready, {"nose": 99999}, [cats[1].ready])
    with pytest.raises(ShapeCoreError, match="list of targets"):
        carry_landmarks(cats[0].ready, {"nose": 0}, cats[1].ready)
    with pytest.raises(ShapeCoreError, match="no such landmark"):
        mirror_landmarks(cats[0].ready, {"nose": 0}, ["ear"])
