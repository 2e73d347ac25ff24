"""Bringing the steps in a C file's code in line with the markdown, be they macros or comments."""

from collections.abc import Sequence
from typing import cast

from scenario.core.spans import Span
from scenario.languages.c.definitions import Trail
from scenario.languages.c.editing.calls import CallEditor
from scenario.languages.c.editing.comments import CommentEditor, step_comment
from scenario.languages.c.editing.doc_lines import DocPatch
from scenario.languages.c.editing.patch import one_line_comment
from scenario.languages.c.editing.placement import Places
from scenario.languages.c.editing.stack import Stack
from scenario.languages.c.lexer import Code
from scenario.languages.c.macros import POP, PUSH, MacroCall
from scenario.languages.c.spelling import spell_note
from scenario.languages.c.steps import CommentOrigin, MacroOrigin
from scenario.languages.c.stubs.body import step_lines
from scenario.languages.c.writing import comment
from scenario.languages.edits import by_hand
from scenario.languages.interface import StepEdit
from scenario.languages.marks import ADDED
from scenario.spec.model import Row, Spec

Origin = MacroOrigin | CommentOrigin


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
