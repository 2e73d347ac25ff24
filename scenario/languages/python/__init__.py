"""Python procedures. They are read with `ast`, and never imported."""

from collections.abc import Iterable, Sequence
from typing import Any

from scenario.core.findings import Finding, WrongCall
from scenario.languages.interface import (
    Implementation,
    Language,
    Need,
    Outline,
    Source,
    StepEdit,
    Stub,
)
from scenario.languages.python.vacuous import vacuous_expectations
from scenario.languages.python.variants import read_module
from scenario.languages.step_code import OutlineCode
from scenario.languages.unused import declared_in, unused
from scenario.spec.model import Spec, StepPath
from scenario.steps.targets import parse_target, resolve


class Python(Language):
    step_opening = r"\.step\(\s*"

    def read(self, source: Source, spec: Spec | None) -> Implementation:
        declared = declared_in(spec)
        module = read_module(source.data, source.path, source.protocols, declared)
        functions = {variant.id: variant for variant in module.variants}.values()
        outlines = tuple(Outline(variant.rows, variant.line, variant.id) for variant in functions)
        unfinished = any(variant.unfinished for variant in functions)
        findings = (*module.findings, *vacuous_expectations(module.tree.body, source.path))
        if not (unfinished or module.delegates or module.names is None):
            findings += tuple(unused(declared, module.names, source.path))
        return Implementation(outlines, findings, unfinished)

    def stub(self, request: Stub) -> str:
        from scenario.languages.python.stubs import procedure_stub

        return procedure_stub(request)

    def code_of(
        self, source: Source, spec: Spec | None, outlines: Sequence[Outline]
    ) -> list[OutlineCode]:
        from scenario.languages.python.step_code import code_of_steps

        return code_of_steps(source, outlines)

    def needs(self, source: Source) -> Iterable[Need]:
        from scenario.languages.python.imports import local_modules

        return local_modules(source)

    def rewrite(self, source: Source, spec: Spec, variant: str, edits: Sequence[StepEdit]) -> bytes:
        from scenario.languages.python.editing import rewritten

        return rewritten(source, variant, edits)

    def shared_faults(self, source: Source) -> Sequence[Finding]:
        from scenario.languages.python.setups import read_setup

        return read_setup(source.data, source.path).module.findings

    def entry_line(self, source: Source) -> int:
        lines = enumerate(source.data.splitlines(), 1)
        return next((n for n, line in lines if line.startswith((b"@variant", b"@scenario."))), 0)

    def details(self, source: Source, spec: Spec | None, target: str) -> dict[str, Any]:
        variants = read_module(source.data, source.path, source.protocols).variants
        if target:
            wanted = parse_target(target, source.protocols)
            if (variant := resolve(variants, wanted)) is None:
                raise WrongCall(f"no variant serves {wanted}")
            variants = (variant,)
        return {"variants": [{"id": v.id, **v.target._asdict(), "line": v.line} for v in variants]}

    def step_literal(self, path: StepPath) -> str:
        from scenario.languages.python.literals import literal

        return literal(path[-1])


LANGUAGE = Python()
