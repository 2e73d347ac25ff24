"""Bringing a C test's steps in line with the markdown, be they macros, comments or a list."""

import re
from collections.abc import Sequence
from typing import NamedTuple, NoReturn, cast

from scenario.core.findings import Finding, Refusal
from scenario.core.position import Span
from scenario.languages.c.doxygen import DocComment, ListItem
from scenario.languages.c.header import header_of
from scenario.languages.c.lexer import Code, closing
from scenario.languages.c.placement import Places, Stack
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
from scenario.languages.c.syntax import Trail, main_of
from scenario.languages.c.writing import (
    COLUMNS,
    DocPatch,
    Patch,
    comment,
    literals,
    one_line_comment,
    with_the_same_code,
    wrapped,
)
from scenario.languages.edits import by_hand
from scenario.languages.interface import StepEdit
from scenario.languages.marks import ADDED, DROPPED, GUARD, GUARD_LINE, REWORDED, marks_in
from scenario.spec.model import Row, Spec, collapse
from scenario.spec.wording import Written

Origin = MacroOrigin | CommentOrigin

_CONVERSION = re.compile(r"%[-+#0]*[\d*]*(?:\.[\d*]+)?[hlLjzt]*(?:T[mf]|[a-zA-Z])")
_MAY_ACT = re.compile(rb"\+\+|--|(?<![=!<>])=(?!=)|<<=|>>=|\w\s*\(")


def rewritten(code: Code, spec: Spec, edits: Sequence[StepEdit]) -> bytes:
    """Edit the steps that the header lists, and then those in the code."""
    edits, patch = [_spelt_alike(edit, spec) for edit in edits], DocPatch(code)
    places = {n: isinstance(old.origin, ListItem) for n, (_, old, _) in enumerate(edits) if old}
    first_in_code = next((n for n, is_listed in places.items() if not is_listed), len(edits))
    listed = edits[:first_in_code] if any(places.values()) else []
    if listed:
        rewrite_list(code, patch, listed)
    depth = next((new.depth for new, _, _ in reversed(listed) if new), 0)
    BodyEditor(code, patch, spec, depth).rewrite(edits[len(listed) :])
    return _guarded(with_the_same_code(code, patch))


def _spelt_alike(edit: StepEdit, spec: Spec) -> StepEdit:
    """Let the words that a step keeps have the doxygen marks that they had."""
    new, old, _ = edit
    if not (new and old) or new.text == old.text:
        return edit
    markdown = new.origin.markdown if isinstance(new.origin, Written) else new.text
    return edit._replace(wanted=new._replace(text=spell_like(markdown, old.text, spec)))


def _guarded(code: Code) -> bytes:
    """Make a file with marks fail before any of its code runs, the cleanup included."""
    patch, main = Patch(code), main_of(code)
    if main and marks_in(code.data, code.path) and not GUARD_LINE.search(code.data):
        first = len(code.masked) - len(code.masked[main.start + 1 :].lstrip())
        patch.put_below(main.start + 1, [GUARD], patch.indent_at(first) or "    ")
    return patch.applied()


def rewrite_list(code: Code, patch: DocPatch, edits: Sequence[StepEdit]) -> None:
    """Edit the list's items. No code belongs to one of them, so the marks go below the header."""
    items = [cast(ListItem, edit.found.origin) for edit in edits if edit.found]
    margin = patch.margin(items[0].lines[0])
    columns: list[int] = []  # of the items that enclose the next one, and of its elder sibling
    marks: list[str] = []
    end = None  # the last line of the last item met
    for wanted, found, reworded in edits:
        item = cast(ListItem, found.origin) if found else None
        own = [item, *(note for note in item.children if not note.marker)] if item else []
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
        elif found:
            for part in own:
                patch.remove(part.lines[0], part.lines[-1])
            marks += [one_line_comment(f'{DROPPED} "{found.text}"'), *comment([*found.notes], 0)]
        if item:
            nested = next((child.lines[0].start for child in item.children if child.marker), None)
            end = [p for p in own if nested is None or p.lines[0].start < nested][-1].lines[-1]
    if marks:
        ends = (section.comment.span[1] for section in header_of(code).sections)
        patch.put_below(next(at for at in ends if at > items[-1].lines[-1].start), marks, "")


def _column(columns: list[int], depth: int, item: ListItem | None, top: int) -> int:
    """Choose an item's column. It stays where it is, if it reads as the right depth there."""
    parent = columns[depth - 2] if depth > 1 else -2
    sibling = columns[depth - 1] if len(columns) >= depth else None
    if item and parent + 1 < item.column and (sibling is None or item.column <= sibling + 1):
        return item.column
    return sibling if sibling is not None else parent + 3 if depth > 1 else top


class BodyEditor:
    """Goes through the edits in order, between the step that it has passed and the next one."""

    def __init__(self, code: Code, patch: DocPatch, spec: Spec, depth: int) -> None:
        """The `depth` is that of the last step in the header's list, or 0."""
        self.code, self.patch, self.spec = code, patch, spec
        self.places = Places(code, patch)
        self.calls = CallEditor(code, patch, self.places)
        self.comments: dict[Span, CommentEditor] = {}
        self.stack = Stack(depth)
        self.spare_pops: list[MacroCall] = []  # those in the file since the last macro's step
        self.earlier: Origin | None = None
        self.later: Origin | None = None

    def rewrite(self, edits: Sequence[StepEdit]) -> None:
        origins = [cast(Origin, edit.found.origin) for edit in edits if edit.found]
        macros = [origin for origin in origins if isinstance(origin, MacroOrigin)]
        # Unless the tree changes its shape, the macros and their pops stay as they are.
        reshape = not all(new and old and new.depth == old.depth for new, old, _ in edits)
        upcoming = iter(origins)
        self.later, depth, inner = next(upcoming, None), 0, False
        self.pass_over(macros[0].before if macros else [])
        for edit in edits:
            wanted, found, _ = edit
            if wanted and not found:
                inner &= wanted.depth > depth  # every new step since the earlier one is under it
                self.add(wanted, inner)
            elif found:
                if isinstance(self.later, MacroOrigin):
                    self.edit_macro(self.later, edit, reshape)
                elif self.later:
                    self.edit_comment(self.later, edit, reshape)
                self.earlier, self.later = self.later, next(upcoming, None)
                depth, inner = (wanted or found).depth, True
        if reshape:
            self.insert(self.pop(self.stack.pushes))
        for editor in self.comments.values():
            editor.finish()

    def edit_macro(self, origin: MacroOrigin, edit: StepEdit, reshape: bool) -> None:
        (wanted, found, reworded), call = edit, origin.call
        if wanted is None:
            self.calls.remove(call)
        else:
            macro = call.macro
            if reshape:
                own = macro if found and found.depth == wanted.depth else ""
                macro, pops = self.stack.macro(wanted.depth, own, len(self.spare_pops))
                self.insert(self.pop(pops))
            self.calls.restate(call, wanted.text, macro)
            if reworded:
                self.calls.mark(call)
        self.pass_over(origin.after)

    def edit_comment(self, origin: CommentOrigin, edit: StepEdit, reshape: bool) -> None:
        if origin.comment not in self.comments:
            self.comments[origin.comment] = CommentEditor(self.code, self.patch, origin.comment)
        editor = self.comments[origin.comment]
        if edit.wanted is None:
            editor.drop(origin.item)
        else:
            level = editor.level_of(origin.item)
            level = self.stack.comment(edit.wanted.depth, level) if reshape else level
            editor.keep(origin.item, edit.wanted.text, level, edit.reworded)

    def add(self, row: Row, inner: bool) -> None:
        """Add a step in the form of its neighbour. An `inner` one is under the earlier step."""
        earlier, later = self.earlier, self.later
        if not isinstance(neighbour := earlier or later, CommentOrigin):
            macro, pops = self.stack.macro(row.depth, "", len(self.spare_pops))
            self.insert(self.pop(pops), row, macro, inner)
            return
        level = self.stack.comment(row.depth, 0)
        in_one_comment = isinstance(later, CommentOrigin) and later.comment == neighbour.comment
        if earlier and (in_one_comment or not neighbour.trail):  # there is no code to follow
            self.comments[neighbour.comment].add(row.text, level)
        elif not neighbour.trail:
            lines = [*self.lines_of(row, level, 0), one_line_comment(ADDED)]
            self.patch.put_lines(neighbour.comment[0], neighbour.comment[0], lines, "")
        else:
            self.insert([], row, level, inner)

    def pass_over(self, textless: list[MacroCall]) -> None:
        for call in textless:
            if call.macro == POP:
                self.spare_pops.append(call)
            else:
                self.stack.pass_over(call.macro)

    def pop(self, count: int) -> list[str]:
        """Use the pops that are there and drop any others. Gives the calls still missing."""
        spare, self.spare_pops = self.spare_pops, []
        for call in spare[max(count, 0) :]:
            self.calls.take_out(call, [])
        return [f'{POP}("");'] * (count - len(spare)) + [f'{PUSH}("");'] * -count

    def insert(
        self, pops: list[str], row: Row | None = None, form: str | int = "", inner: bool = False
    ) -> None:
        """Write pops and a new step, whose `form` is a macro or the level of a comment."""
        if not pops and not row:
            return
        earlier, later = _trail(self.earlier), _trail(self.later)
        spot = self.places.between(earlier, later, inner, logged=isinstance(form, str))
        if spot is None:
            what = f'the step "{row.text}"' if row else POP
            line = self.code.line_at(near[-1][1]) if (near := later or earlier) else 1
            raise by_hand(f"there is no safe place for {what} here", self.code.path, line)
        indent = self.patch.indent_at(spot) + "    " * self.code.data.startswith(b"}", spot)
        lines = [*pops, ""] if pops else []
        if row:
            lines += [
                *self.lines_of(row, form, len(indent.expandtabs())),
                one_line_comment(ADDED),
                "",
            ]
        spot = self.places.outside_conditionals(spot, earlier)
        if self.patch.opens_line(spot):
            self.patch.insert_lines(self.places.above_comments(spot), lines, indent)
        else:
            self.patch.put_lines(spot, spot, lines[:-1], indent)

    def lines_of(self, row: Row, form: str | int, column: int) -> list[str]:
        if isinstance(form, str):
            return step_lines(form, row, self.spec, column)
        notes = [spell_note(note, self.spec) for note in row.notes]
        return [*comment(notes, column), *step_comment(form, row.text, column)]


def _trail(origin: Origin | None) -> Trail:
    return origin.trail if origin else ()


class CallEditor:
    """Rewords, marks and removes calls. Refuses where that could change what the code does."""

    def __init__(self, code: Code, patch: Patch, places: Places) -> None:
        self.code, self.patch, self.places = code, patch, places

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
        line_start = self.patch.line_start(start)
        indent = self.patch.blank_before(start)
        if line_start <= call.start:
            indent = indent[: len(indent) - len(call.macro)] + " " * len(macro)
        lines = literals(self.format(call, text), len(indent.expandtabs()))
        self.patch.replace(start, end, lines, indent)

    def mark(self, call: MacroCall) -> None:
        """Put the old words under a call."""
        end = self.end_of(call)
        mark = one_line_comment(f'{REWORDED} "{call.text}"')
        end += self.code.masked.startswith(b";", end)
        self.patch.put_below(end, [mark], self.patch.indent_at(call.start))

    def has_more_than_literals(self, call: MacroCall) -> bool:
        start, end = call.literals
        gaps = re.compile(rb'" *"(\s*)').finditer(self.code.masked, start, end)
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
        end = self.end_of(call)
        rest = self.code.data[call.literals[1] : end - 1].decode(errors="replace").strip()
        acts = _MAY_ACT.search(self.code.masked, call.literals[1], end)
        if acts or self.has_more_than_literals(call):
            problem = "this step is gone from the markdown, but its arguments are code"
            self.refuse(problem, call.line)
        self.take_out(call, [one_line_comment(collapse(f'{DROPPED} "{call.text}"{rest}'))])

    def take_out(self, call: MacroCall, lines: list[str]) -> None:
        """Put comment lines in place of a call, or nothing."""
        found = self.places.statement_of(call.start)
        if found is None or self.code.data[self.end_of(call) : found[0].end].strip() != b";":
            self.refuse(f"this {call.macro} is part of a larger statement", call.line)
        statement, parent = found
        if self.places.needs_a_statement(statement, parent):
            lines = [*lines, f'{NEXT}("");']  # this is one, and no step
        self.patch.put_lines(call.start, statement.end, lines, self.patch.indent_at(call.start))


class _Piece(NamedTuple):
    item: ListItem | None  # None for a new step
    text: str  # empty for a dropped one
    level: int
    mark: str


def step_comment(level: int, text: str, column: int, rest: str = "") -> list[str]:
    """Write a step as a comment, without its indent. The `rest` is more lines for inside it."""
    opening = f"/*{'-' * level} "
    lines = wrapped(text, COLUMNS - column - len(" */"), opening, " *".ljust(len(opening)))
    if rest or lines[-1].endswith("-"):  # dashes at both ends would make it a ruler
        return [*lines, *rest.splitlines(), " */"]
    return [*lines[:-1], lines[-1] + " */"]


class CommentEditor:
    """Takes what becomes of each step in turn, and then edits the comment."""

    def __init__(self, code: Code, patch: DocPatch, span: Span) -> None:
        self.code, self.patch, self.span = code, patch, span
        self.levels = {item.lines[0].start: level for item, level in steps_in(code, span)}
        self.pieces: list[_Piece] = []

    def level_of(self, item: ListItem) -> int:
        return self.levels[item.lines[0].start]

    def keep(self, item: ListItem, text: str, level: int, reworded: bool) -> None:
        self.pieces.append(_Piece(item, text, level, f'{REWORDED} "{item.text}"' * reworded))

    def drop(self, item: ListItem) -> None:
        self.pieces.append(_Piece(item, "", 0, f'{DROPPED} "{item.text}"'))

    def add(self, text: str, level: int) -> None:
        self.pieces.append(_Piece(None, text, level, ADDED))

    def finish(self) -> None:
        """Reword in place where that is enough, and else make a comment of each step."""
        indent = self.patch.indent_at(self.span[0])
        if not all(item and level == self.level_of(item) for item, _, level, _ in self.pieces):
            self.patch.put_lines(*self.span, self._apart(len(indent.expandtabs())), indent)
            return
        for item, text, _, _ in self.pieces:
            if item and text != item.text:
                column = max(item.text_column, item.column)
                self.patch.reword(item.lines, column, text, COLUMNS - len(" */"))
        if marks := [one_line_comment(piece.mark) for piece in self.pieces if piece.mark]:
            self.patch.put_below(self.span[1], marks, indent)

    def _apart(self, column: int) -> list[str]:
        """Write each step as a comment, with whatever stood between it and the next one."""
        old = DocComment(self.code, self.span).lines
        starts = [item.lines[0].number for item, *_ in self.pieces if item]
        stops = iter([*starts[1:], old[-1].number + 1])
        lines: list[str] = []
        for item, text, level, mark in self.pieces:
            rest = ""
            if item:
                first, stop = (n - old[0].number for n in (item.lines[-1].number + 1, next(stops)))
                texts = (
                    re.sub(rf"^ {{0,{column + 2}}}", "", line.text) for line in old[first:stop]
                )
                rest = re.sub(r"(?:\n \*)+\Z", "", "".join(f"\n *{line}" for line in texts))[1:]
            lines += step_comment(level, text, column, rest) if text else []
            lines += [one_line_comment(mark)] if mark else []
            lines += ["/*", *rest.splitlines(), " */"] if rest and not text else []
        return lines
