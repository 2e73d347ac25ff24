"""Python procedures. They are read with `ast`, and never imported."""

import ast
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from scenario.core.files import read_bytes
from scenario.core.findings import Finding, Refusal, WrongCall
from scenario.core.patterns import regex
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
from scenario.languages.python.imports import Import, helpers_of, imports_in, local_modules
from scenario.languages.python.reading import (
    first_variant_line,
    helper_warnings,
    read_module,
    read_setup,
    vacuous_expectations,
)
from scenario.languages.python.syntax import parse, refusing_deep_code
from scenario.spec.model import Spec, StepPath, matrix_of
from scenario.steps.placeholders import PORT_PARAMETERS
from scenario.steps.targets import parse_target, resolve

_VARIANT = regex(rb"^\s*@(?:\w+\.)*variant\b")


class Python(Language):
    step_opening = r"\.step\(\s*"

    def read(self, source: Source, spec: Spec | None) -> Implementation:
        declared = declared_parameters(spec)
        module = read_module(source.data, source.path, source.protocols, declared)
        functions = {variant.id: variant for variant in module.variants}.values()
        outlines = tuple(Outline(variant.rows, variant.line, variant.id) for variant in functions)
        unfinished = any(variant.unfinished for variant in functions)
        findings = [*module.findings, *module.warnings]
        findings += vacuous_expectations(module.tree.body, source.path)
        for variant in module.variants:
            if known := variant.known_failure:
                step = known.step if known.step.isdigit() else ""  # only a run numbers its steps
                steps = {step, *(row.text for row in variant.rows)}
                for message in known.unknown_parts(steps, matrix_of(spec)):
                    findings.append(Finding("procedure", message, source.path, variant.line))
        if not (unfinished or module.delegates or module.names is None):
            findings += unused_parameters(declared, {*module.names, *PORT_PARAMETERS}, source.path)
        findings += _helper_faults(source, module.tree)
        is_empty = any(variant.is_empty for variant in functions)
        return Implementation(outlines, tuple(findings), unfinished, is_empty=is_empty)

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
        return local_modules(source)

    def shared_faults(self, source: Source) -> Sequence[Finding]:
        module = read_setup(source.data, source.path).module
        return *module.findings, *module.warnings, *_helper_faults(source, module.tree)

    def entry_line(self, source: Source) -> int:
        if b"variant" not in source.data:  # which spares parsing a suite's other scripts
            return 0
        try:
            return first_variant_line(source.data, source.path)
        except Refusal:  # a broken test is still a test
            lines = enumerate(source.data.splitlines(), 1)
            return next((number for number, line in lines if _VARIANT.search(line)), 0)

    def details(self, source: Source, spec: Spec | None, target: str) -> dict[str, Any]:
        variants = read_module(source.data, source.path, source.protocols).variants
        if target:
            wanted = parse_target(target, source.protocols)
            variant = resolve(variants, wanted)
            if variant is None:
                raise WrongCall(f"no variant serves {wanted}")
            variants = (variant,)
        return {"variants": [{"id": v.id, **v.target._asdict(), "line": v.line} for v in variants]}


def _helper_faults(source: Source, tree: ast.Module) -> tuple[Finding, ...]:
    """Report what is wrong in each module that a file's imports lead to."""
    faults: list[Finding] = []

    def imports_of(file: Path) -> Iterable[Import]:
        try:
            if file != source.path:
                imports, warnings = _read_helper(read_bytes(file), file)
                faults.extend(warnings)
                return imports
            with refusing_deep_code(file):
                return list(imports_in(tree.body))
        except Refusal as refusal:
            faults.extend(refusal.findings)
            return ()

    helpers_of(source.path, source.root, imports_of)
    return tuple(faults)


@lru_cache(maxsize=64)  # many procedures share a helper
def _read_helper(data: bytes, path: Path) -> tuple[tuple[Import, ...], tuple[Finding, ...]]:
    """List a helper's imports and its warnings, or raise a Refusal."""
    tree = parse(data, path)
    with refusing_deep_code(path):
        ast.unparse(tree)  # as `run` does, which refuses a helper that is too deep for it
        return tuple(imports_in(tree.body)), helper_warnings(tree, path)


LANGUAGE = Python()
