"""Findings, and the outcome of a check, for programs and pipes: text, JSON, GitHub and JUnit."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from scenario.core.files import repository_of
from scenario.core.findings import Finding, has_errors
from scenario.core.position import Position
from scenario.reports.wording import plural, printable, shown

if TYPE_CHECKING:
    from scenario.suite.test import TestSummary


def as_line(finding: Finding) -> str:
    """A finding as editors and CI servers read it: `path:line: rule: message`."""
    warning = "warning: " if finding.severity == "warning" else ""
    return f"{shown(finding.path)}:{finding.line}: {finding.rule}: {warning}{_message(finding)}"


def last_line(findings: Sequence[Finding], tests: Sequence["TestSummary"]) -> str:
    if has_errors(findings):
        return f"{len(findings)} finding(s)"
    checked, pending = _counts(tests)
    line = f"ok: {checked} {plural(checked, 'test')} checked"
    if from_comments := sum(test.from_comment for test in tests):
        line += f" ({from_comments} by a doxygen -# list)"
    line += f", {pending} pending"
    if stubs := _stubs(tests):
        line += f", {stubs} {plural(stubs, 'stub')}"
    if findings:
        line += f", {len(findings)} {plural(len(findings), 'warning')}"
    return line


def as_text(findings: Sequence[Finding], tests: Sequence["TestSummary"]) -> str:
    return "\n".join([*map(as_line, findings), last_line(findings, tests)])


def as_json(findings: Sequence[Finding], tests: Sequence["TestSummary"]) -> str:
    import json

    checked, pending = _counts(tests)
    entries = [
        {
            "rule": finding.rule,
            "severity": finding.severity,
            "test": finding.test,
            "path": shown(finding.path),
            "line": finding.line,
            "message": _message(finding),
            "related": finding.related
            and {"path": shown(finding.related.path), "line": finding.related.line},
        }
        for finding in findings
    ]
    counts = {"checked": checked, "pending": pending, "stubs": _stubs(tests)}
    return json.dumps({**counts, "findings": entries}, indent=2)


def as_annotations(findings: Sequence[Finding], tests: Sequence["TestSummary"]) -> str:
    """Annotations of GitHub Actions.

    Each side of a finding gets one, since a pull request may touch only one of the two files.
    """
    lines = []
    for finding in findings:
        lines.append(_annotation(finding, finding.position, finding.related))
        if finding.related:
            lines.append(_annotation(finding, finding.related, finding.position))
    return "\n".join([*lines, last_line(findings, tests)])


def as_junit(findings: Sequence[Finding], tests: Sequence["TestSummary"]) -> str:
    """A case for each test, and one for each file with findings that belong to no test."""
    from scenario.reports import junit

    by_reference: dict[str, list[Finding]] = {test.reference: [] for test in tests}
    for finding in findings:
        by_reference.setdefault(finding.test or shown(finding.path), []).append(finding)
    pending = {test.reference for test in tests if not test.files}
    packages: dict[str, list[junit.JunitCase]] = {}
    for reference, own in by_reference.items():
        package, _, name = reference.rpartition("/")
        case = junit.JunitCase(name, body="\n".join(map(as_line, own)))
        error = next((finding for finding in own if finding.severity == "error"), None)
        if error:
            case = case._replace(outcome="failed", message=f"{error.rule}: {_message(error)}")
        elif reference in pending:
            case = case._replace(outcome="skipped", message="pending")
        packages.setdefault(package or ".", []).append(case)
    suites = [junit.JunitSuite(package, cases) for package, cases in packages.items()]
    return junit.as_junit("scenario check", suites).rstrip("\n")


def _message(finding: Finding) -> str:
    """A finding's message, with the other place that it is about."""
    text = printable(finding.message)
    if finding.related:
        text += f" (see {shown(finding.related.path)}:{finding.related.line})"
    return text


def _counts(tests: Sequence["TestSummary"]) -> tuple[int, int]:
    """How many tests were checked, and how many are pending."""
    checked = sum(bool(test.files) for test in tests)
    return checked, len(tests) - checked


def _stubs(tests: Sequence["TestSummary"]) -> int:
    return sum(test.stub for test in tests)


def _annotation(finding: Finding, place: Position, other: Position | None) -> str:
    path = _in_repository(place.path).replace("%", "%25").replace(":", "%3A").replace(",", "%2C")
    see = f" (see {_in_repository(other.path)}:{other.line})" if other else ""
    message = (printable(finding.message) + see).replace("%", "%25")
    return f"::{finding.severity} file={path},line={place.line},title={finding.rule}::{message}"


def _in_repository(path: Path) -> str:
    """A path from the top of its repository, as GitHub wants it."""
    top = repository_of(path)
    return printable(path.relative_to(top).as_posix()) if top else shown(path)
