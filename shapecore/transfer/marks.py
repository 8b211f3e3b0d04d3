"""Marks on edges and vertices, such as creases, which cannot be blended.

A mark goes to the one row of target edges, or the one vertex, that lies on it. Lengths and
distances are all measured on the source.
"""

import numpy as np
from scipy.spatial import KDTree

from shapecore.maps.correspondence import Correspondence
from shapecore.maps.shared_faces import twin_edges
from shapecore.surface import geometry
from shapecore.surface.points import rows_of

# The cosine above which two edges run the same way. Lower lets a mark zigzag.
PARALLEL = 0.85
# An edge is on a mark within this share of the edge lengths around it.
REACH = 0.5
# A run of fewer edges is chance, unless it is most of its mark: a dotted crease is worse than none.
SHORTEST_RUN = 8
NEIGHBOURS = 8
MOST_SAMPLES = 2_000_000


def transfer_edge_marks(
    found: Correspondence, values: np.ndarray, source_edges: np.ndarray, target_edges: np.ndarray
) -> tuple[np.ndarray, float]:
    """A row of `values` for each target edge, and the share of the marks' length that arrived.

    An edge is marked if its row is not zero. Edges are (e, 2) vertex numbers.
    """
    marked = np.flatnonzero(values.reshape(len(values), -1).any(axis=1))
    carried = np.zeros((len(target_edges), *values.shape[1:]), values.dtype)
    if not len(marked):
        return carried, 1.0
    if found.exact:
        rows, share = (
            twin_edges(source_edges[marked], target_edges, found.overlay.twin_vertices),
            1.0,
        )
    else:
        places = found.transfer(found.source.vertices)
        rows = _marks_under(found.source.vertices[source_edges[marked]], places, target_edges)
        rows, share = _long_runs(found, source_edges[marked], places, target_edges, rows)
    carried[rows >= 0] = values[marked[rows[rows >= 0]]]
    return carried, share


def transfer_vertex_marks(
    found: Correspondence, values: np.ndarray, target_edges: np.ndarray
) -> tuple[np.ndarray, float]:
    """One of `values` for each target vertex, and the share of the marks that arrived."""
    marked = np.flatnonzero(values)
    if found.exact or not len(marked):
        return found.transfer(values), 1.0
    places, marks = found.transfer(found.source.vertices), found.source.vertices[marked]
    gaps, nearest = KDTree(marks).query(places)
    least, owners = KDTree(places).query(marks)
    reach = REACH * _spacing(places, target_edges)
    is_on_mark = (gaps <= reach) & (gaps <= least[nearest] + 1e-3 * reach)
    carried = np.where(is_on_mark, values[marked[nearest]], 0).astype(values.dtype)
    return carried, float(is_on_mark[owners].mean())


def _marks_under(marks: np.ndarray, places: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """For each edge, the one of the segments `marks`, (k, 2, 3), that it runs along, or -1."""
    segments = places[edges]
    middles, lengths = segments.mean(axis=1), geometry.length(_spans(segments))
    reach = REACH * np.maximum(lengths, _spacing(places, edges)[edges].mean(axis=1))
    step = max(np.median(reach), geometry.length(_spans(marks)).sum() / MOST_SAMPLES, 1e-30)
    samples, sampled = _samples(marks, step)
    tree = KDTree(samples)
    near = np.flatnonzero(
        tree.query(middles, distance_upper_bound=reach.max() + step)[0] < reach + step
    )

    options = sampled[_nearest(tree, middles[near])]
    feet, gaps = _closest_parallel(marks[options], middles[near], _spans(segments[near]))
    best = np.arange(len(near)), gaps.argmin(axis=1)
    is_close = gaps[best] < reach[near]
    near, chosen, feet, gaps = (
        one[is_close] for one in (near, options[best], feet[best], gaps[best])
    )

    rows = np.full(len(edges), -1)
    if len(near):
        # Of the edges beside a mark, only the nearest takes it.
        rivals = segments[near[_nearest(KDTree(middles[near]), feet)]]
        least = _closest_parallel(rivals, feet, _spans(marks[chosen]))[1].min(axis=1)
        wins = gaps <= least + 0.05 * reach[near]
        rows[near[wins]] = chosen[wins]
    return rows


def _long_runs(
    found: Correspondence,
    marks: np.ndarray,
    places: np.ndarray,
    edges: np.ndarray,
    rows: np.ndarray,
) -> tuple[np.ndarray, float]:
    """`rows` without its fragments, and the share of the marks' length that is left."""
    taken = np.flatnonzero(rows >= 0)
    if not len(taken):
        return rows, 0.0
    overlay = found.overlay
    chains, chain_lengths, _ = _chains(
        overlay.source_surface.point_of_vertex, found.source.vertices, marks
    )
    runs, run_lengths, counts = _chains(
        overlay.target_surface.point_of_vertex, places, edges[taken]
    )
    is_long = (counts[runs] >= SHORTEST_RUN) | (
        2 * run_lengths[runs] >= chain_lengths[chains[rows[taken]]]
    )
    rows[taken[~is_long]] = -1
    return rows, min(run_lengths[np.unique(runs[is_long])].sum() / chain_lengths.sum(), 1.0)


def _chains(
    welded: np.ndarray, places: np.ndarray, edges: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each edge's connected chain, and each chain's length and number of distinct edges."""
    ends = welded[edges]
    count, labels = geometry.components(ends, ends.max() + 1)
    chains, distinct = labels[ends[:, 0]], np.unique(geometry.edge_keys(ends), return_index=True)[1]
    lengths = geometry.length(geometry.edge_vectors(places, edges[distinct]))
    return (
        chains,
        np.bincount(chains[distinct], lengths, count),
        np.bincount(chains[distinct], None, count),
    )


def _closest_parallel(
    segments: np.ndarray, points: np.ndarray, directions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's foot on its (p, k) segments, and the gap: infinite unless they run its way."""
    spans, offsets = _spans(segments), points[:, None] - segments[..., 0, :]
    along = geometry.dot(offsets, spans) / np.maximum(geometry.dot(spans, spans), 1e-300)
    steps = along.clip(0, 1)[..., None] * spans
    cosines = geometry.dot(geometry.unit(spans), geometry.unit(directions)[:, None])
    gaps = np.where(np.abs(cosines) > PARALLEL, geometry.length(offsets - steps), np.inf)
    return segments[..., 0, :] + steps, gaps


def _samples(segments: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray]:
    """Points no more than `step` apart along the segments, and the segment of each."""
    counts = (geometry.length(_spans(segments)) / step).astype(np.intp) + 1
    owners, numbers = rows_of(np.zeros_like(counts), counts)
    shares = (numbers + 0.5) / counts[owners]
    return segments[owners, 0] + shares[:, None] * _spans(segments)[owners], owners


def _spacing(places: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The mean length of each vertex's edges."""
    lengths = np.repeat(geometry.length(geometry.edge_vectors(places, edges)), 2)
    counts = np.bincount(edges.ravel(), None, len(places))
    return np.bincount(edges.ravel(), lengths, len(places)) / np.maximum(counts, 1)


def _nearest(tree: KDTree, queries: np.ndarray) -> np.ndarray:
    return tree.query(queries, np.arange(min(NEIGHBOURS, tree.n)) + 1)[1]


def _spans(segments: np.ndarray) -> np.ndarray:
    return segments[..., 1, :] - segments[..., 0, :]
