"""Findings as annotations of GitHub Actions."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from scenario.core.files import repository_of, shown
from scenario.core.findings import Finding
from scenario.core.position import Position
from scenario.reports.checks import last_line
from scenario.reports.findings import printable
from scenario.suite.test import TestSummary


def as_annotations(findings: Sequence[Finding], tests: Sequence[TestSummary]) -> str:
    lines = (line for finding in findings for line in _annotations(finding))
    return "\n".join([*lines, last_line(findings, tests)])


def _annotations(finding: Finding) -> Iterator[str]:
    """One for each side of a finding, since a pull request may touch only one of the two files."""
    own, other = Position(finding.path, finding.line), finding.related
    yield _annotation(finding, own, other)
    if other:
        yield _annotation(finding, other, own)


def _annotation(finding: Finding, place: Position, other: Position | None) -> str:
    path = _from_top(place.path).replace("%", "%25").replace(":", "%3A").replace(",", "%2C")
    see = f" (see {_from_top(other.path)}:{other.line})" if other else ""
    message = (printable(finding.message) + see).replace("%", "%25")
    return f"::{finding.severity} file={path},line={place.line},title={finding.rule}::{message}"


def _from_top(path: Path) -> str:
    top = repository_of(path)
    return printable(path.relative_to(top).as_posix() if top else shown(path))
