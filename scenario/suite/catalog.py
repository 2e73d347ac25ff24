"""The tests of one directory, each with the files that implement it."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from scenario.core.files import read_bytes
from scenario.core.findings import Finding, Refusal, suggestion
from scenario.languages import NAME_BY_SUFFIX, RUNNABLE
from scenario.languages.file_kinds import sharing_folders
from scenario.spec.labels import fault_in_requirements, is_ambiguous, target_names
from scenario.spec.model import Label, Spec
from scenario.suite.cache import Cache
from scenario.suite.folders import Folder, folder_at
from scenario.suite.root import Suite
from scenario.suite.test import Test


class Catalog(NamedTuple):
    """Some tests, and what is wrong in their descriptions."""

    tests: list[Test]  # in document order, then the case files that stand alone
    findings: list[Finding]


class _Descriptions(NamedTuple):
    """What describes the tests of a directory, as the cache keeps it."""

    specs: dict[str, Spec]  # by name
    group: str  # the package's, for doxygen
    case_files: list[str]
    findings: list[Finding]
    targets: Label | None = None  # the package's


def catalog_of(suite: Suite, folder: Folder, cache: Cache | None = None) -> Catalog:
    """Read a directory's tests. Its markdown is cached alone, so an edit of code parses none."""
    described = _described(folder, cache)
    tests = [*_with_markdown(suite, folder, described), *_standing_alone(suite, folder, described)]
    findings = [*described.findings, *(fault for test in tests for fault in _faults_of(test))]
    if described.targets and (fault := _fault_in(suite, described.targets)):
        path = folder.path / "package.md"
        findings.append(Finding("case-file", fault, path, described.targets.line))
    if errors := errors_by_test(suite, findings):
        for test in tests:
            test.faults = [*errors.get(test.reference, ()), *errors.get(test.directory, ())]
    return Catalog(tests, findings)


def package_targets(suite: Suite, directory: Path, cache: Cache | None = None) -> tuple[str, ...]:
    """Give the targets that a directory's package names, or else the nearest one above it."""
    for path in sharing_folders(directory, suite.root):
        with suppress(Refusal):  # there is no package.md, or it has its finding
            may_name_some = b"targets" in read_bytes(path / "package.md").lower()
            if may_name_some and (label := _described(folder_at(suite.root, path), cache).targets):
                return target_names(label.items)
    return ()


def errors_by_test(suite: Suite, findings: list[Finding]) -> dict[str | Path, list[Finding]]:
    """Sort the errors that count by their test's reference, or else by their directory."""
    errors: dict[str | Path, list[Finding]] = {}
    for finding in findings:
        if finding.severity == "error" and finding.rule not in suite.settings.ignore:
            errors.setdefault(finding.test or finding.path.parent, []).append(finding)
    return errors


def _described(folder: Folder, cache: Cache | None) -> _Descriptions:
    if cache and folder.markdown_files():
        return cache.remembered(folder, _Descriptions, lambda _: _descriptions_in(folder))
    return _descriptions_in(folder)


def _descriptions_in(folder: Folder) -> _Descriptions:
    if not folder.markdown_files():
        return _Descriptions({}, "", folder.case_files(), [])
    from scenario.suite.package import Package  # a suite of case files needs no markdown parser

    package = Package(folder)
    findings = [
        finding._replace(test=folder.reference_of(finding.test)) if finding.test else finding
        for finding in package.findings
    ]
    page = package.pages.get("package.md")
    targets = page.targets if page else None
    return _Descriptions(package.specs, package.group, folder.case_files(), findings, targets)


def _with_markdown(suite: Suite, folder: Folder, described: _Descriptions) -> Iterator[Test]:
    for name, spec in described.specs.items():
        candidates = (name + suffix for suffix in NAME_BY_SUFFIX)
        files = tuple(folder.path / file for file in candidates if file in folder.names)
        group = spec.group or described.group
        yield Test(suite, folder.reference_of(name), folder.path, spec, files, group)


def _standing_alone(suite: Suite, folder: Folder, described: _Descriptions) -> Iterator[Test]:
    files_by_name: dict[str, list[Path]] = {}
    for file in described.case_files:
        name = file.rpartition(".")[0]
        if name not in described.specs:
            files_by_name.setdefault(name, []).append(folder.path / file)
    for name, files in files_by_name.items():
        yield Test(suite, folder.reference_of(name), folder.path, None, tuple(files))


def _faults_of(test: Test) -> Iterator[Finding]:
    """Report what would leave `run` in doubt: two files to choose from, or an unclear field."""
    runnable = [path for path in test.files if path.suffix in RUNNABLE]
    if len(runnable) > 1:
        message = f"{runnable[0].name} implements {test.name} as well; keep one of the two"
        yield Finding("implementation-conflict", message, runnable[1], test=test.reference)
    if runnable and test.spec:
        for message, line in _unclear_fields(test.spec):
            yield Finding("case-file", message, test.spec.path, line, test=test.reference)
    if test.spec:
        for label in test.spec.labels:
            if fault := _fault_in(test.suite, label):
                yield Finding("case-file", fault, test.spec.path, label.line, test=test.reference)


def _fault_in(suite: Suite, label: Label) -> str:
    """Say what is wrong with a field that coverage reads, in whichever language."""
    if label.name == "targets":
        from scenario.steps.targets import fault_in_targets

        return fault_in_targets(target_names(label.items), suite.settings.protocols)
    return fault_in_requirements(label.items) if label.name == "requirements" else ""


def _unclear_fields(spec: Spec) -> Iterator[tuple[str, int]]:
    """Give a message and a line for each field that does not tell `run` whether to run a test."""
    for label in spec.labels:
        if label.name == "suites" and is_ambiguous(",".join(label.items)):
            message = "put commas between suites, or `backticks` around one name with spaces"
            yield message, label.line
    if status := spec.label("status").lower():
        from scenario.steps.model import STATUSES

        if status not in STATUSES:
            line = next(label.line for label in spec.labels if label.name == "status")
            yield f"there is no status {status}{suggestion(status, STATUSES)}", line
