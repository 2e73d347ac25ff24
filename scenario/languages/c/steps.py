"""The steps of a C test as rows: those that its header lists, then its macros and comments."""

import re
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from scenario.core.findings import Finding, Refusal
from scenario.core.patterns import regex
from scenario.core.position import Range, Ruler, Span, span_at
from scenario.languages.c.doxygen import DocComment, ListItem, items_of, walk_items
from scenario.languages.c.header import Header, listed_steps
from scenario.languages.c.lexer import Code, text_of
from scenario.languages.c.spelling import unspell, unspell_string
from scenario.languages.c.syntax import Definitions
from scenario.languages.c.trails import Trail, trails_to
from scenario.languages.interface import Outline
from scenario.spec.model import MAX_DEPTH, Row, collapse
from scenario.spec.wording import Spell

STEP, SUBSTEP = "TEST_STEP", "TEST_SUBSTEP"
PUSH, NEXT, POP, RESET = "TEST_STEP_PUSH", "TEST_STEP_NEXT", "TEST_STEP_POP", "TEST_STEP_RESET"
INFO = "_INFO"  # ends the name of a PUSH or POP that only groups the log, and is no step

# The look behind follows the literal start, which lets the search skip ahead quickly.
_CALL = re.compile(
    rb"(?P<macro>TEST_S(?<!\wTEST_S)(?:UBSTEP|TEP(?:_(?:PUSH|POP)(?:_INFO)?|_NEXT|_RESET)?))\b"
    rb'\s*+(?:\(\s*+(?P<literals>(?:" *+"(?:\s*+" *+")*+)?)\s*+(?P<next>[,)])?)?'
)
# More dashes than these, or a run of them at the end too, make a ruler.
_STEP_COMMENT = regex(rb"/\*(?:(?P<dashes>-{1,8})(?:\s|(?=[A-Z][a-z]))|\*[\s*]*+-#\s)")
_ABOVE_A_CASE = regex(rb"TEST_[^;]*+;\s*+(?=(?:case|default)\b)")
_RULER_END = regex(rb"-\s?-[\s*]*\*/\Z")
_TEXT_FOLLOWS = regex(rb"/\*-+[ \t]+\S")


class MacroCall(Struct, frozen=True):
    """A call of one of TE's step macros."""

    macro: str
    text: str  # empty for a call that only moves the level
    line: int
    start: int
    literals: Span
    has_arguments: bool
    range: Range


class MacroOrigin(Struct, frozen=True):
    """Where a step's macro is, with the textless calls between it and its neighbours."""

    call: MacroCall
    trail: Trail
    before: list[MacroCall]
    after: list[MacroCall]


class CommentOrigin(Struct, frozen=True):
    """Where a step is in a comment. The trail is empty if the comment is in no function."""

    item: ListItem
    comment: Span
    trail: Trail


class StepsRead(NamedTuple):
    outline: Outline
    faults: tuple[Finding, ...]  # what keeps a step from being read or reached


_Holder = MacroCall | Span  # what holds steps in the code: a call or a comment


def trail_of(row: Row) -> Trail:
    return row.origin.trail if isinstance(row.origin, (MacroOrigin, CommentOrigin)) else ()


def read_steps(definitions: Definitions, header: Header) -> StepsRead:
    """Read a file's steps in the order in which main() reaches them.

    The outline's other readings are the order of the file, and the macros or the list alone.
    """
    code, faults = definitions.code, list[Finding]()
    calls = calls_in(code, faults)
    listed = _item_rows(code, listed_steps(header), Ruler(code.data))
    comments = _step_comments(definitions, header)
    if listed:
        line = listed[0].line
    else:
        line = code.line_at(definitions.main.start) if definitions.main else 1
    if not calls and not comments:
        outline = Outline(_nested(code, listed), line, from_comment=bool(listed), unspell=unspell)
        return StepsRead(outline, tuple(faults))
    if code.masked.count(b"{") != code.masked.count(b"}"):
        message = "the braces do not balance, so it is not certain which function holds a step"
        faults.append(Finding("unreadable", message, code.path))

    holders: dict[int, _Holder] = {call.start: call for call in calls}
    if comments:
        holders = dict(sorted({**holders, **comments}.items()))
    trails = _trails(definitions, holders, comments)
    if len(trails) < len(holders):
        unreached = [offset for offset in holders if offset not in trails]
        trails = _trails_with_titles_of_cases(definitions, holders, comments, unreached)
        faults += _unreached(code, {offset: holders[offset] for offset in unreached}, trails)

    orders = [[(holders[offset], trail) for offset, trail in trails.items()]]
    if list(trails) != list(holders):
        orders.append([(holder, trails.get(at, ())[-1:]) for at, holder in holders.items()])
    readings = [_nested(code, listed + _rows(code, order)) for order in orders]
    has_macros = any(call.text for call in calls)
    if has_macros and (listed or comments):
        for order in orders:
            macros = [(holder, trail) for holder, trail in order if isinstance(holder, MacroCall)]
            readings.append(_nested(code, _rows(code, macros)))
    elif listed and comments:
        readings.append(_nested(code, listed))
    outline = Outline(
        readings[0],
        line,
        other_readings=tuple(readings[1:]),
        from_comment=bool(listed) and not has_macros,
        unspell=_unspelling(calls),
    )
    return StepsRead(outline, tuple(faults))


def _unspelling(calls: list[MacroCall]) -> Spell:
    """Give the way to unspell a file's steps, whether they are strings or comments."""
    strings = {call.text for call in calls if "\\" in call.text}
    if not strings:
        return unspell
    return lambda text: unspell_string(text) if text in strings else unspell(text)


def _trails(
    definitions: Definitions, offsets: Iterable[int], comments: Iterable[int]
) -> dict[int, Trail]:
    """Order the offsets that main() reaches. Comments in no body come before or after those."""
    bodies = [(found.start, found.end) for found in definitions.top_level]
    loose: dict[int, Trail] = {at: () for at in comments if not span_at(bodies, at)}
    trails = trails_to(definitions, [offset for offset in offsets if offset not in loose])
    main = definitions.main
    above_main = {at: () for at in loose if main and at < main.start}
    return {**above_main, **trails, **loose}


def _trails_with_titles_of_cases(
    definitions: Definitions, offsets: Iterable[int], comments: Iterable[int], unreached: list[int]
) -> dict[int, Trail]:
    """Order the offsets again, and take a step right above a `case` for reached if the case is."""
    above_labels = (_ABOVE_A_CASE.match(definitions.code.masked, at) for at in unreached)
    titles = {title.end(): title.start() for title in above_labels if title}
    trails = _trails(definitions, sorted({*offsets, *titles}), comments)
    return {
        titles.get(at, at): (*trail[:-1], replace(trail[-1], offset=titles[at]))
        if at in titles
        else trail
        for at, trail in trails.items()
    }


def _unreached(
    code: Code, holders: dict[int, _Holder], titles: Container[int]
) -> Iterator[Finding]:
    """Report steps that never run. That is only a warning where the code under them does."""
    for offset, holder in holders.items():
        for row in _rows(code, [(holder, ())]):
            place, message = row.position(code.path), f'main() never reaches the step "{row.text}"'
            if offset in titles:
                message += "; move it below the case label"
            yield Finding.at(
                place, "step-unreached", message, "warning" if offset in titles else "error"
            )


def _rows(code: Code, holders: Iterable[tuple[_Holder, Trail]]) -> list[Row]:
    """Make a row for each step, with the level at which TE logs it as its depth."""
    rows, level, ruler = [], 0, Ruler(code.data)
    textless: list[MacroCall] = []
    for holder, trail in holders:
        if not isinstance(holder, MacroCall):
            for row in _item_rows(code, steps_in(code, holder), ruler):
                assert isinstance(row.origin, ListItem)
                rows.append(replace(row, origin=CommentOrigin(row.origin, holder, trail)))
            continue
        level_before, level = level, level_after(holder.macro, level)
        if holder.text:
            before, textless = textless, []  # the new list is filled as later calls are met
            origin = MacroOrigin(holder, trail, before, textless)
            depth = level_before if holder.macro == POP else level
            rows.append(Row(holder.text, depth or 1, holder.line, (), origin, holder.range))
        elif not holder.macro.endswith(INFO):
            textless.append(holder)
    return rows


def _item_rows(code: Code, items: Iterable[tuple[ListItem, int]], ruler: Ruler) -> list[Row]:
    rows = []
    for item, depth in items:
        text = item.text
        if text[:1] in "\\@" and not unspell(text):  # it is empty, or only a line break
            continue
        notes = [child.as_note() for child in item.children if not child.marker]
        first = item.lines[0]
        start = code.data.find(item.marker.encode(), first.start, first.end)
        where = ruler.range(max(start, first.start), item.lines[-1].end)
        rows.append(Row(text, depth, first.number, tuple(notes), item, where))
    return rows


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
        nested.append(row if row.depth == len(above) else replace(row, depth=len(above)))
    return tuple(nested)


def level_after(macro: str, level: int) -> int:
    """Give the level at which a call leaves TE's log. All but POP log their own text there."""
    if macro == STEP:
        return 1
    if macro == SUBSTEP:
        return 2
    levels = {PUSH: level + 1, NEXT: level, POP: max(level - 1, 0), RESET: 0}
    return levels[macro.removesuffix(INFO)]


def pops_before(depth: int, level: int) -> int:
    """Tell how many pops lead from a level of TE's log to a step of some depth."""
    return max(level - max(depth, 2), 0)


def macro_for(depth: int, level: int) -> str:
    """Choose the usual macro for a step of some depth, where TE's log is at some level."""
    if depth == 1:
        return STEP
    if depth == 2:
        return SUBSTEP
    return NEXT if level >= depth else PUSH


def calls_in(code: Code, faults: list[Finding]) -> list[MacroCall]:
    """List the calls of step macros in file order. What is wrong with one joins `faults`."""
    calls, ruler = [], Ruler(code.data)
    for match in _CALL.finditer(code.masked):
        start, macro, literals = match.start(), match["macro"].decode(), match.span("literals")
        end = (
            match.end() if match["next"] == b")" else max(match.end("macro"), match.end("literals"))
        )
        where = ruler.range(start, end)
        text = "" if macro.endswith(INFO) else _call_text(code, match, where, faults)
        has_arguments = match["next"] == b","
        calls.append(MacroCall(macro, text, where.line, start, literals, has_arguments, where))
    for offset, source in code.defines:
        call = _CALL.search(source)
        if call and source[: call.start()].strip() and not call["macro"].endswith(b"_INFO"):
            message = "a step in a #define cannot be placed in the scenario; move it to a function"
            line = code.line_at(offset + call.start())
            faults.append(Finding("step-unreadable", message, code.path, line))
    return calls


def _call_text(code: Code, call: re.Match[bytes], where: Range, faults: list[Finding]) -> str:
    """Read a call's text. If it cannot be read, the start of the call's source stands for it."""
    problem = "is not all string literals, so it cannot be compared; use %s and arguments"
    try:
        text = text_of(code, *call.span("literals")) if call["next"] else None
    except ValueError:
        text, problem = None, "is not UTF-8, as the markdown is; save the file as UTF-8"
    if text is None:
        message = f"the text of this step {problem}"
        faults.append(Finding.at(where.in_file(code.path), "step-unreadable", message))
        source = code.data[call.start() : call.start() + 60].partition(b";")[0]
        return collapse(source.decode(errors="replace"))
    if "%" not in text:
        return text
    if call["next"] == b")" and "%" in text.replace("%%", ""):
        message = "this step has a % conversion and no argument for it; write a percent as %%"
        faults.append(Finding.at(where.in_file(code.path), "step-format", message))
    return text.replace("%%", "%")


def _step_comments(definitions: Definitions, header: Header) -> dict[int, Span]:
    """Find the comments that hold steps, such as `/*- Open the port. */`, by their offsets."""
    code, comments = definitions.code, {}
    for opening in _STEP_COMMENT.finditer(code.data):
        span = code.comment_at(opening.start())
        if span is None or any(section.comment.span == span for section in header.sections):
            continue
        start, end = span
        if start != opening.start() or _RULER_END.search(code.data, start, end):
            continue
        # Outside a function, a doxygen comment is about something else, a licence opens with the
        # dash on a line of its own, and a title stands between two dashes.
        is_title = code.data.endswith(b"-*/", start, end)
        if definitions.function_at(start) or (
            _TEXT_FOLLOWS.match(code.data, start) and not is_title
        ):
            comments[start] = span
    return comments


def steps_in(code: Code, comment: Span) -> Iterator[tuple[ListItem, int]]:
    """Give a comment's steps with their levels. A list under its text holds sub-steps."""
    lines = [
        line.with_text(line.text.removesuffix("\\")) if line.text.endswith("\\") else line
        for line in DocComment(code, comment).lines
    ]
    opening = _STEP_COMMENT.match(code.data, *comment)
    if not opening or not opening["dashes"]:
        return walk_items(items_of(lines))
    dashes = opening["dashes"].decode()
    first = lines[0].with_text(lines[0].text.replace(dashes, " " * len(dashes), 1))
    items = items_of([first, *lines[1:]])
    if items and not items[0].marker:
        step, *under = items
        step.marker, step.children = f"/*{dashes}", under
        items = [step]
    return walk_items(items, len(dashes))
