"""The animations of a glTF scene, as sampled transforms of its nodes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from shapecore.files.formats.gltf_reading import IDENTITY
from shapecore.files.formats.gltf_schema import Json, check
from shapecore.files.formats.gltf_skins import Builder, Scene
from shapecore.files.parse_errors import ParseError
from shapecore.surface import geometry

# Between its keys an animation is sampled this often, in seconds, and a long one more sparsely.
STEP, MOST_SAMPLES = 1 / 30, 5000
# A channel that changes by less than this is stored as its two ends.
STILL = 1e-6

_SAMPLER = {
    "input!": "accessors",
    "output!": "accessors",
    "interpolation": ("LINEAR", "STEP", "CUBICSPLINE"),
}
_CHANNEL = {"sampler!": int, "target!": {"node": "nodes", "path!": str}}
_SCHEMA = {"animations": [{"name": str, "samplers!": [_SAMPLER], "channels!": [_CHANNEL]}]}


@dataclass(frozen=True, eq=False)
class Animation:
    name: str
    times: np.ndarray  # (t,) in seconds
    # By node: (t, 3) translations, (t, 4) rotations as (x, y, z, w), and (t, 3) scales.
    channels: dict[int, tuple[np.ndarray, ...]]


def read_animations(scene: Scene) -> Iterator[Animation]:
    """Those that move a node. Raises ParseError."""
    check(scene.document, _SCHEMA, "glTF", scene.document)
    for number, given in enumerate(scene.document.get("animations", [])):
        samplers = {}
        for channel in given["channels"]:
            target = channel["target"]
            if channel["sampler"] >= len(given["samplers"]):
                raise ParseError("an animation names a sampler that it lacks")
            if "node" in target and target["path"] in IDENTITY:
                samplers[target["node"], target["path"]] = given["samplers"][channel["sampler"]]
        if not samplers:
            continue
        inputs = {one["input"] for one in samplers.values()}
        keys = {one: scene.accessors.read(one, 1)[:, 0].astype(float) for one in inputs}
        if not all(
            len(one) and np.isfinite(one).all() and (np.diff(one) >= 0).all()
            for one in keys.values()
        ):
            raise ParseError("an animation's times are missing or out of order")
        times = _sampled_times(np.unique(np.concatenate(list(keys.values()))))
        channels = {
            node: tuple(
                _sampled(scene, one, keys[one["input"]], times, len(plain))
                if (one := samplers.get((node, path)))
                else np.tile(np.array(scene.nodes[node].get(path, plain), float), (len(times), 1))
                for path, plain in IDENTITY.items()
            )
            for node in {node for node, _ in samplers}
        }
        yield Animation(given.get("name", f"Animation {number}"), times, channels)


def add_animation(built: Builder, animation: Animation) -> None:
    """Every channel is written, so that no animation inherits a pose from the one before."""
    ends = np.unique([0, len(animation.times) - 1])
    inputs = built.accessor(animation.times), built.accessor(animation.times[ends])
    samplers: list[Json] = []
    channels: list[Json] = []
    for node, parts in animation.channels.items():
        for path, rows in zip(IDENTITY, parts, strict=True):
            is_still = bool(np.ptp(rows, axis=0).max() < STILL)
            channels.append({"sampler": len(samplers), "target": {"node": node, "path": path}})
            output = built.accessor(rows[ends] if is_still else rows)
            samplers.append({"input": inputs[is_still], "output": output})
    built.add("animations", {"name": animation.name, "samplers": samplers, "channels": channels})


def _sampled_times(keys: np.ndarray) -> np.ndarray:
    """The keys' own times, and more wherever they lie far apart."""
    pieces = np.maximum(np.rint(np.diff(keys) / STEP), 1)
    if pieces.sum() > MOST_SAMPLES:
        return np.linspace(keys[0], keys[-1], MOST_SAMPLES)
    return np.interp(np.arange(pieces.sum() + 1), np.r_[0, np.cumsum(pieces)], keys)


def _sampled(
    scene: Scene, sampler: Json, keys: np.ndarray, times: np.ndarray, width: int
) -> np.ndarray:
    kind = sampler.get("interpolation", "LINEAR")
    each = 3 if kind == "CUBICSPLINE" else 1
    values = scene.accessors.read(sampler["output"], width, count=each * len(keys)).astype(float)
    if not np.isfinite(values).all():
        raise ParseError("an animation holds values that are not finite")
    values = values.reshape(len(keys), each, width)
    before = (np.searchsorted(keys, times, "right") - 1).clip(0)
    after = np.minimum(before + 1, len(keys) - 1)
    span = (keys[after] - keys[before])[:, None]
    t = ((times - keys[before])[:, None] / np.where(span > 0, span, np.inf)).clip(0, 1)
    start, end = values[before, each // 2], values[after, each // 2]
    if kind == "STEP":
        return start
    if kind == "CUBICSPLINE":
        tangents = (1 - t) * values[before, 2] - t * values[after, 0]
        return start + t * t * (3 - 2 * t) * (end - start) + span * t * (1 - t) * tangents
    if width == 3:
        return start + t * (end - start)
    cosines = geometry.dot(geometry.unit(start), geometry.unit(end))[:, None]
    angles = np.arccos(np.abs(cosines).clip(max=1)) + 1e-6
    return geometry.unit(
        np.sin((1 - t) * angles) * start + np.sin(t * angles) * np.where(cosines < 0, -end, end)
    )
