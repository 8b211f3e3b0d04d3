"""Indexing a folder: updates and interruptions."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from shapecore import Index, Mesh, ShapeCoreError, save_mesh
from shapecore.files.archive import Format
from shapecore.files.thumbnails import make_thumbnail, thumbnail_pixels
from shapecore.retrieval import views
from shapecore.retrieval.folder import index_folder
from shapecore.samples import load_sample


@pytest.fixture
def folder(creatures, tmp_path):
    return shutil.copytree(creatures, tmp_path / "library" / "shapes à trouver")


@pytest.fixture
def path(folder):
    return folder.parent / "shapes.index"


@pytest.fixture(scope="module")
def expected(creatures, tmp_path_factory):
    return index_folder(creatures, tmp_path_factory.mktemp("expected") / "index")[0]


def assert_same(index, expected):
    assert index.names == expected.names
    np.testing.assert_array_equal(index.descriptions, expected.descriptions)


def test_only_new_and_changed_files_are_described(folder, path):
    assert index_folder(folder, path)[1] == 16
    cat = load_sample("cat_rest")
    fat = Mesh(cat.vertices * [2, 1, 1], cat.faces)
    save_mesh(folder / "cat/cat_rest.ply", fat)
    save_mesh(folder / "NEW.OBJ", cat)
    (folder / "frog/frog_walk.ply").unlink()
    (folder / "frog/frog_wave.ply").rename(folder / "moved.ply")
    (folder / "cat/cat_walk.ply").touch()
    assert index_folder(folder, path)[1] == 2
    index = Index.load(path)
    assert len(index) == 16 and "moved.ply" in index.names
    assert [index.search(m)[0].name for m in (fat, cat)] == ["cat/cat_rest.ply", "NEW.OBJ"]


def test_unreadable_files_are_skipped_with_their_reasons(folder, path):
    (folder / "empty.obj").touch()
    (folder / "empty too.obj").touch()
    (folder / "line.obj").write_text("v 0 0 0\nv 1 0 0\nv 2 0 0\nf 1 2 3\n")
    (folder / "broken.gltf").write_text("{")
    (folder / "._hidden.obj").write_text("junk")
    index_folder(folder, path)
    index = Index.load(path)
    assert len(index) == 16
    assert set(index.skipped) == {"empty.obj", "empty too.obj", "line.obj", "broken.gltf"}
    assert "is empty" in index.skipped["empty.obj"] and "no area" in index.skipped["line.obj"]


def test_another_file_is_not_written_over(folder):
    before = (mesh := folder / "cat/cat_rest.ply").read_bytes()
    with pytest.raises(ShapeCoreError, match="no ShapeCore index"):
        index_folder(folder, mesh)
    assert mesh.read_bytes() == before


@pytest.mark.parametrize(("name", "message"), [("missing", "Cannot list"), (".", "no mesh files")])
def test_a_folder_without_meshes_is_refused(tmp_path, name, message):
    with pytest.raises(ShapeCoreError, match=message):
        index_folder(tmp_path / name, tmp_path / "index")


def test_the_first_releases_index_is_brought_up_to_date(folder, path, expected):
    cats = [name for name in expected.names if name.startswith("cat/")]
    header = {"method": 1, "names": cats, "fingerprints": expected.fingerprints[:4], "skipped": {}}
    arrays = {"descriptions": expected.descriptions[:4, : views.WIDTHS[0]]}
    Format("index", 1).save(path, header | {"folders": [folder.name, "/gone"]}, arrays)
    assert Index.load(path).path_of(cats[0]).is_file()
    index, described = index_folder(folder, path)
    assert described == 16 and index.is_current


def test_hits_have_thumbnails_of_their_own_shapes(path, expected):
    expected.save(path)
    hit = Index.load(path).search(load_sample("frog_wave"))[0]
    assert hit.thumbnail == make_thumbnail(load_sample("frog_wave"))
    assert 0.05 < thumbnail_pixels(hit.thumbnail)[..., 3].mean() < 0.8
    assert thumbnail_pixels(hit.thumbnail[:20]) is None


def test_the_files_are_found_after_moving_the_index_alone_or_with_them(folder, path, tmp_path):
    index_folder(folder / "cat", path)
    assert Index.load(shutil.copy(path, tmp_path)).path_of("cat_rest.ply").is_file()
    moved = path.parent.rename(tmp_path / "elsewhere")
    assert Index.load(moved / path.name).path_of("cat_rest.ply").is_file()


def test_a_second_folder_joins_the_first(folder, path):
    index_folder(folder / "cat", path)
    twin = shutil.copytree(folder / "frog", folder.parent / "more" / "cat")
    assert index_folder(twin, path)[1] == 4
    index = Index.load(path)
    assert index.folders == [folder / "cat", twin] and len(index) == 8
    assert index.path_of("cat/cat_rest.ply").is_file()
    assert index.path_of("cat 2/frog_rest.ply").is_file()
    assert index_folder(twin, path, only=True)[0].names[0] == "frog_crouch.ply"


def test_a_folder_that_is_away_keeps_its_shapes_and_one_that_moved_is_not_doubled(folder, path):
    index_folder([folder / "cat", folder / "frog"], path)
    moved = (folder / "cat").rename(folder / "cats")
    index, _ = index_folder(folder / "frog", path)
    assert len(index) == 8 and "Cannot list" in index.skipped["cat"]
    index, described = index_folder(moved, path)
    assert (len(index), described, index.skipped) == (8, 0, {})


def test_shapes_that_came_from_no_folder_are_not_dropped(folder, path, zoo):
    zoo.save(path)
    with pytest.raises(ShapeCoreError, match="came from no folder"):
        index_folder(folder, path)


def test_without_blender_its_files_are_skipped_with_the_cause(folder, path):
    (folder / "cat/kit.blend").write_bytes(b"BLENDER")
    index, _ = index_folder(folder / "cat", path, blender=folder / "no such program")
    assert len(index) == 4 and "Cannot run" in index.skipped["kit.blend"]


@contextmanager
def held_open(file):
    """As Excel or a 3D program holds a file on Windows: shared with nobody."""
    import _winapi

    handle = _winapi.CreateFile(str(file), _winapi.GENERIC_WRITE, 0, 0, _winapi.OPEN_EXISTING, 0, 0)
    try:
        yield
    finally:
        _winapi.CloseHandle(handle)


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows locks open files")
def test_files_that_are_open_elsewhere_lose_no_work(folder, path):
    cats, partial = folder / "cat", Path(f"{path}.partial")
    partial.touch()
    with held_open(cats / "cat_rest.ply"), held_open(partial):
        index, _ = index_folder(cats, path)
    assert len(index) == 3 and "another program" in index.skipped["cat_rest.ply"]
    with path.open("rb"), pytest.raises(ShapeCoreError, match="another program has it open"):
        index_folder(cats, path)
    with held_open(cats / "cat_walk.ply"):
        index, described = index_folder(cats, path)
    assert (len(index), described) == (4, 0)


def cancel_halfway(done, _doing):
    if done > 0.5:
        raise KeyboardInterrupt


def test_a_cancelled_run_keeps_the_old_index_and_is_resumed(folder, path, expected):
    index_folder(folder / "cat", path)
    before = path.read_bytes()
    with pytest.raises(KeyboardInterrupt):
        index_folder(folder, path, progress=cancel_halfway)
    assert path.read_bytes() == before
    index, described = index_folder(folder, path)
    assert described == 6 and not Path(f"{path}.partial").exists()
    assert_same(index, expected)


def test_a_killed_run_is_resumed(folder, path, expected):
    script = (
        "import os, sys; from shapecore.retrieval import checkpoints, folder;"
        "checkpoints.CHECKPOINT_SECONDS, checkpoints.CHECKPOINT_SHARE = 0, 1e9;"
        "folder.index_folder(*sys.argv[1:], progress=lambda done, _: done > 0.5 and os._exit(9))"
    )
    assert subprocess.run([sys.executable, "-c", script, folder, path]).returncode == 9
    index, described = index_folder(folder, path)
    assert described == 8
    assert_same(index, expected)
