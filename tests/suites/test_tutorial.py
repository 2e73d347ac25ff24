"""The docs' own files and commands, taken from their pages."""

import os
import re
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
BLOCK = re.compile(r"(?ms)(?:`([^`\n]+)`:\n\n)?^```(\w+)\n(.*?)^```")


def pattern_of(shown):
    """Times vary, and three dots stand for anything."""
    pattern = re.sub(r"\d+\\ ms", r"[\\d.]+ m?s", re.escape(shown))
    return pattern.replace("\\.\\.\\.\\\n", ".*\n").replace(r"\.\.\.", "[^\n]*")


def test_the_tutorial_does_what_it_shows(tree):
    folder, commands = tree({}), 0
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for name, language, text in BLOCK.findall((DOCS / "tutorial.md").read_text(encoding="utf-8")):
        if language != "console":
            tree({name: text})
            continue
        for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n)*)", text):
            done = subprocess.run(
                command,
                shell=True,
                env={**os.environ, "PATH": path},
                text=True,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
            assert re.fullmatch(pattern_of(shown), done.stdout, re.DOTALL), done.stdout
            assert (done.returncode != 0) == bool(re.search("failed|skipped|finding", shown))
            commands += 1
    assert commands > 5
    assert "Switch it on." in (folder / "report.html").read_text(encoding="utf-8")
