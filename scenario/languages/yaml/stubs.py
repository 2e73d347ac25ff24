"""A new case file."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scenario.core.templating import render
from scenario.languages.comments import comments, legal_comments, parameter_comments
from scenario.languages.interface import Stub
from scenario.languages.yaml.outline import paths_of
from scenario.languages.yaml.scalars import step_value
from scenario.spec.model import Note, Row, flatten


class Entry(NamedTuple):
    comments: list[str]
    step: str  # as YAML


def case_stub(request: Stub) -> str:
    spec = request.spec
    about = (Note(f"{request.reference}: {spec.summary}"), Note(spec.objective))
    return render(
        "case.yaml.j2",
        request.style.templates,
        scenario=spec,
        reference=request.reference,
        style=request.style,
        legal=legal_comments(request),
        notes=comments((*about, *spec.notes)),
        parameters=parameter_comments(spec.parameters, "${{{}}}"),
        entries=list(_entries(list(flatten(spec.steps)))),
    )


def _entries(rows: Sequence[Row]) -> Iterator[Entry]:
    notes: list[Note] = []  # a parent with no entry of its own hands its notes to its first child
    for row, (path, implied) in zip(rows, paths_of(rows), strict=True):
        notes += row.notes
        if not implied:
            yield Entry(comments(notes, indent=6), step_value(path))
            notes = []
