"""A case file's variants as outlines, with whatever else `check` has to say of it."""

from collections.abc import Iterator
from pathlib import Path

from scenario.cases.loader import load_case
from scenario.cases.model import CaseFile
from scenario.languages.case.capability import capability_drift
from scenario.languages.case.outline import rows_of
from scenario.languages.interface import Implementation, Outline, Source
from scenario.languages.unused import unused
from scenario.model import Scenario


def load(source: Source, scenario: Scenario | None) -> CaseFile:
    return load_case(source.data, source.path, source.root, source.protocols, scenario is not None)


def implementation_of(case: CaseFile, root: Path, scenario: Scenario | None) -> Implementation:
    findings, outlines = list(case.findings), []
    unfinished = any(variant.unfinished for variant in case.variants)
    if scenario:
        reference = case.path.relative_to(root).with_suffix("").as_posix()
        findings += capability_drift(case, scenario, reference)
    if not case.findings:  # else the steps may not be the intended ones
        outlines = [Outline(rows_of(one), one.origin.line, one.id) for one in case.variants]
        if scenario and scenario.parameters and not unfinished:
            findings += unused(scenario, "\n".join(set(_renderable(case))), case.path)
    id_, title = (case.capability.get(key, "") for key in ("id", "title"))
    return Implementation(tuple(outlines), tuple(findings), unfinished, id_, title)


def _renderable(case: CaseFile) -> Iterator[str]:
    """Every text in which a placeholder may stand."""
    for step in {id(step): step for one in case.variants for step in one.steps}.values():
        yield from step.fields.values()
        for assertion in step.assertions:
            yield from assertion.texts
