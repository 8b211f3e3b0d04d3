"""Child processes: what they answer, and that none is left behind."""

import operator
import os
import socket
import subprocess
import time
from functools import partial

import pytest

from shapecore import ShapeCoreError, prepare
from shapecore.background import BackgroundCall
from shapecore.children import Child

# A grandchild that is busy, and holds a connection to the test for as long as it lives.
GRANDCHILD = """
from shapecore.children import Child
Child().call(exec, "import socket, time; s = socket.create_connection({!r}); time.sleep(600)", {{}})
"""


@pytest.fixture
def child():
    child = Child()
    yield child
    child.stop()


def test_it_answers_whatever_the_work_prints(child):
    assert child.call(os.write, 1, b"noise") == 5
    assert child.call(operator.mul, b"\n\x1a", 10**6) == b"\n\x1a" * 10**6
    with pytest.raises(ChildProcessError):
        child.call(operator.truediv, 1, 0)


def test_stopping_ends_a_busy_grandchild_too(child):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        child.send(exec, GRANDCHILD.format(server.getsockname()), {})
        with server.accept()[0] as connection:
            child.stop()
            connection.settimeout(60)
            try:
                assert connection.recv(1) == b""
            except ConnectionResetError:
                assert os.name == "nt"


def test_a_child_that_cannot_be_killed_does_not_hold_us_and_still_ends(child, monkeypatch):
    def refuse(_process):
        raise PermissionError

    child.send(time.sleep, 600)
    monkeypatch.setattr(subprocess.Popen, "kill", refuse)
    child.stop()
    assert child.process.wait(60) == 1


def test_a_call_in_the_background_raises_here_and_leaves_no_files(tmp_path):
    call = BackgroundCall(partial(prepare, "cat"), folder=tmp_path)
    while not call.has_ended():
        time.sleep(0.02)
    with pytest.raises(ShapeCoreError, match="Expected a mesh"):
        call.result()
    call.close()
    assert not list(tmp_path.iterdir())
