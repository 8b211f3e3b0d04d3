import io
import json
import pickle
import zipfile

import numpy as np
import pytest

from shapecore.errors import FileError
from shapecore.files.archive import Format

THING = Format("thing", 2)
HEADER = {"names": ["=1+1", "007", "né"], "scale": 0.1}
ARRAYS = {"points": np.arange(12.0).reshape(3, 4).T, "order": np.array([2, 0, 1], np.uint16)}


def read(source):
    with THING.open(source) as archive:
        return archive


def repacked(compression=zipfile.ZIP_STORED, **members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as bundle:
        bundle.writestr("header.json", json.dumps({"kind": "thing", "version": 1, "header": {}}))
        for name, data in members.items():
            bundle.writestr(f"{name}.npy", data)
    return file.getvalue()


def array_header(descr, shape):
    file = io.BytesIO()
    fields = {"descr": descr, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, fields)
    return file.getvalue()


def test_a_path_and_bytes_hold_the_same_and_numpy_reads_it(tmp_path):
    path = tmp_path / "new folder" / "é.thing"
    THING.save(path, HEADER, ARRAYS)
    assert path.read_bytes() == THING.to_bytes(HEADER, ARRAYS)
    with THING.open(path) as archive, np.load(path) as independent:
        assert archive.field("names", list, str) == HEADER["names"]
        assert archive.array("order", int, (3,), below=3).dtype == np.uint16
        np.testing.assert_array_equal(archive.array("points", float, (None, 3)), ARRAYS["points"])
        np.testing.assert_array_equal(independent["points"], ARRAYS["points"])


def test_an_older_version_opens_and_a_newer_one_is_named():
    assert read(Format("thing", 1).to_bytes({}, {})).version == 1
    with pytest.raises(FileError, match=r"version 3 of the thing format.*up to version 2"):
        read(Format("thing", 3).to_bytes({}, {}))


def test_another_kind_is_named():
    with pytest.raises(FileError, match="holds a ShapeCore index, not the thing"):
        read(Format("index", 1).to_bytes({}, {}))


@pytest.mark.parametrize(
    ("ask", "fault"),
    [
        (lambda archive: archive.field("absent", str), "absent is missing"),
        (lambda archive: archive.field("scale", str), "not of type str"),
        (lambda archive: archive.field("names", list, int), "wrong item"),
        (lambda archive: archive.array("order", float, (3,)), "not float"),
        (lambda archive: archive.array("order", int, (3, 1)), "shape"),
        (lambda archive: archive.array("order", int, (3,), below=2), "out of range"),
        (lambda archive: archive.array("holes", float, (1,)), "not finite"),
    ],
)
def test_unexpected_contents_are_damage(ask, fault):
    stored = THING.to_bytes(HEADER, {**ARRAYS, "holes": [np.nan]})
    with pytest.raises(FileError, match=fault), THING.open(stored) as archive:
        ask(archive)


def test_a_pickle_is_refused():
    with pytest.raises(FileError, match="other than numbers"):
        read(repacked(objects=array_header("|O", (1,)) + pickle.dumps([1])))


def test_claiming_more_than_is_held_is_refused():
    with pytest.raises(FileError, match="claims another size"):
        read(repacked(huge=array_header("<f8", (10**12,))))
    with pytest.raises(FileError, match="claims more than it holds"):
        read(repacked(zipfile.ZIP_DEFLATED, zeros=array_header("|u1", (10**6,)) + bytes(10**6)))
