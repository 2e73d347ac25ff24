"""The step macros of a C file, as rows."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from scenario.core.findings import Finding
from scenario.core.position import Position, Range, Ruler
from scenario.languages.c.definitions import Trail, definitions_in, reach
from scenario.languages.c.lexer import Code, Span
from scenario.languages.c.literals import text_of
from scenario.languages.interface import Outline
from scenario.spec.model import Row, collapse

STEP, SUBSTEP = "TEST_STEP", "TEST_SUBSTEP"
PUSH, NEXT, POP, RESET = "TEST_STEP_PUSH", "TEST_STEP_NEXT", "TEST_STEP_POP", "TEST_STEP_RESET"

# The look behind follows the literal start, which lets the search skip ahead quickly.
_MACRO = rb"(TEST_S(?<!\wTEST_S)(?:UBSTEP|TEP(?:_PUSH|_NEXT|_POP|_RESET)?))\b"
_CALL = re.compile(_MACRO + rb'\s*+(?:\(\s*+((?:" *+"(?:\s*+" *+")*+)?)\s*+([,)])?)?')


class Call(NamedTuple):
    macro: str
    text: str  # empty for a call that only moves the level
    line: int
    start: int
    literals: Span
    has_arguments: bool
    range: Range


class Origin(NamedTuple):
    """Where a row is, with the textless calls between it and its neighbours."""

    call: Call
    trail: Trail
    before: list[Call]
    after: list[Call]


def outline_of(code: Code, findings: list[Finding]) -> Outline | None:
    """None for a file with no step macro at all."""
    calls = {call.start: call for call in _calls(code, findings)}
    findings += _steps_in_macros(code)
    if not calls and not findings:
        return None
    if code.masked.count(b"{") != code.masked.count(b"}"):
        message = "the braces do not balance, so it is not certain which function holds a step"
        findings.append(Finding("unreadable", message, code.path))
    definitions = definitions_in(code)
    trails = reach(code, definitions, list(calls))
    for call in calls.values():
        if call.text and call.start not in trails:
            message = f'main() never reaches the step "{call.text}"'
            findings.append(Finding.at(Position(code.path, *call.range), "step-unreached", message))

    line = code.line_at(next((d.start for d in definitions if d.name == b"main"), 0))
    rows = _rows((calls[start], trail) for start, trail in trails.items())
    if list(trails) == list(calls):
        return Outline(rows, line)
    file_order = _rows((call, trails.get(start, ())[-1:]) for start, call in calls.items())
    return Outline(rows, line, other_order=file_order)


def level_after(macro: str, level: int) -> int:
    if macro == STEP:
        return 1
    if macro == SUBSTEP:
        return 2
    return {PUSH: level + 1, NEXT: level, POP: max(level - 1, 0), RESET: 0}[macro]


def plain_macro(level: int, depth: int) -> tuple[int, str]:
    """How many pops, and then which macro, lead from a level to a step of some depth."""
    pops = max(level - max(depth, 2), 0)
    return pops, {1: STEP, 2: SUBSTEP}.get(depth) or (NEXT if level >= depth else PUSH)


def _rows(calls: Iterable[tuple[Call, Trail]]) -> tuple[Row, ...]:
    rows, level, depth = [], 0, 0
    textless: list[Call] = []
    for call, trail in calls:
        level = level_after(call.macro, level)
        if not call.text:
            textless.append(call)
            continue
        level = depth = min(level, depth + 1) or 1
        origin = Origin(call, trail, textless, textless := [])
        rows.append(Row(call.text, depth, call.line, (), origin, call.range))
    return tuple(rows)


def _calls(code: Code, findings: list[Finding]) -> Iterator[Call]:
    ruler = Ruler(code.data)
    for match in _CALL.finditer(code.masked):
        start, macro = match.start(), match[1].decode()
        where = ruler.range(
            start, match.end() if match[3] == b")" else max(match.end(1), match.end(2))
        )
        try:
            text = text_of(code, *match.span(2)) if match[3] else None
            problem = "is not all string literals, so it cannot be compared; use %s and arguments"
        except ValueError:
            text, problem = None, "is not UTF-8, as the markdown is; save the file as UTF-8"
        if text is None:
            message = f"the text of this step {problem}"
            findings.append(Finding.at(Position(code.path, *where), "step-unreadable", message))
            text = collapse(
                code.data[start : start + 60].partition(b";")[0].decode(errors="replace")
            )
        elif "%" in text:
            if match[3] == b")" and "%" in text.replace("%%", ""):
                message = (
                    "this step has a % conversion and no argument for it; write a percent as %%"
                )
                findings.append(Finding.at(Position(code.path, *where), "step-format", message))
            text = text.replace("%%", "%")
        yield Call(macro, text, where.line, start, match.span(2), match[3] == b",", where)


def _steps_in_macros(code: Code) -> Iterator[Finding]:
    for offset, text in code.defines:
        if (match := _CALL.search(text)) and text[: match.start()].strip():
            message = "a step in a #define cannot be placed in the scenario; move it to a function"
            yield Finding(
                "step-unreadable", message, code.path, code.line_at(offset + match.start())
            )
