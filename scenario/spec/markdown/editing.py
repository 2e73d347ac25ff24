"""Editing a document in place. Lines that need no change keep their bytes."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from scenario.core.wrapping import wrap
from scenario.spec.markdown.asides import asides_in
from scenario.spec.markdown.blocks import parse_blocks
from scenario.spec.markdown.tree import Block
from scenario.spec.markdown.writer import WIDTH
from scenario.spec.model import collapse

LineEdit = tuple[int, int, list[str]]  # a range of lines, counted from 0, and what takes its place

_BEFORE_THE_TEXT = re.compile(r"([ \t]*(?:(?:\d+[.)]|[-*+])[ \t]+)?)(?:\[[ xX]\][ \t]+)?")


class DocumentEditor:
    """A document's lines with their ends, and its list items by the line on which each begins."""

    def __init__(self, text: str, path: Path) -> None:
        self.newline = "\r\n" if "\r\n" in text else "\n"
        self.unterminated = not text.endswith(("\n", "\r"))
        self.lines = re.findall(r"[^\r\n]*(?:\r\n?|\n)", text + self.newline * self.unterminated)
        self.document = parse_blocks(text.removeprefix("\ufeff"), path)
        self.items = {item.line: item for item in _items(self.document.blocks)}

    def applied(self, edits: Iterable[LineEdit]) -> str:
        """The text with the edits made. Those at one place go in in the order given."""
        pieces, done = [], 0
        for start, end, lines in sorted(edits, key=lambda edit: edit[:2]):
            pieces += [*self.lines[done:start], *lines]
            done = max(done, end)
        text = "".join([*pieces, *self.lines[done:]])
        return text.removesuffix(self.newline) if self.unterminated else text

    def wrapped(self, text: str, marker: str = "", box: str = "") -> list[str]:
        """The lines of a paragraph, which may follow a list marker and a task box."""
        lines = wrap(text, WIDTH, marker + box, " " * len(marker.expandtabs(4)))
        return [line + self.newline for line in lines]

    def reworded(self, paragraph: Block, text: str) -> LineEdit:
        """Give a paragraph other words. Its marker, task box, footnotes and comments stay."""
        start = _BEFORE_THE_TEXT.match(self.lines[paragraph.line - 1])
        assert start is not None
        lines = self.wrapped(text + self.asides(paragraph), start[1], start[0][len(start[1]) :])
        return paragraph.line - 1, paragraph.last_line, lines

    def asides(self, block: Block) -> str:
        """A block's footnote marks and comments, to be put after its new words."""
        found = asides_in("\n".join(self.document.source(block)), self.document.footnotes)
        return "".join(" " * bool(aside["comment"]) + collapse(aside[0]) for aside in found)

    def end_of(self, block: Block) -> int:
        """The last line of a block that is not blank."""
        end = block.last_line
        while not self.lines[end - 1].strip():
            end -= 1
        return end


def text_of(item: Block) -> Block:
    """The paragraph that opens a list item."""
    return next(child for child in item.children if not child.is_comment)


def _items(blocks: list[Block]) -> Iterator[Block]:
    for block in blocks:
        if block.kind == "item":
            yield block
        yield from _items(block.children)
