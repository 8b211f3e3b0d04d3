"""Indexing on a real Dask cluster on loopback."""

import os
import signal
import socket

import numpy as np
import pytest

from shapecore import ShapeCoreError
from shapecore.retrieval import cluster
from shapecore.retrieval.folder import index_folder

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=2, **options) as local, local.get_client() as client:
        yield client


def test_the_result_is_the_local_one_though_a_worker_is_killed(client, creatures, tmp_path):
    victims = list(client.run(os.getpid).values())[:1]

    def kill_midway(done, _doing):
        if done > 0.2 and victims:
            os.kill(victims.pop(), getattr(signal, "SIGKILL", signal.SIGTERM))

    remote, _ = index_folder(creatures, tmp_path / "remote", client.scheduler.address, kill_midway)
    local, _ = index_folder(creatures, tmp_path / "local")
    assert not victims and not remote.skipped and remote.names == local.names
    np.testing.assert_array_equal(remote.descriptions, local.descriptions)


def test_an_interrupted_run_is_resumed_from_the_command_line(
    client, creatures, tmp_path, run_command
):
    def cancel(done, _doing):
        if done > 0.5:
            raise KeyboardInterrupt

    address, path = client.scheduler.address, tmp_path / "index"
    with pytest.raises(KeyboardInterrupt):
        index_folder(creatures, path, address, cancel)
    printed = run_command("index", creatures, "-o", path, "--scheduler", address).out
    assert "16 shapes: 8 newly described" in printed


def test_a_file_that_workers_cannot_see_stops_the_run(client, tmp_path):
    def remove(_done, doing):
        if doing.startswith("Describing"):
            (tmp_path / "a.obj").unlink()

    (tmp_path / "a.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    with pytest.raises(ShapeCoreError, match="see the files"):
        index_folder(tmp_path, tmp_path / "index", client.scheduler.address, remove)


def test_an_address_with_no_scheduler_is_named(creatures, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE", 0.5)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(ShapeCoreError, match=f"No Dask scheduler answers at {address}"):
            index_folder(creatures, tmp_path / "index", address)
