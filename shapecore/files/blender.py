"""The shapes in .blend and FBX files, read by a Blender that runs in the background.

It has its scripts off and an empty profile. A file that crashes or hangs it costs only itself.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from shapecore.errors import FileError, MeshError
from shapecore.files.disk import PathLike, reading
from shapecore.files.meshes import load_mesh
from shapecore.progress import Progress, stage
from shapecore.surface.mesh import MAX_TRIANGLES, Mesh

SCENE_SUFFIXES = (".blend", ".fbx")
# Seconds that one file may take, and how often the wait is reported, so that it can be cancelled.
PATIENCE = 600
REPORT_SECONDS = 0.5
_SCRIPT = Path(__file__).with_name("blender_script.py")

Waiting = Callable[[], None] | None


class BlenderReader:
    """A context manager. Blender starts when it is first needed, and again after a crash."""

    def __init__(self, program: PathLike | None = None) -> None:
        self._program = program
        self._process: subprocess.Popen[bytes] | None = None
        self._folder: Path | None = None

    def __enter__(self) -> "BlenderReader":
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def read(
        self, path: PathLike, waiting: Waiting = None, **extracting: str
    ) -> dict[str, Mesh | str]:
        """Each item's mesh, with Z up, or why it has none. Raises FileError.

        An item is an object or asset with faces, named like "Object/Chair" or "Collection/Cart".
        `waiting` is called now and then, and may raise to cancel.
        """
        request = {"path": str(Path(path).absolute()), **extracting}
        with reading(path):  # for the usual words on a file that is missing or locked
            pass
        process, folder = self._started()
        assert process.stdin
        with suppress(OSError):  # it has died, as the wait will find
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()
        answer, started = folder / "answer.json", time.monotonic()
        reported = started - REPORT_SECONDS
        while not answer.exists():
            if process.poll() is not None or time.monotonic() > started + PATIENCE:
                failure = "crashed on" if (folder / "started").exists() else "did not start for"
                failure = "took too long over" if process.poll() is None else failure
                self._stop()
                raise FileError(f"Blender {failure} {path}. Check that Blender can open it.")
            if waiting and time.monotonic() >= reported + REPORT_SECONDS:
                waiting()
                reported = time.monotonic()
            time.sleep(0.005)
        found = json.loads(answer.read_text("ascii"))
        answer.unlink()
        if "fault" in found:
            raise FileError(f"Blender cannot read {path} ({found['fault']}). Save it again.")
        with np.load(folder / "meshes.npz") as arrays:
            return _assembled(found["items"], dict(arrays))

    def _started(self) -> tuple[subprocess.Popen[bytes], Path]:
        if self._process is None or self._folder is None:
            command = _command(self._program)
            self._folder = folder = Path(tempfile.mkdtemp(prefix="shapecore-"))
            own = ("BLENDER_USER_", "PYTHONPATH")
            environment = {k: v for k, v in os.environ.items() if not k.startswith(own)}
            try:
                self._process = subprocess.Popen(
                    [*command, shutil.copy(_SCRIPT, folder)],
                    env=environment | {"BLENDER_USER_RESOURCES": str(folder)},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
            except OSError as problem:
                self._stop()
                raise FileError(f"Cannot run {command[0]}: {problem.strerror}.") from problem
        return self._process, self._folder

    def _stop(self) -> None:
        if self._process is not None:
            with suppress(OSError), self._process:
                self._process.kill()
        if self._folder is not None:
            shutil.rmtree(self._folder, ignore_errors=True)
        self._process = self._folder = None


def extract_item(
    path: PathLike,
    item: str,
    output: Path,
    program: PathLike | None = None,
    progress: Progress | None = None,
) -> Mesh:
    """Writes a .blend that holds the item in the collection "ShapeCore Hit", and returns its mesh.

    Raises ShapeCoreError if the file cannot be read, or no longer has the item.
    """
    waiting = partial(stage(progress), 0.5, f"Reading {Path(path).name}")
    with BlenderReader(program) as reader:
        return _chosen(reader.read(path, waiting, item=item, output=str(output)), item, path)


def load_shape(path: PathLike, program: PathLike | None = None) -> Mesh:
    """The mesh in any file that can be indexed. Raises ShapeCoreError.

    One of several in a .blend or FBX file is named as a hit is: `kit.blend/Object/Chair`.
    """
    for end in re.finditer(r"\.(blend|fbx)(/|$)", text := Path(path).as_posix(), re.IGNORECASE):
        if not (file := Path(text[: end.end()])).is_dir():
            with BlenderReader(program) as reader:
                shapes = reader.read(file)
            item = text[end.end() :]
            return _chosen(
                shapes, next(iter(shapes)) if len(shapes) == 1 and not item else item, file
            )
    return load_mesh(path)


def _chosen(shapes: dict[str, Mesh | str], item: str, path: PathLike) -> Mesh:
    if not shapes:
        raise FileError(f"{path} holds no {item or 'shape'}. If it did, index it again.")
    if item not in shapes:
        raise FileError(f"Name one of the shapes in {path}, such as {path}/{min(shapes)}.")
    if isinstance(shape := shapes[item], str):
        raise MeshError(f"{path}/{item}: {shape}")
    return shape


def _command(program: PathLike | None) -> list[str]:
    """What runs a script in Blender: the program given, the one that we run in, or one nearby."""
    running = getattr(getattr(sys.modules.get("bpy"), "app", None), "binary_path", None)
    program = program or os.environ.get("SHAPECORE_BLENDER") or running
    if not program and ("bpy" in sys.modules or find_spec("bpy")):
        return [sys.executable, "-P"]
    if not (program := program or shutil.which("blender")):
        raise FileError(
            "Reading .blend and FBX files needs Blender. Put it on the PATH, or name its program "
            "with --blender or SHAPECORE_BLENDER."
        )
    return [str(program), "--background", "--factory-startup", "--disable-autoexec", "--python"]


def _assembled(items: dict[str, list], arrays: dict[str, np.ndarray]) -> dict[str, Mesh | str]:
    """Each item as one mesh, which linked duplicates share. A piece is a number and a matrix."""
    shapes: dict[str, Mesh | str] = {}
    shared: dict[object, Mesh | str] = {}
    for item, pieces in items.items():
        key: object = item
        if len(pieces) == 1:
            linear = np.array(pieces[0][1])[:, :3]
            with np.errstate(all="ignore"):
                stretch = linear.T @ linear / np.sum(linear**2)
            key = pieces[0][0], (stretch.round(5) + 0.0).tobytes()
        if key not in shared:
            shared[key] = _joined(pieces, arrays)
        shapes[item] = shared[key]
    return shapes


def _joined(pieces: list, arrays: dict[str, np.ndarray]) -> Mesh | str:
    if sum(len(arrays[f"triangles{number}"]) for number, _ in pieces) > MAX_TRIANGLES:
        return f"It has more than {MAX_TRIANGLES:,} triangles. Decimate it."
    meshes = []
    try:
        for number, rows in pieces:
            matrix = np.array(rows)
            with np.errstate(all="ignore"):  # Mesh names the vertex that is not finite
                placed = arrays[f"vertices{number}"] @ matrix[:, :3].T + matrix[:, 3]
            meshes.append(Mesh(placed, arrays[f"triangles{number}"]))
        return Mesh.join(meshes)
    except MeshError as problem:
        return str(problem)
