"""The sample heads: skin with lids and lips, eyeballs and teeth, and their expressions.

Both are cut from one shape, with different topologies. The other head is then warped into another
build, expressions and all, so the truth about it is exact. They face -Y, in metres.
"""

import bmesh
import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from shapecore.samples import Sample
from shapecore.surface import geometry
from shapecore.surface.mesh import Mesh
from shapecore.surface.welding import weld

# Ellipsoids that melt into the head: centre, radii, and how softly. The left stands for both.
FLESH = [
    ((0, 0.005, 0.03), (0.078, 0.096, 0.088), 0.01),  # skull
    ((0, -0.03, -0.03), (0.06, 0.06, 0.066), 0.012),  # jaw
    ((0, -0.071, -0.078), (0.02, 0.017, 0.016), 0.01),  # chin
    ((0.039, -0.058, -0.016), (0.021, 0.021, 0.019), 0.008),  # cheek
    ((0.028, -0.068, 0.04), (0.026, 0.014, 0.013), 0.007),  # brow
    ((0, -0.089, 0.003), (0.007, 0.012, 0.024), 0.005),  # bridge
    ((0, -0.098, -0.012), (0.0105, 0.012, 0.0105), 0.005),  # nose
    ((0.011, -0.09, -0.016), (0.008, 0.008, 0.007), 0.003),  # nostril
    ((0.076, 0.006, 0.004), (0.011, 0.014, 0.022), 0.004),  # ear
    ((0, 0.014, -0.1), (0.041, 0.043, 0.15), 0.008),  # neck
]
NECK_END = -0.135
EYE, EYE_RADIUS, LID = np.array([0.032, -0.0695, 0.017]), 0.0165, 0.0018
MOUTH_HEIGHT, MOUTH_WIDTH = -0.046, 0.025
HINGE, JAW_ANGLE = np.array([0, 0.002, -0.012]), 0.24
LANDMARKS = {
    "nose": (0, -0.12, -0.013),
    "chin": (0, -0.095, -0.088),
    "crown": (0, 0, 0.13),
    "ear.L": (0.1, 0.006, 0.002),
    "ear.R": (-0.1, 0.006, 0.002),
    "brow.L": (0.031, -0.09, 0.043),
    "brow.R": (-0.031, -0.09, 0.043),
}


def depth(points: np.ndarray) -> np.ndarray:
    """Roughly the distance to the skin, and negative inside."""
    points, total = np.c_[np.abs(points[:, 0]), points[:, 1:]], np.full(len(points), 1.0)
    for centre, radii, melt in FLESH:
        scaled = (points - centre) / radii
        own = (
            (geometry.length(scaled) - 1)
            * geometry.length(scaled)
            / geometry.length(scaled / radii)
        )
        total = -melt / 2 * np.logaddexp(-2 * total / melt, -2 * own / melt)
    total += 0.0075 * bump(points, np.add(EYE, (0, -0.012, 0)), 0.017)  # the socket
    total += 0.007 * bump(points, (0.088, 0.002, 0.002), 0.011)  # the hollow of the ear
    return -0.001 * np.logaddexp(
        -total / 0.001, (EYE_RADIUS + LID - geometry.length(points - EYE)) / 0.001
    )


def bump(points: np.ndarray, centre: tuple | np.ndarray, radius: float) -> np.ndarray:
    return np.exp(-((geometry.length(points - centre) / radius) ** 2))


def on_skin(starts: np.ndarray, ways: np.ndarray) -> np.ndarray:
    """Where rays from inside leave the head."""
    low, high = np.zeros((len(ways), 1)), np.full((len(ways), 1), 0.3)
    for _ in range(24):
        middle = (low + high) / 2
        is_inside = depth(starts + middle * ways)[:, None] < 0
        low, high = np.where(is_inside, middle, low), np.where(is_inside, high, middle)
    return starts + low * ways


def on_face(x: np.ndarray, z: np.ndarray) -> np.ndarray:
    return on_skin(np.c_[x, np.full(len(x), -0.03), z], np.tile([0.0, -1, 0], (len(x), 1)))


def eye_loops(columns: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """(loops, columns, 3) from round the left eye in to the lids' edges; and the same when shut."""
    angles = 2 * np.pi * np.arange(columns) / columns
    across, up = np.cos(angles), np.sin(angles)
    edge = np.where(up > 0, 0.0085, 0.0055) * up * (0.55 + 0.45 * np.abs(up))
    outs = np.linspace(1, 0, count) ** 1.4
    loops = [
        on_face(
            EYE[0] + across * (0.0138 + 0.008 * out), EYE[2] + edge * (1 - out) + 0.02 * out * up
        )
        for out in outs
    ]
    loops.append(EYE + geometry.unit(loops[-1] - EYE) * (EYE_RADIUS - 0.0004))
    offsets = np.array(loops) - EYE
    # Each column swings about the eye's axis, until the upper lid's edge lies on the lower one's.
    swings = np.log(offsets[-2, :, 1] + 1j * offsets[-2, :, 2])
    swings = np.log(np.exp(swings[-np.arange(columns)] - swings)) * np.where(up > 0, 0.86, 0.12)
    shares = np.r_[(1 - np.linspace(1, 0, count)) ** 1.3, 1][:, None]
    swung = (offsets[..., 1] + 1j * offsets[..., 2]) * np.exp(swings * shares)
    return offsets + EYE, np.stack([offsets[..., 0], swung.real, swung.imag], axis=-1) + EYE


def mouth_loops(columns: int, count: int) -> np.ndarray:
    """(loops, columns, 3) from round the mouth, over the lips, and back to the throat."""
    angles = 2 * np.pi * np.arange(columns) / columns
    across, up, loops = np.cos(angles), np.sin(angles), []
    for out in np.linspace(1, 0, count) ** 1.6:
        height = (0.0004 + 0.0165 * out) * up
        loop = on_face(across * (MOUTH_WIDTH + 0.009 * out), MOUTH_HEIGHT + height)
        fullness = np.sin(np.pi * min(out / 0.62, 1) ** 0.6) * np.where(up > 0, 0.004, 0.005)
        loop[:, 1] -= fullness * np.abs(up) ** 1.3
        loops.append(loop)
    lips = loops[-1]
    for back, width, height in (
        (0.003, 1, 0.001),
        (0.0045, 1.05, 0.011),
        (0.02, 1.15, 0.016),
        (0.04, 0.9, 0.012),
        (0.05, 0.3, 0.004),
    ):
        loops.append(np.c_[lips[:, 0] * width, lips[:, 1] + back, MOUTH_HEIGHT + height * up])
    return np.array(loops)


def strips(grid: np.ndarray) -> np.ndarray:
    """The triangles between rows of vertex numbers that each close into a loop."""
    beside = np.roll(grid, -1, axis=1)
    quads = np.stack([grid[:-1], beside[:-1], beside[1:], grid[1:]], axis=-1)
    # Quads are cut in mirror image on the two sides.
    is_left = np.cos(2 * np.pi * (np.arange(grid.shape[1]) + 0.5) / grid.shape[1]) > 0
    quads = np.where(is_left[:, None], quads, np.roll(quads, 1, axis=-1)).reshape(-1, 4)
    return np.r_[quads[:, :3], quads[:, [0, 2, 3]]]


def fan(loop: np.ndarray) -> np.ndarray:
    return np.c_[np.full(len(loop) - 2, loop[0]), loop[1:-1], loop[2:]]


def scattered(rims: list[np.ndarray], spacing: float, seed: int) -> np.ndarray:
    """Symmetric points of the skin outside the `rims`, closer together on the face and ears."""
    rng = np.random.default_rng(seed)
    angles = rng.uniform(0, 2 * np.pi, 1500)
    ways = np.r_[np.c_[0 * angles, np.cos(angles), np.sin(angles)], rng.normal(size=(40_000, 3))]
    ways = geometry.unit(np.c_[np.abs(ways[:, 0]), ways[:, 1:]])
    points = on_skin(np.zeros(3), ways)
    gaps = spacing / (
        1
        + 1.1 * bump(points, (0, -0.09, -0.01), 0.075)
        + 1.6 * bump(points, (0, -0.1, -0.01), 0.025)
        + 2 * bump(points, (0.085, 0.006, 0), 0.03)
    )
    is_free = (points[:, 2] > NECK_END) & ((points[:, 0] == 0) | (points[:, 0] > gaps / 2))
    for rim in rims:
        middle, radii = (rim.max(axis=0) + rim.min(axis=0)) / 2, np.ptp(rim, axis=0) / 2 + 1e-9
        is_free &= (geometry.length(((points - middle) / radii)[:, ::2]) > 1) | (
            points[:, 1] > -0.03
        )
        for point in rim:
            is_free &= geometry.length(points - point) > 0.7 * gaps
    chosen = []
    while is_free.any():
        chosen.append(points[is_free.argmax()])
        is_free &= geometry.length(points - chosen[-1]) > gaps
    left = np.array(chosen)
    return np.r_[left, left[left[:, 0] > 0] * [-1, 1, 1]]


def relaxed(vertices: np.ndarray, triangles: np.ndarray, free: int) -> np.ndarray:
    """Evens out the first `free` vertices in place, and returns better triangles for them."""
    net = bmesh.new()
    corners = [net.verts.new(vertex) for vertex in vertices]
    net.verts.index_update()
    for triangle in triangles:
        net.faces.new([corners[vertex] for vertex in triangle])
    for _ in range(6):
        net.normal_update()
        bmesh.ops.beautify_fill(net, faces=net.faces, edges=net.edges)
        triangles = np.array([[corner.index for corner in face.verts] for face in net.faces])
        sums = geometry.sum_at_vertices(triangles, vertices[triangles].mean(axis=1), len(vertices))
        points = sums[:free] / np.bincount(triangles.ravel())[:free, None]
        for _ in range(4):
            rise = np.stack(
                [depth(points + step) - depth(points - step) for step in 1e-5 * np.eye(3)], 1
            )
            points -= depth(points)[:, None] * geometry.unit(rise)
        vertices[:free] = points
        for corner, point in zip(corners, points, strict=False):
            corner.co = point
    return triangles


def skin(columns: int, loops: int, spacing: float, seed: int) -> tuple[Mesh, np.ndarray]:
    """The skin, and where its vertices are with both eyes shut."""
    left, shut = eye_loops(columns, loops)
    angles = 2 * np.pi * np.arange(columns) / columns
    around = np.c_[np.cos(angles), -np.sin(angles), 0 * angles]
    neck = on_skin(np.array([0, 0.014, NECK_END]), around)[None]
    mirrored = (columns // 2 - np.arange(columns)) % columns
    right, right_shut = (one[:, mirrored] * [-1, 1, 1] for one in (left, shut))
    openings = [left, right, mouth_loops(columns + 8, loops + 1), neck]
    points = scattered([one[0] for one in openings], spacing, seed)
    grids, count = [], len(points)
    for one in openings:
        grids.append(count + np.arange(one[..., 0].size).reshape(one.shape[:2]))
        count += one[..., 0].size
    flat = [one.reshape(-1, 3) for one in (*openings, shut, right_shut)]
    vertices = np.concatenate([points, *flat[:4]])

    # Seen from its middle the head hides none of itself, so a hull of directions meshes it.
    outer = np.concatenate([np.arange(len(points)), *(grid[0] for grid in grids)])
    hull = outer[ConvexHull(geometry.unit(vertices[outer])).simplices]
    is_inward = geometry.dot(geometry.area_vectors(vertices, hull), vertices[hull[:, 0]]) < 0
    hull = np.where(is_inward[:, None], hull[:, ::-1], hull)
    for grid in grids:
        hull = hull[~np.isin(hull, grid[0]).all(axis=1)]
    hull = relaxed(vertices, hull, len(points))
    points = vertices[: len(points)]
    triangles = np.concatenate([hull, *map(strips, grids[:3]), fan(grids[2][-1])])
    return Mesh(vertices, triangles), np.concatenate([points, *flat[4:], *flat[2:4]])


def tube(loops: np.ndarray) -> Mesh:
    """A closed solid through (loops, columns, 3)."""
    grid = np.arange(loops[..., 0].size).reshape(loops.shape[:2])
    return Mesh(loops.reshape(-1, 3), np.r_[strips(grid), fan(grid[0, ::-1]), fan(grid[-1])])


def eyeball(side: int, columns: int) -> Mesh:
    polar, around = np.meshgrid(
        np.linspace(0.08, np.pi - 0.3, columns * 3 // 5),
        2 * np.pi * np.arange(columns) / columns,
        indexing="ij",
    )
    ways = np.stack(
        [np.sin(polar) * np.cos(around), -np.cos(polar), -np.sin(polar) * np.sin(around)], -1
    )
    # The iris is a shallow dish, which shows where the eye looks.
    radii = EYE_RADIUS * (1 - 0.07 * np.exp(-((polar / 0.33) ** 4)))
    return tube(EYE * [side, 1, 1] + ways * radii[..., None])


def teeth(side: int, steps: int) -> Mesh:
    """The upper row for a `side` of 1, and the lower for -1. Each is one arch of ten teeth."""
    along = np.linspace(-1, 1, 10 * steps + 1)
    swell = np.abs(np.sin(5 * np.pi * along))[:, None, None] ** 0.5
    outward = np.c_[np.sin(1.25 * along), -np.cos(1.25 * along), 0 * along]
    arch = outward * [0.021, 0.022, 0] + [0, -0.0585 - 0.0005 * side, MOUTH_HEIGHT + 0.0047 * side]
    turns = 2 * np.pi * (np.arange(6) + 0.5) / 6
    section = 0.0019 * np.cos(turns)[:, None] * outward[:, None] + 0.0043 * np.sin(turns)[
        :, None
    ] * [0, 0, 1]
    return tube(arch[:, None] + section * (0.7 + 0.3 * swell))


def other_build(points: np.ndarray) -> np.ndarray:
    """A rounder head with larger eyes, a wider mouth, a snub nose and ears that stand out."""
    moved = points.copy()
    for side in (1, -1):
        eye = EYE * [side, 1, 1]
        swell = np.exp(-(((geometry.length(points - eye).clip(0.019) - 0.019) / 0.02) ** 2))
        moved += 0.24 * swell[:, None] * (points - eye) + 0.003 * side * swell[:, None] * [1, 0, 0]
        moved += bump(points, (0.09 * side, 0.006, 0.01), 0.022)[:, None] * [0.009 * side, 0, 0.005]
        moved += bump(points, (0.055 * side, -0.04, -0.05), 0.04)[:, None] * [0.012 * side, 0, 0]
    moved += bump(points, (0, -0.112, -0.012), 0.018)[:, None] * [0, 0.005, 0.003]
    moved += bump(points, (0, -0.07, -0.1), 0.035)[:, None] * [0, 0.004, 0.008]
    return moved * [1.03, 1.03, 1.03] + bump(points, (0, 0, 0.13), 0.06)[:, None] * [0, 0, -0.012]


def head(is_other: bool) -> Sample:
    """With the expressions blink.L, blink.R, jaw_open and smile."""
    face, shut = skin(28, 6, 0.0098, 1) if is_other else skin(32, 7, 0.009, 0)
    columns, steps = (16, 2) if is_other else (20, 3)
    upper, lower = teeth(1, steps), teeth(-1, steps)
    mesh = Mesh.join([face, eyeball(1, columns), eyeball(-1, columns), upper, lower])
    rest, count = mesh.vertices, len(face.vertices)
    x, y, z = rest.T
    is_skin = (np.arange(len(rest)) < count)[:, None]
    blink = np.r_[shut, rest[count:]] - rest

    # The jaw's border is sharp between the lips, and ever softer out over the cheeks.
    softness = 0.0002 + 0.5 * (np.abs(x) - 0.55 * MOUTH_WIDTH).clip(0) ** 2 / (np.abs(x) + 0.02)
    jaw = (1 + np.tanh((MOUTH_HEIGHT - z) / softness)) / 2
    jaw *= (1 - np.tanh((y + 0.015 - 0.6 * (z + 0.075).clip(max=0)) / 0.03)) / 2
    jaw[count:], jaw[-len(lower.vertices) :] = 0, 1
    opened = Rotation.from_rotvec(jaw[:, None] * [JAW_ANGLE, 0, 0]).apply(rest - HINGE) + HINGE
    smile = sum(
        bump(rest, (side * 0.03, -0.078, MOUTH_HEIGHT + 0.003), 0.021)[:, None]
        * [side * 0.006, 0.002, 0.009]
        for side in (1, -1)
    )
    shapes = {
        "blink.L": rest + blink * (x > 0)[:, None],
        "blink.R": rest + blink * (x < 0)[:, None],
        "jaw_open": opened,
        "smile": rest + smile * is_skin,
    }
    build = other_build if is_other else np.asarray
    marks = {
        name: int(geometry.length(rest[:count] - at).argmin()) for name, at in LANDMARKS.items()
    }
    offsets = {name: build(shape) - build(rest) for name, shape in shapes.items()}
    return Sample(Mesh(build(rest), weld(mesh).triangles), rest, marks, (), offsets)
