"""What checking one directory gives, and the way back from the JSON that the cache keeps."""

from pathlib import Path
from typing import Any, NamedTuple

from scenario.findings import Finding, Place
from scenario.model import Label, Note, Parameter, Scenario, Status, Step, Value
from scenario.suite.catalog import Catalog, Test


class Verdict(NamedTuple):
    tests: list[Status]
    faults: list[Finding]  # of the descriptions
    findings: list[Finding]  # of the implementations


def verdict_from_json(data: Any) -> Verdict:
    tests, faults, findings = data
    return Verdict(
        [*map(Status._make, tests)], [*map(_finding, faults)], [*map(_finding, findings)]
    )


def catalog_from_json(data: Any) -> Catalog:
    tests = [
        Test(reference, Path(directory), own and _scenario(own), (*map(Path, files),), group)
        for reference, directory, own, files, group in data[0]
    ]
    return Catalog(tests, [*map(_finding, data[1])])


def _finding(fields: Any) -> Finding:
    flat = Finding._make(fields)
    related = flat.related and Place(Path(flat.related[0]), flat.related[1])
    wording = flat.wording and (flat.wording[0], flat.wording[1])
    return flat._replace(path=Path(flat.path), related=related, wording=wording)


def _scenario(fields: Any) -> Scenario:
    flat = Scenario._make(fields)
    return flat._replace(
        path=Path(flat.path),
        notes=(*map(Note._make, flat.notes),),
        labels=tuple(Label(name, tuple(items), line) for name, items, line in flat.labels),
        parameters=tuple(
            Parameter(name, description, (*map(Value._make, values),), line)
            for name, description, values, line in flat.parameters
        ),
        steps=(*map(_step, flat.steps),),
    )


def _step(fields: Any) -> Step:
    text, line, notes, steps = fields
    return Step(text, line, (*map(Note._make, notes),), (*map(_step, steps),))
