"""A new Python procedure."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scenario.core.templating import render
from scenario.languages.comments import (
    WIDTH,
    comments,
    legal_comments,
    parameter_comments,
    wrapped,
)
from scenario.languages.interface import Stub
from scenario.languages.python.literals import escaped, opening
from scenario.spec.model import Step, collapse

MAX_NESTING = 10  # Python refuses a function with 20 blocks inside each other


class StepBlock(NamedTuple):
    depth: int
    indent: str
    comments: list[str]
    opening: list[str]
    body: str  # empty when the next block is inside this one


def procedure_stub(request: Stub) -> str:
    spec = request.spec
    deeper: list[Sequence[Step]] = []
    blocks = list(_blocks(spec.steps, 1, deeper))
    helpers = [list(_blocks(steps, 1, deeper)) for steps in deeper]  # which grows meanwhile
    return render(
        "procedure.py.j2",
        request.style.templates,
        scenario=spec,
        reference=request.reference,
        style=request.style,
        legal=legal_comments(request),
        title=_in_docstring(collapse(f"{request.reference}: {spec.summary}")),
        objective=[_in_docstring(line) for line in wrapped(collapse(spec.objective), WIDTH)],
        notes=comments(spec.notes),
        parameters=parameter_comments(spec.parameters, 't.params["{}"]'),
        blocks=blocks,
        helpers=helpers,
    )


def _blocks(steps: Sequence[Step], depth: int, deeper: list[Sequence[Step]]) -> Iterator[StepBlock]:
    indent = "    " * depth
    for step in steps:
        body = "" if step.steps else "t.todo()"
        if step.steps and depth == MAX_NESTING:
            deeper.append(step.steps)
            body = f"deeper_steps_{len(deeper)}(t)"
        notes = comments(step.notes, len(indent))
        yield StepBlock(depth, indent, notes, opening(step.text, "t", indent), body)
        if not body:
            yield from _blocks(step.steps, depth + 1, deeper)


def _in_docstring(line: str) -> str:
    return escaped(line).replace('"""', r"\"\"\"")
