"""Adding C tests to a package's meson.build and package.xml."""

import posixpath
from collections.abc import Iterator
from pathlib import Path

from scenario.authoring.changes import Change
from scenario.core.files import entries
from scenario.core.findings import Finding, Refusal
from scenario.spec.model import Spec
from scenario.suite.folders import Folder
from scenario.te import manifests
from scenario.te.meson import MESON_BUILD
from scenario.te.new_run import new_run
from scenario.te.xml_editing import Indentation, with_runs


def registrations(
    directory: Path, specs: list[Spec], templates: Path | None
) -> Iterator[Change | Finding]:
    """Plan the change of each of the two files that lacks some of the tests, or say why not."""
    folder = Folder(directory, "", frozenset(entries(directory)[0]))
    for name in (MESON_BUILD, manifests.PACKAGE_XML):
        try:
            if name not in folder.names:
                message = f"there is no {name} to add the test to"
                yield Finding("register", message, directory / name)
            elif name == MESON_BUILD:
                yield from _built(folder, specs)
            else:
                yield from _run(folder, specs, templates)
        except Refusal as refusal:
            yield from refusal.findings


def _built(folder: Folder, specs: list[Spec]) -> Iterator[Change]:
    meson = manifests.meson_build_of(folder)
    assert meson is not None
    built = meson.built(name[:-2] for name in folder.ending(".c")) or set()
    if names := [spec.name for spec in specs if spec.name not in built]:
        yield Change(meson.path, meson.data, meson.with_tests(names))


def _run(folder: Folder, specs: list[Spec], templates: Path | None) -> Iterator[Change | Finding]:
    xml, *_ = files = manifests.xml_files_of(folder)
    scripts = {posixpath.normpath(run.script) for file in files for run in file.runs}
    if new := [spec for spec in specs if spec.name not in scripts]:
        variables = manifests.variables_of(xml)
        runs = [new_run(spec, xml, variables, templates) for spec in new]
        entries = [f"\n{run.text}".encode("ascii", "xmlcharrefreplace") for run in runs]
        yield Change(xml.path, xml.data, with_runs(xml, entries, Indentation()))
        yield from (warning for run in runs for warning in run.warnings)
