"""Times ShapeCore's features and its peers', with peak memory, and prints a Markdown table.

It runs on Linux and macOS: `python run.py tool --group benchmarks python -m benchmarks`.
"""

import argparse
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from benchmarks.harness import Case, all_cases, in_child, measure
from benchmarks.workload import Workload

SIZES = [500, 5_000, 50_000, 250_000, 1_000_000]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("features", nargs="*", help="only those whose names begin so")
    parser.add_argument(
        "--through", nargs="+", help='such as Python, "command line", Blender, pyFM'
    )
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES, help="0: as the files are")
    parser.add_argument("--folder", type=Path, help="poses of one character; default: samples")
    parser.add_argument("--repeats", type=int, default=3, help="the median of these is shown")
    return parser.parse_args()


def cell(case: Case, work: Workload, size: int, repeats: int) -> str:
    if size > case.most_vertices:
        return ""
    if case.needs and not find_spec(case.needs):
        return "not installed"
    result = measure(case, work, repeats)
    shown = "FAILED" if "error" in result else f"{result['seconds']:.3g} s, {result['MB']:.0f} MB"
    print(size, case.feature, case.through, shown, result.get("error", ""), file=sys.stderr)
    return shown


def main() -> int:
    arguments = parse_arguments()
    rows = {
        case: [case.feature, case.through]
        for case in all_cases().values()
        if case.feature.startswith(tuple(arguments.features or [""]))
        and case.through in (arguments.through or [case.through])
    }
    if not rows:
        sys.exit(
            f"No case is chosen. The features are: {sorted({name for name, _ in all_cases()})}"
        )
    given = arguments.folder.resolve() if arguments.folder else ""
    for size in arguments.sizes:
        with tempfile.TemporaryDirectory() as folder:
            if (made := in_child("benchmarks.workload", folder, size, given)).returncode:
                sys.exit(made.stderr)
            for case, row in rows.items():
                row.append(cell(case, Workload(Path(folder)), size, arguments.repeats))
    header = ["feature", "through", *(f"{n:,} vertices" if n else "own" for n in arguments.sizes)]
    for row in (header, ["---"] * len(header), *rows.values()):
        print("|", " | ".join(row), "|")
    return any("FAILED" in row for row in rows.values())


if __name__ == "__main__":
    sys.exit(main())
