"""Findings and scenarios back from the JSON arrays that the cache keeps them as."""

from pathlib import Path
from typing import Any

from scenario.findings import Finding, Place
from scenario.model import Label, Note, Parameter, Scenario, Step, Value


def finding_from_json(fields: Any) -> Finding:
    flat = Finding._make(fields)
    related = flat.related and Place(Path(flat.related[0]), flat.related[1])
    wording = flat.wording and (flat.wording[0], flat.wording[1])
    return flat._replace(path=Path(flat.path), related=related, wording=wording)


def scenario_from_json(fields: Any) -> Scenario:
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
