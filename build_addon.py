"""Builds the Blender extension: dist/shapecore-<version>-<platform>.zip for each platform."""

import argparse
import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from collections.abc import Sequence
from pathlib import Path
from platform import machine

ROOT = Path(__file__).resolve().parent
ADDON = ROOT / "blender_addon"
DOWNLOADS = ROOT / "build" / "wheels"

# Each must accept the oldest numpy of the Blenders with that Python: 1.24.3 for 3.11.
SCIPY = {"3.11": "scipy==1.15.3", "3.13": "scipy==1.17.1"}
THREADPOOLCTL = "threadpoolctl==3.6.0"

# Blender's name for a platform: the wheel tag to ask for with each of its Pythons. The installer
# ignores a wheel's macOS version, so these are the oldest. Intel Macs end at Blender 4.5.
PLATFORMS = {
    "linux-x64": {"3.11": "manylinux2014_x86_64", "3.13": "manylinux_2_28_x86_64"},
    "windows-x64": {"3.11": "win_amd64", "3.13": "win_amd64"},
    "macos-arm64": {"3.11": "macosx_12_0_arm64", "3.13": "macosx_12_0_arm64"},
    "macos-x64": {"3.11": "macosx_10_13_x86_64"},
}


def this_platform() -> str:
    mac = "macos-arm64" if machine() == "arm64" else "macos-x64"
    return {"linux": "linux-x64", "win32": "windows-x64", "darwin": mac}[sys.platform]


def pip(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "pip", *arguments, "--no-deps", "--quiet"], check=True)


def downloaded_wheel(requirement: str, python: str = "3.11", tag: str = "any") -> Path:
    """The wheel for that Python and platform, downloaded only the first time."""
    folder = DOWNLOADS / f"{requirement}-{python}-{tag}"
    if not any(folder.glob("*.whl")):
        wanted = ["--only-binary=:all:", "--python-version", python, "--platform", tag]
        pip("download", requirement, *wanted, "--dest", folder)
    return next(folder.glob("*.whl"))


def manifest(version: str, platform: str, wheels: Sequence[Path]) -> str:
    """The add-on's manifest with the fields that depend on the build."""
    generated = {
        "version": version,
        "platforms": [platform],
        "wheels": [f"./wheels/{wheel.name}" for wheel in wheels],
    }
    lines = [f"{key} = {json.dumps(value)}\n" for key, value in generated.items()]
    return "".join(lines) + (ADDON / "blender_manifest.toml").read_text("utf-8")


def project_version() -> str:
    return tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]


def library_wheel(folder: Path) -> Path:
    """Blender skips a wheel whose version it has, so this one's ends in a digest of its files."""
    junk = shutil.ignore_patterns("__pycache__", ".*")
    package = shutil.copytree(ROOT / "shapecore", folder / "shapecore", ignore=junk)
    digest = hashlib.sha256()
    for file in sorted(filter(Path.is_file, package.rglob("*"))):
        digest.update(file.relative_to(package).as_posix().encode() + file.read_bytes())
    for name in ("LICENSE", "README.md"):
        shutil.copy(ROOT / name, folder)
    plain = f'version = "{project_version()}'
    project = (ROOT / "pyproject.toml").read_text("utf-8")
    project = project.replace(plain, f"{plain}+h{digest.hexdigest()[:8]}", 1)
    (folder / "pyproject.toml").write_text(project, "utf-8")
    pip("wheel", folder, "--wheel-dir", folder)
    return next(folder.glob("*.whl"))


def write_extension(platform: str, library: Path, output: Path) -> Path:
    version = project_version()
    wheels = [library, downloaded_wheel(THREADPOOLCTL)]
    wheels += [downloaded_wheel(SCIPY[py], py, tag) for py, tag in PLATFORMS[platform].items()]
    path = output / f"shapecore-{version}-{platform}.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr("blender_manifest.toml", manifest(version, platform, wheels))
        for file in sorted([*ADDON.rglob("*.py"), *ADDON.glob("LICENSE*")]):
            archive.write(file, file.relative_to(ADDON))
        for wheel in wheels:
            archive.write(wheel, f"wheels/{wheel.name}", zipfile.ZIP_STORED)
    return path


def build(platforms: Sequence[str], output: Path) -> list[Path]:
    """Writes one zip for each platform into `output`."""
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        library = library_wheel(Path(folder))
        return [write_extension(platform, library, output) for platform in platforms]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", action="append", choices=PLATFORMS, help="default: all")
    parser.add_argument("--output", type=Path, default=ROOT / "dist", help="default: dist/")
    options = parser.parse_args()
    for path in build(options.platform or list(PLATFORMS), options.output):
        print(path)


if __name__ == "__main__":
    main()
