"""`scenario check`: the findings of each directory, and those that take a whole suite to see."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache as memoized
from functools import partial
from pathlib import Path
from typing import NamedTuple

from scenario.checking.folder import FolderFindings, SharedFault, findings_in
from scenario.checking.packages import c_directories, tester_faults, unregistered_packages
from scenario.checking.registration import tests_run_by, without_false_alarms
from scenario.core.files import in_memory
from scenario.core.findings import STRICT_RULES, Finding, Refusal, WrongCall, has_errors
from scenario.core.position import Position
from scenario.languages import NAME_BY_SUFFIX, RUNNABLE, language_of
from scenario.languages.file_kinds import PROJECTS, SHARED_STEPS, YAML_SUFFIXES, setups_of
from scenario.suite.cache import Cache
from scenario.suite.catalog import errors_by_test
from scenario.suite.folders import Folder, for_each_folder, walk
from scenario.suite.root import Suite
from scenario.suite.selection import Pick, picks
from scenario.suite.settings import Settings
from scenario.suite.test import TestSummary


class CheckReport(NamedTuple):
    """What a check found, and the tests that it looked at."""

    findings: list[Finding]
    tests: list[TestSummary]

    @property
    def ok(self) -> bool:
        return not has_errors(self.findings)


class SuiteFindings(NamedTuple):
    """The tests of several directories and their findings, before the settings are applied."""

    tests: list[TestSummary]
    faults: list[Finding]  # of the descriptions
    findings: list[Finding]  # of the implementations
    shared: list[SharedFault]


def check(
    suite: Suite,
    references: Sequence[str] = (),
    strict: bool = False,
    use_cache: bool = True,
    documents: Mapping[Path, str] = {},
) -> CheckReport:
    """Compare implementations with their markdown. `documents` stand in for the files on disk."""
    with in_memory({path: text.encode(errors="replace") for path, text in documents.items()}):
        cache = Cache(suite) if use_cache else None
        chosen = picks(suite, references, cache, undescribed=strict)
        found = gather(suite, chosen, cache)
        if strict and (found.tests or found.faults or references):
            found.findings.extend(_undescribed(suite, chosen, found.tests, found.faults))
        run_from_elsewhere = memoized(partial(tests_run_from_elsewhere, suite, cache))
        directories = c_directories(suite.root, found.tests)
        if strict or "package-xml" in suite.settings.errors:
            faults = tester_faults(suite, cache, directories)
            found.findings.extend([fault for fault in faults if fault not in found.findings])
        found.findings.extend(unregistered_packages(suite.root, directories, run_from_elsewhere))
        report = report_of(suite, found, run_from_elsewhere, strict)
    if report.ok and not report.tests:
        raise nothing_described(suite, "check", report.findings)
    return report


def gather(suite: Suite, chosen: Sequence[Pick], cache: Cache | None) -> SuiteFindings:
    """Get the findings of the chosen directories, in several processes if that pays."""
    found = for_each_folder(partial(findings_in, suite, cache), [pick.folder for pick in chosen])
    return combined(zip(chosen, found, strict=True))


def combined(folders: Iterable[tuple[Pick, FolderFindings]]) -> SuiteFindings:
    """Put together what each pick wants of its directory's findings."""
    whole = SuiteFindings([], [], [], [])
    for pick, folder in folders:
        for test in folder.tests:
            if pick.whole or pick.wants(test.summary.reference):
                whole.tests.append(test.summary)
                whole.findings.extend(test.findings)
        whole.faults.extend(fault for fault in folder.faults if pick.wants(fault.test))
        whole.findings.extend(warning for warning in folder.warnings if pick.wants(warning.test))
        whole.shared.extend(folder.shared)
    return whole


def report_of(
    suite: Suite,
    found: SuiteFindings,
    run_from_elsewhere: Callable[[], set[str]],
    strict: bool = False,
) -> CheckReport:
    """Add what takes the whole suite to see, and apply the settings."""
    findings = [
        *found.faults,
        *without_false_alarms(found.findings, run_from_elsewhere),
        *_shared_faults(suite.root, found),
        *_repeated_ids(suite, found.tests),
    ]
    findings = with_settings(suite.settings, findings, strict)
    return CheckReport(sorted(findings, key=lambda one: (one.path, one.line)), found.tests)


def with_settings(
    settings: Settings, findings: list[Finding], strict: bool = False
) -> list[Finding]:
    """Drop the findings that are to be ignored, and make errors of those that are to be."""
    errors = {*settings.errors, *STRICT_RULES} if strict else settings.errors
    return [
        finding._replace(severity="error") if finding.rule in errors else finding
        for finding in findings
        if finding.rule not in settings.ignore
    ]


def described_at(suite: Suite, test: TestSummary) -> Position:
    """Give the heading of a test, or the top of a case file that stands alone."""
    directory = (suite.root / test.reference).parent
    return Position(directory / test.described_at.path, test.described_at.line)


def nothing_described(suite: Suite, verb: str, warnings: list[Finding]) -> WrongCall:
    """Make the error for a verb that has found no test."""
    cause = "write a package.md, or describe existing C tests with `scenario import`"
    if warnings:
        cause = f"{warnings[0].path}:{warnings[0].line}: {warnings[0].message}"
    return WrongCall(f"nothing to {verb}: no test is described under {suite.root}; {cause}")


def tests_run_from_elsewhere(suite: Suite, cache: Cache | None) -> set[str]:
    """Find the tests that another package runs. That takes a walk of the whole suite."""
    return {reference for folder in walk(suite.root) for reference in tests_run_by(folder, cache)}


def _undescribed(
    suite: Suite, chosen: Sequence[Pick], tests: list[TestSummary], faults: list[Finding]
) -> Iterator[Finding]:
    """Report each chosen file that is a test, and that is neither described nor exempt."""
    from scenario.te.manifests import services

    # By file, since a case file that stands alone describes no other file of its name.
    described = {(test.reference, name) for test in tests for name in test.files}
    # Markdown with an error may be meant for the file, and that error already fails the check.
    passed_over = {*errors_by_test(suite, faults), *services(walk(suite.root))}
    for pick in chosen:
        folder = pick.folder
        # A case file needs no markdown.
        for name in folder.ending(*NAME_BY_SUFFIX.keys() - YAML_SUFFIXES):
            reference = folder.reference_of(name.rpartition(".")[0])
            if (reference, name) in described or reference in passed_over:
                continue
            if not pick.wants(reference) or is_exempt(suite, folder, name):
                continue
            path = folder.path / name
            try:
                line = language_of(path.suffix).entry_line(suite.source(path))
            except Refusal as refusal:
                yield from refusal.findings
                continue
            if line:
                message = f"no markdown describes {name}; describe it, or list it in `exempt`"
                yield Finding("undescribed", message, path, line, test=reference)


def is_exempt(suite: Suite, folder: Folder, name: str) -> bool:
    """Whether the setting `exempt` says that a file needs no markdown."""
    path = folder.reference_of(name)
    spellings = (name, path, path.rpartition(".")[0])
    return any(
        fnmatchcase(spelling, pattern) or path.startswith(pattern.rstrip("/") + "/")
        for pattern in suite.settings.exempt
        for spelling in spellings
    )


def _shared_faults(root: Path, found: SuiteFindings) -> Iterator[Finding]:
    """Yield each fault of a shared file once, unless a test that uses it has reported it."""
    if not found.shared:
        return
    reported = {finding._replace(test="") for finding in found.findings}
    for shared_file, fault in dict.fromkeys(found.shared):
        if fault not in reported and _is_read_by_any(shared_file, root, found.tests):
            reported.add(fault)
            yield fault


def _is_read_by_any(shared_file: Path, root: Path, tests: Sequence[TestSummary]) -> bool:
    """Whether one of the tests could read a file. If none could, it is some other tool's."""
    folder = shared_file.parent
    served = root if folder == root / PROJECTS else folder
    only_for_case_files = shared_file.name == SHARED_STEPS and not setups_of(folder, root)
    suffixes = YAML_SUFFIXES if only_for_case_files else RUNNABLE
    readers = (test for test in tests if any(name.endswith(suffixes) for name in test.files))
    return any((root / test.reference).is_relative_to(served) for test in readers)


def _repeated_ids(suite: Suite, tests: list[TestSummary]) -> Iterator[Finding]:
    """Report each id that is the id or the reference of another test."""
    owners = {test.reference: test for test in tests}
    for test in tests:
        first = owners.setdefault(test.id, test) if test.id else test
        if first is not test:
            message = f"the id {test.id} already names {first.reference}"
            here, there = described_at(suite, test), described_at(suite, first)
            yield Finding.at(here, "test-duplicate", message, test=test.reference, related=there)
