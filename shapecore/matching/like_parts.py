"""Telling like parts apart, and which way round a symmetric one goes.

Edge lengths decide where they can. Other parts are settled one after another, each where a part
settled before it says that it should be. That is how a robot's two shins differ.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse
from scipy.spatial import KDTree

from shapecore.linear import nearest_rotations, product
from shapecore.matching.corner_graph import CornerGraph
from shapecore.surface import geometry, motions

# Strain is the relative change of edge lengths. This much may be a pose, so it hardly tells which
# part is which. Which way round a part goes is told by any strain above rounding.
SLIGHT_STRAIN, ROUNDING = 0.05, 1e-4
# Costs are logarithms of strains and misses. An option that costs this much more is ruled out.
CLEAR_LEAD = 0.6
# At unit area: a part this near to where it should be is as good as there.
SLIGHT_MISS = 0.005
# The miss of a part that no neighbour has spoken for.
FAR = 1000
# Target patches times their options; larger groups are left to the general match.
MOST_CHOICES = 20_000_000
# How many ways of placing the first patch are followed through before the rough match is asked.
MOST_STARTS = 24
# Each round settles at least this share of the patches left. Less is surer, and slower.
LEAST_SETTLED = 0.1


@dataclass(frozen=True, eq=False)
class Pairing:
    corners: np.ndarray  # for each target corner, its source corner or -1
    strains: np.ndarray  # for each target patch
    misses: np.ndarray  # for each target patch, how far it is from where a neighbour puts it
    costs: np.ndarray  # for each target patch


class _Group:
    """Target patches, and the options of each: every like source patch, in every symmetry."""

    def __init__(
        self, source: CornerGraph, target: CornerGraph, like: np.ndarray, attached: np.ndarray
    ) -> None:
        """`attached` has rows of a target corner and its column of `like`."""
        self.corners, self.columns = attached.T
        self.patches, self.rows = np.unique(target.patches[self.corners], return_inverse=True)
        self.symmetries, self.options = like.shape[1], like.reshape(-1, like.shape[2])
        self.places = source.points[source.vertices[self.options]]

        # Only an edge that both have can be compared: a triangulated copy has more.
        partners = np.full(len(target.vertices), -1)
        partners[self.corners] = source.vertices[self.options[0, self.columns]]
        ends = source.edges[self.options[0, self.columns], 1]
        is_shared = partners[target.following[self.corners]] == ends
        lengths = target.lengths[self.corners]
        totals = np.bincount(self.rows, is_shared * lengths**2) + 1e-30
        self.strains = self.distances(
            is_shared / totals[self.rows], lengths[:, None], source.lengths[self.options, None]
        )
        least = self.strains.reshape(len(totals), -1, self.symmetries).min(axis=2)
        least = np.repeat(least, self.symmetries, axis=1)
        self._costs = np.log(
            (least + SLIGHT_STRAIN) * (self.strains + ROUNDING) / (least + ROUNDING)
        )

    def distances(self, weights: np.ndarray, values: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        """(patches, options) the root of the weighted sum of squares of `values - theirs`."""
        shape = len(self.patches), self.options.shape[1]
        ours = weights[:, None] * np.c_[-2 * values, np.ones(len(values))]
        ours = geometry.sum_by(self.rows * shape[1] + self.columns, ours, shape[0] * shape[1])
        theirs = np.concatenate([theirs, geometry.dot(theirs, theirs)[..., None]], axis=-1)
        squares = product(ours.reshape(shape[0], -1), theirs.reshape(len(theirs), -1).T)
        squares += np.bincount(self.rows, weights * geometry.dot(values, values))[:, None]
        return np.sqrt(squares.clip(0), dtype=np.float32)

    def fix(self, rows: np.ndarray, options: np.ndarray) -> None:
        """Rules out all but one option for each of `rows`."""
        self._costs[rows] += FAR
        self._costs[rows, options] -= FAR

    def ties(self) -> np.ndarray:
        """(patches, options) which options edge lengths alone cannot rule out."""
        return self._costs < self._costs.min(axis=1, keepdims=True) + CLEAR_LEAD

    def costs(self, misses: np.ndarray, rows: np.ndarray | int) -> np.ndarray:
        """What each option costs these rows, given the misses of all."""
        return self._costs[rows] + np.log(misses[rows] + SLIGHT_MISS)


def best_pairing(
    source: CornerGraph,
    target: CornerGraph,
    attached: np.ndarray,
    is_fixed: np.ndarray,
    rough: Callable[[], np.ndarray],
) -> Pairing:
    """The source patch for each target patch, and its way round. None is used twice.

    `attached` gives each target corner its corner on any like source patch, or -1, and those that
    `is_fixed` names stay there. `rough` gives each target corner's rough place on the source, and
    is called only if nothing else decides.
    """
    groups = list(_groups(source, target, attached))
    for group in groups:
        fixed = np.flatnonzero(is_fixed[group.corners])
        fixed = fixed[np.unique(group.rows[fixed], return_index=True)[1]]
        group.fix(
            group.rows[fixed],
            (group.options[:, group.columns[fixed]] == attached[group.corners[fixed]]).argmax(
                axis=0
            ),
        )
    ties = [group.ties() for group in groups]
    sure = [
        (number, row, int(tied[row].argmax()))
        for number, tied in enumerate(ties)
        for row in np.flatnonzero(tied.sum(axis=1) == 1)
    ]
    if sure or not groups:
        return _spread(source, target, groups, sure)
    sizes = np.bincount(target.patches, target.lengths**2)
    merits = [sizes[g.patches] / tied.sum(axis=1) for g, tied in zip(groups, ties, strict=True)]
    number = int(np.argmax([merit.max() for merit in merits]))
    group, row = groups[number], int(merits[number].argmax())
    options = np.flatnonzero(ties[number][row])
    if len(options) <= MOST_STARTS and len(target.sizes) > 1:
        tried = [_spread(source, target, groups, [(number, row, option)]) for option in options]
        costs = np.array([pairing.costs.sum() for pairing in tried])
        is_close = costs < costs.min() + CLEAR_LEAD
        if is_close.sum() == 1:
            return tried[costs.argmin()]
        options = options[is_close]
    weights = 1 / np.bincount(group.rows)[group.rows]
    misses = group.distances(weights, rough()[group.corners], group.places)
    option = options[group.costs(misses, row)[options].argmin()]
    return _spread(source, target, groups, [(number, row, option)])


def extrapolated(
    here: np.ndarray, there: np.ndarray, edges: np.ndarray, queries: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where `queries` go if each moves rigidly with the nearest end of `edges`; and how far it is.

    The edges join rows of the points `here`, which have moved to the same rows of `there`.
    """
    known = np.unique(edges)
    gaps, nearest = KDTree(here[known], balanced_tree=False).query(queries)
    used, rows = np.unique(known[nearest], return_inverse=True)
    ends = edges.ravel(), np.repeat(np.arange(len(edges)), 2)
    incident = scipy.sparse.csr_matrix((np.ones(edges.size), ends), (len(here), len(edges)))[used]
    spokes = motions.outer(geometry.edge_vectors(here, edges), geometry.edge_vectors(there, edges))
    turns = nearest_rotations((incident @ spokes.reshape(-1, 9)).reshape(-1, 3, 3))
    return there[used][rows] + motions.turned(queries - here[used][rows], turns[rows]), gaps


def _groups(source: CornerGraph, target: CornerGraph, attached: np.ndarray) -> Iterator[_Group]:
    likes = list(source.like_patches.values())
    kinds, columns = np.empty((2, len(source.vertices)), np.intp)
    for kind, like in enumerate(likes):
        kinds[like[:, 0]], columns[like[:, 0]] = kind, np.arange(like.shape[2])
    corners = np.flatnonzero(attached >= 0)
    corners = corners[np.argsort(kinds[attached[corners]], kind="stable")]
    present, starts = np.unique(kinds[attached[corners]], return_index=True)
    for kind, own in zip(present, np.split(corners, starts)[1:], strict=True):
        like = likes[kind]
        if len(np.unique(target.patches[own])) * like[..., 0].size <= MOST_CHOICES:
            yield _Group(source, target, like, np.c_[own, columns[attached[own]]])


class _Settling:
    """One attempt at a group: which option each patch has taken, and the evidence so far."""

    def __init__(self, group: _Group) -> None:
        self.group, self.taken = group, np.full(len(group.patches), -1)
        self.is_open = np.ones(group.strains.shape, bool)
        # A part hangs on one neighbour and may touch others by chance, so its least miss counts.
        self.misses = np.full(group.strains.shape, FAR, np.float32)

    def take(self, row: int, option: int) -> bool:
        if not self.is_open[row, option]:
            return False
        self.taken[row] = option
        self.is_open[row] = self.is_open[:, self.ways_round(option)] = False
        return True

    def listening(self, just_settled: np.ndarray) -> np.ndarray:
        """The patches with a choice left, if only of which way round they go."""
        may_turn = (self.taken >= 0) & (self.group.symmetries > 1)
        return (self.is_open.any(axis=1) | may_turn) & ~just_settled[self.group.patches]

    def hear(self, rows: np.ndarray, places: np.ndarray, gaps: np.ndarray) -> None:
        """Takes in where some neighbours put each target corner, and how far away they are."""
        group = self.group
        # A joint bends, so only what is next to the neighbour must stay next to it.
        weights = (gaps[group.corners] + SLIGHT_MISS) ** -4
        weights /= np.bincount(group.rows, weights)[group.rows]
        misses = group.distances(weights, places[group.corners], group.places)
        misses += np.bincount(group.rows, weights * gaps[group.corners])[:, None] / 4
        self.misses[rows] = np.minimum(self.misses[rows], misses[rows])

    def offers(self, number: int) -> Iterator[tuple]:
        """The miss, `number`, row and option, of each open patch's best option."""
        rows = np.flatnonzero(self.is_open.any(axis=1))
        costs = np.where(self.is_open[rows], self.group.costs(self.misses, rows), np.inf)
        options = costs.argmin(axis=1)
        return zip(self.misses[rows, options], [number] * len(rows), rows, options, strict=True)

    def write(self, pairing: Pairing) -> None:
        group, rows = self.group, np.flatnonzero(self.taken >= 0)
        ways, costs = self.ways_round(self.taken[rows, None]), group.costs(self.misses, rows)
        costs = np.take_along_axis(costs, ways, axis=1)
        options = self.taken[rows] = np.where(
            np.take_along_axis(costs, self.taken[rows, None] - ways[:, :1], axis=1)[:, 0]
            > costs.min(axis=1) + CLEAR_LEAD / 2,
            ways[:, 0] + costs.argmin(axis=1),
            self.taken[rows],
        )
        patches, own = group.patches[rows], self.taken[group.rows] >= 0
        corners = group.options[self.taken[group.rows], group.columns]
        pairing.corners[group.corners[own]] = corners[own]
        pairing.strains[patches] = group.strains[rows, options]
        pairing.misses[patches] = self.misses[rows, options]
        pairing.costs[patches] = costs.min(axis=1)

    def ways_round(self, option: np.ndarray | int) -> np.ndarray:
        return option - option % self.group.symmetries + np.arange(self.group.symmetries)


def _spread(
    source: CornerGraph, target: CornerGraph, groups: list[_Group], first: list[tuple]
) -> Pairing:
    """Settles the rows of (group, patch, option) in `first`, and then the rest, surest first."""
    count, states = len(target.sizes), [_Settling(group) for group in groups]
    strains, misses = np.full((2, count), np.inf)
    found = Pairing(np.full(len(target.vertices), -1), strains, misses, np.zeros(count))
    chosen = sorted(first, key=lambda one: groups[one[0]].strains[one[1:]])
    for number, row, option in chosen:
        states[number].misses[row, option] = 0
    while chosen:
        settled = np.zeros(count, bool)
        for number, row, option in chosen:
            settled[groups[number].patches[row]] |= states[number].take(row, option)
        for number in {one[0] for one in chosen}:
            states[number].write(found)
        listening = [(one, rows) for one in states if (rows := one.listening(settled)).any()]
        if not listening:
            break
        asking = np.concatenate(
            [one.group.corners[rows[one.group.rows]] for one, rows in listening]
        )
        expected = _expected(source, target, found.corners, settled, asking)
        for state, rows in listening:
            state.hear(rows, *expected)
        offers = sorted(offer for n, state in enumerate(states) for offer in state.offers(n))
        sure = [offer for offer in offers if offer[0] <= offers[0][0] + SLIGHT_MISS]
        chosen = [offer[1:] for offer in offers[: max(len(sure), int(LEAST_SETTLED * len(offers)))]]
    for state in states:
        state.write(found)
    _turn_with_others(source, target, states, found)
    return found


def _turn_with_others(
    source: CornerGraph, target: CornerGraph, states: list[_Settling], found: Pairing
) -> None:
    """A ball joint sits well any way round, but one way it turns exactly as another part does."""
    sides = geometry.edge_vectors(target.points, target.edges)
    places = source.points[source.vertices[found.corners]]
    spokes = motions.outer(sides, places[target.following] - places).reshape(-1, 9)
    turns = nearest_rotations(
        geometry.sum_by(target.patches, spokes, len(target.sizes)).reshape(-1, 3, 3)
    )
    fixed = [one.group.patches[one.taken >= 0] for one in states if one.group.symmetries == 1]
    if not fixed:
        return
    known = KDTree(turns[np.concatenate(fixed)].reshape(-1, 9))
    for state in (one for one in states if one.group.symmetries > 1):
        group = state.group
        for row in np.flatnonzero(state.taken >= 0):
            ways, own = state.ways_round(state.taken[row]), group.rows == row
            costs = group.costs(state.misses, row)[ways]
            ways = ways[costs < costs.min() + CLEAR_LEAD]
            here = target.points[target.vertices[group.corners[own]]]
            there = group.places[ways][:, group.columns[own]]
            spread = np.einsum("ci,wcj->wij", here - here.mean(axis=0), there)
            apart = known.query(nearest_rotations(spread).reshape(-1, 9))[0]
            if np.count_nonzero(apart < 10 * ROUNDING) == 1:
                way = ways[apart.argmin()]
                found.corners[group.corners[own]] = group.options[way, group.columns[own]]


def _expected(
    source: CornerGraph,
    target: CornerGraph,
    corners: np.ndarray,
    patches: np.ndarray,
    asking: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """By target corner, for those `asking`: where the chosen `patches` put it, and how far off."""
    known = np.flatnonzero(patches[target.patches] & (corners >= 0))
    there = np.full(target.points.shape, np.nan)
    there[target.vertices[known]] = source.points[source.vertices[corners[known]]]
    edges = target.edges[known]
    edges = np.where(np.isnan(there[edges, 0]), edges[:, :1], edges)
    places, gaps = np.zeros(target.points.shape), np.ones(len(target.points))
    rows = np.unique(target.vertices[asking])
    places[rows], gaps[rows] = extrapolated(target.points, there, edges, target.points[rows])
    return places[target.vertices], gaps[target.vertices]
