"""Adding C tests, and their packages if those are new, to meson.build and package.xml."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from scenario.authoring.changes import Change
from scenario.core.files import exists
from scenario.core.findings import Finding, Refusal
from scenario.core.templating import render
from scenario.spec.model import Spec
from scenario.suite.folders import Folder, folder_at
from scenario.suite.package import Package
from scenario.suite.root import Suite
from scenario.te import manifests
from scenario.te.manifests import PACKAGE_XML
from scenario.te.meson import MESON_BUILD

_PACKAGE_NAME = re.compile(r"[\w.-]+", re.ASCII)
_Registration = Callable[[], Iterator[Change | Finding]]


def registrations(
    suite: Suite, directory: Path, specs: list[Spec], author: str
) -> Iterator[Change | Finding]:
    """Plan each change that some tests need to be built and run, or say why it cannot be made.

    Each change must be written before the next is asked for. A package is made before its parent
    names it, so TE can build and run the suite after any of them.
    """
    folder = partial(folder_at, suite.root)
    top = manifests.top_package(directory, suite.root) or directory
    chain = (directory, *directory.parents)
    below_top = [up for up in chain if up.is_relative_to(suite.root) and top in up.parents]
    for path in below_top:
        if not _PACKAGE_NAME.fullmatch(path.name):
            message = "a package of TE's needs a name of a-z, A-Z, 0-9, _, . and -"
            yield Finding("register", message, path / PACKAGE_XML)
            return
    edits: list[_Registration] = [
        partial(_new_files, suite, path, top, author) for path in below_top
    ]
    for path in below_top:
        edits += (partial(_enter_in_build, path), partial(_enter_in_package, path))
    edits.append(lambda: _add_to_meson_build(folder(directory), specs))
    edits.append(lambda: _add_to_package_xml(folder(directory), specs, suite.settings.templates))
    for edit in edits:
        try:
            yield from edit()
        except Refusal as refusal:
            yield from refusal.findings


def _new_files(suite: Suite, directory: Path, top: Path, author: str) -> Iterator[Change]:
    """Write those of a package's two files that it lacks, with no tests in them yet."""
    folder, settings = folder_at(suite.root, directory), suite.settings
    texts = {}
    if PACKAGE_XML not in folder.names:
        page = Package(folder).pages.get("package.md")
        address = re.search(r"[^\s<>]+@[^\s<>]+", author)
        texts[PACKAGE_XML] = render(
            "package.xml.j2",
            settings.templates,
            summary=(page and page.title.partition(": ")[2]) or directory.name,
            mailto=address[0] if address else manifests.author_of(top) or author,
            licence=settings.licence,
        )
    if MESON_BUILD not in folder.names and (build := manifests.meson_build_in(top)):
        texts[MESON_BUILD] = render(
            "meson.build.j2",
            settings.templates,
            install_dir=f"{build.install_dir}/{directory.relative_to(top).as_posix()}",
            has_tests_info=b"te_tests_info_sh" in build.data,
            licence=settings.licence,
        )
    for name, text in texts.items():
        yield Change(directory / name, None, text.encode(errors="replace"))


def _enter_in_build(package: Path) -> Iterator[Change]:
    name, parent = package.name, manifests.meson_build_in(package.parent)
    is_wanted = exists(package / MESON_BUILD) and name not in manifests.switched_off(package.parent)
    if parent and is_wanted and not parent.builds_in(name):
        yield Change(parent.path, parent.data, parent.with_package(name))


def _enter_in_package(package: Path) -> Iterator[Change]:
    from scenario.te.xml_editing import Indentation, with_runs  # loads an XML parser

    is_run = any(package in manifests.packages_run_from(up) for up in package.parents)
    if not is_run and package.name not in manifests.switched_off(package.parent):
        xml = manifests.parsed(package.parent / PACKAGE_XML)
        entry = b'\n<run>\n    <package name="%b"/>\n</run>\n' % package.name.encode()
        yield Change(xml.path, xml.data, with_runs(xml, [entry], Indentation()))


def _add_to_meson_build(folder: Folder, specs: list[Spec]) -> Iterator[Change]:
    meson = manifests.meson_build_of(folder)
    if meson is None:
        raise _lacking(folder, MESON_BUILD)
    built = meson.built(name.removesuffix(".c") for name in folder.ending(".c")) or set()
    names = [spec.name for spec in specs if spec.name not in built]
    if names:
        yield Change(meson.path, meson.data, meson.with_tests(names))


def _add_to_package_xml(
    folder: Folder, specs: list[Spec], templates: Path | None
) -> Iterator[Change | Finding]:
    from scenario.te.xml_editing import Indentation, new_run, with_runs  # loads an XML parser

    files = manifests.xml_files_of(folder)
    if not files:
        raise _lacking(folder, PACKAGE_XML)
    scripts = manifests.runs_by_script(files)
    new = [spec for spec in specs if spec.name not in scripts]
    if new:
        xml = files[0]
        variables = manifests.variables_of(xml)
        runs = [new_run(spec, xml, variables, templates) for spec in new]
        texts = [f"\n{run.text}".encode("ascii", "xmlcharrefreplace") for run in runs]
        yield Change(xml.path, xml.data, with_runs(xml, texts, Indentation()))
        yield from (warning for run in runs for warning in run.warnings)


def _lacking(folder: Folder, name: str) -> Refusal:
    message = f"there is no {name} to add the test to, here or above"
    return Refusal(Finding("register", message, folder.path / name))
