import ast
import subprocess
import sys

import pytest

import shapecore

# A folder imports only from those before it.
ORDER = [
    *("surface", "files", "spectral", "learning", "maps", "registration", "matching"),
    *("transfer", "rigging", "samples", "landmarks", "retrieval", "cli"),
]
FOUNDATIONS = {"background", "children", "errors", "linear", "progress", "threads"}
BLENDER = {"bpy", "bmesh", "mathutils", "gpu", "blf", "bpy_extras", "blender_addon"}


def names_imported_by(node):
    if isinstance(node, ast.ImportFrom):
        return [f"{node.module}.{alias.name}" for alias in node.names]
    return [alias.name for alias in node.names] if isinstance(node, ast.Import) else []


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        assert not getattr(node, "level", 0), f"{path} has a relative import"
        yield from names_imported_by(node)


def packages_loaded_by(code):
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
    done = subprocess.run(
        [sys.executable, "-c", report + code], capture_output=True, text=True, check=True
    )
    return {name.partition(".")[0] for name in done.stderr.split()}


def test_every_folder_has_a_place_in_the_order(project_root):
    assert {path.parent.name for path in project_root.glob("shapecore/*/*.py")} == set(ORDER)


@pytest.mark.parametrize("folder", ORDER[:-1])
def test_a_folder_imports_only_from_earlier_ones(project_root, folder):
    allowed = FOUNDATIONS | set(ORDER[: ORDER.index(folder) + 1])
    wrong = [
        (path.name, name)
        for path in (project_root / "shapecore" / folder).rglob("*.py")
        for name in imported_names(path)
        if name.partition(".")[0] == "shapecore"
        and name.partition(".")[2].partition(".")[0] not in allowed
    ]
    assert wrong == []


def test_the_add_on_uses_the_public_names_and_one_module_for_the_rest(project_root):
    used = {
        name
        for path in (project_root / "blender_addon").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if not getattr(node, "level", 0)
        for name in names_imported_by(node)
        if name.partition(".")[0] == "shapecore"
    }
    passed_on = imported_names(project_root / "shapecore/addon_api.py")
    assert used - {f"shapecore.{name}" for name in shapecore.__all__} == {
        f"shapecore.addon_api.{name.rpartition('.')[2]}" for name in passed_on
    }


def test_the_library_never_imports_blender(project_root):
    for path in (project_root / "shapecore").rglob("*.py"):
        imported = {name.partition(".")[0] for name in imported_names(path)}
        # That script runs only in another process, which is Blender and may lack the library.
        assert not ({"shapecore"} if path.name == "blender_script.py" else BLENDER) & imported, path


@pytest.mark.parametrize(
    "code", ["import shapecore", "from shapecore.cli.main import main; main(['--help'])"]
)
def test_starting_up_loads_nothing_heavy(code):
    loaded = packages_loaded_by(code)
    assert "shapecore" in loaded
    assert not loaded & {"scipy", "matplotlib", "tqdm", "distributed"}


def test_the_public_names_need_only_what_the_add_on_bundles():
    loaded = packages_loaded_by("from shapecore import *; import shapecore.addon_api")
    assert "scipy" in loaded
    assert not loaded & {"matplotlib", "tqdm", "distributed", "trimesh", "sklearn", "PIL"}


def test_the_version_is_the_same_everywhere(project_root):
    assert f'version = "{shapecore.__version__}"' in (project_root / "pyproject.toml").read_text()
