"""The files of the suite that a shell script runs. A pass goes stale when one of them changes."""

import os
import re
from collections.abc import Iterator
from hashlib import sha256
from itertools import pairwise
from pathlib import Path

from scenario.bench.shell.grammar import read_script
from scenario.bench.shell.interpreter import SHELLS
from scenario.bench.shell.tree import Pipeline, Unreadable

_INTERPRETER = re.compile(
    "|".join(SHELLS) + r"|zsh|\.|source|(?:python|pypy|perl|ruby|lua|php|tclsh)[\d.]*"
    r"|node|expect|pwsh|[gm]?awk"
)
_WRAPPER = re.compile("busybox|command|env|exec|nice|nohup|stdbuf|sudo|time|timeout|xargs")
_OPTION_WITH_A_VALUE = re.compile(r"[-+][a-z]*[oOWXI]")  # as in `bash -euo pipefail`
_QUOTING = re.compile(r"""\\(.)|["']|\$(?:PWD|\{PWD\}|\(pwd\))"?/""")


def called_scripts(script: str, root: Path) -> Iterator[str]:
    """Name, from the root, each file under it that is a command, or an interpreter's argument."""
    try:
        commands = list(_commands_in(read_script(script).pipelines))
    except Unreadable:
        return
    root = root.resolve()
    folders = {root}  # each that it may be in, since a `cd` may not be reached or may not last
    for words in commands:
        if words[0] == "cd" and words[1:]:
            entered = filter(os.path.isdir, [folder / words[-1] for folder in folders])
            folders.update(map(Path.resolve, entered))
        for folder in sorted(folders):
            for path in map(Path.resolve, filter(os.path.isfile, _programs_in(words, folder))):
                if path.is_relative_to(root):
                    yield path.relative_to(root).as_posix()


def script_digest(path: Path) -> str:
    """Hash a file, whichever line ends a checkout has given it. One that is gone gives nothing."""
    try:
        return sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
    except OSError:
        return ""


def _commands_in(pipelines: list[Pipeline]) -> Iterator[list[str]]:
    """Yield the words of each simple command, at any depth, without their quotes."""
    for command in (command for pipeline in pipelines for command in pipeline.commands):
        yield from _commands_in(command.substituted + command.body)
        if command.kind == "simple":
            yield [_unquoted(word) for word in (command.name, *command.arguments)]


def _unquoted(word: str) -> str:
    return _QUOTING.sub(r"\1", word)


def _programs_in(words: list[str], folder: Path) -> Iterator[Path]:
    """Yield the files that a command runs, if it is given in some folder."""
    names = [word.rpartition("/")[2] for word in words]
    for at, word in enumerate(words if _WRAPPER.fullmatch(names[0]) else words[:1]):
        if "/" in word and os.access(folder / word, os.X_OK):
            yield folder / word
        if _INTERPRETER.fullmatch(names[at]):
            yield from (folder / script for script in _script_among(words[at + 1 :]))
            return


def _script_among(arguments: list[str]) -> list[str]:
    """Give an interpreter's first argument that is no option, or the file of Python's `-m`."""
    for before, word in pairwise(["", *arguments]):
        if before == "-m":
            return [f"{word.replace('.', '/')}.py"]
        if not (word.startswith(("-", "+")) or _OPTION_WITH_A_VALUE.fullmatch(before)):
            return [word]
    return []
