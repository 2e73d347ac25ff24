"""Moving a C test's entries in TE's files, meson.build and package.xml."""

import os
import posixpath
from collections.abc import Iterable, Iterator
from pathlib import Path

from scenario.authoring.changes import Draft
from scenario.core.files import exists
from scenario.core.findings import Finding, Refusal
from scenario.te import xml_editing
from scenario.te.manifests import PACKAGE_XML
from scenario.te.meson import MESON_BUILD, MesonBuild
from scenario.te.package_xml import PackageXml
from scenario.te.session_scope import SessionInFile, declared, referred_to, surroundings


def move_build_entry(draft: Draft, old: Path, new: Path) -> None:
    """Move a test's entry in meson.build. `old` and `new` are its paths with no suffix."""
    source, target = old.parent / MESON_BUILD, new.parent / MESON_BUILD
    if not exists(source):
        return
    build = MesonBuild(draft.read(source), source)
    if old.name in build.tests and source == target:
        draft.write(source, build.renamed(old.name, new.name))
    elif old.name in build.tests:
        draft.write(source, build.without(old.name))
        other = MesonBuild(_needed(draft, target), target)
        if new.name not in other.tests:
            other = MesonBuild(other.with_tests([new.name]), target)
            draft.write(target, other.with_remark(new.name, build.remark_on(old.name)))
        if build.is_conditional(old.name):
            message = f"the condition under which {old.name} was built stays here"
            draft.warn(message, source, build.line_at(build.tests[old.name]))
    rest = MesonBuild(draft.read(source), source)
    for spelling in (f"'{old.name}'", f"'{old.name}.c'"):
        offset = rest.data.find(spelling.encode())
        if offset >= 0:
            message = f"{spelling} is outside the list `tests`; change it by hand"
            draft.warn(message, source, rest.line_at(offset))


def move_runs(draft: Draft, files: list[Path], old: Path, new: Path) -> None:
    """Move the runs in the test's own package, and point those of other packages at it."""
    for xml in _files_running(draft, files, old.name):
        home = xml.path.parent
        if home == old.parent and home != new.parent and xml.runs_of_only(old.name):
            xml = _moved_out(draft, xml, old, new)
        for script in {run.script for run in xml.runs}:
            if _resolved(home, script) == old:
                data = xml_editing.renamed(xml, script, _script(new, home))
                xml = PackageXml(data, xml.path)
        draft.write(xml.path, xml.data)


def _moved_out(draft: Draft, xml: PackageXml, old: Path, new: Path) -> PackageXml:
    """Put a test's runs into its new package. Gives the file that they have left."""
    path = new.parent / PACKAGE_XML
    rest, entries = xml_editing.cut(xml, old.name)
    entries = [_repointed(entry, xml.path, old, new) for entry in entries]
    target = PackageXml(_needed(draft, path), path)
    draft.write(path, xml_editing.with_runs(target, entries, xml_editing.indentation_of(xml)))
    _warn_of_lost_context(draft, xml, entries, old, new)
    return PackageXml(rest, xml.path)


def _warn_of_lost_context(
    draft: Draft, xml: PackageXml, entries: list[bytes], old: Path, new: Path
) -> None:
    """Warn of what a test's runs took from the sessions that they leave."""
    left_folders = [folder for folder in old.parents if folder not in new.parents]
    left = [(session, path) for session, path in _sessions(draft, left_folders) if path != xml.path]
    there = declared(_sessions(draft, new.parents))
    lines: dict[str, int] = {}  # of the first run that needs each thing
    for run, copy in zip(xml_editing.carried(xml, old.name), entries, strict=True):
        around = [*((up, xml.path) for up in xml.above(run)), *left]
        here = declared(around)
        needed = [what for what in referred_to(PackageXml(copy, xml.path).top) if what in here]
        for what in (*needed, *surroundings(run, [up for up, _ in around])):
            lines.setdefault(what, xml.line_of(run))
    for what, line in lines.items():
        message = f"the {what} stays with the old session of {old.name}"
        instead = "; it now gets another of that name" if what in there else ""
        draft.warn(message + instead, xml.path, line)


def _sessions(draft: Draft, directories: Iterable[Path]) -> list[SessionInFile]:
    """The sessions of the packages in some directories, the nearest first."""
    sessions = []
    for directory in directories:
        path = directory / PACKAGE_XML
        session = PackageXml(draft.read(path), path).session if exists(path) else None
        if session is not None:
            sessions.append((session, path))
    return sessions


def _files_running(draft: Draft, files: list[Path], name: str) -> Iterator[PackageXml]:
    """The XML files that may run a test of this name."""
    for path in files:
        if path.suffix != ".xml":
            continue
        try:
            data = draft.read(path)
        except Refusal:  # too large to be a package's
            continue
        if name.encode() in data and b"<script" in data:
            yield PackageXml(data, path)


def _repointed(entry: bytes, path: Path, old: Path, new: Path) -> bytes:
    """An entry whose scripts, such as a prologue of its own, are named from the new package."""
    xml = PackageXml(entry, path)
    others = (run.script for run in xml.runs if run.script != old.name)
    places = {script: _resolved(old.parent, script) for script in others}
    places[old.name] = new  # last, since its new name may be the old one of another
    for script, place in places.items():
        xml = PackageXml(xml_editing.renamed(xml, script, _script(place, new.parent)), path)
    return xml.data


def _resolved(home: Path, script: str) -> Path:
    return Path(os.path.normpath(home / script))


def _script(test: Path, home: Path) -> str:
    """The name by which the package in `home` runs a test."""
    return posixpath.relpath(test.as_posix(), home.as_posix())


def _needed(draft: Draft, path: Path) -> bytes:
    """Read one of TE's files that the new package must have."""
    if not exists(path):
        message = f"there is no {path.name} here, so TE would lose the test; write one first"
        raise Refusal(Finding("move", message, path))
    return draft.read(path)
