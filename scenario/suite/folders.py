"""The directories of a suite. Each is a unit of work that needs no other."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from scenario.core.files import entries, read_bytes
from scenario.core.findings import Refusal
from scenario.core.workers import for_each
from scenario.languages.yaml.sniff import (
    PROJECTS,
    SHARED_STEPS,
    YAML_SUFFIXES,
    is_case_file,
)

T = TypeVar("T")

_NOT_SOURCES = frozenset({"pyvenv.cfg", "conda-meta", "meson-info", "CMakeCache.txt"})


class Folder:
    """A directory of the suite, and the names of its files."""

    def __init__(self, path: Path, reference: str, names: frozenset[str]) -> None:
        self.path = path
        self.reference = reference  # the path from the root, empty for the root itself
        self.names = names

    def read(self, name: str) -> bytes:
        return read_bytes(f"{self.path}/{name}")

    def afresh(self) -> "Folder":
        return self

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
            return is_case_file(self.read(name))
        except Refusal as refusal:  # too large is some other data; unreadable must be reported
            return refusal.findings[0].rule != "limit" and (self.path / name).is_file()


def walk(root: Path) -> Iterator[Folder]:
    """Every directory that may hold tests, parents first and in sorted order."""
    followed = {root}
    pending = [(root, "")]
    while pending:
        path, reference = pending.pop()
        files, inner = ({name for name in names if name[0] != "."} for names in entries(path))
        if reference and _is_generated(path, reference, files | inner):
            continue
        folder = Folder(path, reference, frozenset(files))
        yield folder
        for name in sorted(inner, reverse=True):
            if not (path / name).is_symlink() or _leads_somewhere_new(path / name, followed):
                pending.append((path / name, folder.reference_of(name)))


def for_each_folder(work: Callable[[Folder], T], folders: Sequence[Folder]) -> list[T]:
    """The largest begin first, so that no process is left alone with one at the end."""
    by_size = sorted(folders, key=lambda folder: -len(folder.names))
    results = for_each(work, by_size, sum(len(folder.names) for folder in folders))
    by_folder = dict(zip(by_size, results, strict=True))
    return [by_folder[folder] for folder in folders]


def _is_generated(path: Path, reference: str, names: Collection[str]) -> bool:
    if not _NOT_SOURCES.isdisjoint(names) or path.name == "__pycache__":
        return True
    if reference != "build":
        return False
    # A package may really be named build. A copy of the root has the root's package.md.
    if "package.md" in names and (path.parent / "package.md").exists():
        return re.search(rb"(?im)^\W*build\b", read_bytes(path / "package.md")) is None
    return "package.md" not in names


def _leads_somewhere_new(link: Path, followed: set[Path]) -> bool:
    target = link.resolve()
    if any(target.is_relative_to(seen) or seen.is_relative_to(target) for seen in followed):
        return False
    followed.add(target)
    return True
