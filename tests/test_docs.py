"""Runs each page's `python` and `sh` blocks, in order, in a folder that holds `creatures/`.

Blocks that cannot run here are fenced as `py`, `bash` or `text`.
"""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from shapecore.cli.main import build_parser

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def command_lines(block):
    lines = block.replace("\\\n", " ").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_the_examples_run(page, creatures, tmp_path, monkeypatch, run_command):
    shutil.copytree(creatures, tmp_path / "creatures")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for language, block in examples(page):
        if language == "python":
            exec(compile(block, page.name, "exec"), namespace)
            continue
        for program, *words in command_lines(block):
            assert program in ("shapecore", "python")
            if program == "shapecore":
                run_command(*words)
            else:
                assert "run.py" not in words, "fence the set-up commands as bash"
                subprocess.run([sys.executable, *words], check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!\w+:)([^)#\s]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_command_is_documented():
    manual = (ROOT / "docs" / "command-line.md").read_text("utf-8")
    commands = re.findall(r"^    ([a-z][\w-]+)", build_parser().format_help(), re.M)
    assert "match" in commands
    assert [command for command in commands if f"`{command}`" not in manual] == []
