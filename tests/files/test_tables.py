import csv

import numpy as np
import pytest

from shapecore.errors import FileError
from shapecore.files.tables import (
    name_in_table,
    read_labels,
    read_landmark_pairs,
    read_landmarks,
    write_landmarks,
)
from shapecore.files.values import Values, load_values, save_values

PLAIN = "mesh,name,vertex\ncat,nosé,2030\ncat,007,0\n"
SPELLINGS = {
    "semicolons": PLAIN.replace(",", ";"),
    "excel": "\ufeffsep=;\r\n" + PLAIN.replace(",", ";").replace("\n", "\r\n"),
    "unicode text": PLAIN.replace(",", "\t").encode("utf-16"),
    "windows-1252": PLAIN.replace(",", ";").encode("cp1252"),
    "title and blanks": "Landmarks; cat, v2\n\n,,\n" + PLAIN.replace("\n", "\n,,\n\n"),
    "other headings": 'Vertex Index, Notes, LANDMARK, File\n2030 ,"a, b", nosé, cat\n0,,007,cat',
    "formatted numbers": 'mesh,name,vertex\ncat,nosé,"2,030"\ncat,007,0.0\n',
    "exponents": PLAIN.replace("2030", "2.030E+03"),
    "other case": PLAIN.replace("cat,007", "CAT,007"),
    "pasted twice": PLAIN + PLAIN,
    "a missing landmark": PLAIN + "cat,tail,\n",
}


@pytest.fixture
def table(tmp_path):
    def write(contents, name="table.csv"):
        (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return tmp_path / name

    return write


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_landmarks_read_as_people_save_them(table, spelling):
    assert read_landmarks(table(SPELLINGS[spelling])) == {"cat": {"nosé": 2030, "007": 0}}


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (PLAIN + "cat,tail,-1", 'line 4: "-1" is not a vertex number'),
        (PLAIN + "cat,tail,2.000", '"2.000" is not a vertex number'),
        (PLAIN + "cat,tail,1.23E+04", "not a vertex number"),
        (PLAIN + "cat,tail,2,030", "line 4 has more cells"),
        (PLAIN + "cat,007,5", '"007" is 5 here and 0 above'),
        (PLAIN + ",tail,5", "line 4 has a vertex but no mesh"),
        ("cat,nose,1\n", "headings mesh,name,vertex"),
        (PLAIN.replace("nosé", "нос").encode("cp1251"), "line 2 is in an unknown encoding"),
        (PLAIN.encode() + "cat,épaule,4".encode("cp1252"), "mixes two.*CSV UTF-8"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_line(table, contents, cause):
    with pytest.raises(FileError, match=cause):
        read_landmarks(table(contents))


def test_names_stay_text_and_come_back_the_same(tmp_path):
    names = [
        "=1+1",
        "+a",
        "-b",
        "@c",
        "'=d",
        "'e",
        " f",
        "g ",
        'h,";\ni',
        "007",
        "手",
        "name",
        "Name",
    ]
    landmarks = {name: dict.fromkeys(names, number) for number, name in enumerate(names)}
    write_landmarks(tmp_path / "t.csv", landmarks)
    assert read_landmarks(tmp_path / "t.csv") == landmarks
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell[0] in "=+-@"]


def test_a_mesh_file_finds_the_name_that_says_most():
    names = ["Cat", "cat.001", "old\\cat.obj", "dog.ply"]
    files = ["new/cat.ply", "cat.001.obj", "old/cat.obj", "DOG.PLY"]
    assert [name_in_table(names, file, "t.csv") for file in files] == names
    with pytest.raises(FileError, match=r'no rows for the mesh "bobcat". It lists Cat'):
        name_in_table(names, "bobcat.obj", "t.csv")


def test_pairs_come_from_shared_names_or_from_two_columns(table):
    named = table(PLAIN + "dog,007,4\ndog,tail,5\n")
    assert read_landmark_pairs(named, "dog.obj", "cat.obj") == {"007": (4, 0)}
    with pytest.raises(FileError, match="could be either mesh"):
        read_landmark_pairs(named, "a/cat.obj", "b/cat.obj")
    assert read_landmark_pairs(table("Target;Source\n1;2"), "a.obj", "b.obj") == {"line 2": (2, 1)}


def test_labels_come_from_csv_or_princeton_files(table):
    assert read_labels(table("My shapes\nClass;File\n01;a.obj\n;b.obj\n")) == {"a.obj": "01"}
    assert read_labels(table("file,label\na,Cat\nb,cat")) == {"a": "Cat", "b": "Cat"}
    princeton = "PSB 1\r\n3 3\r\n\r\nanimal 0 0\n\nant animal 2\n8\n3\n\nvase 0 1\n5\n"
    assert read_labels(table(princeton, "t.CLA")) == {"8": "ant", "3": "ant", "5": "vase"}
    with pytest.raises(FileError, match="counts do not match"):
        read_labels(table(princeton[:-2], "t.cla"))


def test_princeton_classes_of_one_name_stay_apart(table):
    classes = "plane 0 0\nwing plane 1\n1\nbird 0 1\n2\nWing bird 1\n3\n"
    labels = read_labels(table(f"PSB 1\n4 3\n{classes}", "t.cla"))
    assert labels == {"1": "plane/wing", "2": "bird", "3": "bird/Wing"}


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("weight\n0,74\n1,5\n", [0.74, 1.5]),
        ('"0,74"\n"1,5"\n', [0.74, 1.5]),
        ("0,74\n1\n", [0.74, 1]),
        ("0,74\n-1,05\n", [0.74, -1.05]),
        ("0,5 1,5\n2 3\n", [[0.5, 1.5], [2, 3]]),
        ('"0,5",1\n2,3\n', [[0.5, 1], [2, 3]]),
        ("part,side\n0,74\n1,5\n", [[0, 74], [1, 5]]),
        ("0, 74\n1, 5\n", [[0, 74], [1, 5]]),
        ("0,74\n1,-5\n", [[0, 74], [1, -5]]),
        ("Größe\r\n0,74\r\n3000000000\r\n".encode("cp1252"), [0.74, 3e9]),
        ("3000000000\n1\n", [3_000_000_000, 1]),
    ],
)
def test_a_comma_is_read_as_what_the_table_shows_it_to_be(table, text, rows):
    values = load_values(path := table(text))
    assert values.rows.tolist() == rows
    save_values(path, values)
    assert load_values(path).rows.tolist() == rows


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0,74\n1,5\n", '"0,74" could be one number with a decimal comma, or two'),
        ("a;b\n1;2\n\n3;n/a\n", "line 4 has 'n/a' for a number"),
        ("1.5,2\n3\n", "line 2 has 1 columns, not 2"),
    ],
)
def test_doubtful_values_are_refused_with_the_cause(table, text, cause):
    with pytest.raises(FileError, match=cause):
        load_values(table(text))


@pytest.mark.parametrize(
    "text", ["0.5,1,\n-2,3e1,", "\ufeffa;b\r\n0,5;1\r\n;\r\n-2;30\r\n", "# note\n .5  1\n-2 30\n"]
)
def test_values_read_as_people_save_them(table, text):
    assert load_values(table(text)).rows.tolist() == [[0.5, 1], [-2, 30]]


@pytest.mark.parametrize("name", ["v.npy", "v.csv"])
@pytest.mark.parametrize(
    "rows", [np.int64([3, 1]), np.int64([[3, 1], [2, 5]]), np.array([[0.1, 1 / 3], [1e-30, 2]])]
)
def test_values_keep_their_digits_and_whether_they_are_integers(tmp_path, name, rows):
    save_values(tmp_path / name, Values(rows))
    np.testing.assert_array_equal(load_values(tmp_path / name).rows, rows, strict=True)
