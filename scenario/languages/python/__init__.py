"""Python procedures. They are read with `ast`, and never imported."""

from collections.abc import Sequence

from scenario.languages.interface import Implementation, Outline, Source, Stub
from scenario.languages.python.variants import read_module
from scenario.languages.unused import declared_in, unused
from scenario.spec.model import Pair, Spec


def read(source: Source, spec: Spec | None) -> Implementation:
    declared = declared_in(spec)
    module = read_module(source.data, source.path, source.protocols, declared)
    functions = {variant.id: variant for variant in module.variants}.values()
    outlines = tuple(Outline(variant.rows, variant.line, variant.id) for variant in functions)
    unfinished = any(variant.unfinished for variant in functions)
    findings = module.findings
    if not (unfinished or module.delegates or module.names is None):
        findings += tuple(unused(declared, module.names, source.path))
    return Implementation(outlines, findings, unfinished)


def spell(text: str, spec: Spec) -> str:
    return text


unspell = spell


def stub(request: Stub) -> str:
    from scenario.languages.python.stubs import procedure_stub

    return procedure_stub(request)


def rewrite(source: Source, spec: Spec, pairs: Sequence[Pair]) -> bytes:
    from scenario.languages.python.editing import rewritten

    return rewritten(source, pairs)
