"""YAML case files."""

from collections.abc import Sequence

from scenario.languages.interface import Implementation, Source, Stub
from scenario.model import Pair, Scenario


def read(source: Source, scenario: Scenario | None) -> Implementation:
    from scenario.languages.case.reading import implementation_of, load

    return implementation_of(load(source, scenario), source.root, scenario)


def spell(text: str, scenario: Scenario) -> str:
    return text


unspell = spell


def stub(request: Stub) -> str:
    from scenario.languages.case.stubs import case_stub

    return case_stub(request)


def rewrite(source: Source, scenario: Scenario, pairs: Sequence[Pair]) -> bytes:
    from scenario.languages.case.editing import rewritten

    return rewritten(source, scenario, pairs)
