"""`scenario list` and `scenario show`: where the tests stand, and all that is known of one."""

from collections.abc import Sequence
from typing import Any

from scenario.checking.check import CheckReport, gather, with_settings
from scenario.core.findings import Refusal, WrongCall, has_errors
from scenario.languages import language_of
from scenario.spec.model import Note, Spec, Step
from scenario.suite.cache import Cache
from scenario.suite.catalog import package_targets
from scenario.suite.root import Suite
from scenario.suite.selection import picks, select
from scenario.suite.test import Test, TestSummary


def listing(suite: Suite, references: Sequence[str] = ()) -> CheckReport:
    """List the tests, with only those findings that may keep a test out of the list."""
    cache = Cache(suite)
    found = gather(suite, picks(suite, references, cache), cache)
    faults = [fault for fault in found.faults if fault.rule != "deep-nesting"]
    return CheckReport(with_settings(suite.settings, faults), found.tests)


def iteration_counts(suite: Suite, tests: Sequence[TestSummary]) -> dict[str, int | None]:
    """Count the iterations of each C test. It has None if no package.xml tells them."""
    in_c = [test.reference for test in tests if any(name.endswith(".c") for name in test.files)]
    if not in_c:
        return {}
    from scenario.suite.te_plans import TesterPlans  # loads an XML parser

    plans = TesterPlans(suite)
    planned = {reference: plans.at(suite.root / reference) for reference in in_c}
    return {reference: own.size if own else None for reference, own in planned.items()}


def details(suite: Suite, reference: str, target: str | None = None) -> dict[str, Any]:
    """Give one test as plain data: its markdown, and beside that its case file or procedure."""
    test = _only_test(suite, reference)
    # A lone case file is shown in its own words under "case", so the markdown's keys stay empty.
    data = _described(test.spec or Spec(test.name, "", test.files[0]))
    data |= {"test": test.reference, "files": [path.name for path in test.files]}
    if test.c_file:
        data |= _iterations(test)
    has_own_targets = test.effective_spec.label("targets")
    if not has_own_targets and (targets := package_targets(suite, test.directory)):
        data["notes"].append(f"Targets: {', '.join(targets)}")
    path = test.runnable_path
    if path is None:
        if target:
            problem = "has no case file or procedure, so it has no variants"
            raise WrongCall(f"{test.reference} {problem}")
        return data
    case = language_of(path.suffix).details(suite.source(path), test.spec, target or "")
    data["summary"] = data["summary"] or case.get("title", "")
    data["objective"] = data["objective"] or case.get("description", "")
    return data | {"variants": case.pop("variants"), "case": case}


def _iterations(test: Test) -> dict[str, Any]:
    from scenario.suite.te_plans import TesterPlans

    planned = TesterPlans(test.suite).of(test)
    if planned is None:
        return {"iterations": None, "arguments": {}}
    return {"iterations": planned.size, "arguments": planned.arguments()}


def _only_test(suite: Suite, reference: str) -> Test:
    tests, findings = select(suite, [reference], Cache(suite))
    findings = suite.settings.without_ignored(findings)
    if len(tests) > 1:
        example = tests[0].reference
        raise WrongCall(f"{reference} has {len(tests)} tests; name one, such as {example}")
    if has_errors(findings):
        raise Refusal(*findings)
    if not tests:
        raise WrongCall(f"{reference} has no tests")
    return tests[0]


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
