from importlib.resources import files

import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree

from shapecore import Mesh, ShapeCoreError, load_mesh
from shapecore.files.rendering import render
from shapecore.files.tables import read_landmarks
from shapecore.rigging.poses import posed_vertices
from shapecore.samples import KINDS, POSES, load_sample, load_sample_with_truth, sample_names
from shapecore.samples.rigs import RIGGED, load_sample_rig, sample_walk
from shapecore.surface.closest import SurfaceLocator


def test_there_are_sixteen_topologies_in_under_two_megabytes():
    assert len({load_sample(name).topology_fingerprint for name in sample_names()}) == 16
    assert sum(len(f.read_bytes()) for f in (files("shapecore.samples") / "data").iterdir()) < 2e6


@pytest.mark.parametrize("kind", KINDS)
def test_the_rest_shape_and_its_landmarks_are_symmetric(kind):
    rest = load_sample_with_truth(f"{kind}_rest")
    points = rest.mesh.vertices
    assert KDTree(points).query(points * [-1, 1, 1])[0].max() < 1e-3
    for name in (name for name in rest.landmarks if name.endswith(".L")):
        left, right = points[[rest.landmarks[name], rest.landmarks[name[:-1] + "R"]]]
        assert left[0] > 0
        np.testing.assert_allclose(left * [-1, 1, 1], right, atol=1e-3)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("pose", POSES)
def test_a_pose_is_a_closed_bending_of_the_rest_shape(kind, pose):
    rest, sample = (load_sample_with_truth(f"{kind}_{name}") for name in ("rest", pose))
    posed = trimesh.Trimesh(sample.mesh.vertices, sample.mesh.triangles, process=False)
    unposed = trimesh.Trimesh(sample.rest_positions, sample.mesh.triangles, process=False)
    assert posed.is_volume
    assert posed.euler_number == 2
    assert posed.area_faces.min() > 0
    assert np.median(np.abs(np.log(posed.edges_unique_length / unposed.edges_unique_length))) < 0.05
    assert KDTree(rest.rest_positions).query(sample.rest_positions)[0].max() < 0.05
    assert sample.landmarks.keys() == rest.landmarks.keys()
    here, there = (s.rest_positions[list(s.landmarks.values())] for s in (sample, rest))
    assert np.linalg.norm(here - there, axis=1).max() < 0.07


def solid(mesh):
    return trimesh.Trimesh(mesh.vertices, mesh.triangles, process=False)


def test_the_person_has_fingers_that_curl():
    def reach(pose):
        sample = load_sample_with_truth(f"person_{pose}")
        tip, wrist = sample.mesh.vertices[[sample.landmarks[n] for n in ("hand.L", "wrist.L")]]
        return np.linalg.norm(tip - wrist)

    names = {bone.name for bone in load_sample_with_truth("person_rest").bones}
    assert {"hand.L", "thumb.R", "thumb2.R", "index1.L", "pinky3.R"} <= names
    assert reach("crouch") < 0.85 * reach("rest")


@pytest.mark.parametrize("name", ["shirt", "skirt"])
def test_the_clothes_lie_outside_the_person(name):
    body, cloth = solid(load_sample("person_rest")), load_sample(name).vertices
    gaps, nearest = KDTree(body.vertices).query(cloth)
    assert (((cloth - body.vertices[nearest]) * body.vertex_normals[nearest]).sum(1) > 0).all()
    assert gaps.min() < 0.03


@pytest.mark.parametrize("name", ["head", "other_head"])
def test_a_blink_covers_one_eye_and_the_jaw_takes_the_lower_teeth(name):
    head = load_sample_with_truth(name)
    mesh, keys = head.mesh, head.expressions
    parts = trimesh.graph.connected_component_labels(solid(mesh).edges, len(mesh.vertices))
    assert list(keys) == ["blink.L", "blink.R", "jaw_open", "smile"] and parts.max() == 4

    def eyes_seen(offsets):
        colors = np.c_[parts == 1, parts == 2, 0 * parts]
        front = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
        picture = render(Mesh(mesh.vertices + offsets, mesh.faces), colors, front, 200)
        return ((picture[..., :2] > 0.4) & (picture[..., 2:] < 0.2)).sum(axis=(0, 1))

    (left, right), (shut, still) = eyes_seen(0), eyes_seen(keys["blink.L"])
    assert shut < 0.03 * left and still == right > 50
    assert not keys["jaw_open"][parts == 3].any() and keys["jaw_open"][parts == 4, 2].max() < -0.01


def test_the_other_heads_truth_lies_on_the_first():
    head, other = map(load_sample_with_truth, ("head", "other_head"))
    gaps = SurfaceLocator(head.mesh.vertices, head.mesh.triangles).closest(other.rest_positions)[2]
    assert np.quantile(gaps, 0.99) < 0.001
    assert np.linalg.norm(other.mesh.vertices - other.rest_positions, axis=1).max() > 0.01


@pytest.mark.parametrize("kind", RIGGED)
def test_a_walk_begins_at_rest_and_stays_on_the_floor(kind):
    rig, rest, walk = load_sample_rig(kind), load_sample(f"{kind}_rest").vertices, sample_walk(kind)
    first, later = (posed_vertices(rig, rest, walk[frame]) for frame in (0, 48))
    np.testing.assert_allclose(first, rest, atol=1e-9)
    assert later[:, 2].min() == pytest.approx(rest[:, 2].min())
    assert np.abs(later - rest).max() > 0.1


def test_exported_files_are_the_samples(creatures):
    sample = load_sample_with_truth("frog_wave")
    assert load_mesh(creatures / "frog/frog_wave.ply").fingerprint == sample.mesh.fingerprint
    assert read_landmarks(creatures / "landmarks.csv")["frog_wave"] == sample.landmarks


def test_an_unknown_name_lists_the_known():
    with pytest.raises(ShapeCoreError, match="cat_walk"):
        load_sample("unicorn")
