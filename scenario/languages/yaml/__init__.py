"""YAML case files."""

from collections.abc import Sequence

from scenario.languages.interface import Implementation, Source, Stub
from scenario.spec.model import Pair, Spec


def read(source: Source, spec: Spec | None) -> Implementation:
    from scenario.languages.yaml.reading import implementation_of, load

    return implementation_of(load(source, spec), source.root, spec)


def spell(text: str, spec: Spec) -> str:
    return text


unspell = spell


def stub(request: Stub) -> str:
    from scenario.languages.yaml.stubs import case_stub

    return case_stub(request)


def rewrite(source: Source, spec: Spec, pairs: Sequence[Pair]) -> bytes:
    from scenario.languages.yaml.editing import rewritten

    return rewritten(source, spec, pairs)
