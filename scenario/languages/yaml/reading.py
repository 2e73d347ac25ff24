"""Holding a case file against its markdown: its steps as rows, its fields and its parameters."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from sys import maxsize
from typing import NamedTuple

from scenario.core.findings import Finding
from scenario.core.position import Position, Range
from scenario.languages.interface import (
    Implementation,
    Outline,
    Source,
    declared_parameters,
    unused_parameters,
)
from scenario.languages.marks import marks_of
from scenario.languages.yaml.actions import origin_of
from scenario.languages.yaml.loading import CaseFile, WrittenVariant, load_case, state_after_setups
from scenario.spec.labels import described_capability
from scenario.spec.model import Row, Spec, StepPath, collapse, matrix_of
from scenario.steps.actions import names_of, texts_of
from scenario.steps.model import Action
from scenario.steps.placeholders import PORT_PARAMETERS
from scenario.steps.shell import near_misses
from scenario.steps.validation import context_before_a_run, validate


def load(source: Source, spec: Spec | None) -> CaseFile:
    """Load a case file, with all the faults that keep it from running."""
    case = load_case(source.data, source.path, source.root, source.protocols, spec is not None)
    misspelt = dict.fromkeys(_misspelt_parameters(case, spec, source.root))
    return case._replace(findings=(*case.findings, *misspelt))


def implementation_of(case: CaseFile, root: Path, spec: Spec | None) -> Implementation:
    """Give a case file's variants as outlines, with all that `check` has to say of it."""
    findings, outlines = list(case.findings), []
    unfinished = any(variant.unfinished for variant in case.variants)
    if spec:
        reference = case.path.relative_to(root).with_suffix("").as_posix()
        findings += capability_drift(case, spec, reference)
    if not case.findings:  # else the steps may not be the intended ones
        outlines = [Outline(rows_of(one), one.origin.line, one.id) for one in case.variants]
        findings += _known_failure_faults(case, spec)
        if not unfinished:
            findings += _unused_parameters(case, spec)
            findings += dict.fromkeys(_faults_with_values(case, spec, root))
    return Implementation(
        tuple(outlines),
        tuple(findings),
        unfinished,
        id=case.capability.get("id", ""),
        title=case.capability.get("title", ""),
        fields=case.capability if case.legible else None,
        is_empty=not case.findings and any(map(_does_nothing, case.variants)),
    )


def _does_nothing(variant: WrittenVariant) -> bool:
    return not any(action.assertions or "command" in action.fields for action in variant.steps)


# Steps.


class NamingAction(NamedTuple):
    """A row's origin: the action whose `step` key names it."""

    action: Action
    implied: bool  # the row is only a parent in that key's path


def rows_of(variant: WrittenVariant) -> tuple[Row, ...]:
    """List the steps that a variant's `step` keys begin.

    A path begins its last step, and each of its parents that the path before it did not name.
    """
    rows, before = [], StepPath()
    for action in variant.steps:
        path = action.step
        if not path:
            continue
        place = origin_of(action, "step").place("step")
        line, where = place.line, None
        if place.path != variant.origin.path:  # it is written in a shared step
            line = action.source.line
        elif place.column:
            where = Range(place.line, place.column, place.end_line, place.end_column)
        for depth, text in enumerate(path, 1):
            implied = depth < len(path)
            if not implied or path[:depth] != before[:depth]:
                rows.append(Row(text, depth, line, (), NamingAction(action, implied), where))
        before = path
    return tuple(rows)


def variant_marks(
    marks: Sequence[Finding], case: CaseFile, variant: WrittenVariant
) -> Sequence[Finding]:
    """Pick the marks of `sync` that are in a variant, or in one from which it has any steps."""
    parts = []
    for one in case.variants:
        node = one.origin.node
        # A block's keys stand to the right of its dash. Beside braces, no indent says "inside".
        indent = maxsize if node.flow_style else node.start_mark.column - 1
        parts.append((one.origin.line, indent))
    origins = [one.origin for one in case.lineage(variant)]
    origins += (origin for action in variant.steps for origin in action.origins)
    return marks_of(marks, sorted(parts), (one.line for one in origins if one.path == case.path))


def _known_failure_faults(case: CaseFile, spec: Spec | None) -> Iterator[Finding]:
    for variant in case.variants:
        if known := variant.known_failure:
            steps = {text for one in variant.steps for text in (str(one.ordinal), *one.step)}
            for message in known.unknown_parts(steps, matrix_of(spec, case.matrix)):
                yield Finding.at(variant.origin.place("known_failure"), "case-file", message)


# Fields.


def capability_drift(case: CaseFile, spec: Spec, reference: str) -> Iterator[Finding]:
    """Report each field to which a case file gives another value than its markdown does."""
    described = described_capability(spec, reference)
    lines = {label.name.replace("suites", "suite"): label.line for label in spec.labels}
    for key, found in case.capability.items():
        wanted = described.get(key, found)
        if case.origin and _comparable(key, wanted) != _comparable(key, found):
            message = f'{key} is "{_shown(found)}" here and "{_shown(wanted)}" in the markdown'
            remedy = f"write Id: {found} there" if key == "id" else "make them the same"
            yield Finding.at(
                case.origin.place(key),
                "capability-drift",
                f"{message}; remove it here, or {remedy}",
                related=Position(spec.path, lines.get(key, spec.line)),
                wording=(_shown(wanted), _shown(found)),
            )


def _shown(value: str | tuple[str, ...]) -> str:
    return collapse(value if isinstance(value, str) else ", ".join(value))


def _comparable(key: str, value: str | tuple[str, ...]) -> object:
    if key in ("suite", "requirements", "targets"):
        return set(value)
    return _shown(value).lower() if key in ("priority", "status") else _shown(value)


# Parameters.


def _misspelt_parameters(case: CaseFile, spec: Spec | None, root: Path) -> Iterator[Finding]:
    """Report each `$name` that looks like a parameter's placeholder and is none."""
    declared = {**declared_parameters(spec), **case.parameters, **case.matrix}
    for variant in case.variants:
        declared.update(variant.parameters)
    if not declared:
        return
    for action in _actions_with_dollars(case):
        for key, text, is_script in texts_of(action):
            for message in near_misses(text, declared, is_script):
                yield Finding.at(origin_of(action, key).place(key), "case-file", message)
        for assertion in action.assertions:
            source = assertion.source
            for message in near_misses("\n".join(assertion.texts), declared, is_script=False):
                yield Finding("case-file", message, root / source.path, source.line)


def _unused_parameters(case: CaseFile, spec: Spec | None) -> list[Finding]:
    """Report the parameters of the markdown and the matrix, whose values would pass untested."""
    declared = declared_parameters(spec)
    if case.matrix and case.origin:
        declared = dict.fromkeys(case.matrix, case.origin.place("matrix")) | declared
    if not declared:
        return []
    used = {name for action in _actions_with_dollars(case) for name in names_of(action)}
    return unused_parameters(declared, used.union(PORT_PARAMETERS), case.path)


def _actions_with_dollars(case: CaseFile) -> list[Action]:
    """List the actions that hold a `$`, each once however many variants inherit it."""
    actions = {id(action): action for variant in case.variants for action in variant.steps}
    return [action for action in actions.values() if not action.literal]


def _faults_with_values(case: CaseFile, spec: Spec | None, root: Path) -> Iterator[Finding]:
    """Report what is wrong once the values of the file and its markdown are put in.

    None of it stops a run, which may have other values.
    """
    from scenario.steps.vacuous import Vacuous

    state = state_after_setups(case.path.parent, root)
    samples = _matrix_samples(case, spec)
    for variant in case.variants:
        for sample in samples:
            given = {**case.parameters, **sample, **variant.parameters}
            values = {name: value for name, value in given.items() if isinstance(value, str)}
            context = context_before_a_run(values, state)
            for fault in validate(variant.steps, values, context, finds_vacuous=True).faults:
                action = variant.steps[fault.at]
                assertions = (one for one in action.assertions if one.number == fault.assertion)
                source = next(assertions, action).source
                rule, message = "expectation-vacuous", str(fault.error)
                if not isinstance(fault.error, Vacuous):
                    names = " and ".join(sorted(values.keys() & names_of(action))) or "the port"
                    rule, message = "parameter", f"with the value given for {names}, {message}"
                yield Finding(rule, message, root / source.path, source.line)


def _matrix_samples(case: CaseFile, spec: Spec | None) -> list[dict[str, str]]:
    """Pick the fewest combinations that have each value of the matrix at least once."""
    matrix = matrix_of(spec, case.matrix)
    return [
        {name: values[turn % len(values)] for name, values in matrix.items()}
        for turn in range(max([1, *map(len, matrix.values())]))
    ]
