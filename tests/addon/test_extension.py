"""The built zip, and what enabling and disabling it does."""

import re
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import bpy
import pytest

from shapecore import ShapeCoreError

PACKAGE = "bl_ext.user_default.shapecore"


def test_blender_finds_the_zip_valid_and_numpy_is_not_bundled(extension_zip):
    scripts = Path(bpy.utils.resource_path("LOCAL"), "scripts")
    validator = scripts / "addons_core/bl_pkg/cli/blender_ext.py"
    subprocess.run([sys.executable, validator, "validate", extension_zip], check=True)
    with zipfile.ZipFile(extension_zip) as archive:
        wheels = tomllib.loads(archive.read("blender_manifest.toml").decode())["wheels"]
        assert {wheel.removeprefix("./") for wheel in wheels} < set(archive.namelist())
        assert "LICENSE" in archive.namelist()
    bundled = {Path(wheel).name.partition("-")[0] for wheel in wheels}
    assert bundled == {"shapecore", "scipy", "threadpoolctl"}


def traces():
    """Everything of ours that Blender holds."""
    found = [name for name in dir(bpy.types) if "shapecore" in name.lower()]
    for owner in (bpy.types.ID, bpy.types.Scene, bpy.types.Object, bpy.types.WindowManager):
        found += [name for name in dir(owner) if "shapecore" in name.lower()]
    functions = [f for hooks in bpy.app.handlers if isinstance(hooks, list) for f in hooks]
    for menu in (*bpy.types.Menu.__subclasses__(), *bpy.types.Header.__subclasses__()):
        functions += getattr(getattr(menu, "draw", None), "_draw_funcs", [])
    return found + [f.__qualname__ for f in functions if f.__module__.startswith(PACKAGE)]


def test_disabling_leaves_nothing_and_enabling_brings_all_back():
    enabled = sorted(traces())
    assert {"SHAPECORE_OT_match", "shapecore_picks", "stop", "_draw_links"} < set(enabled)
    sys.modules[PACKAGE].unregister()
    try:
        assert traces() == []
    finally:
        sys.modules[PACKAGE].register()
    assert sorted(traces()) == enabled


def test_all_that_is_defined_is_listed_for_registration(addon):
    folder, registration = Path(sys.modules[PACKAGE].__file__).parent, addon("registration")
    for path in folder.rglob("[a-z]*.py"):
        module = addon(".".join(path.relative_to(folder).with_suffix("").parts))
        names = vars(module)
        if module is not registration and {"PROPERTIES", "MENU_ENTRIES", "HANDLERS", "register"} & {
            *names
        }:
            assert module in registration.MODULES
        for one in names.values():
            is_group = isinstance(one, type) and issubclass(
                one, bpy.types.PropertyGroup | bpy.types.UIList
            )
            if (is_group or hasattr(one, "bl_label")) and one.__module__ == module.__name__:
                assert one in registration.CLASSES


def test_every_operator_has_a_tooltip_and_every_button_an_operator():
    operators = dir(bpy.ops.shapecore)
    for name in operators:
        assert len(getattr(bpy.ops.shapecore, name).get_rna_type().description) > 20, name
    for path in Path(sys.modules[PACKAGE].__file__).parent.glob("ui/*.py"):
        for name in re.findall(r'"shapecore\.(\w+)"', path.read_text("utf-8")):
            assert name in operators, path.name


def test_the_guide_uses_the_buttons_own_names(project_root):
    source = "".join(one.read_text("utf-8") for one in project_root.glob("blender_addon/*/*.py"))
    names = re.findall(r"\*\*(.+?)\*\*", (project_root / "docs/guide.md").read_text("utf-8"))
    assert len(names) > 20
    assert [name for name in names if f'"{name.removesuffix(" Anyway")}' not in source] == []


@pytest.fixture
def storage(addon):
    return addon("scene.storage")


def test_a_record_survives_saving_and_a_newer_one_is_refused_by_name(storage, tmp_path):
    data = bytes(range(256)) * 1000
    storage.store(bpy.context.scene, "model", {"name": "é"}, data)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "kept.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "kept.blend"))
    scene = bpy.context.scene
    assert storage.stored_summary(scene, "model") == {"name": "é"}
    assert storage.stored_data(scene, "model") == data

    scene.shapecore_records["model"].version = 99
    with pytest.raises(ShapeCoreError, match="model kept on 'Scene' has format version 99"):
        storage.stored_data(scene, "model")
