"""The files of the suite that a shell script runs. A pass goes stale when one of them changes."""

import os
import re
from collections.abc import Iterator
from hashlib import sha256
from itertools import dropwhile
from pathlib import Path

from scenario.bench.shell.grammar import read_script
from scenario.bench.shell.tree import Pipeline, Unreadable

_INTERPRETER = re.compile(
    r"\.|source|(?:ba|da|a|k|mk|z)?sh|(?:python|pypy|perl|ruby|lua|php|tclsh)[\d.]*"
    r"|node|expect|pwsh|[gm]?awk"
)
_WRAPPER = re.compile("busybox|command|env|exec|nice|nohup|stdbuf|sudo|time|timeout")
_QUOTING = re.compile(r"""\\(.)|["']""")
_BEFORE_THE_COMMAND = re.compile(r"-.*|\w+=.*|[\d.]+[smhd]?")  # among a wrapper's arguments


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
        named = (folder / name for name in _programs_in(words) for folder in sorted(folders))
        for path in map(Path.resolve, filter(os.path.isfile, named)):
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


def _programs_in(words: list[str]) -> Iterator[str]:
    """Yield the words of a command that name what it runs."""
    while words and _WRAPPER.fullmatch(words[0]):
        words = list(dropwhile(_BEFORE_THE_COMMAND.fullmatch, words[1:]))
    if words and "/" in words[0]:
        yield words[0]
    if words and _INTERPRETER.fullmatch(words[0].rpartition("/")[2]):
        yield from [word for word in words[1:] if not word.startswith("-")][:1]
