"""A correspondence in forms that people and other programs read."""

import numpy as np
from scipy.spatial.transform import Rotation

from shapecore.files.disk import PathLike, atomic_write
from shapecore.files.pictures import Panel, save_picture
from shapecore.files.rendering import natural_view
from shapecore.files.text import write_rows
from shapecore.linear import nearest_rotations
from shapecore.maps.correspondence import Correspondence

TABLE_HEADER = b"target,source_a,source_b,source_c,weight_a,weight_b,weight_c,confidence\n"
# A target turned less than this from the source, in radians, is only posed, and stays upright.
LEAST_TURN = 0.6


def save_match_table(path: PathLike, found: Correspondence) -> None:
    """A CSV row for each target vertex, with the three source vertices that it lies between."""
    corners = found.source.triangles[found.faces]
    rows = np.c_[np.arange(len(corners)), corners, found.barycentric, found.confidence]
    with atomic_write(path) as file:
        file.write(TABLE_HEADER)
        write_rows(file, "%d,%d,%d,%d,%.8f,%.8f,%.8f,%.3f", rows)


def save_match_picture(
    path: PathLike,
    found: Correspondence,
    colors: tuple[np.ndarray, np.ndarray],
    names: tuple[str, str],
) -> None:
    """The source and the target side by side, both seen from the same side of the character."""
    view = natural_view(found.source)
    used = found.target.triangles[:, 0]
    places, partners = found.target.vertices[used], found.transfer(found.source.vertices)[used]
    turn = nearest_rotations((partners - partners.mean(axis=0)).T @ (places - places.mean(axis=0)))
    target_view = view @ turn if Rotation.from_matrix(turn).magnitude() > LEAST_TURN else view
    doubt = "" if found.trusted else "\n(not trusted)"
    source = Panel(found.source, colors[0], names[0], view)
    save_picture(path, [source, Panel(found.target, colors[1], names[1] + doubt, target_view)])
