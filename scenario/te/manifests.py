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
    from scenario.te.package_xml import PackageXml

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
    for file in files:  # which grows meanwhile
        for name in [name for name in others if name.encode(errors="replace") in file.data]:
            others.remove(name)
            with suppress(Refusal):
                files.append(_parsed(folder.path / name))
    return files


def summary(folder: PackageFiles) -> str:
    """Give the package's description, or nothing if that cannot be read."""
    with suppress(Refusal):
        return next((xml.summary for xml in xml_files_of(folder)), "")
    return ""


def services(folders: Iterable[PackageFiles]) -> set[str]:
    """Give the references of the prologues, epilogues and other handlers of some packages."""
    return {reference for reference, _, service in _scripts(folders, _SERVICE) if service}


def run_from_elsewhere(folders: Iterable[PackageFiles]) -> set[str]:
    """Give the references of the tests that another package runs, as `../name` or `sub/name`."""
    scripts = _scripts(folders, _SCRIPT_ELSEWHERE)
    return {reference for reference, name, _ in scripts if "/" in posixpath.normpath(name)}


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
    while inner.name and exists(path := inner.parent / PACKAGE_XML):
        with suppress(Refusal):
            names.update(_parsed(path).variables_around(inner.name))
        inner = inner.parent
    return names


def _scripts(
    folders: Iterable[PackageFiles], sign: re.Pattern[bytes]
) -> Iterator[tuple[str, str, bool]]:
    """Give each script's reference, its name and whether it is a service.

    A package is parsed only if one of its XML files shows the sign.
    """
    for folder in folders:
        with suppress(Refusal):
            names = folder.ending(".xml") if PACKAGE_XML in folder.names else ()
            if any(sign.search(folder.read(name)) for name in names):
                for run in (run for xml in xml_files_of(folder) for run in xml.runs):
                    reference = posixpath.normpath(folder.reference_of(run.script))
                    yield reference, run.script, run.is_service


def _parsed(path: Path) -> "PackageXml":
    return _tree_of(read_bytes(path), path)


@lru_cache(maxsize=16)  # a check asks a package for its own tests, and then for its guests
def _tree_of(data: bytes, path: Path) -> "PackageXml":
    from scenario.te.package_xml import PackageXml  # a suite with no C needs no XML parser

    return PackageXml(data, path)
