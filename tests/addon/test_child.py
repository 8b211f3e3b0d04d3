"""Jobs in a child process."""

import os
import time
from functools import partial
from pathlib import Path

import bpy
import numpy as np
import pytest

import shapecore
from shapecore.matching.batch import Request, match_each
from shapecore.samples import load_sample
from shapecore.spectral.prepared import as_prepared


@pytest.fixture
def start(addon):
    yield lambda work, **more: addon("jobs.running").start(addon("jobs.job").Job(work, **more))
    addon("jobs.running").stop()


@pytest.fixture
def wait_for(addon):
    def wait(child):
        while not child.has_ended():
            time.sleep(0.02)
        return addon("jobs.running").finish()

    return wait


def test_the_result_the_progress_and_the_prepared_mesh_come_back(addon, start, wait_for):
    mesh = load_sample("cat_rest")
    ready = as_prepared(mesh)
    child = start(partial(shapecore.prepare, ready), keep=[ready])
    returned = wait_for(child)
    assert (child.done, child.doing) == (1.0, "Preparing the surface")
    assert addon("jobs.prepared").prepared(mesh) is returned
    np.testing.assert_allclose(returned.surface.points, shapecore.prepare(mesh).surface.points)


def test_a_match_and_all_that_it_prepared_survive_the_journey(addon, start, wait_for):
    meshes = [as_prepared(load_sample(name)) for name in ("cat_rest", "cat_walk")]
    work = partial(match_each, meshes[0], [Request("Cat", meshes[1], candidate=1)])
    ((found, candidate),) = wait_for(start(work, keep=meshes))
    kept = [addon("jobs.prepared").prepared(ready.mesh) for ready in meshes]
    assert candidate == 1
    expected = shapecore.match(*kept).alternatives[0].transfer(found.source.vertices)
    assert np.abs(found.transfer(found.source.vertices) - expected).mean() < 1e-3


def test_a_users_error_is_raised_here(start, wait_for):
    with pytest.raises(shapecore.ShapeCoreError, match="Expected a mesh"):
        wait_for(start(partial(shapecore.prepare, "cat")))


def test_a_crash_is_reported_with_its_cause(start, wait_for):
    with pytest.raises(shapecore.ShapeCoreError, match="stopped unexpectedly: TypeError"):
        wait_for(start(partial(shapecore.prepare)))


@pytest.mark.skipif(os.name != "posix", reason="process groups")
def test_opening_a_file_leaves_no_process_and_no_files(start):
    child = start(partial(shapecore.prepare, load_sample("cat_rest")))
    with pytest.raises(shapecore.ShapeCoreError, match="still busy"):
        start(partial(shapecore.prepare, load_sample("cat_walk")))
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with pytest.raises(ProcessLookupError):
        os.killpg(child.process.pid, 0)
    assert not list(Path(bpy.app.tempdir).glob("shapecore-*"))
