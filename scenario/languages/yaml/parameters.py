"""Parameters that a case or its markdown declares, and that its steps misspell or never use."""

from collections.abc import Iterator

from scenario.core.findings import Finding, Place
from scenario.core.position import Position
from scenario.languages.unused import declared_in, unused
from scenario.spec.model import Spec
from scenario.steps.model import CaseFile, CaseStep
from scenario.steps.near_misses import near_misses
from scenario.steps.placeholders import names_in


def misspelt_parameters(case: CaseFile, spec: Spec | None) -> Iterator[Finding]:
    declared = {**declared_in(spec), **case.parameters, **case.matrix}
    for variant in case.variants:
        declared.update(variant.parameters)
    for step in _steps(case) if declared else ():
        is_shell = step.fields.get("command", "").lower() == "shell"
        for key, text in step.fields.items():
            is_script = (is_shell and key == "script") or text.startswith("pty:")
            for message in near_misses(text, declared, is_script):
                yield Finding("case-file", message, *step.origin_of(key).place(key))
        for assertion in step.assertions:
            for message in near_misses("\n".join(assertion.texts), declared, is_script=False):
                yield Finding("case-file", message, *assertion.place or Place(case.path))


def unused_parameters(case: CaseFile, spec: Spec | None) -> Iterator[Finding]:
    """A matrix counts too: its values would be reported as tested."""
    declared = declared_in(spec)
    if case.matrix and case.origin:
        declared = dict.fromkeys(case.matrix, Position(*case.origin.place("matrix"))) | declared
    used: set[str] = set()
    for step in _steps(case) if declared else ():
        used.update(*map(names_in, step.fields.values()), *(one.names for one in step.assertions))
    return unused(declared, used, case.path)


def _steps(case: CaseFile) -> list[CaseStep]:
    """Each once, however many variants inherit it."""
    return list({id(step): step for one in case.variants for step in one.steps}.values())
