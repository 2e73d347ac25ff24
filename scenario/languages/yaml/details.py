"""What `show`, `diff` and `move` are told of a case file, with `extends` and `use` resolved."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, cast

from scenario.core.findings import WrongCall
from scenario.languages.file_kinds import SHARED_STEPS, sharing_folders
from scenario.languages.interface import Need, Outline, OutlineCode, Source
from scenario.languages.yaml.actions import StepMerger, origin_of
from scenario.languages.yaml.document import Table, read_table
from scenario.languages.yaml.loading import CaseFile, WrittenVariant
from scenario.languages.yaml.reading import NamingAction
from scenario.steps.keys import switch
from scenario.steps.model import Action, Assertion, Parameters, Secret
from scenario.steps.targets import Target, resolve


def as_data(case: CaseFile, target: Target | None = None) -> dict[str, Any]:
    """Give a case file as JSON in its own words: with a target, only the variant that serves it."""
    variants = case.variants
    if target is not None:
        serving = resolve(variants, target)
        if serving is None:
            known = ", ".join(str(variant.target) for variant in variants)
            raise WrongCall(f"no variant serves {target}; there are variants for {known}")
        variants = (serving,)
    return {
        **{key: _with_list(value) for key, value in case.capability.items()},
        "parameters": _parameter_data(case.parameters),
        "matrix": {name: list(values) for name, values in case.matrix.items()},
        "variants": [_variant_data(variant) for variant in variants],
    }


def _variant_data(variant: WrittenVariant) -> dict[str, Any]:
    known = variant.known_failure
    return {
        "id": variant.id,
        **variant.target._asdict(),
        **({"known_failure": known.as_written()} if known else {}),
        "parameters": _parameter_data(variant.parameters),
        "steps": [_action_data(action) for action in variant.steps],
    }


def _action_data(action: Action) -> dict[str, Any]:
    data: dict[str, Any] = {"ordinal": action.ordinal}
    if action.step:
        data["step"] = action.step[0] if len(action.step) == 1 else list(action.step)
    todo = origin_of(action, "todo").entry("todo")
    if todo and switch(todo.value.value):
        data["todo"] = True
    assertions = [_assertion_data(assertion) for assertion in action.assertions]
    return {**data, **action.fields, "assertions": assertions}


def _assertion_data(assertion: Assertion) -> dict[str, Any]:
    return {
        "index": assertion.number,
        "extractor": assertion.extractor,
        **({"pattern": assertion.pattern} if assertion.pattern else {}),
        "matcher": assertion.matcher,
        "expected": _with_list(assertion.expected),
    }


def _parameter_data(parameters: Parameters) -> dict[str, Any]:
    return {
        name: {"env": value.env} if isinstance(value, Secret) else value
        for name, value in parameters.items()
    }


def _with_list(value: object) -> object:
    return list(value) if isinstance(value, tuple) else value


def code_of_steps(
    case: dict[str, Any], outlines: Sequence[Outline], is_described: bool
) -> list[OutlineCode]:
    """Give the actions under each step, from the file as `as_data` gives it.

    Its parameters and matrix are code if markdown describes it. Otherwise they are its spec.
    """
    values = ""
    if is_described:
        values = _as_code({"parameters": case["parameters"], "matrix": case["matrix"]})
    return [
        _outline_code(variant["steps"], outline, values)
        for variant, outline in zip(case["variants"], outlines, strict=True)
    ]


def _outline_code(actions: list[dict[str, Any]], outline: Outline, values: str) -> OutlineCode:
    steps, rest = [""] * len(outline.rows), values
    origins = (cast(NamingAction, row.origin) for row in outline.rows)
    named_rows = (index for index, origin in enumerate(origins) if not origin.implied)
    current = None
    for action in actions:
        if "step" in action:
            current = next(named_rows)
        if current is None:
            rest += _as_code(action)
        else:
            steps[current] += _as_code(action)
    return OutlineCode(steps, rest, divided=current is not None)


def _as_code(data: dict[str, Any]) -> str:
    kept = {key: value for key, value in data.items() if key not in ("ordinal", "step", "todo")}
    return json.dumps(kept, sort_keys=True) if any(kept.values()) else ""


def shared_steps(source: Source) -> Iterator[Need]:
    """Yield the shared steps that a case file uses, each with the file that holds it."""
    merger, folders = StepMerger(source.root, []), sharing_folders(source.path.parent, source.root)
    users = _tables_with_use(read_table(source.data, source.path, []))
    lines = {table["use"]: table.origin.place("use").line for table in users}
    for name, line in lines.items():
        if home := next((folder for folder in folders if name in merger.shared_in(folder)), None):
            yield Need(f"shared step {name}", home / SHARED_STEPS, line)


def _tables_with_use(value: Any) -> Iterator[Table]:
    if isinstance(value, Table) and isinstance(value.get("use"), str):
        yield value
    elif isinstance(value, Table | list):
        for item in value.values() if isinstance(value, Table) else value:
            yield from _tables_with_use(item)
