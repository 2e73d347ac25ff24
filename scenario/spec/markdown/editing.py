"""Rewriting the steps of a document in place. Lines that need no change keep their bytes."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from scenario.core.wrapping import wrap
from scenario.spec.markdown.blocks import Block, parse_blocks
from scenario.spec.markdown.syntax import ITEM_MARKER
from scenario.spec.markdown.writer import WIDTH
from scenario.spec.model import Pair, Row

Edit = tuple[int, int, list[str]]  # a range of lines, counted from 0, and what takes its place


class _Item(NamedTuple):
    """One step's lines, up to the next step."""

    marker: re.Match[str]
    text: list[str]
    notes: list[str]
    others: list[str]  # what follows that is not its own, such as a later note of its parent
    gap: list[str]  # blank lines


class StepEditor:
    def __init__(self, text: str, path: Path) -> None:
        self.newline = "\r\n" if "\r\n" in text else "\n"
        self.unterminated = not text.endswith(("\n", "\r"))
        self.lines = re.findall(r"[^\r\n]*(?:\r\n?|\n)", text + self.newline * self.unterminated)
        self.document = parse_blocks(text.removeprefix("\ufeff"), path)
        self.blocks = {item.line: item for item in _items(self.document.blocks)}

    def applied(self, edits: list[Edit]) -> str:
        pieces, done = [], 0
        for start, end, lines in sorted(edits):
            pieces += [*self.lines[done:start], *lines]
            done = end
        text = "".join([*pieces, *self.lines[done:]])
        return text.removesuffix(self.newline) if self.unterminated else text

    def edit(self, old: Sequence[Row], pairs: Sequence[Pair]) -> Edit:
        """Each pair is a row as it shall be and the old row that it was, in the new order."""
        end = self.blocks[next(row.line for row in reversed(old) if row.depth == 1)].last_line
        ends = [*(row.line - 1 for row in old[1:]), end]
        items = {row.line: self._item(row, stop) for row, stop in zip(old, ends, strict=True)}
        last, usual_gap = items[old[-1].line], items[old[0].line].gap if len(old) > 1 else []
        usual_gap = [] if items[old[0].line].notes else usual_gap
        numbers = [items[row.line].marker[2] for row in old if row.depth == 1]
        markers = _Markers(old, items, counting=len(numbers) < 2 or len(set(numbers)) > 1)

        lines: list[str] = []
        gap: list[str] = []
        for wanted, found, _ in pairs:
            item = items[found.line] if found else None
            if wanted:
                marker = markers.next(
                    wanted.depth, item if found and found.depth == wanted.depth else None
                )
                same_text = found is not None and found.text == wanted.text
                lines += gap + self._step(marker, wanted.text, item, same_text)
                gap = item.gap if item and item is not last else usual_gap
            elif item and found:
                lines += self._remains(found, item, markers.content_column)
        return old[0].line - 1, end, lines + last.gap

    def _item(self, row: Row, stop: int) -> _Item:
        block = self.blocks[row.line]
        marker = ITEM_MARKER.match(self.lines[row.line - 1].rstrip("\r\n"))
        assert marker is not None
        text_end = next(child for child in block.children if not child.is_comment).last_line
        filled = stop
        while not self.lines[filled - 1].strip():
            filled -= 1
        own_end = min(block.last_line, filled)
        cuts = (row.line - 1, text_end, own_end, filled, stop)
        return _Item(marker, *(self.lines[a:b] for a, b in pairwise(cuts)))

    def _step(self, marker: str, text: str, item: _Item | None, same_text: bool) -> list[str]:
        lines = [line + self.newline for line in wrap(text, WIDTH, marker, " " * _width(marker))]
        if item is None:
            return lines
        shift = _width(marker) - _width(item.marker[0])
        first = item.text[0][item.marker.end() :]
        if first.startswith("<!--") and not same_text:  # a comment above the text stays there
            count = next(n for n, line in enumerate(item.text, 1) if "-->" in line)
            lines = wrap(text, WIDTH, " " * _width(marker))
            lines = [
                marker + first,
                *_shifted(item.text[1:count], shift),
                *(line + self.newline for line in lines),
            ]
        if same_text:
            lines = [marker + first, *_shifted(item.text[1:], shift)]
        return [*lines, *_shifted(item.notes, shift), *item.others]

    def _remains(self, row: Row, item: _Item, column: int) -> list[str]:
        """The notes of a step that is gone stay, in a comment, for a person to place."""
        if not any(line.strip() for line in item.notes):
            return item.others
        notes = _shifted(item.notes, column - _width(item.marker[0]))
        opening = (
            f'{" " * column}<!-- The code dropped the step "{row.text}". Its notes:{self.newline}'
        )
        kept = [line.replace("-->", "- ->") for line in (opening, *notes)]
        return [*kept, f"{' ' * column}-->{self.newline}", *item.others]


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


def _items(blocks: list[Block]) -> Iterator[Block]:
    for block in blocks:
        if block.kind == "item":
            yield block
        yield from _items(block.children)


def _width(text: str) -> int:
    return len(text.expandtabs(4))


def _shifted(lines: list[str], shift: int) -> list[str]:
    def moved(line: str) -> str:
        text = line.lstrip(" \t")
        return " " * max(_width(line[: -len(text)]) + shift, 0) + text

    return [moved(line) if shift and line.strip() else line for line in lines]
