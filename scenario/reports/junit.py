"""JUnit XML of anything that has cases: a run's results, or a check's tests."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from scenario.reports.wording import printable_lines

_TAGS = {"failed": "failure", "error": "error", "skipped": "skipped", "known": "skipped"}


class JunitCase(NamedTuple):
    name: str
    outcome: str = "passed"
    message: str = ""
    body: str = ""
    seconds: float = 0


class JunitSuite(NamedTuple):
    name: str
    cases: Sequence[JunitCase]
    properties: Sequence[tuple[str, str]] = ()


def as_junit(name: str, suites: Sequence[JunitSuite]) -> str:
    root = Element("testsuites", _totals(name, [case for suite in suites for case in suite.cases]))
    del root.attrib["skipped"]  # Jenkins' schema has it only on a suite
    root.extend(map(_element, suites))
    indent(root)
    xml = f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'
    return printable_lines(xml)  # XML has no way at all to hold most control characters


def _element(suite: JunitSuite) -> Element:
    element = Element("testsuite", _totals(suite.name, suite.cases))
    if suite.properties:
        properties = SubElement(element, "properties")
        for name, value in suite.properties:
            SubElement(properties, "property", name=name, value=value)
    seen = Counter[str]()
    for case in suite.cases:
        seen[case.name] += 1  # a CI server would take cases of one name for one
        name = case.name if seen[case.name] == 1 else f"{case.name} ({seen[case.name]})"
        seconds = f"{case.seconds:.3f}"
        own = SubElement(element, "testcase", classname=suite.name, name=name, time=seconds)
        if case.outcome in _TAGS:
            SubElement(own, _TAGS[case.outcome], message=case.message).text = case.body
        elif case.body:
            SubElement(own, "system-out").text = case.body
    return element


def _totals(name: str, cases: Sequence[JunitCase]) -> dict[str, str]:
    counts = Counter(_TAGS.get(case.outcome) for case in cases)
    return {
        "name": name,
        "tests": str(len(cases)),
        "failures": str(counts["failure"]),
        "errors": str(counts["error"]),
        "time": f"{sum(case.seconds for case in cases):.3f}",
        "skipped": str(counts["skipped"]),
    }
