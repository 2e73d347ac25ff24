"""Writing YAML: the value of a `step` key, quoted only where it must be, and a stub."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import yaml

from scenario.core.characters import ODD_SPACE
from scenario.languages.comments import comments, legal_comments, parameter_comments
from scenario.languages.interface import Stub
from scenario.spec.model import Note, Row, StepPath, flatten


def scalar(text: str, in_flow: bool, style: str = "") -> str:
    """Write a text. `in_flow` is for inside brackets or braces. A quote as `style` is kept."""
    if style not in ("'", '"'):  # outside quotes, an odd space is read as a slip of the keyboard
        style = "'" if re.search(ODD_SPACE, text) else ""
    node = yaml.ScalarNode("tag:yaml.org,2002:str", text, style=style)
    holder = yaml.SequenceNode("tag:yaml.org,2002:seq", [node], flow_style=in_flow)
    written: str = yaml.serialize(holder, allow_unicode=True, width=2**30)
    before, after = ("[", "]\n") if in_flow else ("- ", "\n")
    return written[len(before) : -len(after)]


def step_value(path: StepPath, in_flow: bool = False) -> str:
    if len(path) == 1:
        return scalar(path[0], in_flow)
    return f"[{', '.join(scalar(text, in_flow=True) for text in path)}]"


def paths_of(rows: Sequence[Row]) -> Iterator[tuple[StepPath, bool]]:
    """Yield each row's path, and whether the path of its first child is enough to begin it."""
    before = StepPath()
    for number, row in enumerate(rows, 1):
        path = (*before[: row.depth - 1], row.text)
        has_child = number < len(rows) and rows[number].depth > row.depth
        yield path, has_child and path != before[: row.depth]
        before = path


class StubAction(NamedTuple):
    """An item of `steps`, as the template is given it."""

    comments: list[str]
    step: str  # as YAML


def case_stub(request: Stub) -> str:
    from scenario.core.templating import render  # which `sync` has no use for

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
        entries=list(_stub_actions(list(flatten(spec.steps)))),
    )


def _stub_actions(rows: Sequence[Row]) -> Iterator[StubAction]:
    notes: list[Note] = []  # a parent with no action of its own hands its notes to its first child
    for row, (path, implied) in zip(rows, paths_of(rows), strict=True):
        notes += row.notes
        if not implied:
            yield StubAction(comments(notes, indent=6), step_value(path))
            notes = []
