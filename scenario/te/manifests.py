"""What TE's own files, package.xml and meson.build, say of the packages of a suite."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from scenario.core.files import entries, exists, read_bytes
from scenario.core.findings import Finding, Refusal
from scenario.core.patterns import regex
from scenario.te.meson import MESON_BUILD, MesonBuild

if TYPE_CHECKING:
    from scenario.te.package_xml import PackageXml, ScriptRun

PACKAGE_XML = "package.xml"

ScriptRuns = list[tuple["PackageXml", "ScriptRun"]]  # the uses of one test in one package

_COMMENTED_OUT = {
    PACKAGE_XML: (rb"(?s)<!--.*?(?:-->|\Z)", rb"""<(?:script|package)\s+name=["'](\w+)"""),
    MESON_BUILD: (rb"(?m)^\s*#.*", rb"'(\w+)'"),
}
_COMMENT = regex(_COMMENTED_OUT[PACKAGE_XML][0])
_PACKAGE_OR_PATH = regex(
    rb"""<package\s[^<>]*>|<script\s[^<>]*?\bname\s*=\s*["'][^"'<>]*/[^<>]*>"""
)
_ATTRIBUTE = regex(rb"""(\w+)\s*=\s*["']([^"']*)""")
_SERVICE = regex(rb"<(?:prologue|epilogue|keepalive|exception)\b")
_SCRIPT_ELSEWHERE = regex(rb"""<script\b[^<>]*?\bname\s*=\s*["'][^"'<>/]*/""")


class PackageFiles(Protocol):
    """The files of a package."""

    path: Path
    names: frozenset[str]

    def read(self, name: str) -> bytes: ...
    def ending(self, *suffixes: str) -> list[str]: ...
    def reference_of(self, name: str) -> str: ...


def top_package(directory: Path, root: Path) -> Path | None:
    """Find the outermost package that a directory is in. It may be above the root."""
    top = None
    for folder in (directory, *directory.parents):
        if exists(folder / PACKAGE_XML):
            top = folder
        elif root.is_relative_to(folder):
            break
    return top


def meson_build_of(folder: PackageFiles) -> MesonBuild | None:
    if MESON_BUILD not in folder.names:
        return None
    return MesonBuild(folder.read(MESON_BUILD), folder.path / MESON_BUILD)


def meson_build_in(directory: Path) -> MesonBuild | None:
    """Read a directory's meson.build, if it has one that can be read."""
    with suppress(Refusal):
        return MesonBuild(read_bytes(directory / MESON_BUILD), directory / MESON_BUILD)
    return None


def packages_run_from(directory: Path) -> set[Path]:
    """Find the directories whose package, or one of whose scripts, a package's XML files run.

    They are only searched, since every check asks this.
    """
    names, _ = entries(directory) if exists(directory / PACKAGE_XML) else ((), ())
    found = set()
    for name in (name for name in names if name.endswith(".xml")):
        with suppress(Refusal):
            data = read_bytes(directory / name)
            live = _COMMENT.sub(b"", data) if _PACKAGE_OR_PATH.search(data) else b""
            for tag in _PACKAGE_OR_PATH.findall(live):
                attributes = dict(_ATTRIBUTE.findall(tag))
                file = attributes.get(b"name", b".")
                if tag.startswith(b"<package"):
                    file = attributes.get(b"src", file + b"/" + PACKAGE_XML.encode())
                found.add(Path(os.path.normpath(directory / os.fsdecode(file))).parent)
    return found


def author_of(directory: Path) -> str:
    """Give the address of a package's first author, if it has one."""
    author = parsed(directory / PACKAGE_XML).top.find("package/author")
    return "" if author is None else author.get("mailto", "")


def xml_files_of(folder: PackageFiles) -> list["PackageXml"]:
    """Read package.xml, if there is one, and then the files beside it that it leads to."""
    if PACKAGE_XML not in folder.names:
        return []
    files = [parsed(folder.path / PACKAGE_XML)]
    others = [name for name in folder.ending(".xml") if name != PACKAGE_XML]
    searched = 0
    while searched < len(files):
        data = files[searched].data
        for name in [name for name in others if name.encode(errors="replace") in data]:
            others.remove(name)
            with suppress(Refusal):
                files.append(parsed(folder.path / name))
        searched += 1
    return files


def runs_by_script(files: Iterable["PackageXml"]) -> dict[str, ScriptRuns]:
    """Sort the runs of a package's files by the path of their script."""
    by_script: dict[str, ScriptRuns] = {}
    for xml in files:
        for run in xml.runs:
            by_script.setdefault(posixpath.normpath(run.script), []).append((xml, run))
    return by_script


def runs_in(folder: PackageFiles) -> dict[str, ScriptRuns]:
    """The same for a package, which has none if its files cannot be read."""
    with suppress(Refusal):
        return runs_by_script(xml_files_of(folder))
    return {}


def runs_nothing(fault: Finding) -> Finding:
    """Turn a fault of a package.xml into the warning that the Tester would stop at it."""
    cause, _, advice = fault.message.partition("; ")
    if fault.rule != "unreadable":  # the Tester may be able to read what we cannot
        cause += ", so TE runs no test at all"
    message = "; ".join(filter(None, (cause, advice)))
    return fault._replace(rule="package-xml", message=message, severity="warning")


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
    """Name the tests and packages whose entry in package.xml or meson.build is commented out."""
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
            names.update(parsed(inner.parent / PACKAGE_XML).variables_around(inner.name))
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


def parsed(path: Path) -> "PackageXml":
    return _tree_of(read_bytes(path), path)


@lru_cache(maxsize=16)  # a check reads a package's runs twice: of its own tests, and of others
def _tree_of(data: bytes, path: Path) -> "PackageXml":
    from scenario.te.package_xml import PackageXml  # a suite with no C needs no XML parser

    return PackageXml(data, path)
