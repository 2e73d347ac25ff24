"""An item for each drift check, and one for each case."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from types import ModuleType, TracebackType
from typing import Any, NamedTuple

import pytest

from scenario.checking.check import check
from scenario.core.findings import Finding, has_errors
from scenario.pytest_plugin.recording import Recording, stopping_at_a_fault
from scenario.reports.findings import as_line
from scenario.reports.run_text import explanation, result_lines
from scenario.reports.wording import case_name, printable
from scenario.results.record import Result
from scenario.run.model import Case
from scenario.suite.loading import Program
from scenario.suite.root import Suite

Node = pytest.Item | pytest.Collector
MakeNodes = Callable[["SuiteFile"], Sequence[Node]]


class Chosen(NamedTuple):
    """The case behind an item."""

    recording: Recording
    case: Case


CHOSEN = pytest.StashKey[Chosen]()


def nodes_of(
    suite: Suite, references: Sequence[str], recording: Recording
) -> Iterator[tuple[Path, MakeNodes]]:
    """Yield what makes each check and each case, with the file that it is shown under."""
    report = check(suite, references)
    findings: dict[str | Path, list[Finding]] = defaultdict(list)
    cases: dict[str, list[Case]] = defaultdict(list)
    known = {test.reference for test in report.tests}
    for finding in report.findings:
        findings[finding.test if finding.test in known else finding.path].append(finding)
    for case in recording.plan.cases:
        cases[case.planned.capability.reference].append(case)
    for test in report.tests:
        stem, own = suite.root / test.reference, findings.pop(test.reference, [])
        if not test.files:
            yield stem.with_name("package.md"), partial(_pending_check, stem.name, own)
            continue
        path = stem.with_name(test.files[-1])  # what runs comes after C
        yield path, partial(_check, own)
        for case in cases[test.reference]:
            yield path, partial(_case, Chosen(recording, case))
    for key, own in findings.items():
        yield Path(key), partial(_check, own)


class SuiteFile(pytest.Module):
    """A test's file. It poses as an empty module, so that fixtures of every scope have a place."""

    def __init__(self, *, makers: Sequence[MakeNodes], **node: Any) -> None:
        super().__init__(**node)
        self._makers = makers
        self.obj = ModuleType(self.path.stem)
        self.obj.__file__ = str(self.path)
        self.extra_keyword_matches.add(self.nodeid)

    def collect(self) -> list[Node]:
        return [node for make in self._makers for node in make(self)]


class PendingTest(pytest.Collector):
    """A test that has no file of its own yet."""

    check: pytest.Item

    def collect(self) -> list[Node]:
        return [self.check]


class CheckItem(pytest.Item):
    """A drift check. It needs no bench, so it sets up no fixture."""

    def __init__(self, *, findings: list[Finding], **node: Any) -> None:
        super().__init__(**node)
        self._findings = findings
        self.funcargs: dict[str, object] = {}  # some plugins take it that every item has them
        self.add_marker("scenario_check")

    def reportinfo(self) -> tuple[Path, int, str]:
        return _place(self)

    def runtest(self) -> None:
        if has_errors(self._findings):
            pytest.fail("\n".join(map(as_line, self._findings)), pytrace=False)
        for finding in self._findings:
            self.warn(pytest.PytestWarning(as_line(finding)))


def _check(findings: list[Finding], parent: pytest.Collector) -> list[pytest.Item]:
    return [CheckItem.from_parent(parent, name="check", findings=findings)]


def _pending_check(name: str, findings: list[Finding], file: SuiteFile) -> list[Node]:
    test = PendingTest.from_parent(file, name=printable(name))
    (test.check,) = _check(findings, test)
    if not has_errors(findings):
        test.check.add_marker(pytest.mark.skip("pending"))
    return [test]


def _case(chosen: Chosen, file: SuiteFile) -> list[pytest.Function]:
    """Hand pytest the case as a test function, so that fixtures, markers and plugins apply."""
    planned = chosen.case.planned

    @pytest.mark.scenario_run
    def test(request: pytest.FixtureRequest) -> None:
        _run(request.node)

    if planned.outcome == "skipped":
        pytest.mark.skip(printable(planned.reason))(test)
    vars(test)["__test__"] = True
    setattr(file.obj, name := printable(case_name(planned)), test)
    items: list[pytest.Function] = file.ihook.pytest_pycollect_makeitem(
        collector=file, name=name, obj=test
    )
    for item in items:
        item.stash[CHOSEN] = chosen
        vars(item)["reportinfo"] = partial(_place, item)  # the test's file, and not this one
    return items


def _place(item: pytest.Item) -> tuple[Path, int, str]:
    return item.path, 0, f"{item.path.name} {item.nodeid.partition('::')[2]}"


def in_words(results: Sequence[Result]) -> str:
    return "\n".join(line for result in results for line in result_lines(result))


def fellow_cases(item: pytest.Item) -> Iterator[Case]:
    """Yield all the cases that this session has chosen from the item's suite."""
    for other in item.session.items:
        if CHOSEN in other.stash and other.stash[CHOSEN].recording is item.stash[CHOSEN].recording:
            yield other.stash[CHOSEN].case


def _run(item: pytest.Item) -> None:
    recording, case = item.stash[CHOSEN]
    with stopping_at_a_fault():
        result = recording.run(case, fellow_cases(item))
    text = "\n".join(map(printable, explanation(result)))
    if setups := [one for one in recording.mishaps if one.role == "setup"]:
        item.add_report_section("call", "setup of the package", in_words(setups))
    if result.outcome == "skipped":
        pytest.skip(text)
    if result.outcome == "known":
        pytest.xfail(f"{result.known}: {text}")
    if result.outcome != "passed":
        message = text if result.outcome == "failed" else f"error: {text}"
        failure = pytest.fail.Exception(message, pytrace=False)
        if recording.exception and item.config.getoption("usepdb"):
            failure = failure.with_traceback(_down_to_the_procedure(recording.exception, case))
        raise failure
    if text:  # it waived steps
        item.warn(pytest.PytestWarning(text))


def _down_to_the_procedure(error: BaseException, case: Case) -> TracebackType | None:
    """Cut a traceback off below the procedure's innermost frame, so that the debugger is there."""
    program = case.job.variant.body if case.job else None
    files = set(map(str, program.sources)) if isinstance(program, Program) else set()
    innermost, entry = None, error.__traceback__
    while entry:
        if entry.tb_frame.f_code.co_filename in files:
            innermost = entry
        entry = entry.tb_next
    if innermost is None:
        return None
    innermost.tb_next = None
    return error.__traceback__
