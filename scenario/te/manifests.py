"""What TE's own files, package.xml and meson.build, say of the packages of a suite."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from scenario.core.files import exists, read_bytes
from scenario.core.findings import Refusal
from scenario.core.patterns import regex
from scenario.te.meson import MESON_BUILD, MesonBuild

if TYPE_CHECKING:
    from scenario.te.package_xml import PackageXml, ScriptRun

PACKAGE_XML = "package.xml"

_COMMENTED_OUT = {
    PACKAGE_XML: (rb"(?s)<!--.*?(?:-->|\Z)", rb"""<script\s+name=["'](\w+)"""),
    MESON_BUILD: (rb"(?m)^\s*#.*", rb"'(\w+)'"),
}
_SERVICE = regex(rb"<(?:prologue|epilogue|keepalive|exception)\b")
_SCRIPT_ELSEWHERE = regex(rb"""<script\b[^<>]*?\bname\s*=\s*["'][^"'<>/]*/""")


class PackageFiles(Protocol):
    """The files of a package."""

    path: Path
    names: frozenset[str]

    def read(self, name: str) -> bytes: ...
    def ending(self, *suffixes: str) -> list[str]: ...
    def reference_of(self, name: str) -> str: ...


def meson_build_of(folder: PackageFiles) -> MesonBuild | None:
    if MESON_BUILD not in folder.names:
        return None
    return MesonBuild(folder.read(MESON_BUILD), folder.path / MESON_BUILD)


def xml_files_of(folder: PackageFiles) -> list["PackageXml"]:
    """Read package.xml, if there is one, and then the files beside it that it leads to."""
    if PACKAGE_XML not in folder.names:
        return []
    files = [_parsed(folder.path / PACKAGE_XML)]
    others = [name for name in folder.ending(".xml") if name != PACKAGE_XML]
    searched = 0
    while searched < len(files):
        data = files[searched].data
        for name in [name for name in others if name.encode(errors="replace") in data]:
            others.remove(name)
            with suppress(Refusal):
                files.append(_parsed(folder.path / name))
        searched += 1
    return files


def summary(folder: PackageFiles) -> str:
    """Give the package's description, or nothing if that cannot be read."""
    with suppress(Refusal):
        return next((xml.summary for xml in xml_files_of(folder)), "")
    return ""


def services(folders: Iterable[PackageFiles]) -> set[str]:
    """Give the references of the prologues, epilogues and other handlers of some packages."""
    return {reference for reference, run in _runs(folders, _SERVICE) if run.is_service}


def run_from_elsewhere(folders: Iterable[PackageFiles]) -> set[str]:
    """Give the references of the tests that another package runs, as `../name` or `sub/name`."""
    runs = _runs(folders, _SCRIPT_ELSEWHERE)
    return {reference for reference, run in runs if "/" in posixpath.normpath(run.script)}


def switched_off(directory: Path) -> set[str]:
    """Name the tests whose entry in a package's package.xml or meson.build is commented out."""
    names: set[bytes] = set()
    for file, (comment, entry) in _COMMENTED_OUT.items():
        with suppress(Refusal):
            comments = re.findall(comment, read_bytes(directory / file))
            names.update(re.findall(entry, b" ".join(comments)))
    return {name.decode() for name in names}


def variables_of(xml: "PackageXml") -> set[str]:
    """Name the variables that a run in a package's own session can refer to."""
    # What other runs refer to exists, though perhaps in a file that is included from elsewhere.
    names = xml.variables_around() | xml.references
    inner = xml.path.absolute().parent
    while inner.name and exists(inner.parent / PACKAGE_XML):
        with suppress(Refusal):
            names.update(_parsed(inner.parent / PACKAGE_XML).variables_around(inner.name))
        inner = inner.parent
    return names


def _runs(
    folders: Iterable[PackageFiles], sign: re.Pattern[bytes]
) -> Iterator[tuple[str, "ScriptRun"]]:
    """Give each run of some packages, with the reference of its script.

    A package is parsed only if the `sign` is found in one of its XML files.
    """
    for folder in folders:
        if PACKAGE_XML not in folder.names:
            continue
        with suppress(Refusal):
            if any(sign.search(folder.read(name)) for name in folder.ending(".xml")):
                for xml in xml_files_of(folder):
                    for run in xml.runs:
                        yield posixpath.normpath(folder.reference_of(run.script)), run


def _parsed(path: Path) -> "PackageXml":
    return _tree_of(read_bytes(path), path)


@lru_cache(maxsize=16)  # a check reads a package's runs twice: of its own tests, and of others
def _tree_of(data: bytes, path: Path) -> "PackageXml":
    from scenario.te.package_xml import PackageXml  # a suite with no C needs no XML parser

    return PackageXml(data, path)
