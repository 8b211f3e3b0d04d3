"""What clicks mean, and what pointing shows. The mouse itself is tried in window_session.py."""

import bpy
import numpy as np
import pytest
from mathutils import Vector

from shapecore import match
from shapecore.landmarks.mirror import twin_finders
from shapecore.samples import load_sample_with_truth

SAMPLES = {"Source": "cat_rest", "Target": "cat_walk"}


@pytest.fixture
def cats(add_object):
    """The target is turned round, so that its left lies where the source's right does."""
    source, target = (
        add_object(name, load_sample_with_truth(sample).mesh) for name, sample in SAMPLES.items()
    )
    target.location.x, target.rotation_euler.z = 3, np.pi
    bpy.context.view_layer.update()
    return source, target


@pytest.fixture
def clicks(addon, cats):
    return addon("scene.landmark_clicks").Clicks()


@pytest.fixture
def places(addon):
    def read(member):
        dots = addon("scene.landmark_dots").dots_of(bpy.context, member)
        return {name: member.matrix_world @ dot.position for name, dot in dots.items()}

    return read


def vertex_at(member, part):
    return load_sample_with_truth(SAMPLES[member.name]).landmarks[part]


def place_of(member, part):
    return member.matrix_world @ member.data.vertices[vertex_at(member, part)].co


def click(clicks, member, place):
    clicks.place(bpy.context, member, clicks.next_name(bpy.context, member), place)


def find_twins(clicks):
    meshes = [load_sample_with_truth(sample).mesh for sample in SAMPLES.values()]
    clicks.finders = dict(zip(SAMPLES, twin_finders(meshes, [{}, {}]), strict=True))
    clicks.add_twins(bpy.context)


@pytest.mark.parametrize("is_early", [True, False])
def test_six_clicks_give_five_pairs_whenever_the_symmetry_is_found(cats, clicks, places, is_early):
    if is_early:
        find_twins(clicks)
    for part in ("nose", "hand.L", "toe.R"):
        for member in cats:
            click(clicks, member, place_of(member, part))
    if not is_early:
        find_twins(clicks)
    parts = {"1": "nose", "2.L": "hand.L", "2.R": "hand.R", "3.L": "toe.L", "3.R": "toe.R"}
    for member in cats:
        assert len(places(member)) == 5
        for name, part in parts.items():
            assert (places(member)[f"Mark {name}"] - place_of(member, part)).length < 0.03


def test_twins_that_the_shapes_disagree_on_are_left_out(cats, clicks, places):
    find_twins(clicks)
    for member, part in zip(cats, ("hand.L", "nose"), strict=True):
        click(clicks, member, place_of(member, part))
    assert [list(places(member)) for member in cats] == [["Mark 1.L"]] * 2
    assert clicks.is_in_dispute


def test_a_twin_follows_until_it_is_moved_itself(cats, clicks, places):
    cat = cats[0]
    find_twins(clicks)
    click(clicks, cat, place_of(cat, "hand.L"))
    for name, part, twin, expected in (
        ("Mark 1.L", "elbow.L", "Mark 1.R", "elbow.R"),
        ("Mark 1.R", "shoulder.R", "Mark 1.L", "elbow.L"),
        ("Mark 1.L", "hand.L", "Mark 1.R", "shoulder.R"),
    ):
        clicks.place(bpy.context, cat, name, place_of(cat, part))
        assert (places(cat)[twin] - place_of(cat, expected)).length < 0.02


@pytest.mark.parametrize("snap", [False, True])
def test_a_landmark_is_where_the_click_was_unless_it_snaps(cats, clicks, places, snap):
    bpy.context.scene.shapecore_clicking.snap = snap
    corners = [cats[0].data.vertices[at].co for at in cats[0].data.polygons[40].vertices]
    between = 0.6 * corners[0] + 0.3 * corners[1] + 0.1 * corners[2]
    click(clicks, cats[0], between)
    assert (places(cats[0])["Mark 1"] - (corners[0] if snap else between)).length < 1e-5


def test_pointing_at_either_shape_gives_the_partner_where_it_now_stands(addon, cats):
    pointing = addon("scene.pointing")
    shapes = [addon("scene.shapes").read_shape(bpy.context, member) for member in cats]
    landmarks = {
        part: tuple(vertex_at(member, part) for member in cats) for part in ("nose", "hand.L")
    }
    found = match(*(one.mesh for one in shapes), landmarks)
    addon("scene.matches").compare(bpy.context, *shapes, found, "GRADIENT")
    assert not any(member.data.color_attributes for member in cats)
    cats[0].location.z = 5
    bpy.context.view_layer.update()

    def partners(member):
        hit = pointing.Hit(member, Vector(), [(vertex_at(member, "knee.R"), 1.0)])
        return list(pointing.partners_of(bpy.context, hit))

    for here, there in (cats, cats[::-1]):
        assert (partners(here)[0] - place_of(there, "knee.R")).length < 0.04
    cats[0].modifiers.new("Subdivision", "SUBSURF")
    assert not partners(cats[1])
