"""Repeats the table and the two figures of Nguyen and Camp: raw descriptors against DCA.

Of each character's poses, the first half is trained on and the second half is unseen. An error is
the mean straight line from a landmark's match to its true place, on figures 2 units long.
"""

import argparse
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import scipy.linalg
from matplotlib.figure import Figure

import shapecore
from shapecore import Correspondence, PreparedMesh
from shapecore.cli.marks import landmarks_of, mesh_files
from shapecore.files.pictures import Panel, save_picture
from shapecore.landmarks import paper_match, train_paper_descriptors, twin_name
from shapecore.landmarks.poses import named_pairs
from shapecore.samples.export import export_samples
from shapecore.transfer.colors import correspondence_colors

Matcher = Callable[[PreparedMesh, PreparedMesh], Correspondence]

DESCRIPTORS = {"HKS and WKS": False, "with curvature": True}
OURS = "with handedness", "default model"


@dataclass(frozen=True)
class Character:
    poses: list[PreparedMesh]
    landmarks: list[dict[str, int]]

    @property
    def trained(self) -> int:
        return len(self.poses) // 2

    def matchers(self) -> dict[tuple[str, str], Matcher]:
        """By descriptors and weighting. All of them use the paper's functional map."""
        seen = self.poses[: self.trained], self.landmarks[: self.trained]
        matchers: dict[tuple[str, str], Matcher] = {}
        for descriptors, curvature in DESCRIPTORS.items():
            model = train_paper_descriptors(*seen, curvature=curvature)
            matchers[descriptors, "raw"] = partial(paper_match, curvature=curvature)
            matchers[descriptors, "DCA"] = partial(paper_match, model=model)
        return matchers | {OURS: partial(paper_match, model=shapecore.train_descriptors(*seen))}

    def errors(self, matcher: Matcher) -> np.ndarray:
        """(2, poses, poses), NaN on the diagonal. The second counts a mirror twin as right."""
        first = self.poses[0].welded.points
        length = np.ptp(first @ np.linalg.svd(first, full_matrices=False)[2].T, axis=0).max()
        errors = np.full((2, len(self.poses), len(self.poses)), np.nan)
        for i, j in itertools.permutations(range(len(self.poses)), 2):
            source, marks = self.poses[i], self.landmarks[i]
            pairs = named_pairs(marks, self.landmarks[j])
            true, marked = np.array([*pairs.values()]).T
            twins = [marks.get(twin_name(name) or name, marks[name]) for name in pairs]
            places = source.mesh.vertices * 2 / (length * source.welded.scale)
            found = matcher(source, self.poses[j]).transfer(places)[marked]
            misses = np.linalg.norm(found - places[[true, twins]], axis=2)
            errors[:, i, j] = misses[0].mean(), misses.min(axis=0).mean()
        return errors


def read_characters(folder: Path) -> list[Character]:
    characters = []
    for files in (mesh_files([inner]) for inner in sorted(folder.iterdir()) if inner.is_dir()):
        landmarks = landmarks_of(files, folder / "landmarks.csv")
        if len(files) < 4 or not all(landmarks):
            raise SystemExit(f"{files[0].parent} needs 4 or more poses, each with landmarks.")
        characters.append(
            Character([shapecore.prepare(shapecore.load_mesh(f)) for f in files], landmarks)
        )
    return characters


def print_table(
    characters: Sequence[Character], errors: dict[tuple[str, str], list[np.ndarray]]
) -> None:
    print("| descriptors | weighting | training poses | test poses | test, either side |")
    print("| --- " * 5 + "|")
    for key, matrices in errors.items():
        columns: list[list[float]] = [[], [], []]
        for character, (strict, lenient) in zip(characters, matrices, strict=True):
            seen, unseen = slice(character.trained), slice(character.trained, None)
            blocks = strict[seen, seen], strict[unseen, unseen], lenient[unseen, unseen]
            for column, block in zip(columns, blocks, strict=True):
                column.extend(block.flat)
        print("|", " | ".join([*key, *(f"{np.nanmean(column):.3f}" for column in columns)]), "|")


def draw_maps(path: Path, character: Character, matchers: dict[tuple[str, str], Matcher]) -> None:
    """The paper's figure 2, on the last two poses."""
    source, target = character.poses[-2:]
    shown = {
        "Raw": ("with curvature", "raw"),
        "DCA": ("with curvature", "DCA"),
        "Default model": OURS,
    }
    colors = {
        title: correspondence_colors(matchers[key](source, target)) for title, key in shown.items()
    }
    maps = [Panel(target.mesh, on_target, title) for title, (_, on_target) in colors.items()]
    save_picture(path, [Panel(source.mesh, colors["Raw"][0], "Reference"), *maps])


def draw_differences(path: Path, errors: dict[tuple[str, str], list[np.ndarray]]) -> None:
    """The paper's figure 3, with one block for each character."""
    figure = Figure((9, 4.2), layout="constrained")
    strict = {key: scipy.linalg.block_diag(*(both[0] for both in errors[key])) for key in errors}
    differences = {name: strict[name, "DCA"] - strict[name, "raw"] for name in DESCRIPTORS}
    limit = np.nanmax(np.abs([*differences.values()]))
    for axes, (name, matrix) in zip(figure.subplots(1, 2), differences.items(), strict=True):
        image = axes.imshow(matrix, cmap="RdBu_r", vmin=-limit, vmax=limit)
        axes.set(title=name, xlabel="target pose", ylabel="source pose")
        axes.locator_params(integer=True)
    figure.colorbar(image, ax=figure.axes, label="error with DCA minus error without")
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.descriptors", description=__doc__)
    parser.add_argument(
        "folder",
        type=Path,
        nargs="?",
        help="landmarks.csv, and a folder of poses for each character (default: the samples)",
    )
    parser.add_argument("-o", "--output", type=Path, default=Path("dca-figures"), metavar="FOLDER")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    if arguments.folder is None:
        export_samples(arguments.output / "creatures")
    characters = read_characters(arguments.folder or arguments.output / "creatures")
    matchers = [character.matchers() for character in characters]
    errors = {
        key: [
            character.errors(own[key]) for character, own in zip(characters, matchers, strict=True)
        ]
        for key in matchers[0]
    }
    print_table(characters, errors)
    draw_maps(arguments.output / "dca-maps.png", characters[0], matchers[0])
    draw_differences(arguments.output / "dca-differences.png", errors)


if __name__ == "__main__":
    main()
