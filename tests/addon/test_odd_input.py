"""Every operator answers an odd mesh, or says what is wrong with which object."""

from types import SimpleNamespace

import bpy
import numpy as np
import pytest
from odd_meshes import ANSWERED, LEARNED, REFUSED
from surface.solids import potato

ops = bpy.ops.shapecore
PAIR = {"source": "Odd", "target": "Copy"}
FAULTS = {name: fault for name, (_, fault) in REFUSED.items()} | {"camera": "not a mesh"}


@pytest.fixture
def add_arrays(add_object):
    """Adds what may be no mesh, to a scene that has a good one."""
    add_object("Good", potato())
    return lambda name, vertices, faces: add_object(
        name, SimpleNamespace(vertices=vertices, faces=faces)
    )


def colors(member, layer):
    return np.array([point.color[:3] for point in member.data.color_attributes[layer].data])


@pytest.mark.parametrize("name", LEARNED)
def test_an_odd_mesh_is_matched_marked_and_learned(add_arrays, result, name):
    odd, copy = (add_arrays(side, *LEARNED[name]) for side in PAIR.values())
    copy.scale *= 2
    used = np.unique(LEARNED[name][1])

    ops.match(**PAIR)
    source, target = (colors(member, "Correspondence")[used] for member in (odd, copy))
    np.testing.assert_allclose(target, source, atol=0.01)
    assert np.ptp(source, axis=0).max() > 0.2

    ops.suggest_landmarks(object="Odd", count=3)
    suggested = result()["landmarks"]
    ops.carry_landmarks(**PAIR)
    assert result()["targets"][0]["landmarks"] == suggested
    ops.train_descriptors(objects=[{"name": side} for side in PAIR.values()])
    ops.paint_descriptor(object="Odd", kind="LEARNED")
    assert np.isfinite(colors(odd, "Descriptor")).all()


@pytest.mark.parametrize("name", ANSWERED)
def test_an_odd_mesh_receives_weights_and_keys(add_arrays, name):
    odd, good = add_arrays("Odd", *ANSWERED[name]), bpy.data.objects["Good"]
    good.vertex_groups.new(name="Half").add(range(len(good.data.vertices)), 0.5, "REPLACE")
    good.shape_key_add()
    good.shape_key_add(name="Dent").data[0].co *= 0.9
    ops.transfer(source="Good", target="Odd", insist=True)
    np.testing.assert_allclose([at.groups[0].weight for at in odd.data.vertices], 0.5, atol=1e-5)
    assert np.isfinite([at.co for at in odd.data.shape_keys.key_blocks["Dent"].data]).all()


@pytest.mark.parametrize("name", ANSWERED)
def test_an_odd_mesh_finds_its_copy(add_arrays, result, name):
    for side in PAIR.values():
        add_arrays(side, *ANSWERED[name])
    ops.find_similar(query="Odd")
    assert [hit["name"] for hit in result()["hits"]] == ["Copy", "Good"]


@pytest.mark.parametrize("name", FAULTS)
def test_a_faulty_object_is_named_with_its_fault(add_arrays, name):
    if name in REFUSED:
        add_arrays("Odd", *REFUSED[name][0])
    else:
        bpy.ops.object.camera_add()
        bpy.context.object.name = "Odd"
    ops.add_landmark(object="Good", name="nose", vertex=0)
    both_ways = [{"source": "Odd", "target": "Good"}, {"source": "Good", "target": "Odd"}]
    for operator, options in [
        *((op, pair) for op in (ops.match, ops.transfer, ops.transfer_shape) for pair in both_ways),
        (ops.carry_landmarks, both_ways[1]),
        (ops.suggest_landmarks, {"object": "Odd"}),
        (ops.paint_descriptor, {"object": "Odd"}),
        (ops.train_descriptors, {"objects": [{"name": "Good"}, {"name": "Odd"}]}),
        (ops.find_similar, {"query": "Odd"}),
    ]:
        with pytest.raises(RuntimeError, match=f"^Error: 'Odd'.*{FAULTS[name]}"):
            operator(**options)
    assert len(bpy.data.objects) == 2
    assert not any(data.color_attributes for data in bpy.data.meshes)


def test_sorting_says_why_only_one_mesh_is_left(add_arrays):
    add_arrays("Odd", *REFUSED["no area"][0])
    with pytest.raises(RuntimeError, match="'Odd': The mesh has no area"):
        ops.sort_look_alikes()


def test_a_landmark_on_a_vertex_that_is_nan_is_there_once_it_is_mended(add_arrays, addon):
    data = add_arrays("Odd", *REFUSED["not a number"][0]).data
    ops.add_landmark(object="Odd", name="nose", vertex=161)
    data.vertices[161].co = 0, 0, 1
    assert addon("scene.landmark_tags").read_spots(data)["nose"].vertex == 161
