"""Moving a C test's entries in TE's files, meson.build and package.xml."""

import os
import posixpath
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from scenario.authoring.move.draft import Draft
from scenario.core.files import exists
from scenario.core.findings import Finding, Refusal
from scenario.te import xml_editing
from scenario.te.manifests import PACKAGE_XML
from scenario.te.meson import MESON_BUILD, MesonBuild
from scenario.te.package_xml import PackageXml
from scenario.te.session_scope import Session, declared, referred_to, surroundings


def move_build_entry(draft: Draft, old: Path, new: Path) -> None:
    """`old` and `new` are the test's paths with no suffix."""
    source, target = old.parent / MESON_BUILD, new.parent / MESON_BUILD
    if not exists(source):
        return
    build = MesonBuild(draft.read(source), source)
    if old.name in build.tests and source == target:
        draft.write(source, build.renamed(old.name, new.name))
    elif old.name in build.tests:
        draft.write(source, build.without(old.name))
        if new.name not in (other := MesonBuild(_needed(draft, target), target)).tests:
            other = MesonBuild(other.with_tests([new.name]), target)
            draft.write(target, other.with_remark(new.name, build.remark_on(old.name)))
        if build.is_conditional(old.name):
            message = f"the condition under which {old.name} was built stays here"
            draft.leave(message, source, build.line_at(build.tests[old.name]))
    rest = MesonBuild(draft.read(source), source)
    for spelling in (f"'{old.name}'", f"'{old.name}.c'"):
        if (offset := rest.data.find(spelling.encode())) >= 0:
            message = f"{spelling} is outside the list `tests`; change it by hand"
            draft.leave(message, source, rest.line_at(offset))


def move_runs(draft: Draft, files: list[Path], old: Path, new: Path) -> None:
    """The runs in the test's own package go with it. Those of other packages are pointed at it."""
    for xml in _naming(draft, files, old.name):
        home = xml.path.parent
        if home == old.parent != new.parent and xml.runs_of_only(old.name):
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
    _name_borrowed(draft, xml, entries, old, new)
    return PackageXml(rest, xml.path)


def _name_borrowed(
    draft: Draft, xml: PackageXml, entries: list[bytes], old: Path, new: Path
) -> None:
    """Name what a test's runs took from the sessions that they leave."""
    reached = _sessions(draft, new.parents)
    left = _sessions(draft, (one for one in old.parents if one not in new.parents))
    left = [session for session in left if session[1] != xml.path]
    there, lines = declared(reached), dict[str, int]()
    for run, copy in zip(xml_editing.carried(xml, old.name), entries, strict=True):
        around = [*((up, xml.path) for up in xml.above(run)), *left]
        here = declared(around)
        needed = [what for what in referred_to(PackageXml(copy, xml.path).top) if what in here]
        draft.undeclared += (what for what in needed if what not in there)
        for what in (*needed, *surroundings(run, [up for up, _ in around])):
            lines.setdefault(what, xml.line_of(run))
    for what, line in lines.items():
        message = f"the {what} stays with the old session of {old.name}"
        instead = "; it now gets another of that name" * (what in there)
        draft.leave(message + instead, xml.path, line)


def _sessions(draft: Draft, directories: Iterable[Path]) -> list[Session]:
    """The sessions of the packages in some directories, the nearest first."""
    paths = (path for directory in directories if exists(path := directory / PACKAGE_XML))
    sessions = ((PackageXml(draft.read(path), path).session, path) for path in paths)
    return [(session, path) for session, path in sessions if session is not None]


def _naming(draft: Draft, files: list[Path], name: str) -> Iterator[PackageXml]:
    for path in (path for path in files if path.suffix == ".xml"):
        data = b""
        with suppress(Refusal):  # too large to be a package's
            data = draft.read(path)
        if name.encode() in data and b"<script" in data:
            yield PackageXml(data, path)


def _repointed(entry: bytes, path: Path, old: Path, new: Path) -> bytes:
    """An entry whose scripts, such as a prologue of its own, are named from the new package."""
    xml = PackageXml(entry, path)
    names = {run.script: _resolved(old.parent, run.script) for run in xml.runs}
    names[old.name] = new
    for script, place in sorted(names.items(), key=lambda name: name[0] == old.name):
        xml = PackageXml(xml_editing.renamed(xml, script, _script(place, new.parent)), path)
    return xml.data


def _resolved(home: Path, script: str) -> Path:
    return Path(os.path.normpath(home / script))


def _script(test: Path, home: Path) -> str:
    return posixpath.relpath(test.as_posix(), home.as_posix())


def _needed(draft: Draft, path: Path) -> bytes:
    if not exists(path):
        message = f"there is no {path.name} here, so TE would lose the test; write one first"
        raise Refusal(Finding("move", message, path))
    return draft.read(path)
