"""Training a character in Blender, keeping the model, and painting descriptors."""

import bpy
import numpy as np
import pytest

from shapecore import DescriptorModel
from shapecore.samples import load_sample, load_sample_with_truth

ops = bpy.ops.shapecore


@pytest.fixture
def frozen(project_root):
    return project_root / "tests/stored/descriptor-model-1.npz"


@pytest.fixture
def model_in_use(addon):
    return lambda: addon("scene.descriptor_model").model_for_matching(bpy.context)


@pytest.fixture
def rigged_cat(add_object):
    """A cat whose one bone lifts its tail between frames 20 and 30."""
    cat = add_object("Cat", load_sample("cat_rest"))
    bpy.ops.object.armature_add(
        location=cat.data.vertices[load_sample_with_truth("cat_rest").landmarks["rump"]].co
    )
    rig = cat.modifiers.new("Rig", "ARMATURE").object = bpy.context.object
    group = cat.vertex_groups.new(name="Bone")
    for vertex in cat.data.vertices:
        group.add([vertex.index], min(max(5 * (vertex.co.y - rig.location.y), 0), 1), "REPLACE")
    bone = rig.pose.bones["Bone"]
    for frame, bone.rotation_quaternion.x in ((20, 0.0), (30, 0.3)):
        bone.keyframe_insert("rotation_quaternion", frame=frame)
    return cat, bone


def colors(member):
    return np.array(
        [point.color_srgb[:3] for point in member.data.color_attributes["Descriptor"].data]
    )


def test_mark_train_save_reopen_and_match(add_object, tmp_path, result, model_in_use):
    for name in ("cat_rest", "cat_walk"):
        sample = load_sample_with_truth(name)
        add_object(name, sample.mesh).select_set(True)
        for landmark in ("nose", "tail", "hand.L", "hand.R", "toe.L", "toe.R"):
            ops.add_landmark(object=name, name=landmark, vertex=sample.landmarks[landmark])
    ops.train_descriptors()
    trained = dict(result())
    assert (trained["poses"], trained["landmarks"]) == (2, 6)
    assert trained["error_after"] < 5

    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "cats.blend"))
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "cats.blend"))
    assert model_in_use().report.error_after == trained["error_after"]
    add_object("cat_wave", load_sample("cat_wave"))
    ops.match(source="cat_rest", target="cat_wave")
    assert result()["trusted"]


def test_an_animation_trains_with_no_clicks_and_is_left_as_it_was(rigged_cat, result):
    cat, bone = rigged_cat
    bpy.context.scene.frame_set(20)
    bone.rotation_quaternion.z = 0.1  # posed, and not keyed yet
    ops.train_descriptors(objects=[{"name": cat.name}], frames=3)
    assert result()["poses"] == 4
    assert result()["error_after"] < 3
    assert bpy.context.scene.frame_current == 20
    assert bone.rotation_quaternion.z == pytest.approx(0.1, abs=1e-3)


def test_one_still_mesh_or_none_is_refused(add_object):
    with pytest.raises(RuntimeError, match="Select several poses"):
        ops.train_descriptors()
    add_object("Cat", load_sample("cat_rest")).select_set(True)
    with pytest.raises(RuntimeError, match="just one pose"):
        ops.train_descriptors(frames=2)


def test_a_model_is_imported_exported_turned_off_and_removed(frozen, tmp_path, model_in_use):
    ops.import_descriptors(filepath=str(frozen))
    (tmp_path / "damaged.npz").write_bytes(frozen.read_bytes()[:999])
    with pytest.raises(RuntimeError, match="damaged"):
        ops.import_descriptors(filepath=str(tmp_path / "damaged.npz"))
    ops.export_descriptors(filepath=str(tmp_path / "cat.npz"))
    assert DescriptorModel.load(tmp_path / "cat.npz").report == model_in_use().report

    bpy.context.scene.shapecore_use_model = False
    assert model_in_use() is None
    ops.remove_descriptors()
    with pytest.raises(RuntimeError, match="Train or import"):
        ops.export_descriptors(filepath=str(tmp_path / "cat.npz"))


def test_every_kind_of_descriptor_paints_something_of_its_own(add_object, addon, frozen):
    cat = add_object("Cat", load_sample("cat_rest"))
    ops.import_descriptors(filepath=str(frozen))
    kinds, seen = addon("operators.descriptor_paint").KINDS, set()
    for kind, *_ in kinds:
        ops.paint_descriptor(object="Cat", kind=kind)
        assert colors(cat).std(axis=0).min() > 0.02
        seen.add(colors(cat).tobytes())
    assert len(seen) == len(kinds)
    ops.clear_paint()
    assert not cat.data.color_attributes
