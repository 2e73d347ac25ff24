"""The directories of a suite. Each is a unit of work that needs no other."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from scenario.core.files import entries, read_bytes
from scenario.core.findings import Refusal
from scenario.core.workers import for_each
from scenario.languages.setups import is_setup
from scenario.languages.yaml.sniff import (
    PROJECTS,
    SHARED_STEPS,
    YAML_SUFFIXES,
    is_case_file,
)
from scenario.suite.builds import is_build, originals, software_in

T = TypeVar("T")


class Folder:
    """A directory of the suite, and the names of its files."""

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
            return is_case_file(data := self.read(name)) and not is_setup(name, data)
        except Refusal as refusal:  # too large is some other data; unreadable must be reported
            return refusal.findings[0].rule != "limit" and (self.path / name).is_file()


def walk(root: Path) -> list[Folder]:
    """Find every directory that may hold tests, parents first and in sorted order."""
    sources, built = list[Folder](), list[Folder]()
    seen: set[Path] = set()
    # A directory, its reference, its real path, and whether it lies in a build.
    pending = deque([(root, "", root.resolve(), False)])
    while pending:
        path, reference, real, in_build = pending.pop()
        if real in seen or (in_build and not os.access(path, os.R_OK | os.X_OK)):
            continue
        seen.add(real)
        files, inner = ({name for name in names if name[0] != "."} for names in entries(path))
        folder = Folder(path, reference, frozenset(files))
        in_build = in_build or is_build(folder, inner)
        (built if in_build else sources).append(folder)
        for name in sorted(inner - software_in(folder, inner)):
            place = path / name, folder.reference_of(name)
            if not place[0].is_symlink():
                pending.append((*place, real / name, in_build))
            elif not (in_build or root.is_relative_to(target := place[0].resolve())):
                pending.appendleft((*place, target, in_build))  # a directory's own name comes first
    found = sources + originals(built, sources)
    return sorted(found, key=lambda folder: folder.reference.split("/"))


def for_each_folder(work: Callable[[Folder], T], folders: Sequence[Folder]) -> list[T]:
    """Do the work on each directory. The largest begin first, so the processes end together."""
    by_size = sorted(folders, key=lambda folder: -len(folder.names))
    results = for_each(work, by_size, sum(len(folder.names) for folder in folders))
    by_folder = dict(zip(by_size, results, strict=True))
    return [by_folder[folder] for folder in folders]
