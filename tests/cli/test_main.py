import io
import subprocess
import sys

import pytest

import shapecore
from shapecore.cli import demo
from shapecore.cli.progress_bar import progress_bar


def test_a_users_mistake_is_one_line_and_a_failing_status(tmp_path):
    words = [sys.executable, "-m", "shapecore", "match", "a.obj", "b.obj", "-o", "c.ply"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr == "shapecore: Cannot read a.obj: No such file or directory.\n"


def test_an_interruption_is_clean(run_command, monkeypatch):
    def interrupted(arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(demo, "run", interrupted)
    assert run_command("demo", status=130).err == "shapecore: Interrupted.\n"


def test_the_version_is_the_librarys(run_command, capsys):
    with pytest.raises(SystemExit, match="0"):
        run_command("--version")
    assert capsys.readouterr().out.strip() == shapecore.__version__


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_only_in_a_terminal(monkeypatch, is_terminal):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    with progress_bar() as progress:
        progress(0.4, "Fitting")
    shown = screen.getvalue()
    assert ("40%" in shown and "Fitting" in shown) if is_terminal else shown == ""


def test_the_demo_says_where_its_results_are(run_command, tmp_path):
    printed = run_command("demo", "-o", tmp_path).out
    assert "The match is trusted" in printed
    assert sorted(path.name for path in tmp_path.iterdir() if str(path) in printed) == [
        "match.png",
        "source.ply",
        "target.ply",
    ]


def test_writing_the_samples_spares_edited_files(run_command, tmp_path):
    (tmp_path / "landmarks.csv").write_text("edited")
    run_command("demo", "--samples", tmp_path)
    assert len(list(tmp_path.glob("*/*.ply"))) == 16
    assert (tmp_path / "landmarks.csv").read_text() == "edited"
