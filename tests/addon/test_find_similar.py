"""Find Similar, its hits, and sorting look-alikes."""

import bpy
import numpy as np
import pytest

from shapecore import Mesh, load_mesh, save_mesh
from shapecore.samples import load_sample

NAMES = [f"{kind}_{pose}" for kind in ("cat", "person") for pose in ("rest", "walk", "wave")]
ops = bpy.ops.shapecore


@pytest.fixture
def shelf(add_object):
    return {name: add_object(name, load_sample(name)) for name in NAMES}


@pytest.fixture
def hits(result):
    return lambda: [hit["name"] for hit in result()["hits"]]


def selected():
    return {member.name for member in bpy.context.view_layer.objects.selected}


def new_collection(name):
    collection = bpy.data.collections.new(name)
    bpy.context.scene.collection.children.link(collection)
    return collection


def cube(name, **placement):
    bpy.ops.mesh.primitive_cube_add()
    added = bpy.context.object
    added.name = name
    for key, value in placement.items():
        setattr(added, key, value)
    return added


def test_the_active_objects_other_poses_come_first(shelf, hits):
    bpy.context.view_layer.objects.active = shelf["cat_walk"]
    ops.find_similar()
    assert set(hits()[:2]) == {"cat_rest", "cat_wave"}
    assert set(hits()) == set(NAMES) - {"cat_walk"}
    assert bpy.context.window_manager.shapecore_hits.hits.keys() == hits()


def test_only_what_changed_shape_is_described_again(shelf, result):
    ops.find_similar(query="cat_rest")
    assert result()["described"] == len(NAMES)
    moved = shelf["cat_walk"]
    moved.location, moved.rotation_euler, moved.scale = (5, 1, 2), (1, 2, 3), (-3, 3, 3)
    ops.find_similar(query="person_rest")
    assert result()["described"] == 0
    moved.data.vertices[0].co.x += 0.01
    shelf["cat_wave"].modifiers.new("Swell", "DISPLACE").strength = 0.01
    ops.find_similar(query="person_rest")
    assert result()["described"] == 2


def test_linked_duplicates_are_described_once_unless_stretched(result):
    first = cube("cube")
    for number in range(20):
        copy = first.copy()
        copy.location, copy.rotation_euler = (number, 0, 0), (number, 1, 2)
        copy.scale = (8, 1, 0.1) if number == 0 else (number,) * 3
        copy.hide_viewport = number < 2
        bpy.context.collection.objects.link(copy)
    ops.find_similar(query="cube")
    assert result()["described"] == 2
    *copies, plank = result()["hits"]
    assert {hit["distance"] for hit in copies} == {0}
    assert plank["name"] == "cube.001" and plank["similarity"] < 0.5


def test_a_collection_limits_the_search(shelf, hits):
    collection = new_collection("Some")
    for name in ("person_walk", "cat_wave"):
        collection.objects.link(shelf[name])
    ops.find_similar(query="cat_rest", collection="Some")
    assert hits() == ["cat_wave", "person_walk"]


def test_an_armature_is_compared_with_whole_characters(shelf, add_object, hits):
    for rig_name, sample in (("Rig", "frog_rest"), ("Other Rig", "frog_walk")):
        rig = bpy.data.objects.new(rig_name, bpy.data.armatures.new(rig_name))
        bpy.context.collection.objects.link(rig)
        mesh = load_sample(sample)
        is_left = mesh.vertices[mesh.triangles[:, 0], 0] > 0
        for half in (is_left, ~is_left):
            add_object("half", Mesh(mesh.vertices, mesh.triangles[half])).parent = rig
    ops.find_similar(query="Rig")
    assert hits()[0] == "Other Rig" and len(hits()) == len(NAMES) + 1


def test_objects_without_a_surface_are_left_out_by_name(shelf, hits, result):
    cube("flattened", scale=(1, 0, 0))
    cube("vanished", scale=(0, 0, 0))
    cube("emptied").data.clear_geometry()
    cube("spoilt").data.vertices[0].co.x = np.nan
    ops.find_similar(query="cat_rest")
    assert set(result()["skipped"]) == {"flattened", "vanished", "emptied", "spoilt"}
    assert len(hits()) == len(NAMES) - 1
    with pytest.raises(RuntimeError, match=r"'emptied'.*no faces"):
        ops.find_similar(query="emptied")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"query": "nobody"}, "no object or collection named"),
        ({"query": "Light"}, "not a mesh"),
        ({"query": "cube"}, "no other mesh"),
        ({"query": "cube", "collection": "nowhere"}, "no collection named"),
        ({"query": "cube", "index": "nowhere.index"}, "Cannot read"),
    ],
)
def test_a_search_that_cannot_be_made_says_why(options, message):
    cube("cube")
    bpy.context.collection.objects.link(
        bpy.data.objects.new("Light", bpy.data.lights.new("", "SUN"))
    )
    with pytest.raises(RuntimeError, match=message):
        ops.find_similar(**options)


def test_selecting_the_best_passes_over_hidden_objects(shelf, hits):
    ops.find_similar(query="cat_rest", select=2)
    assert selected() == {"cat_rest", "cat_walk", "cat_wave"}
    assert bpy.context.object.name == "cat_rest"
    best, second, *_ = hits()
    shelf[best].hide_set(True)
    ops.select_hits(count=1)
    assert selected() == {"cat_rest", second}


def test_a_row_selects_its_object_even_after_renaming(shelf, hits):
    ops.find_similar(query="cat_rest")
    search, names = bpy.context.window_manager.shapecore_hits, hits()
    shelf[names[1]].name = "renamed"
    bpy.data.objects.remove(shelf[names[0]])
    search.active = 1
    search.active = 0
    assert selected() == {"renamed"} and bpy.context.object.name == "renamed"


def test_similar_objects_are_colored_lighter_until_the_paint_is_cleared(shelf):
    shelf["cat_walk"].color = own = (0.25, 0.5, 0.75, 1)
    ops.find_similar(query="cat_rest", color=True)
    assert shelf["cat_walk"].color[1] > shelf["person_walk"].color[1]
    ops.clear_paint()
    assert tuple(shelf["cat_walk"].color) == own


@pytest.mark.parametrize("move", [False, True])
def test_look_alikes_get_a_collection_each(shelf, result, move):
    cube("odd one out")
    ops.sort_look_alikes(move=move)
    parent = bpy.data.collections[result()["collection"]]
    groups = sorted(sorted(child.objects.keys()) for child in parent.children)
    assert groups == [NAMES[:3], NAMES[3:]]
    assert len(bpy.context.scene.collection.objects) == (1 if move else len(NAMES) + 1)


@pytest.mark.parametrize("suffix", [".ply", ".off", ".glb"])
def test_a_folder_is_indexed_searched_and_a_hit_imported(
    add_object, hits, result, tmp_path, suffix
):
    for name in ("cat_walk", "person_walk", "frog_walk"):
        save_mesh(tmp_path / "zoo" / f"{name}{suffix}", load_sample(name))
    ops.index_folder(directory=str(tmp_path))
    add_object("mine", load_sample("frog_rest"))
    ops.find_similar(query="mine", index=bpy.context.scene.shapecore_search.index)
    assert hits()[0] == f"zoo/frog_walk{suffix}"
    ops.import_hit()
    (name,) = result()["objects"]
    assert len(bpy.data.objects[name].data.polygons) == len(load_sample("frog_walk").faces)
    assert selected() == {name}


def test_each_real_character_finds_itself(outside_data, add_object, hits):
    files = sorted((outside_data / "characters" / "meshes").glob("*.ply"))
    for file in files:
        add_object(file.stem, load_mesh(file))
    for file in files:
        ops.find_similar(query=file.stem)
        assert hits()[0].split("_")[0] == file.stem.split("_")[0]
