"""A package's tests held against its package.xml and meson.build."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from scenario.core.files import entries
from scenario.core.findings import Finding, Refusal
from scenario.core.position import Position
from scenario.spec.model import Parameter
from scenario.suite.cache import Cache
from scenario.suite.folders import Folder
from scenario.suite.test import Test
from scenario.te import manifests
from scenario.te.manifests import ScriptRuns
from scenario.te.meson import MesonBuild
from scenario.te.values import SpeltOut

_SHOWN = 8  # how many values a message names


def registration_warnings(folder: Folder, tests: list[Test]) -> Iterator[Finding]:
    """Report C tests that the two files lack, tests that only they have, and other values."""
    in_c = [test for test in tests if f"{test.name}.c" in folder.names]
    meson = None
    with suppress(Refusal):
        meson = manifests.meson_build_of(folder)
    if meson:
        yield from _against_meson(folder, meson, in_c)
    try:
        files = manifests.xml_files_of(folder)
    except Refusal as refusal:
        yield manifests.runs_nothing(refusal.findings[0])
        return
    by_script = manifests.runs_by_script(files)
    for test in in_c:
        if files and test.name not in by_script:
            message = f"{test.name} is not in package.xml, so it is never run"
            yield Finding("unregistered", message, files[0].path, 1, "warning", test.reference)
    for test in tests:
        if test.spec and test.name in by_script:
            for parameter in test.spec.parameters:
                if parameter.values:
                    yield from _other_values(test, parameter, by_script[test.name])
    yield from _scripts_with_no_source(folder, by_script, meson)


def tests_run_by(folder: Folder, cache: Cache | None) -> set[str]:
    """Give the references of the tests, and of each package.xml, that it runs from elsewhere."""
    if cache and manifests.PACKAGE_XML in folder.names:
        return cache.remembered(folder, set[str], lambda _: tests_run_by(folder, None))
    outside = (
        folder.reference_of(os.path.relpath(other / manifests.PACKAGE_XML, folder.path))
        for other in manifests.packages_run_from(folder.path)
        if not other.is_relative_to(folder.path)
    )
    return manifests.run_from_elsewhere([folder]) | set(map(posixpath.normpath, outside))


def without_false_alarms(
    findings: list[Finding], run_from_elsewhere: Callable[[], set[str]]
) -> list[Finding]:
    """Withdraw what one package.xml seemed to show of a test that another package runs."""

    def is_doubtful(finding: Finding) -> bool:
        in_xml = finding.rule == "unregistered" and finding.path.name == manifests.PACKAGE_XML
        return bool(finding.test) and (in_xml or finding.rule == "parameter-values")

    if not any(map(is_doubtful, findings)):
        return findings
    tests = run_from_elsewhere()
    return [one for one in findings if not (one.test in tests and is_doubtful(one))]


def _against_meson(folder: Folder, meson: MesonBuild, in_c: list[Test]) -> Iterator[Finding]:
    built = meson.built(name.removesuffix(".c") for name in folder.ending(".c"))
    for test in in_c:
        if built is not None and test.name not in built:
            message = f"{test.name} is not in meson.build, so it is never built"
            yield Finding("unregistered", message, meson.path, 1, "warning", test.reference)
    sources = _sources(folder.names)
    for name, offset in meson.tests.items():
        if name not in sources and re.fullmatch(r"[\w-]+", name):
            message = f"meson.build builds {name}, but there is no {name}.c"
            line, reference = meson.line_at(offset), folder.reference_of(name)
            yield Finding("source-missing", message, meson.path, line, "warning", reference)


def _scripts_with_no_source(
    folder: Folder, by_script: dict[str, ScriptRuns], meson: MesonBuild | None
) -> Iterator[Finding]:
    here = _sources(folder.names) | (meson.programs if meson else set())
    for script, runs in by_script.items():
        xml, run = runs[0]
        if script in here or run.runs_another_program or script.startswith("/") or "$" in script:
            continue
        directory, _, name = script.rpartition("/")
        if not directory or name not in _sources(entries(folder.path / directory)[0]):
            message = f"{xml.path.name} runs {script}, but there is no {script}.c"
            line, reference = xml.line_of(run.element), folder.reference_of(script)
            yield Finding("source-missing", message, xml.path, line, "warning", reference)


def _sources(files: Iterable[str]) -> set[str]:
    """Name the programs that some files may be, or be made into. TE runs scripts too."""
    others = (".md", ".dox", ".h", ".xml", ".orig", ".yaml", ".yml", ".o", "~")
    names = {name for name in files if not name.endswith(others)}
    return names | {name.rpartition(".")[0] for name in names}


def _other_values(test: Test, parameter: Parameter, runs: ScriptRuns) -> Iterator[Finding]:
    """Compare a parameter's listed values with those that its arguments spell out."""
    given = SpeltOut(runs, parameter.name)
    listed = [value.text for value in parameter.values]
    unlisted, unused = given.not_among(listed), given.never_given(listed)
    if not (unlisted or unused):
        return
    place = given.place_of(unlisted)
    differences = []
    if unlisted:
        differences.append(f"{place.path.name} also gives {parameter.name} {_list_of(unlisted)}")
    if unused:
        name = "it" if unlisted else parameter.name
        subject = "" if unlisted else f"{place.path.name} "
        differences.append(f"{subject}never gives {name} {_list_of(unused)}")
    assert test.spec is not None
    here, message = Position(test.spec.path, parameter.line), ", and ".join(differences)
    yield Finding.at(here, "parameter-values", message, "warning", test.reference, place)


def _list_of(texts: list[str]) -> str:
    shown = ", ".join(text if len(text) <= 40 else f"{text[:37]}..." for text in texts[:_SHOWN])
    more = f" and {len(texts) - _SHOWN} more" if len(texts) > _SHOWN else ""
    return f"the value{'s' if texts[1:] else ''} {shown}{more}"
