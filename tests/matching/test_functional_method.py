"""Match by a functional map."""

import json

import numpy as np
import pytest
from matching.cases import errors, matched, pairs, sample

from shapecore import ShapeCoreError, match, train_descriptors

SOURCE, TARGET = sample("cat_rest"), sample("cat_walk")
TIPS = ["nose", "hand.L", "hand.R", "toe.L", "toe.R"]


def test_landmarks_steer_it_and_are_met():
    given = pairs(SOURCE, TARGET, TIPS)
    found, error = matched(SOURCE, TARGET, given, method="functional_map")
    assert found.trusted and matched(SOURCE, TARGET, given)[1] < error < 2.5
    here, there = np.array(list(given.values())).T
    np.testing.assert_allclose(
        found.transfer(SOURCE.mesh.vertices)[there], SOURCE.mesh.vertices[here]
    )


def test_trained_descriptors_tell_left_from_right():
    poses = [SOURCE, sample("cat_crouch"), sample("cat_wave")]
    model = train_descriptors([one.mesh for one in poses], [one.landmarks for one in poses])
    found, error = matched(SOURCE, TARGET, None, model, method="functional_map")
    assert found.trusted and error < 2.5


def test_a_map_with_its_sides_swapped_is_doubted_and_the_next_match_is_right():
    swapped = {"nose": "nose", "hand.L": "hand.R", "hand.R": "hand.L", "toe.L": "toe.R"}
    given = {name: (SOURCE.landmarks[name], TARGET.landmarks[to]) for name, to in swapped.items()}
    assert not match(SOURCE.mesh, TARGET.mesh, given, method="functional_map").trusted
    source, target = sample("frog_rest"), sample("frog_wave")
    found, error = matched(source, target, method="functional_map")
    assert error > 3 and not found.trusted and found.doubtful_vertex is not None
    assert errors(source, target, found.alternatives[0]).mean() < 1.5


def test_it_is_chosen_on_the_command_line(creatures, run_command, tmp_path):
    meshes = [creatures / f"frog/frog_{pose}.ply" for pose in ("rest", "wave")]
    options = "--method", "functional-map", "--json", "-o", tmp_path / "frog.ply"
    assert not json.loads(run_command("match", *meshes, *options).out)["trusted"]


def test_an_unknown_method_is_refused():
    with pytest.raises(ShapeCoreError, match="functional_map"):
        match(SOURCE.mesh, TARGET.mesh, method="zoomout")
