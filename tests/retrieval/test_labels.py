import numpy as np
import pytest

from shapecore import Index, ShapeCoreError
from shapecore.retrieval.labels import labels_from_folders, labels_from_table
from shapecore.retrieval.views import SIZE


def index_of(*names):
    return Index(names, np.zeros((len(names), SIZE), np.float32), names)


@pytest.mark.parametrize(
    "written",
    ["pets/Cat.OBJ", "pets\\cat.obj", "pets/cat", "cat.obj", "CAT", "C:\\all\\pets\\Cat.OBJ"],
)
def test_a_table_may_name_a_file_as_people_do(tmp_path, written):
    (tmp_path / "t.csv").write_text(f"File;Label\n{written};feline\ngone.obj;none\n")
    found = labels_from_table(index_of("pets/Cat.OBJ", "bobcat.obj"), tmp_path / "t.csv")
    assert found == ({"pets/Cat.OBJ": "feline"}, ["gone.obj"])


def test_a_princeton_file_names_shapes_by_number(tmp_path):
    (tmp_path / "t.cla").write_text("PSB 1\n2 3\n\nants 0 2\n0\n12\n\ncrabs 0 1\n1\n")
    labels, _ = labels_from_table(index_of("T0.off", "db/m1.off", "012.off"), tmp_path / "t.cla")
    assert labels == {"T0.off": "ants", "012.off": "ants", "db/m1.off": "crabs"}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("cat,x", "could be a/cat.obj or b/cat.obj"),
        ("a/cat,x\na/cat.obj,y", "two labels"),
        ("dog,x", "none of"),
    ],
)
def test_a_table_that_leaves_doubt_is_refused(tmp_path, rows, message):
    (tmp_path / "t.csv").write_text(f"file,label\n{rows}\n")
    with pytest.raises(ShapeCoreError, match=message):
        labels_from_table(index_of("a/cat.obj", "b/cat.obj"), tmp_path / "t.csv")


def test_sub_folders_are_classes():
    labels = labels_from_folders(index_of("pets/cats/a.obj", "rocks/b.obj", "loose.obj"))
    assert labels == {"pets/cats/a.obj": "pets/cats", "rocks/b.obj": "rocks"}
    with pytest.raises(ShapeCoreError, match="no sub-folders"):
        labels_from_folders(index_of("loose.obj"))
