from importlib.resources import files

import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree

from shapecore import ShapeCoreError, load_mesh
from shapecore.files.tables import read_landmarks
from shapecore.samples import KINDS, POSES, load_sample, load_sample_with_truth, sample_names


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


def test_exported_files_are_the_samples(creatures):
    sample = load_sample_with_truth("frog_wave")
    assert load_mesh(creatures / "frog/frog_wave.ply").fingerprint == sample.mesh.fingerprint
    assert read_landmarks(creatures / "landmarks.csv")["frog_wave"] == sample.landmarks


def test_an_unknown_name_lists_the_known():
    with pytest.raises(ShapeCoreError, match="cat_walk"):
        load_sample("unicorn")
