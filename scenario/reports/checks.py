"""The outcome of a check for programs and pipes: text, JSON and JUnit."""

from collections.abc import Sequence

from scenario.core.findings import Finding, has_errors
from scenario.reports.findings import as_line, explanation, shown
from scenario.suite.test import TestSummary


def last_line(findings: Sequence[Finding], tests: Sequence[TestSummary]) -> str:
    if has_errors(findings):
        return f"{len(findings)} finding(s)"
    checked, pending = _counts(tests)
    line = f"ok: {checked} test{'s' * (checked != 1)} checked"
    if older := sum(test.from_comment for test in tests):
        line += f" ({older} by a doxygen -# list)"
    warnings = f", {len(findings)} warning{'s' * (len(findings) != 1)}" if findings else ""
    return f"{line}, {pending} pending{warnings}"


def as_text(findings: Sequence[Finding], tests: Sequence[TestSummary]) -> str:
    return "\n".join([*map(as_line, findings), last_line(findings, tests)])


def as_json(findings: Sequence[Finding], tests: Sequence[TestSummary]) -> str:
    import json

    checked, pending = _counts(tests)
    entries = [
        {
            "rule": finding.rule,
            "severity": finding.severity,
            "test": finding.test,
            "path": shown(finding.path),
            "line": finding.line,
            "message": explanation(finding),
            "related": finding.related
            and {"path": shown(finding.related.path), "line": finding.related.line},
        }
        for finding in findings
    ]
    return json.dumps({"checked": checked, "pending": pending, "findings": entries}, indent=2)


def as_junit(findings: Sequence[Finding], tests: Sequence[TestSummary]) -> str:
    """A case for each test, and one for each file with findings that belong to no test."""
    from scenario.reports import junit

    found: dict[str, list[Finding]] = {test.reference: [] for test in tests}
    for finding in findings:
        found.setdefault(finding.test or shown(finding.path), []).append(finding)
    pending = {test.reference for test in tests if not test.files}
    packages: dict[str, list[junit.JunitCase]] = {}
    for reference, own in found.items():
        package, _, name = reference.rpartition("/")
        case = junit.JunitCase(name, body="\n".join(map(as_line, own)))
        if error := next((finding for finding in own if finding.severity == "error"), None):
            case = case._replace(outcome="failed", message=f"{error.rule}: {explanation(error)}")
        elif reference in pending:
            case = case._replace(outcome="skipped", message="pending")
        packages.setdefault(package or ".", []).append(case)
    suites = [junit.JunitSuite(package, cases) for package, cases in packages.items()]
    return junit.as_junit("scenario check", suites).rstrip("\n")


def _counts(tests: Sequence[TestSummary]) -> tuple[int, int]:
    checked = sum(bool(test.files) for test in tests)
    return checked, len(tests) - checked
