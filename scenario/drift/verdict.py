"""What checking one directory gives, and the way back from the JSON that the cache keeps."""

from typing import Any, NamedTuple

from scenario.findings import Finding
from scenario.model import Status
from scenario.suite.restoring import finding_from_json


class Verdict(NamedTuple):
    tests: list[Status]
    faults: list[Finding]  # of the descriptions
    findings: list[Finding]  # of the implementations
    shared: list[Finding]  # of projects and shared steps


def verdict_from_json(data: Any) -> Verdict:
    tests, *findings = data
    return Verdict(
        [*map(Status._make, tests)], *([*map(finding_from_json, some)] for some in findings)
    )
