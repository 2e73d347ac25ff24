"""Telling a suite's own packages from the copies that builds and environments make of them."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING

from scenario.core.files import exists
from scenario.core.findings import Refusal
from scenario.core.patterns import regex

if TYPE_CHECKING:
    from scenario.suite.folders import Folder

_BUILDS = {"meson-info", "CMakeCache.txt"}
_ENVIRONMENTS = {"pyvenv.cfg", "conda-meta"}
_INSTALLED = {
    "bin",
    "envs",
    "include",
    "Include",
    "lib",
    "Lib",
    "lib64",
    "pkgs",
    "Scripts",
    "share",
}

# Markdown is only glanced at here, so that a cached check still needs no parser.
_TITLE = regex(rb"(?m)^\W*# +([^\s:]+):")
_TEST = regex(rb"(?m)^## +(\w+):|\[`?(\w+)`?\]\([^()\s]+\.md")


def is_build(folder: "Folder", inner: set[str]) -> bool:
    """Whether a directory is the top of a build or an environment, and no source besides."""
    marked = not (_BUILDS | _ENVIRONMENTS).isdisjoint(folder.names | inner)
    if not folder.reference or not (marked or folder.reference == "build"):
        return False
    is_package = "package.md" in folder.names and _outline(folder)[0] == folder.path.name
    return not (is_package or "CMakeLists.txt" in folder.names)


def software_in(folder: "Folder", inner: set[str]) -> set[str]:
    """The directories in which Python keeps other people's files."""
    is_environment = not _ENVIRONMENTS.isdisjoint(folder.names | inner)
    installed = inner & _INSTALLED if is_environment else ()
    return {"__pycache__", *(n for n in installed if not exists(folder.path / n / "package.md"))}


def originals(built: list["Folder"], sources: list["Folder"]) -> list["Folder"]:
    """The directories in builds that have tests, and are no copy of a source."""
    # Of two alike, the original is taken to be the one nearer the root.
    nearest_first = sorted(built, key=lambda folder: len(folder.path.parts))
    doubtful = [(folder, *_outline(folder)) for folder in nearest_first]
    doubtful = [(folder, title, tests) for folder, title, tests in doubtful if title or tests]
    known: dict[str, list[set[str]]] = {}
    for title, tests in map(_outline, sources if doubtful else ()):
        known.setdefault(title, []).append(tests)
    found = []
    for folder, title, tests in doubtful:
        # A copy may be out of date, so one test in common will do for packages of one name.
        if not any(tests <= own or (title and tests & own) for own in known.get(title, ())):
            known.setdefault(title, []).append(tests)
            found.append(folder)
    return found


def _outline(folder: "Folder") -> tuple[str, set[str]]:
    """A package's name and its tests; or, where no markdown is, no name and the tests' files."""
    with suppress(Refusal):
        if "package.md" not in folder.names:
            cases = [name for name in folder.case_files() if b"variants" in folder.read(name)]
            return "", {*cases, *(folder.ending(".c") if "package.xml" in folder.names else ())}
        text = folder.read("package.md")
        title = os.fsdecode(found[1]) if (found := _TITLE.search(text)) else folder.path.name
        tests = {(heading or link).decode() for heading, link in _TEST.findall(text)}
        return title.replace("\\_", "_"), tests
    return folder.path.name, set()
