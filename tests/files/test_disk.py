import errno
import os
import threading

import pytest

from shapecore.errors import FileError
from shapecore.files.disk import atomic_write, reading


def test_a_full_disk_leaves_the_old_file_and_no_litter(tmp_path):
    path = tmp_path / "kept"
    path.write_bytes(b"old")
    with pytest.raises(FileError, match="kept: No space left"), atomic_write(path) as file:
        file.write(b"new")
        file.flush()
        assert path.read_bytes() == b"old"
        raise OSError(errno.ENOSPC, "No space left on device")
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(os.name == "nt", reason="needs links and permission bits")
def test_links_and_permissions_survive(tmp_path):
    path, link = tmp_path / "private", tmp_path / "link"
    path.touch(0o600)
    link.symlink_to(path)
    with atomic_write(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert path.read_bytes() == b"new"
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_reader_that_soon_lets_go_does_not_stop_a_save(tmp_path):
    path = tmp_path / "kept"
    path.write_bytes(b"old")
    closing = threading.Timer(0.2, path.open("rb").close)
    closing.start()
    with atomic_write(path) as file:
        file.write(b"new")
    closing.join()
    assert path.read_bytes() == b"new"


@pytest.mark.parametrize("use", [reading, atomic_write])
def test_a_folder_is_refused(tmp_path, use):
    with pytest.raises(FileError, match="folder"), use(tmp_path):
        pass
