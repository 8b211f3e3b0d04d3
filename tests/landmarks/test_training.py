import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

import shapecore
from shapecore import Mesh, ShapeCoreError
from shapecore.landmarks.raw import UNHANDED_COUNT, in_mirror, raw_descriptors
from shapecore.linear import nearest_rows


def nearest(model, source, target):
    return nearest_rows(model.describe(target), model.describe(source))


def test_an_unseen_pose_is_recognised_with_its_sides_right(cat_model, cats, creature):
    unseen = creature("cat_wave")
    assert cat_model.describe(unseen.ready).shape == (len(unseen.rest), 25)
    found = nearest(cat_model, cats[0].ready, unseen.ready)
    assert unseen.error(cats[0], found) < 3
    aside = np.abs(unseen.rest[:, 0]) > 0.5 * unseen.rest[:, 0].max()
    assert np.mean(cats[0].rest[found[aside], 0] * unseen.rest[aside, 0] > 0) > 0.99


def test_the_report_shows_that_training_helped(cat_model, cats):
    report = cat_model.report
    assert (report.poses, report.landmarks, report.misplaced) == (3, len(cats[0].landmarks), ())
    assert report.error_after < min(report.error_before, 3)
    assert f"{report.error_after:.1f} after" in str(report)


def test_placement_scale_and_vertex_order_do_not_matter(cat_model, cats):
    cat, rng = cats[1], np.random.default_rng(0)
    order = rng.permutation(len(cat.rest))
    vertices = Rotation.random(random_state=1).apply(cat.mesh.vertices[order]) * 1e-5 + 3
    scrambled = Mesh(vertices, order.argsort()[cat.mesh.triangles])
    expected = cat_model.describe(cat.ready)[order]
    change = np.linalg.norm(cat_model.describe(scrambled) - expected, axis=1)
    assert change.mean() < 0.05 * np.linalg.norm(expected.std(axis=0))


def test_a_mirror_negates_the_handed_descriptors_and_no_others():
    ball = trimesh.creation.icosphere(4)
    lumps = np.sin(ball.vertices @ np.random.default_rng(0).normal(size=(3, 6)) * 2).sum(axis=1)
    vertices = ball.vertices * (1 + 0.05 * lumps[:, None])
    shape, image = (shapecore.prepare(Mesh(vertices * [x, 1, 1], ball.faces)) for x in (1, -1))
    raw = raw_descriptors(shape, "default")
    assert np.abs(raw[:, UNHANDED_COUNT:]).mean() > 0.3
    assert np.abs(raw_descriptors(image, "default") - in_mirror(raw)).mean() < 0.01


def test_missing_landmarks_are_fine_and_a_misplaced_one_is_named(cats, creature):
    rest, walk, crouch = (dict(cat.landmarks) for cat in cats)
    walk["nose"] = walk["tail"]
    del rest["ear.L"], crouch["hand.R"], crouch["belly"]
    model = shapecore.train_descriptors(
        [cat.ready for cat in cats], [rest, walk, crouch], names=["rest", "walk", "crouch"]
    )
    assert model.report.misplaced == (("walk", "nose"),)
    assert "'nose' on walk" in str(model.report)
    unseen = creature("cat_wave")
    assert unseen.error(cats[0], nearest(model, cats[0].ready, unseen.ready)) < 3


def test_one_pose_with_no_landmarks_is_enough_to_start(cats):
    model = shapecore.train_descriptors([cats[0].ready])
    assert model.report.error_after is None
    assert cats[1].error(cats[0], nearest(model, cats[0].ready, cats[1].ready)) < 5


@pytest.mark.parametrize(
    ("landmarks", "message"),
    [
        ([{"nose": 10**6}, {}], "'nose' is on vertex 1000000 of mesh 0"),
        ([{}, {"nose": -1}], "'nose' is on vertex -1 of mesh 1"),
        ([{"nose": 1.5}, {}], "'nose'"),
        ([{"nose": 1}], "each of the 2 meshes"),
        ([[1, 2], [3, 4]], "must be a dict"),
        ([{str(n): n for n in range(1001)}, {}], "over 1000 landmarks"),
    ],
)
def test_wrong_landmarks_are_refused(cats, landmarks, message):
    with pytest.raises(ShapeCoreError, match=message):
        shapecore.train_descriptors([cat.ready for cat in cats[:2]], landmarks)


def test_wrong_meshes_are_refused(cats):
    for meshes in ([], cats[0].mesh, [cats[0].mesh] * 201):
        with pytest.raises(ShapeCoreError, match="1 to 200 meshes"):
            shapecore.train_descriptors(meshes)
    with pytest.raises(ShapeCoreError, match=r"mesh 1: The mesh has no area"):
        shapecore.train_descriptors([cats[0].ready, Mesh(np.zeros((3, 3)), [[0, 1, 2]])])


@pytest.mark.parametrize(
    "mesh",
    [
        Mesh(np.eye(3), [[0, 1, 2]]),
        Mesh([[0, 0, 0], [2, 0, 0], [2, 1, 0], [0, 1, 0], [9, 9, 9]], [[0, 1, 2, 3]]),
        Mesh((ball := trimesh.creation.icosphere(2)).vertices * 1e6, ball.faces),
    ],
    ids=["triangle", "sheet", "sphere"],
)
def test_featureless_shapes_give_finite_descriptors(mesh, cat_model):
    ready = shapecore.prepare(mesh)
    model = shapecore.train_descriptors([ready, ready], [{"a": 0, "b": 1}] * 2)
    assert np.isfinite(model.describe(ready)).all()
    assert np.isfinite(cat_model.describe(ready)).all()


def test_progress_rises_to_the_end_and_can_cancel(cats):
    seen = []
    shapecore.train_descriptors([cats[0].ready] * 2, progress=lambda done, _: seen.append(done))
    assert seen == sorted(seen)
    assert seen[-1] == pytest.approx(1)

    def cancel(done, _):
        if done > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        shapecore.train_descriptors([cats[0].ready] * 2, progress=cancel)
