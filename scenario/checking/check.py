"""`scenario check` and `scenario list`, as functions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from scenario.checking.registration import confirmed, guests_of
from scenario.checking.shared_files import concerns
from scenario.checking.survey import Surveyed, survey
from scenario.core.files import in_memory
from scenario.core.findings import STRICT_RULES, Finding, WrongCall, has_errors
from scenario.core.position import Position
from scenario.suite.cache import Cache
from scenario.suite.folders import walk
from scenario.suite.root import Suite
from scenario.suite.selection import picks
from scenario.suite.settings import Settings
from scenario.suite.test import TestSummary


class Report(NamedTuple):
    findings: list[Finding]
    tests: list[TestSummary]

    @property
    def ok(self) -> bool:
        return not has_errors(self.findings)


def check(
    suite: Suite,
    references: Sequence[str] = (),
    strict: bool = False,
    use_cache: bool = True,
    documents: Mapping[Path, str] = {},
) -> Report:
    """Compare implementations with their markdown. `documents` stand in for the files on disk."""
    with in_memory({path: text.encode(errors="replace") for path, text in documents.items()}):
        return _check(suite, references, strict, use_cache)


def _check(suite: Suite, references: Sequence[str], strict: bool, use_cache: bool) -> Report:
    cache = Cache(suite) if use_cache else None
    chosen = picks(suite, references, cache, undescribed=strict)
    found = survey(suite, chosen, cache)
    if strict and (found.tests or found.faults or references):
        from scenario.checking.strict import undescribed

        found.findings.extend(undescribed(suite, chosen, found.tests, found.faults))
    report = report_of(suite, found, _guests(suite, cache), strict)
    if report.ok and not report.tests:
        raise nothing_described(suite, "check", report.findings)
    return report


def _guests(suite: Suite, cache: Cache | None) -> Iterator[str]:
    """The tests that another package runs. The suite is searched only if they are asked for."""
    for folder in walk(suite.root):
        yield from guests_of(folder, cache)


def report_of(suite: Suite, found: Surveyed, guests: Iterable[str], strict: bool = False) -> Report:
    """Add what takes the whole suite to see, and apply the settings."""
    tests, faults, findings, shared = found
    told = {finding._replace(test="") for finding in findings} if shared else ()  # by their users
    untold = (fault for fault in dict.fromkeys(shared) if fault not in told)
    ours = (fault for fault in untold if concerns(fault, suite.root, tests))
    findings = [*faults, *confirmed(findings, guests), *ours, *_repeated_ids(suite, tests)]
    findings = list(_as_set(suite.settings, findings, STRICT_RULES if strict else ()))
    return Report(sorted(findings, key=lambda f: (f.path, f.line)), tests)


def listing(suite: Suite, references: Sequence[str] = ()) -> Report:
    """List the tests, with only those findings that may keep a test out of the list."""
    cache = Cache(suite)
    tests, faults, *_ = survey(suite, picks(suite, references, cache), cache)
    faults = [fault for fault in _as_set(suite.settings, faults) if fault.rule != "deep-nesting"]
    return Report(faults, tests)


def _as_set(
    settings: Settings, findings: list[Finding], also_errors: Sequence[str] = ()
) -> Iterator[Finding]:
    errors = {*settings.errors, *also_errors}
    for finding in findings:
        if finding.rule not in settings.ignore:
            yield finding._replace(severity="error") if finding.rule in errors else finding


def described_at(suite: Suite, test: TestSummary) -> Position:
    file, line = test.described_at
    return Position((suite.root / test.reference).parent / file, line)


def _repeated_ids(suite: Suite, tests: list[TestSummary]) -> Iterator[Finding]:
    owners = {test.reference: test for test in tests}
    for test in tests:
        if test.id and (first := owners.setdefault(test.id, test)) is not test:
            message = f"the id {test.id} already names {first.reference}"
            here, there = described_at(suite, test), described_at(suite, first)
            yield Finding.at(here, "test-duplicate", message, test=test.reference, related=there)


def nothing_described(suite: Suite, verb: str, warnings: list[Finding]) -> WrongCall:
    cause = "write a package.md, or describe existing C tests with `scenario import`"
    if warnings:
        cause = f"{warnings[0].path}:{warnings[0].line}: {warnings[0].message}"
    return WrongCall(f"nothing to {verb}: no test is described under {suite.root}; {cause}")
