"""Parameters that a case file or its markdown declares: misspelt, unused or unusable."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

from scenario.core.findings import Finding
from scenario.languages.unused import declared_in, unused
from scenario.languages.yaml.loading.setups import surroundings_of
from scenario.languages.yaml.model import CaseFile, origin_of
from scenario.spec.model import Spec
from scenario.steps.actions import names_of, texts_of
from scenario.steps.model import Action
from scenario.steps.near_misses import near_misses
from scenario.steps.vacuous import Vacuous
from scenario.steps.validation import faults_of


def misspelt_parameters(case: CaseFile, spec: Spec | None, root: Path) -> Iterator[Finding]:
    """Report each `$name` that looks like a parameter's placeholder and is none."""
    declared = {**declared_in(spec), **case.parameters, **case.matrix}
    for variant in case.variants:
        declared.update(variant.parameters)
    for action in _with_dollars(case) if declared else ():
        for key, text, is_script in texts_of(action):
            for message in near_misses(text, declared, is_script):
                yield Finding.at(origin_of(action, key).place(key), "case-file", message)
        for assertion in action.assertions:
            for message in near_misses("\n".join(assertion.texts), declared, is_script=False):
                source = assertion.source
                yield Finding("case-file", message, root / source.path, source.line)


def unused_parameters(case: CaseFile, spec: Spec | None) -> Iterator[Finding]:
    """Report the parameters of the markdown and the matrix, whose values would pass untested."""
    declared = declared_in(spec)
    if case.matrix and case.origin:
        declared = dict.fromkeys(case.matrix, case.origin.place("matrix")) | declared
    used = {
        name for action in (_with_dollars(case) if declared else ()) for name in names_of(action)
    }
    return unused(declared, used, case.path)


def faults_with_values(case: CaseFile, spec: Spec | None, root: Path) -> Iterator[Finding]:
    """Report what is wrong once the values of the file and its markdown are put in.

    None of it stops a run, which may have other values. Each value of a matrix is tried once.
    """
    matrix = {one.name: [v.text for v in one.values] for one in (spec.parameters if spec else ())}
    for name, listed in case.matrix.items():
        matrix.setdefault(name, []).extend(listed)
    surroundings = surroundings_of(case.path.parent, root)
    for variant, row in product(case.variants, range(max([1, *map(len, matrix.values())]))):
        varied = {name: column[row % len(column)] for name, column in matrix.items() if column}
        given = {**case.parameters, **varied, **variant.parameters}
        values = {name: value for name, value in given.items() if isinstance(value, str)}
        context = surroundings.context(values)
        for at, error, number in faults_of(variant.steps, values, context, doubting=True):
            action = variant.steps[at]
            source = next((a for a in action.assertions if a.number == number), action).source
            if isinstance(error, Vacuous):
                yield Finding("expectation-vacuous", str(error), root / source.path, source.line)
                continue
            names = " and ".join(sorted(values.keys() & names_of(action))) or "the port"
            yield Finding(
                "parameter",
                f"with the value given for {names}, {error}",
                root / source.path,
                source.line,
            )


def _with_dollars(case: CaseFile) -> list[Action]:
    """List the actions that hold a `$`, each once however many variants inherit it."""
    actions = {id(action): action for one in case.variants for action in one.steps}
    return [action for action in actions.values() if not action.literal]
