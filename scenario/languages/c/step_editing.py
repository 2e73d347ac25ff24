"""Bringing a C test's steps in line with the markdown, be they macros, comments or a list."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple, NoReturn, cast

from msgspec.structs import replace

from scenario.core.findings import Finding, Refusal
from scenario.core.position import Span
from scenario.languages.c.doxygen import DocComment, ListItem
from scenario.languages.c.file import CFile
from scenario.languages.c.lexer import closing, skip_space
from scenario.languages.c.placement import Levels, Places
from scenario.languages.c.spelling import spell_like, spell_note
from scenario.languages.c.steps import (
    NEXT,
    POP,
    PUSH,
    CommentOrigin,
    MacroCall,
    MacroOrigin,
    steps_in,
)
from scenario.languages.c.stub import step_lines
from scenario.languages.c.writing import (
    COLUMNS,
    DocPatch,
    Patch,
    comment,
    literals,
    one_line_comment,
    wrapped,
)
from scenario.languages.interface import StepEdit, by_hand
from scenario.languages.marks import ADDED, DROPPED, GUARD, GUARD_LINE, REWORDED, marks_in
from scenario.spec.model import Row, Spec, collapse
from scenario.spec.wording import Written

_StepOrigin = MacroOrigin | CommentOrigin

_CONVERSION = re.compile(r"%[-+#0]*[\d*]*(?:\.[\d*]+)?[hlLjzt]*(?:T[mf]|[a-zA-Z])")
_GAP = re.compile(rb'" *"(\s*)')
_MAY_ACT = re.compile(rb"\+\+|--|(?<![=!<>])=(?!=)|<<=|>>=|\w\s*\(")


def rewritten(file: CFile, spec: Spec, edits: Sequence[StepEdit]) -> bytes:
    """Edit the steps that the header lists, and then those in the code."""
    edits, patch = [_spelt_alike(edit, spec) for edit in edits], DocPatch(file)
    listed = _of_the_list(edits)
    if listed:
        _rewrite_list(patch, listed)
    depth = next((edit.wanted.depth for edit in reversed(listed) if edit.wanted), 0)
    _BodyEditor(patch, spec, depth).rewrite(edits[len(listed) :])
    return _guarded(patch.applied_to_the_same_code())


def _of_the_list(edits: Sequence[StepEdit]) -> Sequence[StepEdit]:
    """Pick the edits of the header's list, if there is one: all before the code's first step."""
    has_list = False
    for index, edit in enumerate(edits):
        if edit.found and not isinstance(edit.found.origin, ListItem):
            return edits[:index] if has_list else []
        has_list = has_list or edit.found is not None
    return edits if has_list else []


def _spelt_alike(edit: StepEdit, spec: Spec) -> StepEdit:
    """Let the words that a step keeps have the doxygen marks that they had."""
    new, old = edit.wanted, edit.found
    if not (new and old) or new.text == old.text:
        return edit
    markdown = new.origin.markdown if isinstance(new.origin, Written) else new.text
    return edit._replace(wanted=replace(new, text=spell_like(markdown, old.text, spec)))


def _guarded(file: CFile) -> bytes:
    """Make a file with marks fail before any of its code runs, the cleanup included."""
    code = file.code
    if not marks_in(code.data, code.path) or GUARD_LINE.search(code.data):
        return code.data
    patch, main = Patch(file), file.definitions.main
    if main:
        first = skip_space(code.masked, main.start + 1)
        patch.put_below(main.start + 1, [GUARD], patch.indent_at(first) or "    ")
    return patch.applied()


def _rewrite_list(patch: DocPatch, edits: Sequence[StepEdit]) -> None:
    """Edit the header's items. No code belongs to one, so the marks go below the header."""
    items = [cast(ListItem, edit.found.origin) for edit in edits if edit.found]
    margin = patch.margin(items[0].lines[0])
    columns: list[int] = []  # of the items that enclose the next one, and of the one before it
    marks: list[str] = []
    end = None  # the last line of the last item met, above any items under it
    for wanted, found, reworded in edits:
        item = cast(ListItem, found.origin) if found else None
        if wanted:
            column = _column(columns, wanted.depth, item, items[0].column)
            columns[wanted.depth - 1 :] = [column]
            first = f"{margin:{column}}{item.marker if item else '-#'} "
            lines = wrapped(wanted.text, COLUMNS, first, f"{margin:{len(first)}}")
            if not (item and found):
                patch.insert(end or items[0].lines[0], lines, below=end is not None)
                marks.append(one_line_comment(f'{ADDED} "{wanted.text}"'))
            elif (wanted.text, column) != (found.text, item.column):
                patch.remove(item.lines[0], item.lines[-1], lines)
            if found and reworded:
                marks.append(one_line_comment(f'{REWORDED} "{found.text}", now "{wanted.text}"'))
        elif found and item:
            for part in (item, *(note for note in item.children if not note.marker)):
                patch.remove(part.lines[0], part.lines[-1])
            marks += [one_line_comment(f'{DROPPED} "{found.text}"'), *comment([*found.notes], 0)]
        if item:
            *_, last = item, *takewhile(lambda child: not child.marker, item.children)
            end = last.lines[-1]
    if marks:
        spans = (section.comment.span for section in patch.file.header.sections)
        header_end = next(stop for _, stop in spans if stop > items[-1].lines[-1].start)
        patch.put_below(header_end, marks, "")


def _column(columns: list[int], depth: int, item: ListItem | None, top: int) -> int:
    """Choose an item's column. It stays where it is, if it reads as the right depth there."""
    parent = columns[depth - 2] if depth > 1 else -2
    sibling = columns[depth - 1] if len(columns) >= depth else None
    if item and parent + 1 < item.column and (sibling is None or item.column <= sibling + 1):
        return item.column
    if sibling is not None:
        return sibling
    return parent + 3 if depth > 1 else top


class _BodyEditor:
    """Goes through the edits in order, between the step that it has passed and the next one."""

    def __init__(self, patch: DocPatch, spec: Spec, depth: int) -> None:
        """Begin under the header's list, whose last step has this `depth`. With no list it is 0."""
        self.code, self.patch, self.spec = patch.file.code, patch, spec
        self.places = Places(patch)
        self.calls = _CallEditor(patch, self.places)
        self.comments: dict[Span, _CommentEditor] = {}
        self.levels = Levels(depth)
        self.spare_pops: list[MacroCall] = []  # those in the file since the last macro's step
        self.earlier: _StepOrigin | None = None  # the old step that was passed last
        self.later: _StepOrigin | None = None  # the old step that comes next

    def rewrite(self, edits: Sequence[StepEdit]) -> None:
        origins = [cast(_StepOrigin, edit.found.origin) for edit in edits if edit.found]
        macros = [origin for origin in origins if isinstance(origin, MacroOrigin)]
        # Unless the tree changes its shape, the macros and their pops stay as they are.
        reshape = not all(new and old and new.depth == old.depth for new, old, _ in edits)
        upcoming = iter(origins)
        self.later, depth, inner = next(upcoming, None), 0, False
        self.pass_over(macros[0].before if macros else [])
        for edit in edits:
            wanted, found, _ = edit
            if wanted and not found:
                # Whether every new step since the earlier one is under that one.
                inner = inner and wanted.depth > depth
                self.add(wanted, inner)
            elif found:
                if isinstance(self.later, MacroOrigin):
                    self.edit_macro(self.later, edit, reshape)
                elif self.later:
                    self.edit_comment(self.later, edit, reshape)
                self.earlier, self.later = self.later, next(upcoming, None)
                depth, inner = (wanted or found).depth, True
        if reshape:
            self.insert(self.change_level(by=-self.levels.pushes))
        for editor in self.comments.values():
            editor.finish()

    def edit_macro(self, origin: MacroOrigin, edit: StepEdit, reshape: bool) -> None:
        wanted, found, call = edit.wanted, edit.found, origin.call
        if wanted is None:
            self.calls.remove(call)
        else:
            macro = call.macro
            if reshape:
                own = macro if found and found.depth == wanted.depth else ""
                macro, pops = self.levels.for_macro(wanted.depth, own, len(self.spare_pops))
                self.insert(self.change_level(by=-pops))
            self.calls.restate(call, wanted.text, macro)
            if edit.reworded:
                self.calls.mark(call)
        self.pass_over(origin.after)

    def edit_comment(self, origin: CommentOrigin, edit: StepEdit, reshape: bool) -> None:
        if origin.comment not in self.comments:
            self.comments[origin.comment] = _CommentEditor(self.patch, origin.comment)
        editor = self.comments[origin.comment]
        if edit.wanted is None:
            editor.drop(origin.item)
        else:
            level = editor.level_of(origin.item)
            level = self.levels.for_comment(edit.wanted.depth, level) if reshape else level
            editor.keep(origin.item, edit.wanted.text, level, edit.reworded)

    def add(self, row: Row, inner: bool) -> None:
        """Add a step in the form of its neighbour. An `inner` one is under the earlier step."""
        earlier, later = self.earlier, self.later
        neighbour = earlier or later
        if not isinstance(neighbour, CommentOrigin):
            macro, pops = self.levels.for_macro(row.depth, "", len(self.spare_pops))
            self.insert(self.change_level(by=-pops), row, macro, inner)
            return
        level = self.levels.for_comment(row.depth, 0)
        in_one_comment = isinstance(later, CommentOrigin) and later.comment == neighbour.comment
        if earlier and (in_one_comment or not neighbour.trail):  # there is no code to follow
            self.comments[neighbour.comment].add(row.text, level)
        elif not neighbour.trail:
            lines = [*self.lines_of(row, level, 0), one_line_comment(ADDED)]
            start, _ = neighbour.comment
            self.patch.put_lines(start, start, lines, "")
        else:
            self.insert([], row, level, inner)

    def pass_over(self, textless: list[MacroCall]) -> None:
        """Go past calls that are no steps. Whether a pop stays is decided at the next step."""
        for call in textless:
            if call.macro == POP:
                self.spare_pops.append(call)
            else:
                self.levels.pass_over(call.macro)

    def change_level(self, by: int) -> list[str]:
        """Go deeper with pushes, or back with pops if `by` is negative. Gives the calls to add.

        The file's own pops are used first, and those that are not needed are taken out.
        """
        pushes, pops = max(by, 0), max(-by, 0)
        spare, self.spare_pops = self.spare_pops, []
        for call in spare[pops:]:
            self.calls.take_out(call, [])
        missing_pops = max(pops - len(spare), 0)
        return [f'{PUSH}("");'] * pushes + [f'{POP}("");'] * missing_pops

    def insert(
        self, pops: list[str], row: Row | None = None, form: str | int = "", inner: bool = False
    ) -> None:
        """Write pops and a new step, whose `form` is a macro or the level of a comment."""
        if not pops and not row:
            return
        earlier = self.earlier.trail if self.earlier else ()
        later = self.later.trail if self.later else ()
        spot = self.places.between(earlier, later, inner, logged=isinstance(form, str))
        if spot is None:
            what, near = f'the step "{row.text}"' if row else POP, later or earlier
            line = self.code.line_at(near[-1].offset) if near else 1
            raise by_hand(f"there is no safe place for {what} here", self.code.path, line)
        indent = self.patch.indent_at(spot)
        if self.code.data.startswith(b"}", spot):
            indent += "    "
        lines = [*pops, ""] if pops else []
        if row:
            lines += self.lines_of(row, form, len(indent.expandtabs()))
            lines += [one_line_comment(ADDED), ""]
        spot = self.places.outside_conditionals(spot, earlier)
        if self.patch.buffer.opens_line(spot):
            self.patch.insert_lines(self.places.above_comments(spot), lines, indent)
        else:
            self.patch.put_lines(spot, spot, lines[:-1], indent)

    def lines_of(self, row: Row, form: str | int, column: int) -> list[str]:
        if isinstance(form, str):
            return step_lines(form, row, self.spec, column)
        notes = [spell_note(note, self.spec) for note in row.notes]
        return [*comment(notes, column), *_step_comment(form, row.text, column)]


class _CallEditor:
    """Rewords, marks and removes calls. Refuses where that could change what the code does."""

    def __init__(self, patch: Patch, places: Places) -> None:
        self.code, self.patch, self.places = patch.file.code, patch, places

    def refuse(self, problem: str, line: int) -> NoReturn:
        raise Refusal(Finding("sync", problem, self.code.path, line))

    def restate(self, call: MacroCall, text: str, macro: str) -> None:
        """Give a call another text or another macro, and keep its arguments."""
        if text == call.text and macro == call.macro:
            return
        self.patch.replace(call.start, call.start + len(call.macro), [macro])
        start, end = call.literals
        if self.has_more_than_literals(call):
            if text == call.text:
                return
            self.refuse("a comment or a directive stands inside this step's text", call.line)
        if text == call.text and b"\n" not in self.code.data[start:end]:
            return
        indent = self.patch.blank_before(start)
        if self.patch.buffer.line_start(start) <= call.start:
            indent = indent[: len(indent) - len(call.macro)] + " " * len(macro)
        lines = literals(self.format(call, text), len(indent.expandtabs()))
        self.patch.replace(start, end, lines, indent)

    def mark(self, call: MacroCall) -> None:
        """Put the old words under a call."""
        end = self.end_of(call)
        mark = one_line_comment(f'{REWORDED} "{call.text}"')
        if self.code.masked.startswith(b";", end):
            end += 1
        self.patch.put_below(end, [mark], self.patch.indent_at(call.start))

    def has_more_than_literals(self, call: MacroCall) -> bool:
        """Whether a comment or a directive stands between a call's literals."""
        gaps = _GAP.finditer(self.code.masked, *call.literals)
        return any(self.code.data[slice(*gap.span(1))].strip(b" \t\r\n\\") for gap in gaps)

    def format(self, call: MacroCall, text: str) -> str:
        """Write a text as a format with just the conversions that the call has arguments for."""
        if not call.has_arguments:
            return text.replace("%", "%%")
        source = self.code.data[slice(*call.literals)].decode(errors="replace")
        old = _CONVERSION.findall(re.sub(r'"\s*"', "", source).replace("%%", " "))
        if _CONVERSION.findall(text) != old:
            problem = f'"{text}" would change the conversions, which must stay {" ".join(old)}'
            self.refuse(problem, call.line)
        return re.sub(f"({_CONVERSION.pattern})|%", lambda found: found[1] or "%%", text)

    def end_of(self, call: MacroCall) -> int:
        return closing(self.code.masked, self.code.masked.index(b"(", call.start))

    def remove(self, call: MacroCall) -> None:
        """Put a mark in place of a step, with its words and its arguments."""
        _, text_end = call.literals
        end = self.end_of(call)
        rest = self.code.data[text_end : end - 1].decode(errors="replace").strip()
        acts = _MAY_ACT.search(self.code.masked, text_end, end)
        if acts or self.has_more_than_literals(call):
            problem = "this step is gone from the markdown, but its arguments are code"
            self.refuse(problem, call.line)
        self.take_out(call, [one_line_comment(collapse(f'{DROPPED} "{call.text}"{rest}'))])

    def take_out(self, call: MacroCall, lines: list[str]) -> None:
        """Put comment lines in place of a call, or nothing."""
        statement, parent = self.places.statement_of(call.start) or (None, None)
        rest = self.code.data[self.end_of(call) : statement.end] if statement else b""
        if statement is None or parent is None or rest.strip() != b";":
            self.refuse(f"this {call.macro} is part of a larger statement", call.line)
        if self.places.needs_a_statement(statement, parent):
            lines = [*lines, f'{NEXT}("");']  # this is one, and no step
        self.patch.put_lines(call.start, statement.end, lines, self.patch.indent_at(call.start))


class _CommentStep(NamedTuple):
    """What becomes of a step in a comment."""

    item: ListItem | None  # None for a new step
    text: str  # empty for a dropped one
    level: int
    mark: str


def _step_comment(level: int, text: str, column: int, rest: Sequence[str] = ()) -> list[str]:
    """Write a step as a comment, without its indent. The `rest` is more lines for inside it."""
    opening = f"/*{'-' * level} "
    lines = wrapped(text, COLUMNS - column - len(" */"), opening, " *".ljust(len(opening)))
    if rest or lines[-1].endswith("-"):  # dashes at both ends would make it a ruler
        return [*lines, *rest, " */"]
    return [*lines[:-1], lines[-1] + " */"]


class _CommentEditor:
    """Takes what becomes of each step in turn, and then edits the comment."""

    def __init__(self, patch: DocPatch, span: Span) -> None:
        self.patch, self.span = patch, span
        old = steps_in(patch.file.code, span)
        self.levels = {item.lines[0].start: level for item, level in old}
        self.steps: list[_CommentStep] = []

    def level_of(self, item: ListItem) -> int:
        return self.levels[item.lines[0].start]

    def keep(self, item: ListItem, text: str, level: int, reworded: bool) -> None:
        mark = f'{REWORDED} "{item.text}"' if reworded else ""
        self.steps.append(_CommentStep(item, text, level, mark))

    def drop(self, item: ListItem) -> None:
        self.steps.append(_CommentStep(item, "", 0, f'{DROPPED} "{item.text}"'))

    def add(self, text: str, level: int) -> None:
        self.steps.append(_CommentStep(None, text, level, ADDED))

    def finish(self) -> None:
        """Reword in place where that is enough, and else make a comment of each step."""
        start, end = self.span
        indent = self.patch.indent_at(start)
        if not all(step.item and step.level == self.level_of(step.item) for step in self.steps):
            self.patch.put_lines(start, end, self._apart(len(indent.expandtabs())), indent)
            return
        for step in self.steps:
            if step.item and step.text != step.item.text:
                column = max(step.item.text_column, step.item.column)
                self.patch.reword(step.item.lines, column, step.text, COLUMNS - len(" */"))
        marks = [one_line_comment(step.mark) for step in self.steps if step.mark]
        if marks:
            self.patch.put_below(end, marks, indent)

    def _apart(self, column: int) -> list[str]:
        """Write each step as a comment, with whatever stood between it and the next one."""
        old = DocComment(self.patch.file.code, self.span).lines
        top = old[0].number
        starts = [step.item.lines[0].number - top for step in self.steps if step.item]
        stops = iter([*starts[1:], len(old)])
        lines: list[str] = []
        for step in self.steps:
            rest = []
            if step.item:
                between = old[step.item.lines[-1].number + 1 - top : next(stops)]
                rest = [" *" + re.sub(rf"^ {{0,{column + 2}}}", "", line.text) for line in between]
                while rest and rest[-1] == " *":
                    rest.pop()
            if step.text:
                lines += _step_comment(step.level, step.text, column, rest)
            if step.mark:
                lines.append(one_line_comment(step.mark))
            if rest and not step.text:
                lines += ["/*", *rest, " */"]
        return lines
