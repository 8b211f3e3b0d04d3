"""Landmark tables and label tables."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TypeVar

from shapecore.errors import FileError
from shapecore.files.disk import PathLike
from shapecore.files.spreadsheets import Rows, folded, read_table, read_text, write_table

SHAPE = ("file", "filename", "mesh", "meshname", "object", "shape", "model", "path")
LANDMARK_COLUMNS = (
    ("mesh", *SHAPE, "pose"),
    ("name", "landmark", "landmarkname"),
    ("vertex", "vertexindex", "vertexnumber", "vertexid", "index"),
)
PAIR_COLUMNS = (("source", "sourcevertex"), ("target", "targetvertex"))
LABEL_COLUMNS = ((*SHAPE, "name"), ("label", "class", "category", "kind"))

Value = TypeVar("Value")


def read_landmarks(path: PathLike) -> dict[str, dict[str, int]]:
    """{mesh: {name: vertex}} from the columns mesh, name and vertex. Vertices count from 0."""
    return _landmarks(read_table(path, LANDMARK_COLUMNS)[1])


def write_landmarks(path: PathLike, landmarks: Mapping[str, Mapping[str, int]]) -> None:
    """Write what `read_landmarks` reads."""
    rows = [(mesh, name, int(at)) for mesh in landmarks for name, at in landmarks[mesh].items()]
    write_table(path, [headings[0] for headings in LANDMARK_COLUMNS], rows)


def read_landmark_pairs(
    path: PathLike, source: PathLike, target: PathLike
) -> dict[str, tuple[int, int]]:
    """{name: (source vertex, target vertex)} for two mesh files.

    The table is a landmark table that names both, or has just the columns source and target.
    """
    columns, rows = read_table(path, LANDMARK_COLUMNS, PAIR_COLUMNS)
    if columns is PAIR_COLUMNS:
        pairs = {
            f"line {where.rpartition(' ')[2]}": (_vertex(first, where), _vertex(second, where))
            for where, (first, second) in rows
        }
    else:
        table = _landmarks(rows)
        names = [name_in_table(table, mesh, path) for mesh in (source, target)]
        if names[0] == names[1] and Path(source).resolve() != Path(target).resolve():
            raise FileError(
                f'"{names[0]}" in {path} could be either mesh. Name each with its folder or ending.'
            )
        on_source, on_target = table[names[0]], table[names[1]]
        pairs = {name: (at, on_target[name]) for name, at in on_source.items() if name in on_target}
    if not pairs:
        raise FileError(f"{path} has no landmark on both meshes. Give partners the same name.")
    return pairs


def name_in_table(names: Collection[str], mesh: PathLike, table: PathLike) -> str:
    """Which of a table's mesh `names` means the file `mesh`.

    A name may have folders or not, and its ending or not. The one that says most wins.
    """
    file = Path(mesh).absolute()
    fits = {}
    for name in names:
        for has_ending, known in enumerate((file.with_suffix(""), file)):
            spellings = (folded(name), folded(str(known))), (name, str(known))
            for is_exact, (typed, whole) in enumerate(spellings):
                parts = Path(typed.replace("\\", "/")).parts
                if parts and Path(whole).parts[-len(parts) :] == parts:
                    fits[name] = len(parts), has_ending, is_exact
    if not fits:
        listed = ", ".join(list(names)[:8]) or "nothing"
        raise FileError(f'{table} has no rows for the mesh "{file.stem}". It lists {listed}.')
    return max(fits, key=fits.__getitem__)


def read_labels(path: PathLike) -> dict[str, str]:
    """{shape: label} from the columns file and label, or from a Princeton .cla file.

    Shapes are named as the file names them, which in a .cla file is by number.
    """
    is_princeton = Path(path).suffix.lower() == ".cla"
    rows = _princeton_rows(path) if is_princeton else read_table(path, LABEL_COLUMNS)[1]
    _unify_case(rows, column=1, within=0)
    labels: dict[str, str] = {}
    for where, (shape, label) in rows:
        if label:
            if not shape:
                raise FileError(f"{where} has a label but no file. Fill it in.")
            _enter(labels, shape, label, where)
    return labels


def _landmarks(rows: Rows) -> dict[str, dict[str, int]]:
    _unify_case(rows, column=1, within=0)
    _unify_case(rows, column=0, within=1)
    landmarks: dict[str, dict[str, int]] = {}
    for where, (mesh, name, vertex) in rows:
        if vertex:  # an empty cell is a landmark that this mesh lacks
            if not (mesh and name):
                raise FileError(f"{where} has a vertex but no mesh or no name. Fill it in.")
            _enter(landmarks.setdefault(mesh, {}), name, _vertex(vertex, where), where)
    return landmarks


def _unify_case(rows: Rows, column: int, within: int) -> None:
    """Give "Nose" and "nose" in `column` their first spelling.

    Spellings that both occur beside the same cell of column `within` are meant to differ, and stay.
    """
    first: dict[str, str] = {}
    beside: dict[tuple[str, str], str] = {}
    distinct = set()
    for _, cells in rows:
        key, spelling = folded(cells[column]), cells[column]
        first.setdefault(key, spelling)
        if beside.setdefault((key, cells[within]), spelling) != spelling:
            distinct.add(key)
    for _, cells in rows:
        if (key := folded(cells[column])) not in distinct:
            cells[column] = first[key]


def _enter(table: dict[str, Value], key: str, value: Value, where: str) -> None:
    if table.setdefault(key, value) != value:
        raise FileError(f'{where}: "{key}" is {value} here and {table[key]} above. Remove one.')


def _vertex(cell: str, where: str) -> int:
    """Spreadsheets add decimals or group thousands. 2.000 could be either, and is refused."""
    if plain := re.fullmatch(r"(\d{1,12})([.,]00?)?", cell):
        return int(plain[1])
    # An exponent is taken only when no digit can have been rounded away.
    scientific = re.fullmatch(r"\d\.?(\d*)[eE]\+?(0?\d)", cell)
    if scientific and len(scientific[1]) >= int(scientific[2]) and float(cell).is_integer():
        return int(float(cell))
    if re.fullmatch(r"(?!\d+[.,]000$)[1-9]\d{0,2}([\s.,']\d{3}){1,3}", cell):
        return int(re.sub(r"\D", "", cell))
    raise FileError(f'{where}: "{cell}" is not a vertex number. Write plain digits, from 0 up.')


def _princeton_rows(path: PathLike) -> Rows:
    """After `PSB 1` and two counts, each class is `name parent count` and that many shapes.

    A name that several classes have gets its ancestors' before it, as in `furniture/table`.
    """
    words, at = read_text(path).split(), 4
    classes: dict[str, tuple[str, list[str]]] = {}  # by full name: the own name and the shapes
    full_names: dict[str, str] = {}
    while at + 3 <= len(words) and re.fullmatch(r"\d{1,9}", words[at + 2]):
        name, parent, count = words[at : at + 3]
        full = name if parent == "0" else f"{full_names.get(parent, parent)}/{name}"
        full_names[name] = full
        classes.setdefault(full, (name, []))[1].extend(words[at + 3 : at + 3 + int(count)])
        at += 3 + int(count)
    uses = Counter(folded(name) for name, _ in classes.values())
    rows = [
        (str(path), [shape, name if uses[folded(name)] == 1 else full])
        for full, (name, shapes) in classes.items()
        for shape in shapes
    ]
    if at != len(words) or words[0].upper() != "PSB" or words[3] != str(len(rows)):
        raise FileError(
            f"{path} is not a Princeton .cla file, or its counts do not match its lists. Check it."
        )
    return rows
