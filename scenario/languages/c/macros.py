"""The calls of TE's step macros, and the level at which TE logs each."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from scenario.core.findings import Finding
from scenario.core.position import Position, Range, Ruler
from scenario.core.spans import Span
from scenario.languages.c.lexer import Code
from scenario.languages.c.literals import text_of
from scenario.spec.model import collapse

STEP, SUBSTEP = "TEST_STEP", "TEST_SUBSTEP"
PUSH, NEXT, POP, RESET = "TEST_STEP_PUSH", "TEST_STEP_NEXT", "TEST_STEP_POP", "TEST_STEP_RESET"
INFO = "_INFO"  # ends the name of a PUSH or POP that only groups the log, and is no step

# The look behind follows the literal start, which lets the search skip ahead quickly.
_MACRO = rb"(TEST_S(?<!\wTEST_S)(?:UBSTEP|TEP(?:_(?:PUSH|POP)(?:_INFO)?|_NEXT|_RESET)?))\b"
_CALL = re.compile(_MACRO + rb'\s*+(?:\(\s*+((?:" *+"(?:\s*+" *+")*+)?)\s*+([,)])?)?')


class MacroCall(NamedTuple):
    macro: str
    text: str  # empty for a call that only moves the level
    line: int
    start: int
    literals: Span
    has_arguments: bool
    range: Range


def level_after(macro: str, level: int) -> int:
    """Give the level at which a call leaves TE's log. All but POP log their own text there."""
    if macro == STEP:
        return 1
    if macro == SUBSTEP:
        return 2
    return {PUSH: level + 1, NEXT: level, POP: max(level - 1, 0), RESET: 0}[
        macro.removesuffix(INFO)
    ]


def plain_macro(level: int, depth: int) -> tuple[int, str]:
    """Tell how many pops, and then which macro, lead from a level to a step of some depth."""
    pops = max(level - max(depth, 2), 0)
    return pops, {1: STEP, 2: SUBSTEP}.get(depth) or (NEXT if level >= depth else PUSH)


def calls_in(code: Code, findings: list[Finding]) -> Iterator[MacroCall]:
    """Give the calls in file order. What is wrong with one joins `findings`."""
    ruler = Ruler(code.data)
    for match in _CALL.finditer(code.masked):
        start, macro = match.start(), match[1].decode()
        end = match.end() if match[3] == b")" else max(match.end(1), match.end(2))
        where = ruler.range(start, end)
        text, rule, problem = ("", "", "") if macro.endswith(INFO) else _text(code, match)
        if rule:
            findings.append(Finding.at(Position(code.path, *where), rule, problem))
        yield MacroCall(macro, text, where.line, start, match.span(2), match[3] == b",", where)
    for offset, source in code.defines:
        match_ = _CALL.search(source)
        if match_ and source[: match_.start()].strip() and not match_[1].endswith(b"_INFO"):
            message = "a step in a #define cannot be placed in the scenario; move it to a function"
            line = code.line_at(offset + match_.start())
            findings.append(Finding("step-unreadable", message, code.path, line))


def _text(code: Code, call: re.Match[bytes]) -> tuple[str, str, str]:
    """Read a call's text, with the rule that it breaks, if any, and how."""
    try:
        text = text_of(code, *call.span(2)) if call[3] else None
        problem = "is not all string literals, so it cannot be compared; use %s and arguments"
    except ValueError:
        text, problem = None, "is not UTF-8, as the markdown is; save the file as UTF-8"
    if text is None:
        source = code.data[call.start() : call.start() + 60].partition(b";")[0]
        text = collapse(source.decode(errors="replace"))
        return text, "step-unreadable", f"the text of this step {problem}"
    if "%" not in text:
        return text, "", ""
    bare = call[3] == b")" and "%" in text.replace("%%", "")
    problem = "this step has a % conversion and no argument for it; write a percent as %%"
    return text.replace("%%", "%"), "step-format" if bare else "", problem
