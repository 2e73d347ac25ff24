"""What checking one directory gives, as the cache keeps it."""

from pathlib import Path
from typing import Any, NamedTuple

from scenario.findings import Finding, Place
from scenario.model import Status


class Verdict(NamedTuple):
    tests: list[Status]
    faults: list[Finding]  # of the descriptions
    findings: list[Finding]  # of the implementations

    @classmethod
    def from_json(cls, data: Any) -> "Verdict":
        tests, *findings = data
        return cls(list(map(Status._make, tests)), *([*map(_finding, f)] for f in findings))


def _finding(fields: list[Any]) -> Finding:
    stored: Any = Finding._make(fields)
    finding: Finding = stored._replace(
        path=Path(stored.path),
        related=stored.related and Place(Path(stored.related[0]), stored.related[1]),
        wording=stored.wording and tuple(stored.wording),
    )
    return finding
