"""The selected tests as the runner needs them, each with whatever keeps it from running."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from scenario.cases.model import STATUSES, Variant
from scenario.files import read_bytes
from scenario.findings import Finding, Refusal, suggestion
from scenario.model import Row, Scenario, flatten
from scenario.results.record import Capability
from scenario.runner.recipes import (
    Checklist,
    Definition,
    Instruction,
    Outline,
    Recipe,
    StepPath,
    outline_of,
    position,
)
from scenario.runner.rendering import names_of
from scenario.suite.catalog import Test
from scenario.suite.implementations import source_of
from scenario.suite.root import Suite
from scenario.suite.selection import select

_RUNNABLE = (".py", ".yaml", ".yml")
_SHOWN_FINDINGS = 10


def definitions(suite: Suite, references: Sequence[str] = ()) -> list[Definition]:
    """Every test that the references name, whatever its status, but for those only in C."""
    tests, findings = select(suite, references)
    faults: dict[str | Path, list[Finding]] = defaultdict(list)
    for finding in _errors(findings):
        if finding.rule not in suite.settings.ignore:
            faults[finding.test or finding.path.parent].append(finding)
    runnable = [
        (test, [*faults.get(test.reference, ()), *faults.get(test.directory, ())])
        for test in tests
        if not test.files or any(path.suffix in _RUNNABLE for path in test.files)
    ]
    found = [_definition(suite, test) for test in runnable]
    known = {key for test in tests for key in (test.reference, test.directory)}
    found += _lost(suite, {key: faults[key] for key in faults if key not in known})
    return _with_unique_ids(found)


def _definition(suite: Suite, test: tuple[Test, list[Finding]]) -> Definition:
    return _Reader(suite, *test).definition()


def _errors(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]


def _told(root: Path, findings: Sequence[Finding]) -> str:
    lines = [f"{position(root, f.path, f.line)}: {f.rule}: {f.message}" for f in findings]
    if len(lines) > _SHOWN_FINDINGS:
        lines[_SHOWN_FINDINGS:] = ["and more, which `scenario check` lists"]
    return "\n".join(lines)


def _lost(suite: Suite, faults: Mapping[str | Path, list[Finding]]) -> Iterator[Definition]:
    """Markdown too broken to give its tests must not make a run smaller without a word."""
    for key, findings in faults.items():
        first = findings[0]
        if any(path.suffix in _RUNNABLE for path in first.path.parent.iterdir()):
            source = position(suite.root, first.path, first.line)
            name = key if isinstance(key, str) else source.path
            capability = Capability(name, name, name, source=source)
            yield Definition(capability, error=_told(suite.root, findings), readable=False)


def _with_unique_ids(found: list[Definition]) -> list[Definition]:
    by_id = defaultdict(list)
    for definition in found:
        by_id[definition.capability.id].append(definition.capability)
    for at, definition in enumerate(found):
        if len(namesakes := by_id[definition.capability.id]) > 1:
            places = " and ".join(str(capability.source) for capability in namesakes[:3])
            error = f"{places} have the same id, {definition.capability.id}"
            found[at] = definition._replace(error=definition.error or error)
    return found


class _Reader:
    def __init__(self, suite: Suite, test: Test, findings: list[Finding]) -> None:
        self._suite, self._test, self._findings = suite, test, findings
        self._root, self._scenario = suite.root, test.scenario
        self._fields: dict[str, Any] = {}
        self._readable = not findings
        self._outline: Outline = ()
        self._matrix: dict[str, tuple[str, ...]] = {}
        if self._scenario:
            self._take_in(self._scenario)

    def _take_in(self, scenario: Scenario) -> None:
        from scenario.languages.case.capability import described_capability

        self._fields = described_capability(scenario, self._test.reference)
        file = position(self._root, scenario.path, 0).path
        self._outline = tuple(outline_of(scenario.steps, file))
        for name, _, values, _ in scenario.parameters:
            if values:
                self._matrix[name] = tuple(dict.fromkeys(value.text for value in values))

    def definition(self) -> Definition:
        blank = Definition(Capability("", ""))
        path = next((path for path in self._test.files if path.suffix in _RUNNABLE), None)
        try:
            if path:
                blank = (self._python if path.suffix == ".py" else self._case)(path, blank)
        except Refusal as refusal:
            self._findings += refusal.findings
        capability = self._capability(path)
        errors = _errors(self._findings)
        return blank._replace(
            capability=capability,
            matrix=self._matrix,
            outline=self._outline,
            error=_told(self._root, errors),
            readable=self._readable or bool(capability.suites),
        )

    def _capability(self, path: Path | None) -> Capability:
        reference, fields = self._test.reference, dict(self._fields)
        file, line = (self._scenario.path, self._scenario.line) if self._scenario else (path, 1)
        assert file is not None
        fields["status"] = status = fields.get("status", "active").lower()
        if status not in STATUSES:
            fields["status"] = "active"  # so that it is selected, and its error is seen
            if self._scenario:
                message = f"there is no status {status}{suggestion(status, STATUSES)}"
                self._findings.append(Finding("case-file", message, file, line))
        return Capability(
            **{"id": reference, "title": reference, "suites": fields.pop("suite", ()), **fields},
            reference=reference,
            outline=tuple(path[-1] for path, _ in self._outline),
            source=position(self._root, file, line),
        )

    def _python(self, path: Path, blank: Definition) -> Definition:
        from scenario.languages.python.variants import read_module
        from scenario.runner.programs import read_program

        data = read_bytes(path)
        module = read_module(data, path, self._suite.settings.protocols)
        self._findings += module.findings
        program, names = read_program(path, data, module.tree, self._root)
        described = tuple(p.name for p in self._scenario.parameters) if self._scenario else ()
        recipes = tuple(
            Recipe(
                variant.id,
                variant.target,
                position(self._root, path, variant.line),
                program,
                needs=described + variant.parameters,
                names=None if names is None else names.union(described),
                unfinished=variant.unfinished,
                drift=self._drift(variant.rows, path),
            )
            for variant in module.variants
        )
        return blank._replace(recipes=recipes)

    def _case(self, path: Path, blank: Definition) -> Definition:
        from scenario.languages.case.capability import capability_drift
        from scenario.languages.case.reading import load

        readable, self._readable = self._readable, False
        case = load(source_of(self._suite, path), self._scenario)
        self._readable = readable and case.legible
        self._findings += case.findings
        self._fields = {**case.capability, **self._fields}
        if case.findings:
            return blank
        drift = ""
        if self._scenario and "capability-drift" not in self._suite.settings.ignore:
            found = list(capability_drift(case, self._scenario, self._test.reference))
            drift = _told(self._root, found)
        for name, values in case.matrix.items():
            self._matrix[name] = tuple(dict.fromkeys((*self._matrix.get(name, ()), *values)))
        recipes = tuple(self._recipe(variant, path, drift) for variant in case.variants)
        return blank._replace(recipes=recipes, defaults=case.parameters)

    def _recipe(self, variant: Variant, path: Path, drift: str) -> Recipe:
        from scenario.languages.case.outline import rows_of

        body = tuple(self._instructions(variant))
        needs = tuple(dict.fromkeys(name for step in body for name in names_of(step)))
        return Recipe(
            variant.id,
            variant.target,
            position(self._root, path, variant.origin.line),
            body,
            needs,
            frozenset(needs),
            variant.parameters,
            variant.unfinished,
            drift or (self._drift(rows_of(variant), path) if self._scenario else ""),
        )

    def _instructions(self, variant: Variant) -> Iterator[Instruction]:
        checklist, root, path = Checklist(self._outline), self._root, StepPath()
        described = checklist.enter(path)
        for step in variant.steps:
            if step.step:
                path, described = step.step, checklist.enter(step.step)
            assertions = tuple((a, position(root, *a.place)) for a in step.assertions if a.place)
            source = position(root, step.origins[0].path, step.origins[0].line)
            yield Instruction(step.ordinal, path, step.fields, assertions, source, described)

    def _drift(self, rows: Sequence[Row], path: Path) -> str:
        if self._scenario is None or any(r[:5] == "step-" for r in self._suite.settings.ignore):
            return ""
        for wanted, found in zip_longest(flatten(self._scenario.steps), rows):
            if wanted is None:
                where = position(self._root, path, found.line)
                return f'{where}: the step "{found.text}" is not in the markdown'
            if found is None or wanted[:2] != found[:2]:
                where = position(self._root, self._scenario.path, wanted.line)
                return f'{where}: {path.name} does not have the step "{wanted.text}" in its place'
        return ""
