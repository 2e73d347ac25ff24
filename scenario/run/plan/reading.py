"""One test, from its markdown and its case file or procedure to a definition."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from scenario.core.files import read_bytes
from scenario.core.findings import Finding, Refusal, suggestion
from scenario.languages import RUNNABLE
from scenario.languages.interface import Implementation
from scenario.languages.interface import Outline as Steps
from scenario.languages.marks import marks_in
from scenario.results.record import Capability
from scenario.run.model import (
    Outline,
    RunnableTest,
    RunnableVariant,
    outline_of,
    position,
)
from scenario.run.plan.reasons import told
from scenario.spec.model import Row, Spec, StepPath
from scenario.steps.actions import needs_of
from scenario.steps.binding import secret_names
from scenario.steps.model import STATUSES, Parameters
from scenario.suite.catalog import Test
from scenario.suite.implementations import source_of
from scenario.suite.root import Suite


def define(suite: Suite, test: Test, faults: list[Finding]) -> RunnableTest:
    """Read a test. The faults are those of its markdown."""
    return _Reader(suite, test, [*faults]).definition()


class _Reader:
    """Reads one test, importing each language's modules when it first needs them."""

    def __init__(self, suite: Suite, test: Test, faults: list[Finding]) -> None:
        self._suite, self._test, self._findings = suite, test, faults
        self._root, self._spec = suite.root, test.spec
        self._readable = not faults
        self._fields: dict[str, Any] = {}  # the capability's
        self._outline: Outline = ()
        self._matrix: dict[str, tuple[str, ...]] = {}
        self._defaults: Parameters = {}

    def definition(self) -> RunnableTest:
        if self._spec:
            self._read_markdown(self._spec)
        path = next((path for path in self._test.files if path.suffix in RUNNABLE), None)
        variants: tuple[RunnableVariant, ...] = ()
        try:
            if path:
                variants = tuple(self._python(path) if path.suffix == ".py" else self._case(path))
        except Refusal as refusal:
            self._findings += refusal.findings
            self._readable &= self._spec is not None
        capability = self._capability()
        return RunnableTest(
            capability,
            variants,
            self._defaults,
            self._matrix,
            secret_names((self._defaults, *(variant.parameters for variant in variants))),
            told(self._root, [f for f in self._findings if f.severity == "error"]),
            self._readable,
            by_target={variant.target: place for place, variant in enumerate(variants)},
            in_c=self._test if any(path.suffix == ".c" for path in self._test.files) else None,
        )

    def _read_markdown(self, spec: Spec) -> None:
        from scenario.languages.yaml.capability import described_capability

        self._fields = described_capability(spec, self._test.reference)
        file = position(self._root, spec.path, 0).path
        self._outline = tuple(outline_of(spec.steps, file))
        for name, _, values, _ in spec.parameters:
            self._vary(name, (value.text for value in values))
        if (status := self._fields.get("status", "active").lower()) not in STATUSES:
            message = f"there is no status {status}{suggestion(status, STATUSES)}"
            self._findings.append(Finding("case-file", message, spec.path, spec.line))

    def _vary(self, name: str, values: Iterable[str]) -> None:
        if together := tuple(dict.fromkeys((*self._matrix.get(name, ()), *values))):
            self._matrix[name] = together

    def _capability(self) -> Capability:
        reference, spec = self._test.reference, self._spec
        fields = {"id": reference, "title": reference, **self._fields}
        status = fields.pop("status", "").lower()
        place = (spec.path, spec.line) if spec else (self._test.files[0], 1)
        return Capability(
            suites=fields.pop("suite", ()),
            status=status if status in STATUSES else "active",  # so that its error is seen
            reference=reference,
            outline=tuple(path[-1] for path, _ in self._outline),
            source=position(self._root, *place),
            **fields,
        )

    def _python(self, path: Path) -> Iterator[RunnableVariant]:
        from scenario.languages.python.variants import read_module
        from scenario.run.plan.programs import read_program

        data = read_bytes(path)
        described = tuple(p.name for p in self._spec.parameters) if self._spec else ()
        module = read_module(data, path, self._suite.settings.protocols, described)
        self._findings += module.findings
        program, names = read_program(path, data, module, self._root)
        for variant in module.variants:
            drift, outline = self._against_markdown(variant.rows, path)
            yield RunnableVariant(
                variant.id,
                variant.target,
                position(self._root, path, variant.line),
                program,
                needs=described + variant.parameters,
                names=None if names is None else names.union(described),
                unfinished=variant.unfinished,
                drift=drift,
                outline=outline,
                marks=told(self._root, variant.marks),
                known_failure=variant.known_failure,
            )

    def _case(self, path: Path) -> Iterator[RunnableVariant]:
        from scenario.languages.yaml.capability import capability_drift
        from scenario.languages.yaml.outline import rows_of, variant_marks
        from scenario.languages.yaml.reading import load

        source = source_of(self._suite, path)
        case, marks = load(source, self._spec), marks_in(source.data, path)
        self._findings += case.findings
        self._readable &= case.legible
        self._fields = {**case.capability, **self._fields}
        self._defaults = case.parameters
        for name, values in case.matrix.items():
            self._vary(name, values)
        drift = ""
        if self._spec and "capability-drift" not in self._suite.settings.ignore:
            drift = told(self._root, [*capability_drift(case, self._spec, self._test.reference)])
        for variant in () if case.findings else case.variants:
            body = tuple(action._replace(origins=()) for action in variant.steps)
            step_drift, outline = self._against_markdown(rows_of(variant), path)
            needs = needs_of(body)
            yield RunnableVariant(
                variant.id,
                variant.target,
                position(self._root, path, variant.origin.line),
                body,
                needs,
                frozenset(needs),
                variant.parameters,
                variant.unfinished,
                drift or step_drift,
                outline,
                told(self._root, marks and variant_marks(marks, case, variant)),
                variant.known_failure,
            )

    def _against_markdown(self, rows: tuple[Row, ...], path: Path) -> tuple[str, Outline]:
        """Give the first difference that `check` would report, and the steps to carry out.

        Where the texts differ only in ways that do not count, those are as the code words them.
        """
        shape = [(path[-1], len(path)) for path, _ in self._outline]
        if self._spec is None or [row[:2] for row in rows] == shape:
            return "", self._outline
        from scenario.checking.compare import drift_of, wanted_rows
        from scenario.checking.readings import align_as_read

        found = drift_of(self._test, path, Implementation((Steps(rows),)))
        if drift := [one for one in found if one.rule not in self._suite.settings.ignore]:
            return told(self._root, drift[:1]), self._outline
        pairs = align_as_read(wanted_rows(self._spec, path), rows)
        lines = {pair.found[:3]: pair.wanted.line for pair in pairs if pair.found and pair.wanted}
        outline, above = [], StepPath()
        for row in rows:
            above = (*above[: row.depth - 1], row.text)
            if row[:3] in lines:
                outline.append((above, position(self._root, self._spec.path, lines[row[:3]])))
        return "", tuple(outline)
