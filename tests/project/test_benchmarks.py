import re
import subprocess
import sys

import pytest


@pytest.mark.skipif(sys.platform == "win32", reason="peak memory is read the POSIX way")
def test_the_benchmarks_run_on_a_folder(project_root, creatures):
    words = ["load .obj", "spectrum", "--through", "Python", "--sizes", "500", "--repeats", "1"]
    line = [sys.executable, "-m", "benchmarks", *words, "--folder", creatures / "frog"]
    done = subprocess.run(line, cwd=project_root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    measured = re.findall(r"\| (.+) \| Python \| [\d.e-]+ s, \d+ MB \|", done.stdout)
    assert {"load .obj", "spectrum"} <= set(measured)
