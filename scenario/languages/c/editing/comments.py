"""Editing the steps that one comment holds, such as `/*- Open the port. */`."""

import re
from typing import NamedTuple

from scenario.core.spans import Span
from scenario.languages.c.comment_steps import steps_in
from scenario.languages.c.doxygen import DocComment, ListItem
from scenario.languages.c.editing.doc_lines import DocPatch
from scenario.languages.c.editing.patch import one_line_comment
from scenario.languages.c.lexer import Code
from scenario.languages.c.writing import COLUMNS, wrapped
from scenario.languages.marks import ADDED, DROPPED, REWORDED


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
