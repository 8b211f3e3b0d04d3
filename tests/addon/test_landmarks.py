"""Landmarks on Blender's meshes: editing them, and what they survive."""

import bmesh
import bpy
import numpy as np
import pytest
from mathutils import Matrix

from shapecore import FacePoint, PreparedMesh
from shapecore.files.tables import read_landmarks
from shapecore.maps.face_points import located, nearest_vertex
from shapecore.samples import load_sample, load_sample_with_truth

ops = bpy.ops.shapecore
MARKS = {"ear.L": 483, "nose": 75, "chin": 155}


@pytest.fixture
def marks(addon):
    """A function that gives an object's landmarks, as vertices of its evaluated mesh."""

    def read(member):
        shape = addon("scene.shapes").read_shape(bpy.context, member)
        return addon("scene.landmarks").shape_landmarks(shape)

    return read


@pytest.fixture
def places(addon):
    """A function that gives where the overlay draws an object's landmarks, in its own space."""

    def read(member):
        dots = addon("scene.landmark_dots").dots_of(bpy.context, member)
        return {name: tuple(round(x, 4) for x in dot.position) for name, dot in dots.items()}

    return read


@pytest.fixture
def monkey():
    bpy.ops.mesh.primitive_monkey_add()
    for name, vertex in MARKS.items():
        ops.add_landmark(name=name, vertex=vertex)
    return bpy.context.object


def select_only(member, vertex):
    edited = bmesh.from_edit_mesh(member.data)
    for element in (*edited.faces, *edited.edges, *edited.verts):
        element.select = False
    edited.verts.ensure_lookup_table()
    edited.verts[vertex].select = True


def duplicate():
    bpy.ops.object.duplicate()
    return bpy.context.object


def test_add_move_rename_and_remove(monkey, marks):
    ops.add_landmark(name="nose", vertex=9)
    ops.add_landmark(name="same vertex", vertex=9)
    ops.rename_landmark(name="chin", new_name="=jaw, ü")
    ops.remove_landmark(name="ear.L")
    assert marks(monkey) == {"nose": 9, "same vertex": 9, "=jaw, ü": 155}
    ops.add_landmark(name="chin", vertex=3)
    ops.rename_landmark(name="nose", new_name="ear.L")
    assert marks(monkey) == {"ear.L": 9, "same vertex": 9, "=jaw, ü": 155, "chin": 3}
    ops.clear_landmarks()
    assert marks(monkey) == {}
    assert not [name for name in monkey.data.attributes.keys() if "shapecore" in name]  # noqa: SIM118


def test_a_duplicate_has_its_own_and_renaming_keeps_partners_together(monkey, marks):
    copy = duplicate()
    ops.add_landmark(name="nose", vertex=9)
    copy.data.shapecore_landmarks["chin"].label = "jaw"
    ops.rename_landmark(name="ear.L", new_name="ear.R", everywhere=False)
    assert marks(monkey) == {"ear.L": 483, "nose": 75, "jaw": 155}
    assert marks(copy) == {"ear.R": 483, "nose": 9, "jaw": 155}


def test_edit_mode_adds_pairs_at_once_or_by_turns(monkey, marks, places):
    copy = duplicate()
    monkey.select_set(True)
    bpy.ops.object.mode_set(mode="EDIT")
    select_only(monkey, 1)
    select_only(copy, 2)
    ops.add_landmark()
    assert copy.mode == monkey.mode == "EDIT"
    assert "Mark 1" in places(copy)
    bpy.ops.object.mode_set(mode="OBJECT")
    ops.add_landmark(object=monkey.name, vertex=3)
    ops.add_landmark(object=copy.name, vertex=4)
    assert marks(monkey) == MARKS | {"Mark 1": 1, "Mark 2": 3}
    assert marks(copy) == MARKS | {"Mark 1": 2, "Mark 2": 4}


@pytest.mark.parametrize(
    "edit",
    [
        lambda: bpy.ops.mesh.sort_elements(type="RANDOMIZE", elements={"VERT"}),
        lambda: bpy.ops.mesh.subdivide(number_cuts=2),
        lambda: bpy.ops.mesh.duplicate_move(TRANSFORM_OT_translate={"value": (3, 0, 0)}),
        lambda: bpy.ops.mesh.symmetrize(direction="POSITIVE_X"),
        lambda: (
            bpy.ops.mesh.edge_split(),
            ops.add_landmark(name="nose", vertex=75),
            bpy.ops.mesh.select_all(action="SELECT"),
            bpy.ops.mesh.remove_doubles(),
        ),
    ],
    ids=["sort", "subdivide", "duplicate", "symmetrize", "split and merge"],
)
def test_they_stay_in_place_through_edits(monkey, marks, places, edit):
    before = places(monkey)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    edit()
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.mesh.sort_elements(type="REVERSE", elements={"VERT"})
    assert places(monkey) == before
    bpy.ops.object.mode_set(mode="OBJECT")
    assert places(monkey) == before
    assert marks(monkey) != MARKS
    for name, vertex in marks(monkey).items():
        assert monkey.data.vertices[vertex].co[:] == pytest.approx(before[name], abs=1e-4)


def test_deleting_its_vertex_removes_a_landmark(monkey, places):
    before = places(monkey)
    bpy.ops.object.mode_set(mode="EDIT")
    select_only(monkey, MARKS["nose"])
    bpy.ops.mesh.delete(type="VERT")
    del before["nose"]
    assert places(monkey) == before


@pytest.mark.parametrize("mode", ["OBJECT", "EDIT"])
def test_undo_takes_back_a_move_and_a_removal(monkey, marks, mode):
    bpy.ops.ed.undo_push()
    bpy.ops.object.mode_set(mode=mode)
    bpy.ops.ed.undo_push()
    ops.add_landmark("EXEC_DEFAULT", True, name="nose", vertex=9)
    ops.remove_landmark("EXEC_DEFAULT", True, name="chin")
    bpy.ops.ed.undo()
    bpy.ops.ed.undo()
    bpy.ops.object.mode_set(mode="OBJECT")
    assert marks(bpy.context.object) == MARKS


def test_dots_follow_the_animation(monkey, places):
    before = places(monkey)["nose"]
    monkey.shape_key_add()
    key = monkey.shape_key_add()
    key.data[MARKS["nose"]].co.z += 1
    for frame, key.value in ((1, 0.0), (10, 1.0)):
        key.keyframe_insert("value", frame=frame)
    for frame, rise in ((1, 0), (10, 1)):
        bpy.context.scene.frame_set(frame)
        assert places(monkey)["nose"][2] == pytest.approx(before[2] + rise)


@pytest.mark.parametrize("modifier", ["SUBSURF", "SOLIDIFY", "REMESH", "DECIMATE"])
def test_they_are_found_behind_modifiers(monkey, marks, places, modifier):
    added = monkey.modifiers.new("", modifier)
    if modifier == "DECIMATE":
        added.ratio = 0.5
    seen = monkey.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    points = np.array([vertex.co for vertex in seen.vertices])
    assert marks(monkey).keys() == places(monkey).keys() == MARKS.keys()
    for name, vertex in marks(monkey).items():
        assert np.linalg.norm(points[vertex] - monkey.data.vertices[MARKS[name]].co) < 0.2


def test_the_half_that_a_mirror_modifier_makes_can_have_landmarks(monkey, places):
    edited = bmesh.new()
    edited.from_mesh(monkey.data)
    bmesh.ops.delete(edited, geom=[vertex for vertex in edited.verts if vertex.co.x < -1e-6])
    edited.to_mesh(monkey.data)
    monkey.modifiers.new("Mirror", "MIRROR")
    ops.mirror_landmarks()
    x, y, z = places(monkey)["ear.L"]
    assert places(monkey)["ear.R"] == (-x, y, z)
    bpy.ops.object.modifier_apply(modifier="Mirror")
    ops.add_landmark(name="another", vertex=0)
    assert (places(monkey)["ear.L"], places(monkey)["ear.R"]) == ((x, y, z), (-x, y, z))


def test_suggested_sides_are_the_objects_own_and_carry_to_another_pose(add_object, marks):
    source, target = (add_object(name, load_sample(name)) for name in ("frog_rest", "frog_walk"))
    source.rotation_euler.z = 3
    ops.suggest_landmarks(object=source.name, count=12)
    ops.carry_landmarks(source=source.name, target=target.name)
    for member in (source, target):
        rest = load_sample_with_truth(member.name).rest_positions
        sides = {
            name[-1] + str(rest[nearest_vertex(at), 0] > 0)
            for name, at in marks(member).items()
            if "." in name
        }
        assert sides == {"LTrue", "RFalse"}
    assert marks(target).keys() == marks(source).keys()


def test_suggestions_on_two_objects_do_not_pair_by_chance(monkey, marks):
    ops.clear_landmarks()
    copy = duplicate()
    for member in (monkey, copy):
        ops.suggest_landmarks(object=member.name, count=4)
    assert len(marks(monkey)) == len(marks(copy)) >= 4
    assert marks(monkey).keys().isdisjoint(marks(copy))


def test_the_table_is_the_command_lines(monkey, marks, tmp_path, result):
    table = tmp_path / "marks.csv"
    ops.export_landmarks(filepath=str(table))
    assert read_landmarks(table) == {"Suzanne": MARKS}
    table.write_text("Mesh;Name;Vertex\nposes/suzanne.OBJ;nose;9\nother;nose;1\n")
    ops.import_landmarks(filepath=str(table))
    assert marks(monkey) == MARKS | {"nose": 9}
    assert result()["skipped"] == ["other"]


def test_what_cannot_be_done_is_said_and_changes_nothing(monkey, marks, tmp_path):
    bpy.ops.object.camera_add()
    (table := tmp_path / "marks.csv").write_text("mesh,name,vertex\nSuzanne,a,1\nSuzanne,b,507\n")
    on_monkey = {"object": monkey.name}
    for operator, options, message in [
        (ops.add_landmark, {"vertex": 0}, "not a mesh"),
        (ops.add_landmark, {"vertex": 507, **on_monkey}, "no vertex 507"),
        (ops.add_landmark, on_monkey, "just one vertex"),
        (ops.rename_landmark, {"name": "nose", "new_name": "chin", **on_monkey}, "already"),
        (ops.remove_landmark, {"name": "tail", **on_monkey}, "no landmark 'tail'"),
        (ops.import_landmarks, {"filepath": str(table)}, "'b' is on vertex 507"),
        (ops.import_landmarks, {"filepath": str(tmp_path / "none.csv")}, "none.csv"),
    ]:
        with pytest.raises(RuntimeError, match=message):
            operator(**options)
    assert marks(monkey) == MARKS


@pytest.fixture
def on_surface(addon, marks):
    """A function that gives where the library finds an object's landmark, in the world."""

    def read(member, name):
        mesh = addon("scene.shapes").read_shape(bpy.context, member).mesh
        point = located(PreparedMesh(mesh), [marks(member)[name]])
        return point.read(mesh.triangles, mesh.vertices)[0]

    return read


def test_a_landmark_between_vertices_stays_there_through_edits(on_surface, marks, places):
    bpy.ops.mesh.primitive_cube_add()
    cube = bpy.context.object
    ops.add_landmark(name="spot", location=(0.3, -0.4, 1.5))
    assert places(cube) == {"spot": (0.3, -0.4, 1)}
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.subdivide(number_cuts=3)
    bpy.ops.mesh.sort_elements(type="RANDOMIZE", elements={"VERT"})
    bpy.ops.object.mode_set(mode="OBJECT")
    cube.scale *= 10
    bpy.ops.object.transform_apply()
    np.testing.assert_allclose(on_surface(cube, "spot"), (3, -4, 10), atol=1e-5)
    ops.add_landmark(name="spot", vertex=5)
    assert marks(cube) == {"spot": 5}


@pytest.mark.parametrize("side", [1, -1])
def test_such_a_landmark_lies_on_what_modifiers_make(on_surface, places, side):
    bpy.ops.mesh.primitive_cube_add()
    cube = bpy.context.object
    cube.data.transform(Matrix.Translation((1.5, 0, 0)))
    for kind in ("MIRROR", "SUBSURF"):
        cube.modifiers.new(kind, kind)
    cube.modifiers["SUBSURF"].levels = 3
    seen = cube.evaluated_get(bpy.context.evaluated_depsgraph_get())
    place = np.array(seen.closest_point_on_mesh((side * 1.7, 0.3, 0.8))[1])
    ops.add_landmark(name="spot", location=place)
    np.testing.assert_allclose(on_surface(cube, "spot"), place, atol=0.01)
    np.testing.assert_allclose(places(cube)["spot"], place, atol=0.01)


@pytest.mark.parametrize("version", [1, 2])
def test_stored_files_open_and_a_newer_one_is_refused(project_root, marks, version):
    bpy.ops.wm.open_mainfile(filepath=str(project_root / f"tests/stored/landmarks-{version}.blend"))
    cube = bpy.data.objects["Cube"]
    between = {"top": FacePoint([7, 5, 3], [0.5, 0.25, 0.25])} if version > 1 else {}
    assert marks(cube) == {"corner.L": 7, "corner.R": 3, "same": 7} | between
    ops.add_landmark(object="Cube", name="new", location=(0.1, 0.2, -1))
    assert marks(cube).keys() == {"corner.L", "corner.R", "same", "new", *between}
    cube.data.shapecore_landmark_version = 3
    with pytest.raises(RuntimeError, match="format version 3"):
        ops.add_landmark(object="Cube", vertex=0)
