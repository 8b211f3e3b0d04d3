"""Fixtures that every folder of tests may use."""

import os
from pathlib import Path

import pytest

from shapecore.cli.main import main


@pytest.fixture(scope="session")
def project_root() -> Path:
    return Path(__file__).parents[1]


@pytest.fixture(scope="session")
def outside_data() -> Path:
    """The folder of real meshes that SHAPECORE_TEST_DATA names. Without it the test is skipped."""
    if not os.environ.get("SHAPECORE_TEST_DATA"):
        pytest.skip("SHAPECORE_TEST_DATA is not set")
    return Path(os.environ["SHAPECORE_TEST_DATA"])


@pytest.fixture(scope="session")
def creatures(tmp_path_factory) -> Path:
    """A folder to read from, with `<kind>/<kind>_<pose>.ply` and `landmarks.csv`."""
    from shapecore.samples.export import export_samples

    folder = tmp_path_factory.mktemp("samples") / "creatures"
    export_samples(folder)
    return folder


@pytest.fixture
def run_command(capsys):
    """Runs `shapecore` with these words, checks its exit status, and gives `.out` and `.err`."""

    def run(*words, status=0):
        returned = main([str(word) for word in words])
        printed = capsys.readouterr()
        assert returned == status, printed.err
        return printed

    return run
