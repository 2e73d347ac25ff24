"""All that is known of one test, as the plain data that `scenario show` prints."""

from typing import Any

from scenario.core.findings import Refusal, WrongCall, has_errors
from scenario.languages import language_of
from scenario.spec.model import Note, Spec, Step
from scenario.suite.cache import Cache
from scenario.suite.root import Suite
from scenario.suite.selection import select


def details(suite: Suite, reference: str, target: str | None = None) -> dict[str, Any]:
    tests, findings = select(suite, [reference], Cache(suite))
    if len(tests) > 1:
        raise WrongCall(
            f"{reference} has {len(tests)} tests; name one, such as {tests[0].reference}"
        )
    if has_errors(findings):
        raise Refusal(*findings)
    if not tests:
        raise WrongCall(f"{reference} has no tests")
    test = tests[0]
    data = _described(test.spec or Spec(test.name, "", test.files[0]))
    data |= {"test": test.reference, "files": [f.name for f in test.files]}
    runnable = test.runnable_path
    if runnable is None:
        if target:
            raise WrongCall(
                f"{test.reference} has no case file or procedure, so it has no variants"
            )
        return data
    case = language_of(runnable.suffix).details(suite.source(runnable), test.spec, target or "")
    data["summary"] = data["summary"] or case.get("title", "")
    data["objective"] = data["objective"] or case.get("description", "")
    return data | {"variants": case.pop("variants"), "case": case}


def _described(spec: Spec) -> dict[str, Any]:
    return {
        "name": spec.name,
        "summary": spec.summary,
        "objective": spec.objective,
        "type": spec.type or None,
        **_notes(spec.notes),
        "parameters": [
            {
                "name": parameter.name,
                "description": parameter.description,
                "values": [value.text for value in parameter.values],
                "comments": {
                    value.text: value.comment for value in parameter.values if value.comment
                },
            }
            for parameter in spec.parameters
        ],
        "steps": [_step(step) for step in spec.steps],
    }


def _step(step: Step) -> dict[str, Any]:
    substeps = [_step(substep) for substep in step.steps]
    return {"text": step.text, "line": step.line, **_notes(step.notes), "steps": substeps}


def _notes(notes: tuple[Note, ...]) -> dict[str, list[str]]:
    return {
        "notes": [note.text for note in notes if note.kind != "advice"],
        "advice": [note.text for note in notes if note.kind == "advice"],
    }
