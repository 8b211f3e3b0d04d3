"""Builds the extension once, and installs it into an empty profile of the real `bpy` package."""

import atexit
import os
import shutil
import tempfile
from importlib import import_module
from pathlib import Path
from runpy import run_path

import pytest

# Blender reads this when it is first imported, which the test modules do as they are collected.
PROFILE = os.environ["BLENDER_USER_RESOURCES"] = tempfile.mkdtemp(prefix="shapecore-profile-")
atexit.register(shutil.rmtree, PROFILE, ignore_errors=True)

import bpy  # noqa: E402

# Loaded now, so that the checkout's and the environment's are tested whichever tests run. The
# bundled wheels are tested in a real Blender, which has no others.
import scipy  # noqa: E402, F401

import shapecore  # noqa: E402, F401

PACKAGE = "bl_ext.user_default.shapecore"


@pytest.fixture(scope="session")
def extension_zip(pytestconfig):
    script = run_path(str(pytestconfig.rootpath / "build_addon.py"))
    return script["build"]([script["this_platform"]()], Path(PROFILE, "dist"))[0]


@pytest.fixture(scope="session")
def addon(extension_zip):
    """A function that imports a module of the installed add-on: `addon("scene.shapes")`."""
    bpy.ops.extensions.package_install_files(
        filepath=str(extension_zip), repo="user_default", enable_on_install=True
    )
    yield lambda module: import_module(f"{PACKAGE}.{module}")
    # Blender hangs at exit if anything is still registered.
    import_module(PACKAGE).unregister()


@pytest.fixture(autouse=True)
def clean_scene(addon):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


@pytest.fixture
def add_object():
    """A function that puts a shapecore.Mesh into the scene under a name, and returns the object."""

    def add(name, mesh, collection=None):
        data = bpy.data.meshes.new(name)
        data.from_pydata(mesh.vertices.tolist(), [], [face.tolist() for face in mesh.faces])
        added = bpy.data.objects.new(name, data)
        (collection or bpy.context.scene.collection).objects.link(added)
        return added

    return add


@pytest.fixture
def result():
    """A function that gives what the last operator reported to scripts."""
    return lambda: bpy.context.window_manager.shapecore_result
