"""A scenario from an existing C test: its header, its steps and the conditions they are under."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from scenario.languages.c.doxygen import (
    Item,
    Section,
    header_of,
    items_of,
    scenario_sections,
    walk_items,
)
from scenario.languages.c.header_parameters import parameters_of
from scenario.languages.c.lexer import Code
from scenario.languages.c.statements import Statement, body_at
from scenario.languages.c.steps import Origin
from scenario.languages.c.unspelling import code_span, unspell
from scenario.spec.model import Note, Row, Spec, collapse, nest

_TITLES = {
    "attention": "Attention",
    "post": "Postconditions",
    "pre": "Preconditions",
    "reference": "Reference",
    "requirement": "Requirement",
    "result": "Result",
    "sa": "See also",
    "see": "See also",
    "todo": "To do",
    "warning": "Warning",
}
_AS_THEY_ARE = ("note", "remark", "remarks", "details", "{")
_NOT_ABOUT_THE_TEST = re.compile(r"(?i)copyright|SPDX-License|\$Id")


def described(code: Code, rows: tuple[Row, ...]) -> tuple[Spec, str]:
    """The scenario, with all its texts as markdown, and the test's doxygen group."""
    sections = header_of(code)
    spec = Spec(code.path.stem, "", code.path, parameters=parameters_of(sections, code))

    def markdown(text: str) -> str:
        return unspell(text.replace("&amp;", "&"), spec)

    from_list = bool(rows) and not isinstance(rows[0].origin, Origin)
    steps = scenario_sections(sections) if from_list else []
    firsts: dict[str, str] = {}
    notes: list[Note] = []
    for section in sections:
        items = items_of(section.lines)
        if section.command not in ("", "param", "par", *_TITLES, *_AS_THEY_ARE):
            opening = items.pop(0).text if items and not items[0].marker else ""
            firsts.setdefault("page" if section.command == "defgroup" else section.command, opening)
        if section in steps:
            items = [item for item in items if not item.marker]
        for marker, note in _notes(section, items):
            notes.append(note if note.kind == "verbatim" else Note(marker + markdown(note.text)))

    summary = firsts.get("page", "").partition(" ")[2] or code.path.stem
    parameters = tuple(
        parameter._replace(
            description=markdown(parameter.description),
            values=tuple(v._replace(comment=markdown(v.comment)) for v in parameter.values),
        )
        for parameter in spec.parameters
    )
    return spec._replace(
        summary=markdown(summary),
        objective=markdown(firsts.get("objective") or summary),
        type=markdown(firsts.get("type", "")),
        notes=tuple(notes),
        parameters=parameters,
        steps=nest(_with_notes(code, rows, spec)),
    ), firsts.get("ingroup", "").partition(" ")[0]


def _notes(section: Section, items: list[Item]) -> Iterator[tuple[str, Note]]:
    """What a section says beyond the field that it fills, each with its list marker if any."""
    title = _TITLES.get(section.command, "")
    if section.is_scenario:
        items = items[1:]
    elif section.command == "param":
        items = []
    elif section.command == "par":
        title = collapse(section.lines[0].text).rstrip(":")
        listed = any(item.marker for item in items)
        items = [item for item in items_of(section.lines[1:]) if listed or not item.marker]
    if title and items and (items[0].marker or items[0].verbatim):
        yield "", Note(f"{title}:")
        title = ""
    for item in items:
        if item.marker:
            yield from (
                ("  " * (n - 1) + "- ", Note(i.text)) for i, n in walk_items([item]) if i.text
            )
        elif (note := item.as_note()).text and not _NOT_ABOUT_THE_TEST.search(note.text):
            yield "", note._replace(text=f"{title}: {note.text}") if title else note
            title = ""


def _with_notes(code: Code, rows: tuple[Row, ...], spec: Spec) -> Iterator[Row]:
    """A sub-step does not repeat a condition that its parent is under."""
    body = cache(lambda brace: body_at(code, brace))
    above: list[list[str]] = []
    for row in rows:
        notes = [n if n.kind == "verbatim" else Note(unspell(n.text, spec)) for n in row.notes]
        if isinstance(row.origin, Origin):
            paths = (body(f.start).path_to(at) for f, at in row.origin.trail if f.is_function)
            conditions = [phrase for path in paths for phrase in _conditions(code, path)]
            del above[row.depth - 1 :]
            if own := [c for c in conditions if not any(c in known for known in above)]:
                sentence = ", ".join(own)
                notes.append(Note(f"{sentence[0].upper()}{sentence[1:]}."))
            above.append(conditions)
        yield row._replace(text=unspell(row.text, spec), notes=tuple(notes))


def _conditions(code: Code, path: list[Statement]) -> Iterator[str]:
    for index, (parent, child) in enumerate(pairwise(path)):
        head = _source(code, parent.start, parent.head_end)
        test = head.partition("(")[2][:-1].strip()
        if parent.kind == "if":
            yield f"{'only if' if child is parent.children[0] else 'unless'} {code_span(test)}"
        elif parent.kind == "switch":
            yield f"when {code_span(test)} is {_cases(code, child, path[index + 2 :])}"
        elif parent.kind == "do":
            tail = _source(code, child.end, parent.end).rstrip(";")
            if not re.fullmatch(r"while ?\( ?(?:0|FALSE|false) ?\)", tail):
                yield f"in the loop {code_span(f'do ... {tail}')}"
        elif re.search(r"(?i)^for$|^while$|for_?each", parent.kind):
            yield f"in the loop {code_span(head)}"
        elif parent.kind not in ("block", "else") and child.kind == "block":
            yield f"under {code_span(head)}"


def _cases(code: Code, block: Statement, inner: list[Statement]) -> str:
    """The run of labels that stands nearest above a statement."""
    labels: list[str] = []
    fresh = True
    for statement in block.children:
        if inner and statement is inner[0]:
            break
        if statement.kind == "label":
            value = _source(code, statement.start, statement.end - 1).removeprefix("case").strip()
            labels = [
                *([] if fresh else labels),
                "anything else" if value == "default" else code_span(value),
            ]
        fresh = statement.kind != "label"
    return " or ".join(labels) or "anything"


def _source(code: Code, start: int, end: int) -> str:
    text = code.data[start:end].decode(errors="replace")
    return collapse(re.sub(r'("(?:\\.|[^"\\])*")|/\*.*?\*/|//[^\n]*', r"\1", text, flags=re.DOTALL))
