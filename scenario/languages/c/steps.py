"""The steps of a C test as rows: those that its header lists, then its macros and comments."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from scenario.core.findings import Finding, Refusal
from scenario.core.patterns import regex
from scenario.core.position import Position, Range, Ruler, Span, span_at
from scenario.languages.c.doxygen import DocComment, ListItem, items_of, walk_items
from scenario.languages.c.flow import DeadCode, reach
from scenario.languages.c.header import Header, listed_steps
from scenario.languages.c.lexer import Code, text_of
from scenario.languages.c.spelling import unspell, unspell_string
from scenario.languages.c.syntax import Definition, Trail, main_among
from scenario.languages.interface import Outline
from scenario.spec.model import MAX_DEPTH, Row, collapse
from scenario.spec.wording import Spell

STEP, SUBSTEP = "TEST_STEP", "TEST_SUBSTEP"
PUSH, NEXT, POP, RESET = "TEST_STEP_PUSH", "TEST_STEP_NEXT", "TEST_STEP_POP", "TEST_STEP_RESET"
INFO = "_INFO"  # ends the name of a PUSH or POP that only groups the log, and is no step

# The look behind follows the literal start, which lets the search skip ahead quickly.
_MACRO = rb"(TEST_S(?<!\wTEST_S)(?:UBSTEP|TEP(?:_(?:PUSH|POP)(?:_INFO)?|_NEXT|_RESET)?))\b"
_CALL = re.compile(_MACRO + rb'\s*+(?:\(\s*+((?:" *+"(?:\s*+" *+")*+)?)\s*+([,)])?)?')

# More dashes than these, or a run of them at the end too, make a ruler.
_STEP_COMMENT = regex(rb"/\*(?:(-{1,8})(?:\s|(?=[A-Z][a-z]))|\*[\s*]*+-#\s)")
_RULER_END = regex(rb"-\s?-[\s*]*\*/\Z")
_TEXT_FOLLOWS = regex(rb"/\*-+[ \t]+\S")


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


def step_comments(code: Code, definitions: list[Definition]) -> Iterator[Span]:
    """Find the comments that hold steps, in file order."""
    bodies = [(found.start, found.end) for found in definitions if found.is_function]
    for opening in _STEP_COMMENT.finditer(code.data):
        span = code.comment_at(opening.start())
        if not span or span[0] != opening.start() or _RULER_END.search(code.data, *span):
            continue
        # Outside a function, a doxygen comment is about something else, a licence opens with the
        # dash on a line of its own, and a title stands between two dashes.
        is_title = code.data.endswith(b"-*/", *span)
        if span_at(bodies, span[0]) or (_TEXT_FOLLOWS.match(code.data, span[0]) and not is_title):
            yield span


def steps_in(code: Code, span: Span) -> Iterator[tuple[ListItem, int]]:
    """Give a comment's steps with their levels. A list under its text holds sub-steps."""
    lines = [
        line._replace(text=line.text.removesuffix("\\")) if line.text.endswith("\\") else line
        for line in DocComment(code, span).lines
    ]
    opening = _STEP_COMMENT.match(code.data, span[0])
    if not opening or not opening[1]:
        return walk_items(items_of(lines))
    dashes = opening[1].decode()
    first = lines[0]._replace(text=lines[0].text.replace(dashes, " " * len(dashes), 1))
    items = items_of([first, *lines[1:]])
    if items and not items[0].marker:
        step, *under = items
        step.marker, step.children = f"/*{dashes}", under
        items = [step]
    return walk_items(items, len(dashes))


Stop = tuple[MacroCall | Span, Trail]  # a macro or a comment, and the way to it


class MacroOrigin(NamedTuple):
    """Where a step's macro is, with the textless calls between it and its neighbours."""

    call: MacroCall
    trail: Trail
    before: list[MacroCall]
    after: list[MacroCall]


class CommentOrigin(NamedTuple):
    """Where a step is in a comment. The trail is empty if the comment is in no function."""

    item: ListItem
    comment: Span
    trail: Trail


def trail_of(row: Row) -> Trail:
    return row.origin.trail if isinstance(row.origin, MacroOrigin | CommentOrigin) else ()


def outline_of(
    code: Code, header: Header, definitions: list[Definition], findings: list[Finding]
) -> Outline:
    """Read a file's steps. What keeps one from being read or reached joins `findings`."""
    marks: dict[int, MacroCall | Span] = {call.start: call for call in calls_in(code, findings)}
    has_macros = any(isinstance(mark, MacroCall) and mark.text for mark in marks.values())
    listed = list(_item_rows(code, listed_steps(header)))
    own = {section.comment.span for section in header.sections}
    comments = [span for span in step_comments(code, definitions) if span not in own]
    main = main_among(definitions)
    line = listed[0].line if listed else code.line_at(main.start if main else 0)
    if not marks and not comments:
        return Outline(_nested(code, listed), line, from_comment=bool(listed), unspell=unspell)
    if code.masked.count(b"{") != code.masked.count(b"}"):
        message = "the braces do not balance, so it is not certain which function holds a step"
        findings.append(Finding("unreadable", message, code.path))
    if comments:
        marks = dict(sorted({**marks, **{span[0]: span for span in comments}}.items()))

    trails = _trails(code, definitions, marks)
    unreached = ((mark, ()) for offset, mark in marks.items() if offset not in trails)
    for row in _rows(code, unreached):
        message = f'main() never reaches the step "{row.text}"'
        findings.append(Finding.at(row.position(code.path), "step-unreached", message))

    orders = [[(marks[offset], trail) for offset, trail in trails.items()]]
    if list(trails) != list(marks):
        orders.append([(mark, trails.get(offset, ())[-1:]) for offset, mark in marks.items()])
    readings = [_nested(code, [*listed, *_rows(code, stops)]) for stops in orders]
    if has_macros and (listed or comments):
        macros = ([stop for stop in stops if isinstance(stop[0], MacroCall)] for stops in orders)
        readings += (_nested(code, _rows(code, stops)) for stops in macros)
    elif listed and comments:
        readings.append(_nested(code, listed))
    from_list = bool(listed) and not has_macros
    as_markdown = _unspelling(marks.values())
    return Outline(readings[0], line, "", tuple(readings[1:]), from_list, unspell=as_markdown)


def _unspelling(marks: Iterable[MacroCall | Span]) -> Spell:
    """Give the way to unspell a file's steps, whether they are strings or comments."""
    strings = {mark.text for mark in marks if isinstance(mark, MacroCall) and "\\" in mark.text}
    if not strings:
        return unspell
    return lambda text: unspell_string(text) if text in strings else unspell(text)


def _trails(
    code: Code, definitions: list[Definition], marks: dict[int, MacroCall | Span]
) -> dict[int, Trail]:
    """Order the marks that main() reaches. Comments in no function come before or after those."""
    bodies = [(found.start, found.end) for found in definitions]
    comments = (offset for offset, mark in marks.items() if not isinstance(mark, MacroCall))
    loose = dict.fromkeys((at for at in comments if not span_at(bodies, at)), ())
    inside = [offset for offset in marks if offset not in loose]
    trails = reach(code, definitions, inside, DeadCode(code, definitions).alive)
    main = main_among(definitions)
    return {**{at: () for at in loose if main and at < main.start}, **trails, **loose}


def _rows(code: Code, stops: Iterable[Stop]) -> Iterator[Row]:
    """Give a row for each step, with the level at which TE has it as its depth."""
    level = 0
    textless: list[MacroCall] = []
    ruler = Ruler(code.data)
    for mark, trail in stops:
        if not isinstance(mark, MacroCall):
            for row in _item_rows(code, steps_in(code, mark), ruler):
                assert isinstance(row.origin, ListItem)
                yield row._replace(origin=CommentOrigin(row.origin, mark, trail))
            continue
        before, level = level, level_after(mark.macro, level)
        if mark.text:
            origin = MacroOrigin(mark, trail, textless, textless := [])
            depth = before if mark.macro == POP else level
            yield Row(mark.text, depth or 1, mark.line, (), origin, mark.range)
        elif not mark.macro.endswith(INFO):
            textless.append(mark)


def _item_rows(
    code: Code, items: Iterable[tuple[ListItem, int]], ruler: Ruler | None = None
) -> Iterator[Row]:
    ruler = ruler or Ruler(code.data)
    for item, depth in items:
        text = item.text
        if text[:1] not in "\\@" or unspell(text):  # else it is empty, or only a line break
            notes = tuple([child.as_note() for child in item.children if not child.marker])
            first = item.lines[0]
            start = code.data.find(item.marker.encode(), first.start, first.end)
            where = ruler.range(max(start, first.start), item.lines[-1].end)
            yield Row(text, depth, first.number, notes, item, where)


def _nested(code: Code, rows: Iterable[Row]) -> tuple[Row, ...]:
    """Turn levels into depths: a step is under the nearest one before it of a lower level."""
    nested: list[Row] = []
    above: list[int] = []
    for row in rows:
        while above and above[-1] >= row.depth:
            above.pop()
        above.append(row.depth)
        if len(above) > MAX_DEPTH:
            message = f"steps are nested over {MAX_DEPTH} deep, which markdown cannot describe"
            raise Refusal(Finding("limit", message, code.path, row.line))
        nested.append(row if row.depth == len(above) else row._replace(depth=len(above)))
    return tuple(nested)
