"""A command loads only what it needs."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    "script, unwanted",
    [
        ("from shapecore.cli.main import build_parser; build_parser()", "numpy scipy tqdm"),
        ("from shapecore import fit_rig, match, refit, symmetry", "scipy.optimize PIL"),
    ],
)
def test_heavy_modules_wait_until_they_are_used(script, unwanted):
    check = f"{script}; import sys; print(*set({unwanted!r}.split()) & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == ""
