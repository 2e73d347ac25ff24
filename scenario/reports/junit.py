"""JUnit XML of anything that has cases: a run's results, or a check's tests."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from scenario.core.templating import render
from scenario.reports.wording import printable_lines
from scenario.results.record import Outcome


class Case(NamedTuple):
    name: str
    outcome: Outcome = "passed"
    message: str = ""
    body: str = ""
    seconds: float = 0


class Suite(NamedTuple):
    name: str
    cases: Sequence[Case]


def as_junit(name: str, suites: Sequence[Suite]) -> str:
    every = [case for suite in suites for case in suite.cases]
    xml = render("reports/junit.xml.j2", name=name, suites=suites, every=every, totals=_totals)
    return printable_lines(xml)  # XML has no way at all to hold most control characters


def _totals(cases: Sequence[Case]) -> dict[str, object]:
    counts = Counter(case.outcome for case in cases)
    return {
        "tests": len(cases),
        "failures": counts["failed"],
        "errors": counts["error"],
        "time": f"{sum(case.seconds for case in cases):.3f}",
    }
