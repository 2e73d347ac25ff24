"""A document as a tree of blocks, with raw text and source lines."""

from pathlib import Path
from typing import NamedTuple

from scenario.core.position import Range


class Block(NamedTuple):
    """A paragraph, a list, an item or the like, with its first and its last line."""

    kind: str
    line: int
    last_line: int
    text: str  # of a paragraph, a heading, code, HTML or front matter
    children: list["Block"]
    level: int = 0  # of a heading
    written: str = ""  # the text with its asides, if it has any

    @property
    def is_comment(self) -> bool:
        return self.kind == "html" and self.text.lstrip().startswith("<!--")


class Document(NamedTuple):
    """A markdown file, as lines and as blocks."""

    path: Path
    text: str
    lines: list[str]
    blocks: list[Block]
    footnotes: frozenset[str] = frozenset()  # the labels that it defines, in lower case

    def source(self, block: Block) -> list[str]:
        """The lines of a block as they are written."""
        return self.lines[block.line - 1 : block.last_line]

    def range(self, paragraph: Block) -> Range:
        """Where a paragraph's text is, less the list markers and indents before it."""
        opening = (paragraph.written or paragraph.text).partition("\n")[0].rstrip()
        first, last = self.lines[paragraph.line - 1], self.lines[paragraph.last_line - 1]
        column = len(first.rstrip()) - len(opening) + 1
        return Range(paragraph.line, column, paragraph.last_line, len(last.rstrip()) + 1)
