"""Python procedures. They are read with `ast`, and never imported."""

from collections.abc import Iterable, Sequence
from typing import Any

from scenario.core.findings import Finding, WrongCall
from scenario.languages.interface import (
    Implementation,
    Language,
    Need,
    Outline,
    OutlineCode,
    Source,
    StepEdit,
    Stub,
    declared_parameters,
    unused_parameters,
)
from scenario.languages.python.reading import read_module, read_setup, vacuous_expectations
from scenario.spec.model import Spec, StepPath
from scenario.steps.placeholders import PORT_PARAMETERS
from scenario.steps.targets import parse_target, resolve


class Python(Language):
    step_opening = r"\.step\(\s*"

    def read(self, source: Source, spec: Spec | None) -> Implementation:
        declared = declared_parameters(spec)
        module = read_module(source.data, source.path, source.protocols, declared)
        functions = {variant.id: variant for variant in module.variants}.values()
        outlines = tuple(Outline(variant.rows, variant.line, variant.id) for variant in functions)
        unfinished = any(variant.unfinished for variant in functions)
        findings = [*module.findings, *vacuous_expectations(module.tree.body, source.path)]
        if not (unfinished or module.delegates or module.names is None):
            findings += unused_parameters(declared, {*module.names, *PORT_PARAMETERS}, source.path)
        return Implementation(outlines, tuple(findings), unfinished)

    def stub(self, request: Stub) -> str:
        from scenario.languages.python.writing import procedure_stub

        return procedure_stub(request)

    def rewrite(self, source: Source, spec: Spec, variant: str, edits: Sequence[StepEdit]) -> bytes:
        from scenario.languages.python.editing import rewritten

        return rewritten(source, variant, edits)

    def step_literal(self, path: StepPath) -> str:
        from scenario.languages.python.writing import literal

        return literal(path[-1])

    def code_of(
        self, source: Source, spec: Spec | None, outlines: Sequence[Outline]
    ) -> list[OutlineCode]:
        from scenario.languages.python.step_code import code_of_steps

        return code_of_steps(source, outlines)

    def needs(self, source: Source) -> Iterable[Need]:
        from scenario.languages.python.imports import local_modules

        return local_modules(source)

    def shared_faults(self, source: Source) -> Sequence[Finding]:
        return read_setup(source.data, source.path).module.findings

    def entry_line(self, source: Source) -> int:
        lines = enumerate(source.data.splitlines(), 1)
        return next((n for n, line in lines if line.startswith((b"@variant", b"@scenario."))), 0)

    def details(self, source: Source, spec: Spec | None, target: str) -> dict[str, Any]:
        variants = read_module(source.data, source.path, source.protocols).variants
        if target:
            wanted = parse_target(target, source.protocols)
            variant = resolve(variants, wanted)
            if variant is None:
                raise WrongCall(f"no variant serves {wanted}")
            variants = (variant,)
        return {"variants": [{"id": v.id, **v.target._asdict(), "line": v.line} for v in variants]}


LANGUAGE = Python()
