"""Makes the README's animation and the guide's pictures, in a real Blender under Xvfb.

python scripts/make_pictures.py BLENDER
"""

import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from runpy import run_path

from PIL import Image, ImageGrab

ROOT = Path(__file__).parents[1]
WIDTH, HEIGHT = 1000, 480
ANIMATION_SIZE = (750, 360)
FRAME_MILLISECONDS, PALETTE = 80, 96


def photographs(blender: str, profile: str, display: str) -> dict[str, list[Image.Image]]:
    """Installs the add-on into the profile, and returns the screens that pictures.py asks for."""
    builder = run_path(str(ROOT / "build_addon.py"))
    [extension] = builder["build"]([builder["this_platform"]()], Path(profile, "dist"))
    environment = {**os.environ, "BLENDER_USER_RESOURCES": profile, "DISPLAY": display}
    install = ["-c", "extension", "install-file", "--repo", "user_default", "--enable", extension]
    subprocess.run([blender, *install], env=environment, check=True)
    window = ["--window-geometry", "0", "0", str(WIDTH), str(HEIGHT), "--enable-event-simulate"]
    command = [blender, "-noaudio", *window, "--python", str(ROOT / "scripts/pictures.py")]
    screens, pipe = defaultdict(list), subprocess.PIPE
    with subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, text=True) as session:
        assert session.stdin and session.stdout
        for line in session.stdout:
            print(line, end="")
            if line.startswith("picture:"):
                screens[line.split()[1]].append(ImageGrab.grab(xdisplay=display).convert("RGB"))
                print(file=session.stdin, flush=True)
    if session.returncode:
        raise SystemExit("Blender stopped early.")
    return screens


def save(name: str, screens: list[Image.Image]) -> None:
    path = ROOT / "docs/images" / name
    if len(screens) == 1:
        screens[0].quantize(255, Image.Quantize.MAXCOVERAGE, 1).save(f"{path}.png", optimize=True)
        return
    frames = [screen.resize(ANIMATION_SIZE) for screen in screens]
    palette = frames[0].quantize(PALETTE, kmeans=1)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(
        f"{path}.gif", save_all=True, append_images=rest, duration=FRAME_MILLISECONDS, loop=0
    )


def main(blender: str) -> None:
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", f"{WIDTH}x{HEIGHT}x24"]
    with (
        tempfile.TemporaryDirectory() as profile,
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
    ):
        assert server.stdout
        try:
            taken = photographs(blender, profile, f":{server.stdout.readline().strip()}")
        finally:
            server.terminate()
    for name, screens in taken.items():
        save(name, screens)


if __name__ == "__main__":
    main(*sys.argv[1:])
