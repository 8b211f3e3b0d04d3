"""The source's motion on the target, and a sequence of meshes as one."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from fast_simplification import simplify
from matching.cases import sample, scrambled
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from transfer.tubes import bent, posed, shuffled, true_match, tube

from shapecore import (
    Correspondence,
    Mesh,
    MeshError,
    OffsetTransfer,
    TransferError,
    match,
    track,
    transfer_animation,
)
from shapecore.rigging.poses import posed_vertices
from shapecore.samples.rigs import load_sample_rig, sample_walk
from shapecore.surface import geometry

SOURCE, TARGET = tube(), tube(23, 31, 0.3)
ANGLES = (-1.2, 0.01, 0.8, 2.0)
FRAMES = np.array([bent(SOURCE.vertices, angle) for angle in ANGLES])


def on(vertices):
    return true_match(SOURCE, posed(TARGET, vertices), TARGET.vertices)


def apart(these, those):
    """The widest gap, once both have one middle."""
    gaps = these - those
    return geometry.length(gaps - gaps.mean(axis=0)).max()


@cache
def walk():
    rest, rig = sample("person_rest").mesh.vertices, load_sample_rig("person")
    return np.array([posed_vertices(rig, rest, pose) for pose in sample_walk("person")[20:24]])


def test_a_copy_moves_exactly_as_the_source_does_in_its_own_place():
    copy, originals = shuffled(SOURCE)

    def placed(points):
        return 3 * Rotation.from_rotvec([1, 2, 0]).apply(points) * [-1, 1, 1] + 5

    target = posed(copy, placed(copy.vertices))
    found = Correspondence.from_vertices(SOURCE, target, originals["point"])
    expected = [placed(frame[originals["point"]]) for frame in FRAMES]
    np.testing.assert_allclose(transfer_animation(found, FRAMES), expected, atol=1e-4)


@pytest.mark.parametrize("start", [0.01, 1.2])
def test_the_target_takes_each_pose_whatever_its_own(start):
    result = transfer_animation(on(bent(TARGET.vertices, start) + 4), FRAMES, up=(0, 0, 1))
    for frame, angle in zip(result, ANGLES, strict=True):
        assert apart(frame, bent(TARGET.vertices, angle)) < 0.05
    assert result[1, :, 2].min() == pytest.approx(4, abs=0.02)


@pytest.mark.parametrize(("start", "slack"), [(0.01, 0.02), (1.2, 0.16)])
def test_another_build_keeps_its_proportions(start, slack):
    heights = TARGET.vertices[:, 2:]
    stout = np.c_[TARGET.vertices[:, :2] * (1 + 0.8 * np.exp(-4 * (heights - 1.5) ** 2)), heights]
    result = transfer_animation(on(bent(stout, start)), FRAMES)
    for frame, angle in zip(result, ANGLES, strict=True):
        girths = [np.ptp(one[:, 0].reshape(32, 23), axis=1) for one in (frame, stout)]
        np.testing.assert_allclose(*girths, rtol=slack)
        assert apart(frame, bent(stout, angle)) < 0.25


def test_what_the_source_keeps_still_stays_still_and_loose_parts_come_along():
    bead = posed(SOURCE, SOURCE.vertices * 0.05 + [0, 0, 2.05])
    target = Mesh.join([TARGET, bead])
    found = true_match(SOURCE, target)
    found = replace(found, confidence=1.0 * (np.arange(len(found.faces)) < len(TARGET.vertices)))

    def nodded(points):
        return np.where(points[:, 2:] > 1, bent(points - np.eye(3)[2], 3) + np.eye(3)[2], points)

    (frame,) = transfer_animation(found, [nodded(SOURCE.vertices)])
    gaps = geometry.length(frame - nodded(target.vertices))
    assert gaps[target.vertices[:, 2] < 0.8].max() < 1e-3 and gaps.max() < 0.08


def test_an_expression_is_carried_as_a_shape_key_is_while_the_head_turns():
    found = on(TARGET.vertices * [1.2, 1, 1])
    offsets = SOURCE.vertices * [0.2, 0.2, 0] * (SOURCE.vertices[:, 2:] > 1.5)
    turn = Rotation.from_rotvec([0, 1, 0])
    frames = [SOURCE.vertices + offsets, turn.apply(SOURCE.vertices + offsets)]
    still, turning = transfer_animation(found, frames)
    np.testing.assert_allclose(
        still, found.target.vertices + OffsetTransfer(found)(offsets), 0, 2e-3
    )
    assert apart(turning, turn.apply(still)) < 5e-3


def test_a_crouching_person_walks():
    source, target = sample("person_rest"), sample("person_crouch")
    result = transfer_animation(match(source.mesh, target.mesh), walk())
    nearest = KDTree(source.rest_positions).query(target.rest_positions)[1]
    gaps = result - walk()[:, nearest]
    assert np.linalg.norm(gaps - gaps.mean(axis=(0, 1)), axis=2).mean() < 0.012 * np.ptp(walk())


@pytest.mark.parametrize("frames", [FRAMES[0], FRAMES[:0], FRAMES[:, 1:], FRAMES * np.nan])
def test_frames_that_are_not_the_sources_are_refused(frames):
    with pytest.raises(TransferError, match="frames"):
        transfer_animation(on(TARGET.vertices), frames)


def test_a_sequence_is_tracked_without_jitter():
    source = scrambled(sample("person_rest"))
    order = KDTree(sample("person_rest").rest_positions).query(source.rest_positions)[1]
    triangles = sample("person_rest").mesh.triangles
    scans = [Mesh(*simplify(frame, triangles.copy(), 0.5)) for frame in walk()]
    tracked = track(source.mesh, scans)
    errors = (tracked.vertices - walk()[:, order]) / np.ptp(walk())
    assert not tracked.doubts and np.linalg.norm(errors, axis=2).mean() < 0.004
    assert np.linalg.norm(np.diff(errors, 2, axis=0), axis=2).mean() < 0.002


def test_a_frame_with_no_surface_is_named():
    with pytest.raises(MeshError, match="Frame 2 of the sequence"):
        track(SOURCE, [SOURCE, posed(SOURCE, SOURCE.vertices * [0, 0, 1])])
    with pytest.raises(TransferError, match="each frame"):
        track(SOURCE, [])
