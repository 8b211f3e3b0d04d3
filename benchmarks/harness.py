"""Cases, and measuring each in a process of its own, so that its peak memory is its own."""

import json
import os
import pkgutil
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from benchmarks import features
from benchmarks.workload import Workload

ROOT = Path(__file__).parents[1]
# A case that takes longer than this is timed once: its noise no longer matters.
REPEAT_BELOW_SECONDS = 5

Timed = Callable[[], object]
SetUp = Callable[[Workload], Timed]


@dataclass(frozen=True)
class Case:
    feature: str
    through: str  # "Python", "command line", "Blender" or a peer's name
    set_up: SetUp
    needs: str | None  # a module without which the case is skipped
    most_vertices: float


_CASES: dict[tuple[str, str], Case] = {}


def case(
    feature: str,
    through: str = "Python",
    needs: str | None = None,
    most_vertices: float = float("inf"),
) -> Callable[[SetUp], SetUp]:
    """Marks a function that gets everything ready, and returns the call to be timed.

    It is called anew before each repeat, so that nothing computed is reused.
    """

    def register(set_up: SetUp) -> SetUp:
        module = "bpy" if through == "Blender" else needs
        _CASES[feature, through] = Case(feature, through, set_up, module, most_vertices)
        return set_up

    return register


def all_cases() -> dict[tuple[str, str], Case]:
    for found in pkgutil.iter_modules(features.__path__):
        import_module(f"{features.__name__}.{found.name}")
    return _CASES


def command(*words: object) -> Timed:
    """A run of `shapecore`, from the start of its process to the end."""
    line = [sys.executable, "-m", "shapecore", *map(str, words)]
    return lambda: subprocess.run(line, check=True, stdout=subprocess.DEVNULL, env=compiling())


def compiling() -> dict[str, str]:
    """An environment that keeps bytecode, as an installed package has it. uv installs without."""
    kept = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    return kept | {"PYTHONPYCACHEPREFIX": str(ROOT / "build" / "bytecode")}


def in_child(module: str, *words: object) -> subprocess.CompletedProcess[str]:
    """A child's peak memory starts at its parent's size, so the parent itself does no work."""
    line = [sys.executable, "-m", module, *map(str, words)]
    return subprocess.run(line, cwd=ROOT, capture_output=True, text=True)


def measure(chosen: Case, work: Workload, repeats: int) -> dict[str, float | str]:
    """The median seconds and the peak megabytes, or else the error."""
    result = work.output("measured.json")
    result.unlink(missing_ok=True)
    done = in_child(__name__, chosen.feature, chosen.through, work.folder, repeats, result)
    if not result.exists():
        return {"error": (done.stderr.splitlines() or [f"exit status {done.returncode}"])[-1]}
    return json.loads(result.read_text())


def _measure_here(feature: str, through: str, folder: str, repeats: str, result: str) -> None:
    set_up, seconds = all_cases()[feature, through].set_up, []
    while len(seconds) < int(repeats) and sum(seconds[:1]) < REPEAT_BELOW_SECONDS:
        timed = set_up(Workload(Path(folder)))
        start = time.perf_counter()
        timed()
        seconds.append(time.perf_counter() - start)
        del timed
    whose = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    peak = max(resource.getrusage(who).ru_maxrss for who in whose)
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    Path(result).write_text(json.dumps({"seconds": statistics.median(seconds), "MB": megabytes}))


if __name__ == "__main__":
    # The features register with this module under its own name, not with `__main__`.
    import_module("benchmarks.harness")._measure_here(*sys.argv[1:])
