"""The manual's examples, taken from its pages."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
BLOCK = re.compile(r"(?ms)^ *(`{3,})(\w+)\n(.*?)^ *\1$")


def page(name):
    return (REPOSITORY / "docs" / f"{name}.md").read_text(encoding="utf-8")


def blocks(name, language):
    """The page's examples in one language, in order."""
    found = BLOCK.findall(page(name))
    return [textwrap.dedent(text) for _, tag, text in found if tag == language]


def typed(command):
    """Give a line to the shell, with this Python's programs on the path."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        ["sh", "-ec", command],
        env={**os.environ, "PATH": path},
        encoding="utf-8",
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )


def exchanges(session):
    """Each command of a console example, with the output that is shown under it."""
    return re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", session)


def is_shown(output, shown):
    """Whether the output is what the page shows. Times vary, and three dots stand for anything."""
    pattern = re.sub(r"\d+\\ ms", r"[\\d.]+ m?s", re.escape(shown))
    pattern = pattern.replace("\\.\\.\\.\\\n", ".*\n").replace(r"\.\.\.", "[^\n]*")
    return bool(re.fullmatch(pattern, output, re.DOTALL))
