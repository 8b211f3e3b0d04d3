"""Which objects are the source and the targets."""

import bpy
import pytest

from shapecore import ShapeCoreError


@pytest.fixture
def choice(addon):
    for name in "ABCD":
        bpy.ops.mesh.primitive_cube_add()
        bpy.context.object.name = name
    return addon("scene.choice")


def select(*names):
    """The last becomes active."""
    for member in bpy.data.objects:
        member.select_set(member.name in names)
    bpy.context.view_layer.objects.active = bpy.data.objects[names[-1]]


def names(pair):
    source, targets = pair
    return source and source.name, [target.name for target in targets]


def test_the_active_object_is_the_source_unless_one_is_named(choice):
    select("C", "B", "A")
    assert names(choice.chosen_pair(bpy.context)) == ("A", ["B", "C"])
    assert names(choice.chosen_pair(bpy.context, "B")) == ("B", ["A", "C"])
    assert names(choice.chosen_pair(bpy.context, "", ["D"])) == ("A", ["D"])


def test_the_sidebar_prefers_its_fields_and_scripts_the_selection(choice):
    picks = bpy.context.scene.shapecore_picks
    picks.source, picks.target = bpy.data.objects["C"], bpy.data.objects["D"]
    select("B", "A")
    assert names(choice.shown_pair(bpy.context)) == ("C", ["D"])
    assert names(choice.chosen_pair(bpy.context)) == ("A", ["B"])
    select("A")
    assert names(choice.chosen_pair(bpy.context)) == ("C", ["D"])


def test_a_picked_object_that_was_deleted_counts_as_none(choice):
    bpy.context.scene.shapecore_picks.source = bpy.data.objects["C"]
    select("C")
    bpy.ops.object.delete()
    select("B", "A")
    assert names(choice.shown_pair(bpy.context)) == ("A", ["B"])


def test_a_selected_rig_stands_for_its_meshes_but_not_for_a_bound_target(addon, choice):
    for rig, children in (("Rig 1", "AB"), ("Rig 2", "CD")):
        bpy.ops.object.armature_add()
        bpy.context.object.name = rig
        for name in children:
            bpy.data.objects[name].parent = bpy.context.object
    select("A", "B", "C", "D", "Rig 2", "Rig 1")
    assert names(choice.chosen_pair(bpy.context)) == ("Rig 1", ["Rig 2"])
    select("Rig 1", "C", "A")
    assert names(choice.chosen_pair(bpy.context)) == ("A", ["C"])

    addon("scene.storage").store(bpy.data.objects["B"], choice.BOUND, {})
    select("B", "Rig 1")
    assert names(choice.chosen_pair(bpy.context)) == ("Rig 1", ["B"])
    assert choice.mesh_objects(bpy.data.objects["Rig 1"]) == [bpy.data.objects["A"]]


def test_the_sidebar_stays_on_the_last_pair_while_the_artist_inspects_it(choice):
    choice.remember_pair(bpy.context, bpy.data.objects["A"], bpy.data.objects["B"])
    select("B")
    assert names(choice.shown_pair(bpy.context)) == ("A", ["B"])
    select("C")
    assert names(choice.shown_pair(bpy.context)) == ("C", [])


@pytest.mark.parametrize(
    ("given", "message"),
    [((), "Select the target"), (("A", ["A"]), "both source and target"), (("Z",), "named 'Z'")],
)
def test_a_pair_that_cannot_be_matched_is_explained(choice, given, message):
    select("A")
    with pytest.raises(ShapeCoreError, match=message):
        choice.chosen_pair(bpy.context, *given)
