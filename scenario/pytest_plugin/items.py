"""An item for each drift check, and one for each capability and target."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from scenario.checking.check import check
from scenario.core.findings import Finding, WrongCall, has_errors
from scenario.pytest_plugin.recording import Recording
from scenario.reports.findings import as_line, printable
from scenario.reports.run_text import explanation
from scenario.reports.wording import case_name
from scenario.run.execute.job import Unit
from scenario.suite.root import Suite


class Argument(NamedTuple):
    path: Path
    name: str  # what followed `::`


class SuiteCollector(pytest.Collector):
    def __init__(self, *, suite: Suite, arguments: Sequence[Argument], **node: Any) -> None:
        super().__init__(path=suite.root, **node)
        references = [str(argument.path) for argument in arguments]
        self._report = check(suite, references)
        self.recording = Recording(self.config, suite, references)
        self.items = _asked_for(list(self._every_item(suite.root)), arguments)

    def collect(self) -> list["_Item"]:
        return self.items

    def _every_item(self, root: Path) -> Iterator["_Item"]:
        findings: dict[str | Path, list[Finding]] = defaultdict(list)
        units: dict[str, list[Unit]] = defaultdict(list)
        references = {test.reference for test in self._report.tests}
        for finding in self._report.findings:
            findings[finding.test if finding.test in references else finding.path].append(finding)
        for unit in self.recording.plan.units:
            units[unit.planned.capability.reference].append(unit)
        for test in self._report.tests:
            stem, own = root / test.reference, findings.pop(test.reference, [])
            if not test.files:
                path = stem.with_name("package.md")
                name = f"{stem.name}::check"
                yield CheckItem.from_parent(self, name=name, path=path, findings=own, pending=True)
                continue
            path = stem.with_name(test.files[-1])  # what runs comes after C
            yield CheckItem.from_parent(self, name="check", path=path, findings=own)
            for unit in units[test.reference]:
                name = case_name(unit.planned)
                yield RunItem.from_parent(
                    self, name=name, path=path, unit=unit, recording=self.recording
                )
        for key, own in findings.items():
            yield CheckItem.from_parent(self, name="check", path=Path(key), findings=own)


def _asked_for(items: list["_Item"], arguments: Sequence[Argument]) -> list["_Item"]:
    """Of a file that was given only as FILE::NAME, just the named items."""
    named = {argument for argument in arguments if argument.name}
    if unknown := named - {(item.path, item.name) for item in items}:
        raise WrongCall("; ".join(f"{path} has no item {name}" for path, name in sorted(unknown)))
    whole = [path for path, name in arguments if not name]
    narrowed = {path for path, _ in named if not any(map(path.is_relative_to, whole))}
    return [item for item in items if item.path not in narrowed or (item.path, item.name) in named]


class _Item(pytest.Item):
    def __init__(self, *, name: str, path: Path, parent: SuiteCollector) -> None:
        file = Path(os.path.relpath(path, parent.config.rootpath)).as_posix()
        name = printable(name)
        super().__init__(name, parent, path=path, nodeid=f"{printable(file)}::{name}")
        self.extra_keyword_matches.add(file)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.name} {self.name}"


class CheckItem(_Item):
    def __init__(self, *, findings: list[Finding], pending: bool = False, **node: Any) -> None:
        super().__init__(**node)
        self._findings = findings
        self.add_marker("scenario_check")
        if pending and not has_errors(findings):
            self.add_marker(pytest.mark.skip("pending"))

    def runtest(self) -> None:
        if has_errors(self._findings):
            pytest.fail("\n".join(map(as_line, self._findings)), pytrace=False)
        for finding in self._findings:
            self.warn(pytest.PytestWarning(as_line(finding)))


class RunItem(_Item):
    def __init__(self, *, unit: Unit, recording: Recording, **node: Any) -> None:
        super().__init__(**node)
        self.unit, self.recording = unit, recording
        self.add_marker("scenario_run")
        if unit.planned.outcome == "skipped":
            self.add_marker(pytest.mark.skip(printable(unit.planned.reason)))

    def runtest(self) -> None:
        chosen = (item for item in self.session.items if isinstance(item, RunItem))
        units = (item.unit for item in chosen if item.recording is self.recording)
        try:
            result = self.recording.run(self.unit, units)
        except (WrongCall, OSError) as error:  # the store has failed, so nothing more may run
            pytest.exit(f"scenario: {error}", pytest.ExitCode.INTERRUPTED)
        text = "\n".join(map(printable, explanation(result)))
        if result.outcome == "skipped":
            pytest.skip(text)
        if result.outcome != "passed":
            pytest.fail(text if result.outcome == "failed" else f"error: {text}", pytrace=False)
        if text:  # it left steps out
            self.warn(pytest.PytestWarning(text))
