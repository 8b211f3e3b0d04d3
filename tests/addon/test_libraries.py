"""Indexing .blend and FBX files and asset libraries, and bringing their hits into the scene."""

import json
import shutil

import bpy
import numpy as np
import pytest
from mathutils import Euler, Matrix
from scipy.spatial import KDTree

from shapecore import FileError, Index, save_mesh
from shapecore.files import blender
from shapecore.retrieval.folder import index_folder
from shapecore.retrieval.labels import labels_from_folders
from shapecore.samples import load_sample

ops = bpy.ops.shapecore


def add(name, sample, collection=None):
    mesh, data = load_sample(sample), bpy.data.meshes.new(name)
    data.from_pydata(mesh.vertices.tolist(), [], mesh.faces.tolist())
    member = bpy.data.objects.new(name, data)
    (collection or bpy.context.scene.collection).objects.link(member)
    return member


def points(*members):
    bpy.context.view_layer.update()
    shown = (m.evaluated_get(bpy.context.evaluated_depsgraph_get()) for m in members)
    return np.array([m.matrix_world @ v.co for m in shown for v in m.data.vertices])


def gap(first, second):
    return max(KDTree(first).query(second)[0].max(), KDTree(second).query(first)[0].max())


@pytest.fixture(scope="module")
def library(addon, tmp_path_factory):
    """A folder with a kit of objects and assets, an FBX file and broken files, and its index."""
    folder = tmp_path_factory.mktemp("library à moi")
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    add("Dino", "dinosaur_walk")
    bpy.ops.export_scene.fbx(filepath=str(folder / "dino.fbx"))

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    cat = add("Cat / tabby", "cat_walk")
    cat.data.materials.append(bpy.data.materials.new("Fur"))
    cat.asset_mark()
    cat.hide_viewport = True
    pair = bpy.data.collections.new("Pair")
    pair.asset_mark()
    add("Left", "person_rest", pair).location.x = -1
    add("Right", "person_wave", pair).location.x = 1
    frog = add("Frog", "frog_walk")
    frog.parent = bpy.data.objects.new("Stage", None)
    trap = f"open({str(folder / 'ran')!r}, 'w').close() or 0"
    frog.driver_add("pass_index").driver.expression = trap
    script = bpy.data.texts.new("start.py")
    script.from_string(trap)
    script.use_module = True
    bpy.ops.object.text_add()
    bpy.ops.object.camera_add()
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "kit.blend"), copy=True, compress=True)
    (folder / "ran").unlink(missing_ok=True)
    (folder / "broken.blend").write_bytes((folder / "kit.blend").read_bytes()[:3000])
    (folder / "broken.fbx").write_text("no FBX")
    index_folder(folder, folder / "shapecore.index")
    return folder


def test_each_object_and_asset_is_indexed_with_scripts_off(library):
    index = Index.load(library / "shapecore.index")
    objects = ["Cat / tabby", "Frog", "Left", "Right", "Text"]
    items = ["Collection/Pair", *(f"Object/{name}" for name in objects)]
    assert index.names == ["dino.fbx/Object/Dino", *(f"kit.blend/{item}" for item in items)]
    assert set(index.skipped) == {"broken.blend", "broken.fbx"}
    assert not (library / "ran").exists()
    assert index.search(load_sample("cat_walk"))[0].distance < 0.04
    assert set(labels_from_folders(index).values()) == {"dino.fbx", "kit.blend"}


def test_unchanged_files_need_no_blender(library, tmp_path):
    path = shutil.copy(library / "shapecore.index", tmp_path)
    index, described = index_folder(library, path, blender=tmp_path / "none")
    assert (len(index), described) == (7, 0)


def test_a_file_that_blender_dies_or_hangs_on_costs_only_itself(library, monkeypatch):
    with blender.BlenderReader() as reader:
        with pytest.raises(FileError, match=r"Blender .* for .*kit"):
            reader.read(library / "kit.blend", lambda: reader._process.kill())
        with monkeypatch.context() as patch, pytest.raises(FileError, match="took too long"):
            patch.setattr(blender, "PATIENCE", 0)
            reader.read(library / "kit.blend")
        assert list(reader.read(library / "dino.fbx")) == ["Object/Dino"]


def test_the_command_line_takes_an_object_as_its_query(library, run_command, tmp_path):
    query, picture = library / "kit.blend/Object/Left", tmp_path / "hits.png"
    printed = run_command(
        "search", library / "shapecore.index", query, "--json", "--picture", picture
    )
    names = [hit["name"] for hit in json.loads(printed.out)[:2]]
    assert names == ["kit.blend/Object/Left", "kit.blend/Object/Right"] and picture.exists()


def test_an_asset_is_found_and_appended_alone(library, addon, result):
    libraries = bpy.context.preferences.filepaths.asset_libraries
    mine = libraries.new(name="Mine", directory=str(library))
    addon("operators.index_folder").assets_index().parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(library / "shapecore.index", addon("operators.index_folder").assets_index())
    ops.index_assets()
    libraries.remove(mine)
    assert result()["shapes"] == 7 and bpy.context.scene.shapecore_search.scope == "ASSETS"
    add("mine", "cat_rest")
    ops.find_similar(query="mine", index=result()["index"])
    best = result()["hits"][0]["name"]
    addon("scene.thumbnails").thumbnail_icon(best)
    assert sum(addon("scene.thumbnails")._previews[0][best].image_pixels_float) > 1000
    ops.import_hit()
    assert result()["objects"] == ["Cat / tabby"] and bpy.context.object.name == "Cat / tabby"
    assert bpy.context.object.data.materials.keys() == ["Fur"] and not bpy.context.object.asset_data
    assert len(bpy.data.objects) == 2
    assert not (bpy.data.libraries or bpy.data.texts or bpy.data.collections)


@pytest.mark.parametrize("sample", ["frog_walk", "dinosaur_walk", "person_walk"])
def test_a_hit_replaces_objects_and_lies_as_they_did(library, result, tmp_path, sample):
    index = library / "shapecore.index"
    if sample == "person_walk":
        save_mesh(tmp_path / "person.obj", load_sample(sample))
        index_folder(tmp_path, index := tmp_path / "index")
    shelf = bpy.data.collections.new("Shelf")
    bpy.context.scene.collection.children.link(shelf)
    turned, applied, table = add("a", sample, shelf), add("b", sample), add("table", "cat_rest")
    turned.location, turned.rotation_euler, turned.scale = (4, 5, 6), (1, 2, 3), (2, 2, 2)
    applied.data.transform(Matrix.LocRotScale((0, 9, 0), Euler((0.3, 0.5, 2)), (0.5,) * 3))
    table.location, turned.parent = (1, 1, 1), table
    (hat := add("hat", "cat_rest")).parent = turned
    before = {member.name: points(member) for member in (turned, applied, hat)}

    ops.find_similar(query="a", index=str(index))
    ops.replace_with_hit(objects=[{"name": "a"}, {"name": "b"}])
    heirs = {name: bpy.data.objects[heir] for name, heir in result()["replaced"].items()}
    shown = {n: h if h.data else min(set(h.children) - {hat}) for n, h in heirs.items()}
    assert not {"a", "b"} & set(bpy.data.objects.keys())
    assert max(gap(points(shown[name]), before[name]) for name in "ab") < 0.02
    assert shown["a"].data == shown["b"].data and gap(points(hat), before["hat"]) < 1e-4
    assert (heirs["a"].parent, hat.parent) == (table, heirs["a"])
    assert heirs["a"].users_collection == (shelf,)


def test_a_hit_in_the_scene_replaces_the_selection_and_stays(result):
    kept, old = add("kept", "cat_walk"), add("old", "cat_walk")
    kept.rotation_euler, old.location, old.scale = (0, 0, 1), (5, 0, 0), (3, 3, 3)
    before = points(kept), points(old)
    old.select_set(True)
    ops.find_similar(query="old")
    ops.replace_with_hit()
    heir = bpy.data.objects[result()["replaced"]["old"]]
    assert heir.data == kept.data and len(bpy.data.objects) == 2
    assert gap(points(kept), before[0]) == 0 and gap(points(heir), before[1]) < 1e-3


def test_a_hit_whose_file_is_gone_deletes_nothing(library, tmp_path):
    shutil.copy(library / "dino.fbx", tmp_path)
    shutil.copy(library / "shapecore.index", tmp_path)
    add("mine", "frog_walk").select_set(True)
    ops.find_similar(query="mine", index=str(tmp_path / "shapecore.index"))
    with pytest.raises(RuntimeError, match="Cannot read"):
        ops.replace_with_hit()
    assert bpy.data.objects.keys() == ["mine"]
