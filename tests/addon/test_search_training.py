"""Training the search on collections."""

import bpy
import pytest

from shapecore import RetrievalModel, build_index
from shapecore.samples import load_sample

ops = bpy.ops.shapecore
NAMES = [f"{kind}_{pose}" for kind in ("cat", "frog") for pose in ("rest", "walk", "wave")]


@pytest.fixture
def kinds(add_object):
    """Collections of cats and of frogs, inside one other."""
    zoo = bpy.data.collections.new("Zoo")
    bpy.context.scene.collection.children.link(zoo)
    for kind in ("cat", "frog"):
        zoo.children.link(bpy.data.collections.new(kind))
    for name in NAMES:
        add_object(name, load_sample(name), zoo.children[name.split("_")[0]])
    return zoo.children


def distances(result):
    ops.find_similar(query="cat_rest")
    return {hit["name"]: hit["distance"] for hit in result()["hits"]}


def test_the_model_is_used_saved_with_the_file_and_exported(kinds, result, tmp_path):
    untrained = distances(result)
    ops.train_retrieval()
    assert (result()["shapes"], result()["classes"], result()["trained_score"]) == (6, 2, 1)
    trained = distances(result)
    assert trained["cat_walk"] < untrained["cat_walk"]

    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "zoo.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "zoo.blend"))
    assert not bpy.context.window_manager.shapecore_hits.hits
    assert distances(result) == trained
    bpy.context.scene.shapecore_search.use_model = False
    assert distances(result) == untrained

    ops.export_retrieval(filepath=str(tmp_path / "zoo.model"))
    index = build_index({name: load_sample(name) for name in NAMES})
    outside = index.search(
        load_sample("cat_rest"), model=RetrievalModel.load(tmp_path / "zoo.model")
    )
    assert {hit.name: hit.distance for hit in outside[1:]} == pytest.approx(trained, abs=0.02)

    ops.remove_retrieval()
    with pytest.raises(RuntimeError, match="no trained search"):
        ops.export_retrieval(filepath=str(tmp_path / "none.model"))
    ops.import_retrieval(filepath=str(tmp_path / "zoo.model"))
    assert distances(result) == trained


def test_one_class_is_refused(kinds):
    with pytest.raises(RuntimeError, match="two collections"):
        ops.train_retrieval(classes=[{"name": "cat"}])


def test_one_shape_a_class_is_refused(kinds):
    for name in ("cat_walk", "cat_wave", "frog_walk", "frog_wave"):
        bpy.data.objects.remove(bpy.data.objects[name])
    with pytest.raises(RuntimeError, match="two classes need two shapes"):
        ops.train_retrieval(collection="Zoo")
    assert not bpy.context.scene.shapecore_records


def test_an_object_in_two_classes_is_named(kinds):
    kinds["frog"].objects.link(bpy.data.objects["cat_walk"])
    with pytest.raises(RuntimeError, match="'cat_walk' is in both 'cat' and 'frog'"):
        ops.train_retrieval()
