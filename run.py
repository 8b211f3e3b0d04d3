"""Runs ShapeCore from a checkout, on a machine that has only Python and pip.

    python run.py demo          match two sample creatures (or any other `shapecore` command)
    python run.py test [...]    run the tests; further words go to pytest
    python run.py tool ruff ... run a development tool

It installs the locked dependencies into this folder, and changes nothing else but uv's cache.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
BLENDER_LIBRARIES = (
    "libx11-6 libxrender1 libxfixes3 libxi6 libxkbcommon0 libsm6 libice6 libxext6 libgl1 libegl1"
)


def find_uv() -> str:
    """A private copy of uv, the installer that reads uv.lock."""
    folder = ROOT / "build" / "uv"
    if not shutil.which("uv", path=folder / "bin"):
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade"]
        subprocess.run([*pip, "--target", str(folder), "uv>=0.14"], check=True)
    return str(folder / "bin" / "uv")


def run(words: list[str], *options: str, folder: Path = ROOT) -> int:
    """Run a program in this Python's environment, which uv first brings up to date."""
    is_supported = sys.version_info[:2] >= (3, 11)
    python = sys.executable if is_supported else "3.11"  # uv finds or fetches that
    version = f"3.{sys.version_info.minor if is_supported else 11}"
    environment = {**os.environ, "UV_PROJECT_ENVIRONMENT": str(ROOT / f".venv-{version}")}
    environment.pop("VIRTUAL_ENV", None)
    uv = [find_uv(), "run", "--frozen", "--project", str(ROOT), "--python", python, *options]
    return subprocess.run([*uv, *words], cwd=folder, env=environment).returncode


def test(words: list[str]) -> int:
    """Without a Blender that loads, the library's tests still run."""
    if status := run(["python", "-c", ""]):
        return status
    if run(["python", "-c", "import sys; sys.tracebacklimit = 0; import bpy"]) == 0:
        return run(["pytest", *words])
    status = run(["pytest", "--ignore=tests/addon", *words])
    print(
        "The add-on's tests were LEFT OUT, because bpy does not load. It needs Python 3.11 or "
        f"3.13, and on Debian or Ubuntu:\n    sudo apt-get install {BLENDER_LIBRARIES}"
    )
    return status


def main(words: list[str]) -> int:
    if not words:
        print(__doc__)
        return 2
    if words[0] == "test":
        return test(words[1:])
    if words[0] == "tool":
        return run(words[1:])
    return run(["shapecore", *words], "--no-dev", folder=Path.cwd())


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except subprocess.CalledProcessError:
        sys.exit("pip could not install uv. Check the network, and that pip is installed.")
    except KeyboardInterrupt:
        sys.exit(130)
