import shutil
import subprocess
import sys


def test_the_papers_table_and_figures_are_made(creatures, project_root, tmp_path):
    shutil.copytree(creatures / "cat", tmp_path / "poses" / "cat")
    shutil.copy(creatures / "landmarks.csv", tmp_path / "poses")
    command = [sys.executable, "-m", "benchmarks.descriptors", tmp_path / "poses", "-o", tmp_path]
    printed = subprocess.run(command, cwd=project_root, capture_output=True, text=True, check=True)

    *papers, ours = (float(row.split("|")[4]) for row in printed.stdout.splitlines()[2:])
    assert len(papers) == 4
    assert ours < min(papers)
    assert {path.name for path in tmp_path.glob("*.png")} == {"dca-maps.png", "dca-differences.png"}
