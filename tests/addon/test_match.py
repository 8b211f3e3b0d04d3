"""Match: the paint, the stored match, and when that is used again."""

import bpy
import numpy as np
import pytest
from scipy.spatial import KDTree

from shapecore import Mesh
from shapecore.samples import load_sample, load_sample_with_truth

PAIR = {"source": "Source", "target": "Target"}


@pytest.fixture
def cats(add_object):
    return add_object("Source", load_sample("cat_rest")), add_object(
        "Target", load_sample("cat_walk")
    )


@pytest.fixture
def twins(add_object):
    """A monkey's head and a moved copy with its vertices in reverse order, which match quickly."""
    bpy.ops.mesh.primitive_monkey_add()
    source = bpy.context.object
    source.name = "Source"
    points = np.array([vertex.co for vertex in source.data.vertices])
    faces = [len(points) - 1 - np.array(face.vertices) for face in source.data.polygons]
    target = add_object("Target", Mesh(points[::-1], faces))
    target.location.x = 4
    return source, target


@pytest.fixture
def is_reused(result):
    """Whether the match that Transfer would use is the stored one."""

    def ask(**pair):
        bpy.ops.shapecore.paint_match(**{**PAIR, **pair})
        return result()["matches"][0]["reused"]

    return ask


def colors(member, name="Correspondence"):
    return np.array([point.color_srgb[:3] for point in member.data.color_attributes[name].data])


def color_error(source, target, flip=1):
    """How far the target's colours are from those at the true places on the source."""
    rest, walk = (load_sample_with_truth(name).rest_positions for name in ("cat_rest", "cat_walk"))
    true = KDTree(rest).query(walk * [flip, 1, 1])[1]
    return np.abs(colors(target) - colors(source)[true]).mean()


def test_places_that_correspond_get_one_colour_and_mirror_swaps_the_sides(cats, result):
    assert bpy.ops.shapecore.match(**PAIR) == {"FINISHED"}
    assert result()["trusted"]
    assert colors(cats[0]).std(axis=0).min() > 0.1
    assert color_error(*cats) < 0.02 < color_error(*cats, flip=-1)

    bpy.ops.shapecore.mirror_match(**PAIR)
    assert result()["matches"][0]["mirrored"]
    assert color_error(*cats, flip=-1) < 0.03 < color_error(*cats)


def test_next_gives_another_match_and_keeps_it_for_transfer(cats, result, is_reused):
    bpy.ops.shapecore.match(**PAIR)
    best = colors(cats[1])
    bpy.ops.shapecore.next_match(**PAIR)
    assert np.abs(colors(cats[1]) - best).mean() > 0.02
    assert is_reused()
    assert result()["matches"][0]["candidate"] == 1


def test_a_doubtful_match_says_why_and_paints_where(add_object, result):
    add_object("Source", load_sample("person_rest"))
    bpy.ops.mesh.primitive_torus_add()
    torus = bpy.context.object
    bpy.ops.shapecore.match(source="Source", target=torus.name)
    (report,) = result()["matches"]
    assert not report["trusted"]
    assert report["reason"]
    assert torus.data.color_attributes.active_color_name == "Confidence"
    red, green, _ = colors(torus, "Confidence").T
    assert (red > green + 0.1).any()


def test_the_match_outlives_a_pose_a_new_name_and_the_file(twins, is_reused, tmp_path):
    source, target = twins
    bpy.ops.shapecore.match(**PAIR)
    target.rotation_euler.z = 1
    source.modifiers.new("Twist", "SIMPLE_DEFORM")
    source.name = "Renamed"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "matched.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "matched.blend"))
    assert is_reused(source="Renamed")


@pytest.mark.parametrize("side", [0, 1])
def test_an_edit_or_a_new_modifier_makes_the_match_stale(twins, is_reused, side):
    bpy.ops.shapecore.match(**PAIR)
    twins[side].data.vertices[0].co.z += 0.01
    assert not is_reused()
    assert is_reused()
    twins[side].modifiers.new("Triangulate", "TRIANGULATE")
    assert not is_reused()


def test_the_panel_notices_a_new_landmark_until_the_next_match(addon, twins):
    matches = addon("scene.matches")
    bpy.ops.shapecore.match(**PAIR)
    assert not matches.looks_stale(matches.match_summary(*twins))
    bpy.ops.shapecore.add_landmark(object="Source", name="eye", vertex=0)
    assert matches.looks_stale(matches.match_summary(*twins))
    bpy.ops.shapecore.match(**PAIR)
    assert not matches.looks_stale(matches.match_summary(*twins))


def test_a_damaged_match_is_made_again(twins, is_reused):
    bpy.ops.shapecore.match(**PAIR)
    record = twins[1].shapecore_records["match"]
    record.data = record.data[:400]
    assert not is_reused()
    record.summary = record.summary.replace('"trusted"', '"rusted"')
    assert not is_reused()


def test_the_selection_gives_one_source_for_many_targets_prepared_once(twins, result, monkeypatch):
    from shapecore.spectral import prepared

    source, target = twins
    other = target.copy()
    other.data, other.location.x = target.data.copy(), 8
    bpy.context.scene.collection.objects.link(other)
    for member in (target, other):
        member.select_set(True)
    welded, weld = [], prepared.weld
    monkeypatch.setattr(
        prepared, "weld", lambda mesh: welded.append(mesh.fingerprint) or weld(mesh)
    )

    bpy.ops.shapecore.match()
    assert [match["target"] for match in result()["matches"]] == ["Target", "Target.001"]
    np.testing.assert_allclose(colors(other)[::-1], colors(source), atol=0.02)
    for member, vertex in ((source, 0), (target, 506)):
        bpy.ops.shapecore.add_landmark(object=member.name, name="eye", vertex=vertex)
    bpy.ops.shapecore.match()
    assert [match["reused"] for match in result()["matches"]] == [False, True]
    assert len(welded) == len(set(welded))


def test_a_linked_source_is_matched_and_left_alone(twins, tmp_path):
    path = str(tmp_path / "library.blend")
    bpy.data.libraries.write(path, {twins[0]})
    bpy.data.objects.remove(twins[0])
    with bpy.data.libraries.load(path, link=True) as (_, loaded):
        loaded.objects = ["Source"]
    bpy.ops.shapecore.match(**PAIR)
    assert not loaded.objects[0].data.color_attributes
    assert colors(twins[1]).std() > 0.1


def test_edit_mode_changes_count_and_the_mode_is_kept(twins):
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.mesh.subdivide()
    bpy.ops.shapecore.match(**PAIR)
    assert twins[0].mode == "EDIT"
    bpy.ops.object.mode_set(mode="OBJECT")
    assert len(colors(twins[0])) > 1500
    assert colors(twins[0]).std(axis=0).min() > 0.1


def test_a_failure_on_one_target_can_be_caught_and_changes_nothing(twins, add_object, result):
    add_object("Line", Mesh([[0, 0, 0], [1, 0, 0], [2, 0, 0]], [[0, 1, 2]]))
    with pytest.raises(RuntimeError, match="'Line': The mesh has no area"):
        bpy.ops.shapecore.match(**PAIR, targets=[{"name": "Line"}])
    assert result() == {}
    assert not any(data.color_attributes for data in bpy.data.meshes)
    assert not twins[1].shapecore_records


def test_the_sample_scene_is_new_and_ready_for_one_click(result):
    own = bpy.context.scene
    bpy.ops.shapecore.add_sample_scene()
    source, target = (bpy.data.objects[result()[side]] for side in ("source", "target"))
    assert not own.objects
    bpy.ops.shapecore.transfer()
    assert set(target.vertex_groups.keys()) == set(source.vertex_groups.keys()) > {"head"}
    assert target.data.uv_layers.keys() == ["UVMap"]
    assert target.data.materials.keys() == ["Fur"]
    assert target.data.color_attributes.active_color_name == "Fur"
    assert "Well Fed" in target.data.shape_keys.key_blocks


def test_a_file_from_the_first_release_gives_its_match_and_clears_its_paint(
    project_root, is_reused
):
    bpy.ops.wm.open_mainfile(filepath=str(project_root / "tests/stored/records-1.blend"))
    source, target = bpy.data.objects["Source"], bpy.data.objects["Target"]
    bpy.ops.shapecore.clear_paint()
    assert not target.data.color_attributes
    assert is_reused()
    np.testing.assert_allclose(colors(target), colors(source), atol=0.02)


def test_a_functional_map_is_kept_until_another_method_is_asked_for(cats, result):
    def report(operator, **options):
        operator(**PAIR, **options)
        return [result()["matches"][0][key] for key in ("method", "reused")]

    assert report(bpy.ops.shapecore.match, method="FUNCTIONAL_MAP") == ["FUNCTIONAL_MAP", False]
    assert result()["matches"][0]["confidence"] < 1
    assert report(bpy.ops.shapecore.paint_match) == ["FUNCTIONAL_MAP", True]
    assert report(bpy.ops.shapecore.match, method="FIT") == ["FIT", False]
