"""Pictures of a search and of an evaluation. They need matplotlib, which Blender lacks."""

from collections.abc import Sequence

from shapecore.errors import FileError
from shapecore.files.disk import PathLike, atomic_write
from shapecore.files.meshes import MESH_SUFFIXES, load_mesh
from shapecore.files.pictures import Panel, save_picture
from shapecore.files.thumbnails import thumbnail_pixels
from shapecore.retrieval.colors import QUERY_COLOR, similarity_color
from shapecore.retrieval.evaluation import Evaluation
from shapecore.retrieval.index import Hit
from shapecore.retrieval.measures import RECALLS
from shapecore.retrieval.views import VIEWS
from shapecore.surface.mesh import Mesh

MOST_HITS_DRAWN = 35
LONGEST_TITLE = 32


def save_search_picture(path: PathLike, query: Mesh, hits: Sequence[Hit]) -> None:
    """The query beside its hits, which are read again if they are mesh files. Raises FileError."""
    panels = [Panel(query, QUERY_COLOR, "query")]
    for rank, hit in enumerate(hits[:MOST_HITS_DRAWN], 1):
        title = f"{rank}: {hit.similarity:.0%}\n{hit.name[-LONGEST_TITLE:]}"
        color, pixels = similarity_color(hit.similarity), thumbnail_pixels(hit.thumbnail)
        if hit.location and hit.location.path.suffix.lower() in MESH_SUFFIXES:
            panels.append(Panel(load_mesh(hit.location.path), color, title))
        elif pixels is not None:
            panels.append(Panel(pixels[::-1] * [*color, 1], title=title))
        else:
            raise FileError("The index was not made from a folder, so its shapes have no files.")
    save_picture(path, panels)


def save_precision_recall(path: PathLike, evaluation: Evaluation) -> None:
    """One curve a method. Single views are thin and dashed."""
    from matplotlib import colormaps
    from matplotlib.figure import Figure

    figure = Figure((9, 5.5), dpi=130, layout="constrained")
    title = f"{evaluation.shapes} shapes in {evaluation.classes} classes"
    axes = figure.add_subplot(xlabel="Recall", ylabel="Precision", title=title, xlim=(0, 1))
    views = {view.name for view in VIEWS}
    for number, (name, scores) in enumerate(evaluation.methods.items()):
        is_view = name in views
        color = colormaps["tab20"]((2 * number + is_view) % 20)
        style = "--" if is_view else "-"
        axes.plot(RECALLS, scores.precision, style, color=color, lw=2.2 - is_view, label=name)
    axes.set_ylim(0, 1.02)
    axes.grid(color="0.92")
    figure.legend(loc="outside right center", frameon=False)
    with atomic_write(path) as file:
        figure.savefig(file, format="png")
