"""A suite: finding its root and its settings, and what is read or named from the root."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from scenario.core.files import exists, read_bytes
from scenario.core.findings import Finding, Refusal, WrongCall
from scenario.core.position import Position
from scenario.languages.file_kinds import YAML_SUFFIXES, is_case_file, project_files
from scenario.languages.interface import Source
from scenario.suite.folders import walk
from scenario.suite.settings import Settings, settings_in

if TYPE_CHECKING:
    from scenario.steps.model import Project

_MOST_REASONS = 10


class Suite(NamedTuple):
    """All the tests under one root."""

    root: Path
    settings: Settings

    def source(self, path: Path, data: bytes | None = None) -> Source:
        """Give a file for a language to work on. `data` stands in for its contents."""
        data = read_bytes(path) if data is None else data
        return Source(path, data, self.root, self.settings.protocols, self.settings.param_doc)

    def project_names(self) -> list[str]:
        """Name the files in `projects/`."""
        return list(project_files(self.root))

    def project(self, name: str) -> "Project":
        """Load a project. No name gives one with no parameters and no targets."""
        from scenario.steps.model import Project

        if not name:
            return Project()
        from scenario.languages.yaml.loading import load_project

        return load_project(self.root, name, self.settings.protocols)


def position_in(root: Path, path: Path, line: int = 0) -> Position[str]:
    """Give a place as results record it: by the path from the root, with `/`."""
    return Position(_from_root(root, path), line)


@lru_cache(maxsize=64)
def _from_root(root: Path, path: Path) -> str:
    return str(path).removeprefix(os.path.join(root, "")).replace(os.sep, "/")


def as_reason(root: Path, findings: Sequence[Finding]) -> str:
    """Word findings as the reason of a result, one to a line."""
    lines = [
        f"{position_in(root, finding.path, finding.line)}: {finding.rule}: {finding.message}"
        for finding in findings[:_MOST_REASONS]
    ]
    if len(findings) > _MOST_REASONS:
        lines.append("and more, which `scenario check` lists")
    return "\n".join(lines)


def open_suite(directory: Path | None = None) -> Suite:
    """Open the suite in a directory, or by default the one around the current directory."""
    if directory is not None and not directory.is_dir():
        raise WrongCall(f"there is no such directory: {directory}")
    return _suite_from((directory or Path.cwd()).resolve(), named=directory is not None)


def suite_around(directory: Path) -> Suite:
    """Open the suite that a command started in this directory works on."""
    return _suite_from(directory.resolve(), named=False)


def suite_of_file(path: Path, known: Iterable[Suite]) -> Suite | None:
    """Open the suite that a file belongs to. Gives None for a `known` one, or for none."""
    own = suite_around(path.parent)
    if not path.is_relative_to(own.root):
        return None
    if own.settings.path or own.root.name == "ts":
        return own
    if any(path.is_relative_to(suite.root) for suite in known):
        return None
    is_case = path.suffix in YAML_SUFFIXES and is_case_file(read_bytes(path))
    return own if is_case or _is_package(path.parent) else None


def _suite_from(start: Path, named: bool) -> Suite:
    """Find the settings and the root. `named` says that the user gave this directory."""
    for home in (start, *start.parents):
        if settings := settings_in(home):
            root = settings.root or _root_in(home)
            # A directory that was named has the settings above it only if they are about it.
            if not named or start in (home, root):
                return Suite(root, settings)
            break
    top = start if named else _top_of(start)
    root = _root_in(top)
    is_of_te = root.name == "ts" or (root / "package.xml").exists()
    return Suite(root if named or is_of_te else _with_projects(root), Settings())


def _is_package(directory: Path) -> bool:
    return exists(directory / "package.md") or exists(directory / "package.xml")


def _top_of(directory: Path) -> Path:
    """Go up from a package to the `ts` above it, or else to the outermost package."""
    if not _is_package(directory):
        return directory
    for above in (directory, *directory.parents):
        if above.name == "ts":
            return above
        if (above / ".git").exists():
            break
    while directory.parent != directory and _is_package(directory.parent):
        directory = directory.parent
    return directory


def _with_projects(top: Path) -> Path:
    """Find the nearest directory upward with projects, under which packages lie side by side."""
    for above in (top, *top.parents):
        if any(map(_is_project, project_files(above).values())):
            return above
        if (above / ".git").exists() or above.name.startswith("."):
            break
    return top


def _is_project(path: Path) -> bool:
    """Whether a file is a project of ours. Many a home directory has a folder named projects."""
    with suppress(Refusal):
        return re.search(rb"(?m)^[^\s\w#]*(parameters|targets) *:", read_bytes(path)) is not None
    return False


def _root_in(directory: Path) -> Path:
    """Find the root in a checkout: its `ts`, its only TE package, or else itself."""
    if (directory / "ts").is_dir():
        return (directory / "ts").resolve()
    if not _is_package(directory):
        found = [path.parent for path in directory.glob("*/package.xml")]
        children = [child for child in found if child.name[0] != "." and child.name != "build"]
        if len(children) == 1 and not _has_tests_outside(children[0]):
            return children[0].resolve()
    return directory


def _has_tests_outside(child: Path) -> bool:
    outside = (folder for folder in walk(child.parent) if not folder.path.is_relative_to(child))
    return any(folder.describes_tests() for folder in outside)
