"""Indexing folders into an index file, again and again as they change."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from shapecore.errors import FileError, ShapeCoreError
from shapecore.files.blender import SCENE_SUFFIXES, BlenderReader
from shapecore.files.disk import PathLike
from shapecore.progress import Progress, stage
from shapecore.retrieval.cache import DescriptionCache, Entry, Outcome, Spread, Task, describe_all
from shapecore.retrieval.checkpoints import Checkpoints
from shapecore.retrieval.cluster import on_cluster
from shapecore.retrieval.index import Index
from shapecore.retrieval.index_file import Location
from shapecore.retrieval.listing import SUFFIXES, file_fingerprint, folder_names, shape_files
from shapecore.retrieval.processes import on_all_cores
from shapecore.surface.mesh import Mesh

# Shapes from Blender wait until there are this many, or this many vertices, so that workers pay.
BATCH_SHAPES, BATCH_VERTICES = 300, 5_000_000
GLTF_UP, BLENDER_UP = 1, 2


@dataclass
class _Scan:
    """What the folders hold now."""

    named: list[Path]  # the folders that were asked for this time
    fingerprints: dict[Location, str] = field(default_factory=dict)  # of the files
    faults: dict[Location, str] = field(default_factory=dict)
    unreachable: set[Path] = field(default_factory=set)  # files and folders that may come back


def index_folder(
    folder: PathLike | Sequence[PathLike],
    path: PathLike,
    scheduler: str | None = None,
    progress: Progress | None = None,
    *,
    only: bool = False,
    blender: PathLike | None = None,
) -> tuple[Index, int]:
    """Makes or updates the index at `path`. Returns it, and how many shapes had to be described.

    One or more folders join those that the index has, or with `only` replace them. What cannot be
    read is listed in `Index.skipped`. An interrupted run leaves the old index whole, and the next
    goes on where it stopped. `scheduler` is the address of a Dask cluster to do the work, and
    `blender` the program that reads .blend and FBX files.

    Raises ShapeCoreError if no shape is found, or if `path` is another kind of file.
    """
    given = [folder] if isinstance(folder, str | os.PathLike) else folder
    named = [Path(os.path.realpath(one)) for one in given]
    previous = Index.load(path) if os.path.exists(path) else None  # noqa: PTH110
    if previous and not previous.locations and not only:
        raise FileError(f"{path} holds shapes that came from no folder. Use another name.")
    folders = list(folder_names([*(previous.folders if previous and not only else ()), *named]))
    scan = _scan(folders, named, stage(progress, 0, 0.05))

    cache, checkpoint = DescriptionCache(), Path(f"{path}.partial")
    with suppress(FileError):  # then its shapes are described again
        cache.entries |= Index.load(checkpoint).current_entries(with_thumbnails=True)
    cache.entries |= previous.current_entries(with_thumbnails=True) if previous else {}
    known = len(cache.entries)
    spread = on_all_cores if scheduler is None else partial(on_cluster, scheduler)
    with Checkpoints(cache, checkpoint, stage(progress, 0.05, 1)) as checkpoints:
        _describe_files(scan, cache, checkpoints, spread, blender)
        index = _assembled(scan, cache, previous, folders)
        index.save(path)
    return index, len(cache.entries) - known


def _scan(folders: Iterable[Path], named: list[Path], progress: Progress) -> _Scan:
    scan, files = _Scan(named), []
    for folder in folders:
        found, faults = shape_files(folder)
        if not found:  # as where a drive is not mounted
            faults.setdefault(".", f"{folder} holds no mesh files ({', '.join(SUFFIXES)}).")
        files += [Location(folder, name) for name in found]
        scan.faults |= {Location(folder, name): fault for name, fault in faults.items()}
        scan.unreachable |= {folder / name for name in faults}
    if not any(place.path.is_relative_to(folder) for place in files for folder in named):
        fault = scan.faults.get(Location(named[0], ".")) if named else "Name a folder to index."
        raise FileError(fault or f"{named[0]} holds no mesh files.")
    for number, place in enumerate(files):
        progress(number / len(files), "Looking for changes")
        try:
            scan.fingerprints[place] = file_fingerprint(place.path)
        except ShapeCoreError as problem:
            scan.faults[place] = str(problem)
            if isinstance(problem.__cause__, OSError):
                scan.unreachable.add(place.path)
    return scan


def _describe_files(
    scan: _Scan,
    cache: DescriptionCache,
    progress: Progress,
    spread: Spread,
    blender: PathLike | None,
) -> None:
    """Puts each new file in the cache: by its fingerprint, or each item by `fingerprint/item`."""
    known = {key.partition("/")[0] for key in cache.entries}
    new = {key: place.path for place, key in scan.fingerprints.items() if key not in known}
    scenes = {key: file for key, file in new.items() if file.suffix.lower() in SCENE_SUFFIXES}
    tasks = {
        key: Task(file, True, GLTF_UP if file.suffix.lower() in (".glb", ".gltf") else None)
        for key, file in new.items()
        if key not in scenes
    }
    done = len(tasks) / max(len(new), 1)
    cache.add(tasks, stage(progress, 0, done), spread)

    batch: dict[str, Mesh | str] = {}
    with BlenderReader(blender) as reader:
        for number, (key, file) in enumerate(scenes.items(), len(tasks) + 1):
            middle = (done + number / len(new)) / 2
            reading = partial(progress, max(done, middle - 0.5 / len(new)), f"Reading {file.name}")
            try:
                batch |= {f"{key}/{item}": s for item, s in reader.read(file, reading).items()}
            except ShapeCoreError as problem:
                cache.faults[key] = str(problem)
            meshes = {mesh.fingerprint: mesh for mesh in batch.values() if isinstance(mesh, Mesh)}
            vertices = sum(len(mesh.vertices) for mesh in meshes.values())
            if number == len(new) or len(meshes) >= BATCH_SHAPES or vertices >= BATCH_VERTICES:
                waiting = {name: Task(mesh, True, BLENDER_UP) for name, mesh in meshes.items()}
                found = describe_all(waiting, stage(progress, middle, number / len(new)), spread)
                # All at once, so that a checkpoint never holds half a file.
                for name, shape in batch.items():
                    cache[name] = shape if isinstance(shape, str) else found[shape.fingerprint]
                batch, done = {}, number / len(new)


def _assembled(
    scan: _Scan, cache: DescriptionCache, previous: Index | None, folders: list[Path]
) -> Index:
    """The shapes that are there now, and the earlier ones that are only out of reach."""
    keys_of = defaultdict(list)
    for key in sorted([*cache.entries, *cache.faults]):
        keys_of[key.partition("/")[0]].append(key)
    shapes: dict[Location, tuple[str, Outcome]] = {
        place._replace(item=key.partition("/")[2]): (key, cache[key])
        for place, file_key in scan.fingerprints.items()
        for key in keys_of[file_key]
    }
    for place, key, entry in _out_of_reach(scan, previous, folders) if previous else ():
        shapes[place] = key, entry
    # A folder that has only moved is not missed.
    held = {place.folder for place in shapes}.union(scan.named)
    prefixes = folder_names(folder for folder in folders if folder in held)
    return Index.from_outcomes(
        {_name(place, prefixes): pair for place, pair in shapes.items()},
        {
            _name(place, prefixes): fault
            for place, fault in scan.faults.items()
            if place.folder in held
        },
        {_name(place, prefixes): place for place in shapes},
    )


def _out_of_reach(
    scan: _Scan, previous: Index, folders: Iterable[Path]
) -> Iterator[tuple[Location, str, Entry]]:
    """The shapes of files that are locked, or in a folder that is away and has not just moved."""
    present = set(scan.fingerprints.values())
    for row, old in enumerate(previous.locations if scan.unreachable else ()):
        key, file = previous.fingerprints[row], old.path
        is_away = scan.unreachable.intersection(file.parents) and key.split("/")[0] not in present
        if is_away or file in scan.unreachable:
            folder = next(filter(file.is_relative_to, folders))
            place = Location(folder, file.relative_to(folder).as_posix(), old.item)
            yield place, key, previous.entry(row)


def _name(place: Location, prefixes: dict[Path, str]) -> str:
    parts = prefixes[place.folder], place.file, place.item
    return "/".join(part for part in parts if part not in ("", ".")) or place.folder.name
