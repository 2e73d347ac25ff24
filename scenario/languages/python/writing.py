"""Writing Python: a step's text, laid out as `ruff format` and `black` leave it, and a stub."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scenario.languages.comments import (
    WIDTH,
    comments,
    legal_comments,
    parameter_comments,
    wrapped,
)
from scenario.languages.interface import Stub
from scenario.spec.model import Step, collapse

MAX_NESTING = 10  # Python refuses a function with 20 blocks inside each other

_SPLIT_FROM = 120  # a formatter joins the parts of a string that would fit on one of its lines


def literal(text: str) -> str:
    quote = "'" if text.count('"') > text.count("'") else '"'
    return quote + _escaped(text).replace(quote, f"\\{quote}") + quote


def literals(text: str, indent: str) -> list[str]:
    """Write a text as adjacent literals, one to a line."""
    if len(indent) + len(text) <= _SPLIT_FROM:
        return [literal(text)]
    room = max(WIDTH - len(indent) - 4, 40)
    return [literal(part) for part in re.findall(rf".{{1,{room}}}(?: |$)|[^ ]+ ?", text)]


def indent_unit(indent: str) -> str:
    """Give what one more level adds to an indent."""
    return "\t" if "\t" in indent else "    "


def with_step(text: str, receiver: str, indent: str, unit: str = "    ") -> list[str]:
    """Write the lines of a step's `with`. The comma keeps a formatter from joining them."""
    line = f"{indent}with {receiver}.step({literal(text)}):"
    maybe_wide = sum(character > "\u10ff" for character in line)  # they may take two columns
    if len(line) + maybe_wide <= WIDTH:
        return [line]
    *parts, last = (indent + unit + part for part in literals(text, indent + unit))
    return [f"{indent}with {receiver}.step(", *parts, f"{last},", f"{indent}):"]


def _escaped(text: str) -> str:
    return "".join(c if c.isprintable() and c != "\\" else ascii(c)[1:-1] for c in text)


class StubStep(NamedTuple):
    """A step, as the template is given it."""

    depth: int
    indent: str
    comments: list[str]
    opening: list[str]
    body: str  # empty when the next step is inside this one


def procedure_stub(request: Stub) -> str:
    from scenario.core.templating import render  # which `sync` has no use for

    spec = request.spec
    functions: list[Sequence[Step]] = [spec.steps]  # it grows while it is gone through
    variant, *helpers = (list(_stub_steps(steps, 1, functions)) for steps in functions)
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
        blocks=variant,
        helpers=helpers,
    )


def _stub_steps(
    steps: Sequence[Step], depth: int, functions: list[Sequence[Step]]
) -> Iterator[StubStep]:
    """Lay out steps. Those that lie too deep are added to `functions`, for one of their own."""
    indent = "    " * depth
    for step in steps:
        body = "" if step.steps else "t.todo()"
        if step.steps and depth == MAX_NESTING:
            body = f"deeper_steps_{len(functions)}(t)"
            functions.append(step.steps)
        notes = comments(step.notes, len(indent))
        yield StubStep(depth, indent, notes, with_step(step.text, "t", indent), body)
        if not body:
            yield from _stub_steps(step.steps, depth + 1, functions)


def _in_docstring(line: str) -> str:
    return _escaped(line).replace('"""', r"\"\"\"")
