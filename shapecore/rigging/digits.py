"""Fingers and toes, counted off in order.

Between different hands a match often slips by one finger. A hand's fingers are the peaks of the
distance from its wrist, so they are found that way on both characters and paired by their layout.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from shapecore.rigging.skin import Patch, Skin
from shapecore.rigging.template import Template
from shapecore.surface import geodesics, geometry
from shapecore.transfer.weights import Weights

# A hand has this many digits, and each has less than this share of the character's area.
FEWEST, MOST, DIGIT_AREA = 3, 6, 0.015
# A digit stands out from its neighbours by this share of the hand's length.
PROMINENCE = 0.12
# How much the match's opinion counts against the layout's, when digits are paired.
MATCH_WEIGHT = 0.15
# A hand whose digits already have this share of their right weights is left as it was matched.
RIGHT_ALREADY = 0.85
# Digits that stand free for less than this share of what the template's do have fused.
FREE = 0.6
STATIONS = np.linspace(0.04, 0.96, 9)


@dataclass(frozen=True, eq=False)
class Digits:
    """The corrections: the target's skin, the points that changed, and some joints."""

    skin: Skin
    points: np.ndarray
    joints: dict[int, np.ndarray]


@dataclass(frozen=True, eq=False)
class _Peak:
    """A digit as the surface shows it."""

    points: np.ndarray
    along: np.ndarray  # for each of its points, 0 at the web and 1 at the tip
    centres: np.ndarray  # (stations, 3) of its cross-sections
    length: float
    girth: float


@dataclass(frozen=True, eq=False)
class _Hand:
    points: np.ndarray
    wrist: np.ndarray
    peaks: list[_Peak]
    nearest: np.ndarray  # for each of its points, the nearest peak along the surface

    @property
    def freedom(self) -> float:
        """How much of the way from the wrist to a tip is a digit's own."""
        shares = [
            one.length / (one.length + geometry.length(one.centres[0] - self.wrist))
            for one in self.peaks
        ]
        return float(np.median(shares))

    def layout(self) -> np.ndarray:
        """The distances between the digits' first halves and the wrist, which hardly move."""
        places = np.array([*(peak.centres[1:5].mean(axis=0) for peak in self.peaks), self.wrist])
        return cdist(places, places)


def counted_digits(template: Template, skin: Skin) -> Digits:
    """`skin` has the carried weights. A mitten, with no digits to count, is left alone."""
    changed, joints = [np.empty(0, np.intp)], dict[int, np.ndarray]()
    for hub, roots in _hubs(template):
        members = template.hangs_on[:, roots].astype(float)
        theirs, ours = (
            _hand(one, template.hangs_on[:, hub], members) for one in (template.skin, skin)
        )
        if theirs is None or ours is None:
            continue
        digits = _shares(template.skin, theirs, members).argmax(axis=1)
        if len(set(digits)) < len(roots):
            continue
        members = members[:, digits]
        shares = _shares(skin, ours, members)
        models = _pairing(theirs, ours, shares)
        if models is None or shares[np.arange(len(models)), models].min() > RIGHT_ALREADY:
            continue
        rows = skin.weights[ours.points].toarray()
        for number, (own, other) in enumerate(zip(ours.peaks, models, strict=True)):
            model, is_near = theirs.peaks[other], ours.nearest == number
            # On the palm, weight of another digit than the nearest goes to that one's root.
            strays = rows[is_near] * (members.sum(axis=1) - members[:, other])
            rows[is_near] += (
                strays.sum(axis=1)[:, None] * _profile(template.skin, model, np.zeros(1)) - strays
            )
            rows[np.searchsorted(ours.points, own.points)] = _profile(
                template.skin, model, own.along
            )
            changed.append(own.points)
            for joint in np.unique(
                template.ends[(members[:, other] > 0) & template.rig.is_skinned]
            ):
                if (place := _alike_along(template.joints[joint], model, own)) is not None:
                    joints[int(joint)] = place
        numbers = np.arange(len(skin.points))
        numbers[ours.points] = len(numbers) + np.arange(len(rows))
        both = scipy.sparse.vstack([skin.weights, Weights(rows * (rows > 1e-3))], format="csr")
        skin = skin.with_weights(both[numbers])
    return Digits(skin, np.concatenate(changed), joints)


def _hubs(template: Template) -> Iterator[tuple[int, np.ndarray]]:
    """Each bone that several small chains hang on, and the first bones of those."""
    holders, masses = template.anatomy[1], template.skin.masses
    beyond = masses @ template.hangs_on
    is_root = (masses > 0) & (beyond < DIGIT_AREA) & (holders >= 0)
    for hub in np.flatnonzero(np.bincount(holders[is_root], minlength=1) >= FEWEST):
        roots = np.flatnonzero(is_root & (holders == hub))
        if len(roots) <= MOST and holders[hub] >= 0 and beyond[hub] < 2 * MOST * DIGIT_AREA:
            yield hub, roots


def _hand(skin: Skin, is_hand: np.ndarray, members: np.ndarray) -> _Hand | None:
    """The skin of a hub and its digits, or None if it shows too few of them."""
    own, most = skin.weights @ is_hand.astype(float), members.shape[1]
    edges = skin.surface.edges[(own[skin.surface.edges] > 0.2).any(axis=1)]
    points, edges = np.unique(edges, return_inverse=True)
    places, own = skin.points[points], own[points]
    cuff = np.flatnonzero(own < 0.5)
    if len(points) < 4 * most or not len(cuff):
        return None
    edges = np.r_[edges.reshape(-1, 2), _bridges(places, edges.reshape(-1, 2))]
    graph = geodesics.edge_graph(places, edges)
    # The wrist is where most of the hand's weight gives out, and not a stray patch on a finger.
    wrist = np.average(places[cuff], axis=0, weights=skin.surface.areas[points[cuff]] + 1e-30)
    apart = geometry.length(places[cuff] - wrist)
    heights = geodesics.nearest_seeds(graph, cuff[apart <= 1.5 * np.median(apart)])[0]
    heights[np.isinf(heights)] = 0
    of_digits = skin.weights[points] @ members.sum(axis=1)
    branches = [rows for rows in _branches(graph, heights) if of_digits[rows].mean() > 0.2]
    branches = sorted(branches, key=lambda rows: -np.ptp(heights[rows]))[:most]

    levels, peaks = np.zeros(skin.points.shape), []
    levels[points, 0] = heights
    for rows in branches:
        low, length = heights[rows].min(), np.ptp(heights[rows])
        is_own = np.bincount(points[rows], minlength=len(levels)) > 0
        triangles = skin.surface.triangles[is_own[skin.surface.triangles].any(axis=1)]
        patch, along = (
            Patch(skin.points, triangles, np.ones(len(levels))),
            (heights[rows] - low) / length,
        )
        cuts = [
            patch.section(np.array([low + at * length, 0, 0]), np.eye(3)[0], levels)
            for at in STATIONS
        ]
        known = [(at, *cut.centre) for at, cut in zip(STATIONS, cuts, strict=True) if cut]
        if len(known) > len(STATIONS) / 2:
            stations, *columns = np.array(known).T
            centres = np.stack([np.interp(STATIONS, stations, one) for one in columns], axis=1)
            girth = float(np.median([cut.weights.sum() for cut in cuts if cut]))
            peaks.append((_Peak(points[rows], along, centres, float(length), girth), rows))
    usual = np.median([peak.girth for peak, _ in peaks] or 0)
    if len(peaks) < FEWEST or not all(usual / 2 < peak.girth < 2 * usual for peak, _ in peaks):
        return None
    nearest = [geodesics.distances(graph, rows[0]) - peak.length for peak, rows in peaks]
    return _Hand(points, wrist, [peak for peak, _ in peaks], np.argmin(nearest, axis=0))


def _bridges(places: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The shortest edges that join loose pieces into one, such as a robot's finger segments."""
    count, pieces = geometry.components(edges, len(places))
    if not 1 < count <= 100:
        return np.empty((0, 2), np.intp)
    gaps, ends = np.zeros((count, count)), np.zeros((count, count, 2), np.intp)
    for piece in range(count):
        rows = np.flatnonzero(pieces == piece)
        apart, near = KDTree(places[rows]).query(places)
        best = geometry.least_by(pieces, apart, count)
        gaps[piece], ends[piece] = (
            apart[best] + 1e-6 * np.ptp(places),
            np.c_[rows[near[best]], best],
        )
    return ends[minimum_spanning_tree(gaps / gaps.max()).nonzero()]


def _branches(graph: scipy.sparse.csr_matrix, heights: np.ndarray) -> list[np.ndarray]:
    """The points of each prominent peak, down to where it first meets another."""
    least, tops = PROMINENCE * heights.max(), heights.tolist()
    leaders: dict[int, int] = {}
    members: dict[int, list[int]] = {}
    found: dict[int, np.ndarray] = {}
    for point in np.argsort(-heights).tolist():
        beside = graph.indices[graph.indptr[point] : graph.indptr[point + 1]].tolist()
        met = sorted({leaders[one] for one in beside if one in leaders}, key=lambda one: -tops[one])
        tall = [peak for peak in met if tops[peak] - tops[point] > least]
        if len(tall) > 1:
            found |= {peak: np.array([*members[peak], point]) for peak in tall if peak not in found}
        leader = leaders[point] = met[0] if met else point
        members.setdefault(leader, []).append(point)
        for peak in met[1:]:
            leaders |= dict.fromkeys(members[peak], leader)
            members[leader] += members.pop(peak)
    return list(found.values())


def _shares(skin: Skin, hand: _Hand, members: np.ndarray) -> np.ndarray:
    """(peaks, digits) how much of each peak's weight is each digit's."""
    return np.array([(skin.weights[peak.points] @ members).mean(axis=0) for peak in hand.peaks])


def _pairing(theirs: _Hand, ours: _Hand, shares: np.ndarray) -> tuple[int, ...] | None:
    """For each of our peaks, theirs. None if ours are only the tips of digits that have fused."""
    if ours.freedom < FREE * theirs.freedom:
        return None
    if len(set(matched := shares.argmax(axis=1).tolist())) == len(theirs.peaks):
        return tuple(matched)
    known, wanted = theirs.layout(), ours.layout()

    def cost(order: tuple[int, ...]) -> float:
        layout = known[np.ix_([*order, -1], [*order, -1])]
        misfit = ((layout / layout.mean() - wanted / wanted.mean()) ** 2).sum() / len(order)
        return misfit - MATCH_WEIGHT * shares[np.arange(len(order)), order].mean()

    return min(permutations(range(len(theirs.peaks)), len(ours.peaks)), key=cost)


def _profile(skin: Skin, peak: _Peak, along: np.ndarray) -> np.ndarray:
    """(len(along), bones) the mean weights round the digit, that far along it."""
    stations = np.linspace(0, 1, 41)
    nearness = (
        skin.surface.areas[peak.points] / ((stations[:, None] - peak.along) ** 2 + 0.03**2) ** 2
    )
    table = (skin.weights[peak.points].T @ (nearness / nearness.sum(axis=1, keepdims=True)).T).T
    return table[np.rint(40 * along).astype(np.intp)]


def _alike_along(place: np.ndarray, theirs: _Peak, ours: _Peak) -> np.ndarray | None:
    """The place as far along our digit as `place` is along theirs, unless deep in the palm."""
    stations = np.linspace(-0.5, 1.2, 171)

    def axis(peak: _Peak) -> np.ndarray:
        first, last = geometry.unit(peak.centres[[3, -1]] - peak.centres[[0, -3]]) * peak.length
        inner = np.stack([np.interp(stations, STATIONS, one) for one in peak.centres.T], axis=1)
        inner += np.outer((stations - STATIONS[0]).clip(max=0), first)
        return inner + np.outer((stations - STATIONS[-1]).clip(0), last)

    nearest = geometry.length(axis(theirs) - place).argmin()
    return axis(ours)[nearest] if nearest else None
