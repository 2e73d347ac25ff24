"""The directories of a suite, less the copies that builds and environments make of them."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from scenario.core.files import entries, exists, read_bytes
from scenario.core.findings import Refusal
from scenario.core.patterns import regex
from scenario.core.workers import for_each
from scenario.languages.file_kinds import (
    PROJECTS,
    SHARED_STEPS,
    YAML_SUFFIXES,
    is_case_file,
    is_setup,
)

T = TypeVar("T")

# Names that mark the top of a build or of a Python environment.
_BUILDS = {"meson-info", "CMakeCache.txt"}
_ENVIRONMENTS = {"pyvenv.cfg", "conda-meta"}
_INSTALLED = {
    *("bin", "envs", "include", "lib", "lib64", "pkgs", "share"),
    *("Include", "Lib", "Scripts"),  # on Windows
}

# Markdown is only searched here, so that a cached check still needs no parser.
_TITLE = regex(rb"(?m)^\W*# +([^\s:]+):")
_TEST = regex(rb"(?m)^## +(\w+):|\[`?(\w+)`?\]\([^()\s]+\.md")
# The id of a case file, at the start of a line or as the first key in braces.
_ID = regex(rb"""(?m)(?:^|\A\s*\{\s*)["']?id["']? *:\s*("[^"]*"|.*)""")


class Folder:
    """A directory of the suite with the names of its files: a unit of work that needs no other."""

    def __init__(self, path: Path, reference: str, names: frozenset[str]) -> None:
        self.path = path
        self.reference = reference  # the path from the root, empty for the root itself
        self.names = names

    def read(self, name: str) -> bytes:
        return read_bytes(f"{self.path}/{name}")

    def reference_of(self, name: str) -> str:
        return f"{self.reference}/{name}" if self.reference else name

    def ending(self, *suffixes: str) -> list[str]:
        return sorted([name for name in self.names if name.endswith(suffixes)])

    def markdown_files(self) -> list[str]:
        return self.ending(".md", ".MD", ".Md", ".markdown")

    def yaml_files(self) -> list[str]:
        return self.ending(*YAML_SUFFIXES)

    def case_files(self) -> list[str]:
        """The YAML files that are case files by their contents, whatever their names."""
        if self.reference.partition("/")[0] == PROJECTS and "package.md" not in self.names:
            return []
        return [n for n in self.yaml_files() if n != SHARED_STEPS and self._may_be_case(n)]

    def describes_tests(self) -> bool:
        return "package.md" in self.names or bool(self.case_files())

    def _may_be_case(self, name: str) -> bool:
        try:
            data = self.read(name)
        except Refusal as refusal:  # too large is some other data; unreadable must be reported
            return refusal.findings[0].rule != "limit" and (self.path / name).is_file()
        return is_case_file(data) and not is_setup(name, data)


class _Visit(NamedTuple):
    """A directory that the walk has yet to enter."""

    path: Path
    reference: str
    real_path: Path
    in_build: bool


def walk(root: Path) -> list[Folder]:
    """Find every directory that may hold tests, parents first and in sorted order."""
    sources, built = list[Folder](), list[Folder]()
    seen: set[Path] = set()
    pending = deque([_Visit(root, "", root.resolve(), in_build=False)])
    while pending:
        visit = pending.pop()
        if visit.real_path in seen:
            continue
        if visit.in_build and not os.access(visit.path, os.R_OK | os.X_OK):
            continue
        seen.add(visit.real_path)
        files, inner = map(_not_hidden, entries(visit.path))
        folder = Folder(visit.path, visit.reference, files)
        in_build = visit.in_build or _is_build(folder, inner)
        if in_build:
            built.append(folder)
        else:
            sources.append(folder)
        for name in sorted(inner - _installed_in(folder, inner)):
            path, reference = folder.path / name, folder.reference_of(name)
            if not path.is_symlink():
                pending.append(_Visit(path, reference, visit.real_path / name, in_build))
            elif not in_build and not root.is_relative_to(path.resolve()):
                # Links are followed last, so that a directory goes by its own name.
                pending.appendleft(_Visit(path, reference, path.resolve(), in_build))
    found = sources + _originals(built, sources)
    return sorted(found, key=lambda folder: folder.reference.split("/"))


def folder_at(root: Path, path: Path) -> Folder:
    """Give one directory under the root, as the walk would. It need not exist."""
    return Folder(path, "/".join(path.relative_to(root).parts), _not_hidden(entries(path)[0]))


def for_each_folder(work: Callable[[Folder], T], folders: Sequence[Folder]) -> list[T]:
    """Do the work on each directory. The largest begin first, so the processes end together."""
    by_size = sorted(folders, key=lambda folder: -len(folder.names))
    results = for_each(work, by_size, sum(len(folder.names) for folder in folders))
    by_folder = dict(zip(by_size, results, strict=True))
    return [by_folder[folder] for folder in folders]


def _not_hidden(names: set[str]) -> frozenset[str]:
    return frozenset([name for name in names if name[0] != "."])


def _is_marked(folder: Folder, inner: frozenset[str]) -> bool:
    """Whether a build tool or a Python environment has left its mark in a directory."""
    return not (_BUILDS | _ENVIRONMENTS).isdisjoint(folder.names | inner)


def _is_build(folder: Folder, inner: frozenset[str]) -> bool:
    """Whether a directory is the top of a build or an environment, and no source besides."""
    if not folder.reference or not (_is_marked(folder, inner) or folder.reference == "build"):
        return False
    is_package = "package.md" in folder.names and _contents_of(folder).name == folder.path.name
    return not (is_package or "CMakeLists.txt" in folder.names)


def _installed_in(folder: Folder, inner: frozenset[str]) -> set[str]:
    """Name the directories in which Python keeps other people's files."""
    names = {"__pycache__"}
    if not _ENVIRONMENTS.isdisjoint(folder.names | inner):
        names.update(n for n in inner & _INSTALLED if not exists(folder.path / n / "package.md"))
    return names


class _Contents(NamedTuple):
    """Enough of a directory to recognise a copy of it."""

    name: str  # of its package; empty where there is no markdown
    tests: set[str]  # their names, or with no markdown their files, each case file with its id

    def is_copy_of(self, tests: set[str]) -> bool:
        """Whether it is a copy of a directory that has the same name, and these tests."""
        # A copy may be out of date, so one test in common will do for packages of one name.
        return self.tests <= tests or bool(self.name and self.tests & tests)


def _contents_of(folder: Folder) -> _Contents:
    with suppress(Refusal):
        if "package.md" not in folder.names:
            return _Contents("", {_with_id(folder, name) for name in _test_files(folder)})
        text = folder.read("package.md")
        title = _TITLE.search(text)
        name = os.fsdecode(title[1]) if title else folder.path.name
        tests = {(heading or link).decode() for heading, link in _TEST.findall(text)}
        return _Contents(name.replace("\\_", "_"), tests)
    return _Contents(folder.path.name, set())


def _test_files(folder: Folder) -> list[str]:
    """Name the files that may be tests, in a directory with no markdown."""
    files = [name for name in folder.case_files() if b"variants" in folder.read(name)]
    return files + folder.ending(".c") if "package.xml" in folder.names else files


def _with_id(folder: Folder, name: str) -> str:
    """Add what tells a case file from others of its name: its id, or else its whole text."""
    if not name.endswith(YAML_SUFFIXES):
        return name
    data = folder.read(name)
    found = _ID.search(data)
    return f"{name} {(found[1].strip() if found else data)!r}"


def _is_exact_copy(folder: Folder, source: Folder) -> bool:
    with suppress(Refusal):
        names = _test_files(folder)
        return all(n in source.names and folder.read(n) == source.read(n) for n in names)
    return False


def _may_be_written_by_hand(folder: Folder) -> bool:
    """Whether only its name says that a directory is a build."""
    if folder.reference != "build":
        return False
    _, inner = entries(folder.path)
    return not _is_marked(folder, frozenset(inner))


def _originals(built: list[Folder], sources: list[Folder]) -> list[Folder]:
    """Pick the directories in builds that have tests, and are no copy of a source."""
    # Of two alike, the original is taken to be the one nearer the root.
    nearest_first = sorted(built, key=lambda folder: len(folder.path.parts))
    contents = {folder: _contents_of(folder) for folder in nearest_first}
    candidates = {folder: own for folder, own in contents.items() if own.name or own.tests}
    if not candidates:
        return []
    known: dict[str, list[set[str]]] = {}  # by a name, the tests of each directory that has it
    for source in map(_contents_of, sources):
        known.setdefault(source.name, []).append(source.tests)
    originals = []
    for folder, own in candidates.items():
        namesakes = known.setdefault(own.name, [])
        is_copy = any(map(own.is_copy_of, namesakes))
        if is_copy and not own.name and _may_be_written_by_hand(folder):
            is_copy = any(_is_exact_copy(folder, source) for source in sources)
        if not is_copy:
            namesakes.append(own.tests)
            originals.append(folder)
    return originals
