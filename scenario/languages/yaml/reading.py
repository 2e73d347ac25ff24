"""A case file's variants as outlines, with whatever else `check` has to say of it."""

from pathlib import Path

from scenario.languages.interface import Implementation, Outline, Source
from scenario.languages.yaml.capability import capability_drift
from scenario.languages.yaml.loading.loader import load_case
from scenario.languages.yaml.model import CaseFile
from scenario.languages.yaml.outline import rows_of
from scenario.languages.yaml.parameters import (
    faults_with_values,
    misspelt_parameters,
    unused_parameters,
)
from scenario.spec.model import Spec


def load(source: Source, spec: Spec | None) -> CaseFile:
    case = load_case(source.data, source.path, source.root, source.protocols, spec is not None)
    misspelt = dict.fromkeys(misspelt_parameters(case, spec, source.root))
    return case._replace(findings=(*case.findings, *misspelt))


def implementation_of(case: CaseFile, root: Path, spec: Spec | None) -> Implementation:
    findings, outlines = list(case.findings), []
    unfinished = any(variant.unfinished for variant in case.variants)
    if spec:
        reference = case.path.relative_to(root).with_suffix("").as_posix()
        findings += capability_drift(case, spec, reference)
    if not case.findings:  # else the steps may not be the intended ones
        outlines = [Outline(rows_of(one), one.origin.line, one.id) for one in case.variants]
        if not unfinished:
            findings += unused_parameters(case, spec)
            findings += dict.fromkeys(faults_with_values(case, spec, root))
    id_, title = (case.capability.get(key, "") for key in ("id", "title"))
    return Implementation(tuple(outlines), tuple(findings), unfinished, id_, title)
