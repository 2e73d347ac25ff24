"""Finding a suite's settings and its root."""

from pathlib import Path
from typing import NamedTuple

from scenario.findings import WrongCall
from scenario.suite.folders import walk
from scenario.suite.settings import Settings, settings_in


class Suite(NamedTuple):
    root: Path
    settings: Settings


def open_suite(directory: Path | None = None) -> Suite:
    """The suite in a directory, or by default the one around the current directory."""
    if directory is not None and not directory.is_dir():
        raise WrongCall(f"there is no such directory: {directory}")
    start = (directory or Path.cwd()).resolve()
    for home in (start, *start.parents):
        if settings := settings_in(home):
            root = settings.root or _root_in(home)
            # A directory that was named has the settings above it only if they are about it.
            if directory is None or start in (home, root):
                return Suite(root, settings)
            break
    return Suite(_root_in(start if directory else _top_of(start)), Settings())


def _is_package(directory: Path) -> bool:
    return (directory / "package.md").exists() or (directory / "package.xml").exists()


def _top_of(directory: Path) -> Path:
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


def _root_in(directory: Path) -> Path:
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
    return any("package.md" in folder.names or folder.case_files() for folder in outside)
