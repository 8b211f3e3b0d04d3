"""The vertices that an edited copy still shares with its original, found by growing from seeds.

A paired edge pairs the vertices opposite it, if the two triangles have one shape or would have
with a quad cut the other way. The best-fitting steps are taken first, so that growth goes round
a bent joint and stops at an edit.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from shapecore.matching.corner_graph import CornerGraph, corner_vertices, hashed
from shapecore.matching.like_parts import extrapolated
from shapecore.spectral.prepared import PreparedMesh
from shapecore.surface import geometry
from shapecore.surface.points import rows_of

# A vertex is recognised by its distances to this many others, or by the valences this far round it.
NEIGHBOURS, RINGS = 12, 4
# Two such lists of distances, each of length 1, are the same if they are this close.
SAME_DISTANCES = 0.002
# A first glance samples enough vertices that a copy would have about this many in both samples.
GLANCE = 60
# What it finds must hold over this share of the vertices.
CONFIRMING_SHARE = 0.003
# At unit area: points of one mesh that are this near are alike without being twins.
BESIDE = 0.03
# On a large part, seeds are sought only round this many points.
PATCHES = 2000
# Seeds tried on each loose part.
TRIALS = 6
# How much a triangle's shape may differ, in one pass after another. A loop cut changes it by 0.7.
TOLERANCES = (0.03, 0.1, 0.25)
# A region that confirms this many rare seeds is no look-alike, as two regular grids are.
PROOF = 12
# Connectivity alone is believed in a hole where it leaves no more than this share unpaired.
LEFT_OPEN = 0.15


@dataclass(frozen=True, eq=False)
class Seeds:
    """Pairs of welded points that look alike, the likeliest first."""

    source: np.ndarray
    target: np.ndarray
    is_rare: np.ndarray  # whether nothing else but its mirror image looks so


def may_share_faces(source: PreparedMesh, target: PreparedMesh) -> bool:
    """A quick glance, which spares unrelated meshes the rest."""
    # A mesh that is tried against its own mirror image learns nothing from a point like itself.
    is_same, counts = source is target, [len(one.welded.points) for one in (source, target)]

    def agree_over(rings: int) -> bool:
        seeds = _seeds_by_valence(source, target, rings)
        others = np.count_nonzero((seeds.source != seeds.target) | (not is_same))
        return others >= max(PROOF, len(seeds.source) / 20)

    # Subdivided meshes are alike by chance near a point, but not further out.
    reach = CONFIRMING_SHARE * min(counts)
    if agree_over(RINGS) and agree_over(int(np.clip(np.sqrt(reach), RINGS, 4 * RINGS))):
        return True
    share, rng = min(np.sqrt(GLANCE / min(counts)), 1), np.random.default_rng(0)
    samples = [np.flatnonzero(rng.random(count) < share) for count in counts]
    here, there = map(_distances, (source, target), samples)
    apart, nearest = KDTree(here).query(there, distance_upper_bound=SAME_DISTANCES)
    if is_same and share < 0.5:
        ends = source.welded.points[[samples[0].take(nearest, mode="clip"), samples[1]]]
        apart[geometry.length(ends[0] - ends[1]) < BESIDE] = np.inf
    if not len(hits := np.argsort(apart)[: min(np.isfinite(apart).sum(), 4 * GLANCE)]):
        return False
    step = max(int(reach / NEIGHBOURS), 1)
    here, there = (
        _distances(source, samples[0][nearest[hits]], step),
        _distances(target, samples[1][hits], step),
    )
    return bool(geometry.length(here - there).min() < SAME_DISTANCES)


def grown_twins(
    source: PreparedMesh, target: PreparedMesh, wanted: np.ndarray, mirrored: bool
) -> tuple[np.ndarray, np.ndarray]:
    """For each welded point of the target: the source's, or -1; and whether that is proven.

    Only the `wanted` loose parts are grown. Of like parts, several may land on the same one. A
    part that is not proven is paired only if all its points are, with all of a source part's.
    """
    parts, theirs = target.welded.parts, source.welded.parts
    growth = _Growth(_Triangles(source, mirrored), _Triangles(target, False), parts)
    both = _seeds_by_valence(source, target), _seeds_by_distance(source, target, wanted[parts])
    here, there, is_rare = (np.concatenate([vars(one)[k] for one in both]) for k in vars(both[0]))
    rows = is_rare & wanted[parts[there]]
    best = growth.from_rare_seeds(here[rows], there[rows])
    confirmed = np.unique(there[rows & (best[there] == here)])
    is_proven = np.bincount(parts[confirmed], minlength=len(wanted)) >= PROOF
    best[~is_proven[parts]] = -1

    sizes, their_sizes = np.bincount(parts), np.bincount(theirs)
    untried = (wanted & ~is_proven)[parts[there]] & (
        sizes[parts[there]] == their_sizes[theirs[here]]
    )
    for _ in range(TRIALS):
        rows = np.flatnonzero(untried & (best[there] < 0))
        if not len(rows):
            break
        rows = rows[np.unique(parts[there[rows]], return_index=True)[1]]
        untried[rows] = False
        twins = growth.from_one_seed(here[rows], there[rows])
        best = np.where((np.bincount(parts, twins >= 0) == sizes)[parts], twins, best)
    return best, is_proven[parts]


def _valence_kinds(ready: PreparedMesh, rings: int) -> tuple[np.ndarray, np.ndarray]:
    """The hashes of surroundings that at most two welded points have, sorted; and those points."""
    starts = corner_vertices(ready, welded=True)
    ends, kinds = starts[ready.mesh.next_corners], hashed(np.bincount(starts))
    for _ in range(rings):
        short = (kinds >> np.uint64(32)).astype(float)
        kinds = hashed(kinds, np.bincount(starts, short[ends]) + np.bincount(ends, short[starts]))
    order = np.argsort(kinds)
    kinds = kinds[order]
    is_rare = np.searchsorted(kinds, kinds, "right") - np.searchsorted(kinds, kinds) <= 2
    return kinds[is_rare], order[is_rare]


def _seeds_by_valence(source: PreparedMesh, target: PreparedMesh, rings: int = RINGS) -> Seeds:
    """These outlast any change of shape. There are none if so few agree that it may be chance."""
    (kinds, here), (wanted, there) = (
        one.remembered(_valence_kinds, rings) for one in (source, target)
    )
    first, end = (np.searchsorted(kinds, wanted, side) for side in ("left", "right"))
    rows = np.flatnonzero(first < end)
    if len(rows) < max(PROOF, min(len(kinds), len(wanted)) / 5):
        rows = rows[:0]
    here = here[np.c_[first[rows], end[rows] - 1]].ravel()
    return Seeds(here, np.repeat(there[rows], 2), np.ones(len(here), bool))


def _tree(ready: PreparedMesh) -> KDTree:
    """The welded points, with loose parts far apart, since they may move on their own."""
    welded = ready.welded
    apart = 4 * np.ptp(welded.points) * welded.parts
    return KDTree(np.c_[welded.points, apart], balanced_tree=False, compact_nodes=False)


def _distances(ready: PreparedMesh, rows: np.ndarray, step: int = 1) -> np.ndarray:
    """To each point's nearest neighbours, or to every `step`th of them, scaled to length 1."""
    tree, parts = ready.remembered(_tree), ready.welded.parts
    distances, near = tree.query(tree.data[rows], step * np.arange(NEIGHBOURS) + 2)
    is_own = np.append(parts, -1)[near] == parts[rows, None]
    return geometry.unit(np.where(is_own, distances, 0))


def _seeds_by_distance(source: PreparedMesh, target: PreparedMesh, wanted: np.ndarray) -> Seeds:
    """These outlast any change of faces, where the pose has left the surface rigid."""
    tree, parts = target.remembered(_tree), target.welded.parts
    is_large = np.bincount(parts)[parts] > PATCHES * NEIGHBOURS
    is_asked, large = ~is_large, np.flatnonzero(is_large & wanted)
    is_asked[tree.query(tree.data[large[:: len(large) // PATCHES + 1]], NEIGHBOURS)[1]] = True
    there = np.flatnonzero(wanted & is_asked)
    known = KDTree(_distances(source, np.arange(len(source.welded.points))), balanced_tree=False)
    apart, here = known.query(_distances(target, there), 3, distance_upper_bound=5 * SAME_DISTANCES)
    is_rare = (apart[:, 0] < SAME_DISTANCES) & (apart[:, 2] > 2 * apart[:, 0] + SAME_DISTANCES)
    order = np.lexsort((apart[:, 0], ~is_rare))
    rows, ranks = np.nonzero(
        apart[order, :2] < np.minimum(2 * apart[order, :1], 1) + SAME_DISTANCES
    )
    return Seeds(here[order[rows], ranks], there[order[rows]], is_rare[order[rows]])


class _Triangles:
    """A welded surface as half-edges, which are numbered like the corners that they start at."""

    def __init__(self, ready: PreparedMesh, mirrored: bool) -> None:
        welded, sign = ready.welded, 1 - 2 * mirrored
        following = np.roll(np.arange(welded.triangles.size).reshape(-1, 3), -1, axis=1).ravel()
        self.points, self.edges = welded.points * [sign, 1, 1], welded.edges
        self.graph = CornerGraph(self.points, welded.triangles[:, ::sign].ravel(), following)
        faces = np.repeat(ready.mesh.triangle_faces[welded.mesh_triangles], 3)
        across, sides = self.graph.across, np.c_[following[following], following]
        # (half-edges, 2) whether the left and the right side only cut a polygon in two.
        self.diagonals = ((faces == faces[across]) & (across != np.arange(len(faces))))[sides]

    @cached_property
    def apexes(self) -> np.ndarray:
        """(half-edges, 3) the point opposite each, and those beyond the left and right sides."""
        graph = self.graph
        right, left = graph.following, graph.following[graph.following]
        own = graph.vertices[left]
        beyond = np.where(graph.across == np.arange(len(own)), -1, own[graph.across])
        return np.c_[own, beyond[left], beyond[right]]

    def shapes(self, half_edges: np.ndarray) -> np.ndarray:
        """(half-edges, 3) how far along each apex is, plus i times the logarithm of its height."""
        starts, ends = self.points[self.graph.edges[half_edges].T, None]
        apexes = self.apexes[half_edges]
        base, sides = ends - starts, self.points[apexes] - starts
        squares = geometry.dot(base, base) + 1e-30
        along = geometry.dot(sides, base) / squares
        heights = np.sqrt(np.abs(geometry.dot(sides, sides) / squares - along**2))
        return np.where(apexes < 0, np.nan, along + 1j * np.log(heights + 0.02))


class _Growth:
    # Pairs of a source and a target apex, two for each way that a step can go: the triangles
    # agree, or a quad to the left or to the right is cut the other way.
    HERE, THERE = np.array([[0, 0], [1, 0], [2, 0]]), np.array([[0, 0], [0, 2], [0, 1]])

    def __init__(self, source: _Triangles, target: _Triangles, parts: np.ndarray) -> None:
        self.source, self.target, self.parts = source, target, parts

    def from_rare_seeds(self, here: np.ndarray, there: np.ndarray) -> np.ndarray:
        """The twins that follow from the triangles whose three corners are all seeds."""
        self._clear()
        seeds = np.sort(geometry.pair_keys(there, here))
        source, target = self.source.graph, self.target.graph
        rows, ours = target.corners_at(there)
        ends = target.edges[ours, 1]
        first, last = (np.searchsorted(seeds >> 32, ends, side) for side in ("left", "right"))
        picks, places = rows_of(first, last - first)
        theirs = source.corners_along(np.c_[here[rows[picks]], seeds[places] & 0xFFFFFFFF])
        ours, theirs = ours[picks][theirs >= 0], theirs[theirs >= 0]
        apexes = self.target.apexes[ours, 0], self.source.apexes[theirs, 0]
        is_closed = np.isin(geometry.pair_keys(*apexes), seeds)
        pairs = np.unique(geometry.pair_keys(*apexes)[is_closed])
        there, here = geometry.edges_from_keys(pairs).T
        # A mirror image is wound the other way, so only a true copy gives a point two partners.
        is_single = (np.bincount(there)[there] == 1) & (np.bincount(here)[here] == 1)
        self._pair(here[is_single], there[is_single])
        return self._grown()

    def from_one_seed(self, here: np.ndarray, there: np.ndarray) -> np.ndarray:
        """The twins that follow from one pair of points on each part."""
        self._clear()
        source, target = self.source.graph, self.target.graph
        seeds, ours = target.corners_at(there)
        rows, theirs = source.corners_at(here[seeds])
        seeds, ours = seeds[rows], ours[rows]
        errors = self._steps(theirs, ours)[0]
        errors += self._steps(source.across[theirs], target.across[ours])[0].clip(max=1)
        best = geometry.least_by(seeds, errors, len(there))
        self._pair(source.edges[theirs[best]].ravel(), target.edges[ours[best]].ravel())
        return self._grown()

    def _clear(self) -> None:
        self.twins = np.full(len(self.parts), -1)
        # No source point is used twice by one part.
        self._taken: set[int] = set()

    def _grown(self) -> np.ndarray:
        if self._taken:
            for tolerance in TOLERANCES:
                self._grow(tolerance)
                while self._jump(tolerance):
                    self._grow(tolerance)
            self._close_holes()
        return self.twins

    def _steps(self, theirs: np.ndarray, ours: np.ndarray) -> tuple[np.ndarray, ...]:
        """The best step from each pair of half-edges: its error, and its two pairs of points."""
        cuts, our_cuts = self.source.diagonals[theirs], self.target.diagonals[ours]
        picks = [np.tile(ways, (len(ours), 1, 1)) for ways in (self.HERE, self.THERE)]
        # Where either has a quad, both its far corners are compared.
        sides = np.where(cuts.any(axis=1), *(one.argmax(axis=1) + 1 for one in (cuts, our_cuts)))
        is_quad = (cuts | our_cuts).any(axis=1)
        picks[0][:, 0, 1] = picks[1][:, 0, 1] = sides * is_quad
        rows = np.arange(len(ours))[:, None, None]
        here = self.source.apexes[theirs][rows, picks[0]]
        there = self.target.apexes[ours][rows, picks[1]]
        changes = (
            self.source.shapes(theirs)[rows, picks[0]] - self.target.shapes(ours)[rows, picks[1]]
        )
        errors = np.nan_to_num(np.abs(changes).mean(axis=2), nan=np.inf)
        errors[((self.twins[there] >= 0) & (self.twins[there] != here)).any(axis=2)] = np.inf
        # A polygon's own edges are never cut the other way.
        errors[:, 1:][~cuts & cuts[:, ::-1] | our_cuts & ~our_cuts[:, ::-1]] = np.inf
        errors[(cuts & ~cuts[:, ::-1] & ~our_cuts & our_cuts[:, ::-1]).any(axis=1), 0] = np.inf
        # Triangles more often keep their cut than not.
        odds = np.where(is_quad[:, None], 1, [1, 2, 2])
        best = rows.ravel(), ((errors + 0.005) * odds).argmin(axis=1)
        return errors[best], here[best], there[best]

    def _pair(self, here: np.ndarray, there: np.ndarray) -> np.ndarray:
        """Makes the pairs whose points are free, the earlier first. Returns the target's points."""
        keys, paired = geometry.pair_keys(self.parts[there], here).tolist(), []
        for key, theirs, ours in zip(keys, here.tolist(), there.tolist(), strict=True):
            if key not in self._taken and self.twins[ours] < 0:
                self._taken.add(key)
                self.twins[ours] = theirs
                paired.append(ours)
        return np.array(paired, np.intp)

    def _grow(self, tolerance: float) -> None:
        graph, ours = self.target.graph, np.arange(len(self.target.graph.vertices))
        while len(ours):
            ends = self.twins[graph.edges[ours]]
            is_front = (ends.min(axis=1) >= 0) & (
                self.twins[self.target.apexes[ours]].min(axis=1) < 0
            )
            theirs = self.source.graph.corners_along(ends[is_front])
            errors, here, there = self._steps(theirs[theirs >= 0], ours[is_front][theirs >= 0])
            order = np.argsort(errors)[: np.count_nonzero(errors < tolerance)]
            ours = graph.corners_at(self._pair(here[order].ravel(), there[order].ravel()))[1]
            ours = np.r_[ours, graph.following[graph.following[ours]]]

    def _jump(self, tolerance: float) -> bool:
        """Pairs edges just beyond an edit, if they lie where the paired side puts them."""
        source, target, is_paired = self.source, self.target, self.twins >= 0
        known = target.edges[is_paired[target.edges].all(axis=1)]
        near = is_paired.copy()
        for _ in range(NEIGHBOURS // 3):
            near[target.edges[near[target.edges].any(axis=1)]] = True
        rows = np.flatnonzero(near & ~is_paired)
        if not (len(rows) and len(known) > PROOF):
            return False
        there = source.points[self.twins]
        spans = [geometry.length(geometry.edge_vectors(p, known)) for p in (there, target.points)]
        here = target.points * spans[0].sum() / spans[1].sum()
        apart, nearest = self._source_tree.query(extrapolated(here, there, known, here[rows])[0], 2)
        guesses = np.full(len(near), -1)
        guesses[rows] = np.where(apart[:, 0] < tolerance * apart[:, 1], nearest[:, 0], -1)
        ours = np.flatnonzero((guesses[target.graph.edges] >= 0).all(axis=1))
        theirs = source.graph.corners_along(guesses[target.graph.edges[ours]])
        ours, theirs = ours[theirs >= 0], theirs[theirs >= 0]
        errors, here, there = self._steps(theirs, ours)
        rows = target.graph.edges[ours[(errors < tolerance) & (guesses[there] == here).all(axis=1)]]
        return len(self._pair(guesses[rows.ravel()], rows.ravel())) > 0

    @cached_property
    def _source_tree(self) -> KDTree:
        return KDTree(self.source.points, balanced_tree=False)

    def _close_holes(self) -> None:
        """Where a pose has crushed the faces, connectivity decides, if it fits the hole."""
        is_open, edges = self.twins < 0, self.target.edges
        if np.count_nonzero(~is_open) <= PROOF:
            return
        count, holes = geometry.components(edges[is_open[edges].all(axis=1)], len(is_open))
        for tolerance in (0.35, 0.5, 0.7, 1, 1.4, 2, 100):
            self._grow(tolerance)
        # A vertex that was reached from one side must also agree with most of the others.
        graph, ends = self.target.graph, self.twins[self.target.graph.edges]
        is_shared = (ends.min(axis=1) >= 0) & (self.source.graph.corners_along(ends) >= 0)
        self.twins[is_open & (np.bincount(graph.vertices, is_shared) < 3)] = -1
        is_left = np.bincount(holes, self.twins < 0, count) > LEFT_OPEN * np.bincount(holes)
        self.twins[is_open & is_left[holes]] = -1
