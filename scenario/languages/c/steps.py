"""The steps of a C test as rows: those that its header lists, then its macros and comments."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from scenario.core.findings import Finding, Refusal
from scenario.core.position import Ruler
from scenario.core.spans import Span, span_at
from scenario.languages.c.comment_steps import step_comments, steps_in
from scenario.languages.c.definitions import Definition, Trail, main_among, reach
from scenario.languages.c.doxygen import ListItem
from scenario.languages.c.flow import DeadCode
from scenario.languages.c.header import Header, listed_steps
from scenario.languages.c.lexer import Code
from scenario.languages.c.macros import INFO, POP, MacroCall, calls_in, level_after
from scenario.languages.c.unspelling import unspell, unspell_string
from scenario.languages.interface import Outline
from scenario.spec.model import MAX_DEPTH, Row
from scenario.spec.wording import Spell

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
