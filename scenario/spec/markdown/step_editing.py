"""Rewriting the steps of a document in place, with their notes and in the list's own style."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from scenario.spec.markdown.editing import DocumentEditor, LineEdit, text_of
from scenario.spec.markdown.syntax import ITEM_MARKER
from scenario.spec.model import Pair, Row


class _Item(NamedTuple):
    """One step's lines, up to the next step."""

    marker: re.Match[str]
    text: list[str]
    notes: list[str]
    others: list[str]  # what follows that is not its own, such as a later note of its parent
    gap: list[str]  # blank lines


def step_edit(editor: DocumentEditor, old: Sequence[Row], pairs: Sequence[Pair]) -> LineEdit:
    """Rewrite a test's steps. Each pair is a row as it shall be and the old row that it was."""
    end = editor.items[next(row.line for row in reversed(old) if row.depth == 1)].last_line
    ends = [*(row.line - 1 for row in old[1:]), end]
    items = {row.line: _item(editor, row, stop) for row, stop in zip(old, ends, strict=True)}
    first, last = items[old[0].line], items[old[-1].line]
    usual_gap = [] if first.notes or first is last else first.gap
    numbers = [items[row.line].marker[2] for row in old if row.depth == 1]
    markers = _Markers(old, items, counting=len(numbers) < 2 or len(set(numbers)) > 1)

    lines: list[str] = []
    gap: list[str] = []
    for wanted, found, _ in pairs:
        if wanted and found:
            item = items[found.line]
            if found.text != wanted.text:
                start, _, text = editor.reworded(text_of(editor.items[found.line]), wanted.text)
                item = item._replace(text=editor.lines[found.line - 1 : start] + text)
            marker = markers.next(wanted.depth, item if found.depth == wanted.depth else None)
            lines += gap + _with_marker(item, marker)
            gap = usual_gap if found.line == old[-1].line else item.gap
        elif wanted:
            lines += gap + editor.wrapped(wanted.text, markers.next(wanted.depth, None))
            gap = usual_gap
        elif found:
            lines += _remains(found, items[found.line], markers.content_column, editor.newline)
    return old[0].line - 1, end, lines + last.gap


def _item(editor: DocumentEditor, row: Row, stop: int) -> _Item:
    block = editor.items[row.line]
    marker = ITEM_MARKER.match(editor.lines[row.line - 1].rstrip("\r\n"))
    assert marker is not None
    filled = editor.end_of(block._replace(last_line=stop))
    cuts = (row.line - 1, text_of(block).last_line, min(block.last_line, filled), filled, stop)
    return _Item(marker, *(editor.lines[a:b] for a, b in pairwise(cuts)))


def _with_marker(item: _Item, marker: str) -> list[str]:
    rest = _shifted([*item.text[1:], *item.notes], _width(marker) - _width(item.marker[0]))
    return [marker + item.text[0][item.marker.end() :], *rest, *item.others]


def _remains(row: Row, item: _Item, column: int, newline: str) -> list[str]:
    """Keep the notes of a step that is gone in a comment, for a person to place."""
    if not any(line.strip() for line in item.notes):
        return item.others
    notes = _shifted(item.notes, column - _width(item.marker[0]))
    opening = f'{" " * column}<!-- The code dropped the step "{row.text}". Its notes:{newline}'
    kept = [line.replace("-->", "- ->") for line in (opening, *notes)]
    return [*kept, f"{' ' * column}-->{newline}", *item.others]


class _Markers:
    """List markers in the style that the document has at each depth."""

    def __init__(self, old: Sequence[Row], items: dict[int, _Item], counting: bool) -> None:
        self.counting = counting
        self.styles: dict[int, re.Match[str]] = {}
        self.offsets: dict[int, int] = {}  # of a marker from where its parent's text starts
        columns = [0]
        for row in old:
            marker = items[row.line].marker
            self.styles.setdefault(row.depth, marker)
            self.offsets.setdefault(row.depth, max(_width(marker[1]) - columns[row.depth - 1], 0))
            columns[row.depth :] = [_width(marker[0])]
        self.open: list[tuple[int, int]] = []  # each enclosing item's number and text column

    @property
    def content_column(self) -> int:
        return self.open[-1][1] if self.open else 0

    def next(self, depth: int, item: _Item | None) -> str:
        number = self.open[depth - 1][0] + 1 if len(self.open) >= depth and self.counting else 1
        column = (self.open[depth - 2][1] if depth > 1 else 0) + self.offsets.get(depth, 0)
        style = item.marker if item else self.styles.get(depth)
        indent = style[1] if style and _width(style[1]) == column else " " * column
        sign = "-" if style is None else style[4] or f"{number}{style[3]}"
        marker = indent + sign + (style[5] if style and style[5] else " ")
        self.open[depth - 1 :] = [(number, _width(marker))]
        return marker


def _width(text: str) -> int:
    return len(text.expandtabs(4))


def _shifted(lines: list[str], shift: int) -> list[str]:
    def moved(line: str) -> str:
        text = line.lstrip(" \t")
        return " " * max(_width(line[: -len(text)]) + shift, 0) + text

    return [moved(line) if shift and line.strip() else line for line in lines]
