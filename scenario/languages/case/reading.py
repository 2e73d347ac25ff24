"""A case file's variants as outlines, with whatever else `check` has to say of it."""

from pathlib import Path

from scenario.cases.loader import load_case
from scenario.cases.model import CaseFile
from scenario.languages.case.capability import capability_drift
from scenario.languages.case.outline import rows_of
from scenario.languages.case.parameters import misspelt_parameters, unused_parameters
from scenario.languages.interface import Implementation, Outline, Source
from scenario.model import Scenario


def load(source: Source, scenario: Scenario | None) -> CaseFile:
    case = load_case(source.data, source.path, source.root, source.protocols, scenario is not None)
    misspelt = dict.fromkeys(misspelt_parameters(case, scenario))
    return case._replace(findings=(*case.findings, *misspelt))


def implementation_of(case: CaseFile, root: Path, scenario: Scenario | None) -> Implementation:
    findings, outlines = list(case.findings), []
    unfinished = any(variant.unfinished for variant in case.variants)
    if scenario:
        reference = case.path.relative_to(root).with_suffix("").as_posix()
        findings += capability_drift(case, scenario, reference)
    if not case.findings:  # else the steps may not be the intended ones
        outlines = [Outline(rows_of(one), one.origin.line, one.id) for one in case.variants]
        if not unfinished:
            findings += unused_parameters(case, scenario)
    id_, title = (case.capability.get(key, "") for key in ("id", "title"))
    return Implementation(tuple(outlines), tuple(findings), unfinished, id_, title)
