"""A rule for markdown-it that takes a run of plain headings, paragraphs and lists at once.

Most of a package.md is such blocks, and offering each of their lines to every rule would take a
quarter of a whole check. This rule decides nothing: any block with a line that is not plain, or
not indented exactly to its parent's text, is left to markdown-it's own rules.
"""

import re
from typing import TYPE_CHECKING

from scenario.spec.markdown.tree import Block

if TYPE_CHECKING:
    from markdown_it.rules_block import StateBlock

_MAX_DEPTH = 8
# Text with which no block but a paragraph can begin.
_TEXT = r"""(?=[^\W\d_]|[@("'/\\]|`(?!``)|(?:\*{1,3}|_{1,3})[^\s*_]|\d++(?![.)](?:[ \t]|$)))"""
_PLAIN_LINE = re.compile(r"( *+)(?:(?:(#{1,6})|([0-9]{1,9})?+((?(3)[.)]|[-*+]))) )?" + _TEXT)
# A number that ends a wrapped sentence is no item, since an empty one cannot interrupt a paragraph.
_MORE_TEXT = re.compile(rf" *+(?:{_TEXT}|(?=[0-9]++[.)]$))")


def plain_opening(lines: list[str]) -> tuple[list[Block], str]:
    """Give the plain blocks that open a document, and the rest with blank lines in their place."""
    end = len(lines) - (not lines[-1].strip(" \t"))  # as markdown-it counts
    blocks, taken = _read(lines, 0, end)
    return blocks, "\n" * taken + "\n".join(lines[taken:]) if taken < end else ""


def plain_blocks(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
    if state.level:
        return False
    blocks, state.line = _read(state.env["lines"], start, end)
    if blocks:
        state.push("plain_blocks", "", 0).meta["blocks"] = blocks
    return bool(blocks)


class _Container:
    """The document or an open item, and the list that is still open at the end of it."""

    __slots__ = ("children", "column", "items", "line", "sign")

    def __init__(self, line: int, column: int) -> None:
        self.line, self.column = line, column
        self.children: list[Block] = []
        self.items: list[Block] = []
        self.sign = ""  # the bullet of those items, or what follows their numbers

    def end_list(self, end: int) -> None:
        if self.items:
            self.children.append(Block("list", self.items[0].line, end, "", self.items))
            self.items, self.sign = [], ""


def _read(lines: list[str], start: int, end: int) -> tuple[list[Block], int]:
    """Give the whole plain blocks from a line on, and the line after them. Both count from 0."""
    stack = [top := _Container(0, 0)]
    whole, resume = 0, start  # how many of the top's blocks no later line can change
    number = start
    while plain := _PLAIN_LINE.match(lines[number]):
        indent, hashes, digits, sign = plain.groups()
        column, inner = len(indent), stack[-1]
        interrupts = number > start and column == inner.column and lines[number - 1].strip(" \t")
        if (interrupts and digits not in (None, "1")) or len(stack) > _MAX_DEPTH:
            break
        inner = _close(stack, column, sign, number)
        if column != inner.column or (hashes and (column or "#" in lines[number][plain.end() :])):
            break
        if inner is top and not top.items:
            whole, resume = len(top.children), number
        if sign:
            inner.sign = sign
            stack.append(inner := _Container(number + 1, plain.end()))
        first, text = number + 1, [lines[number][plain.end() :]]
        number = first
        while not hashes and number < end and (more := _MORE_TEXT.match(lines[number])):
            if more.end() != inner.column:
                return top.children[:whole], resume
            text.append(lines[number][inner.column :])
            number += 1
        kind, level = ("heading", len(hashes)) if hashes else ("paragraph", 0)
        inner.children.append(Block(kind, first, number, "\n".join(text).rstrip(" \t"), [], level))
        while number < end and not lines[number].strip(" \t"):
            number += 1
        if number == end:
            _close(stack, 0, None, end)
            return top.children, end
    return top.children[:whole], resume


def _close(stack: list[_Container], column: int, sign: str | None, end: int) -> _Container:
    """End the items and lists that a line at this column is no part of. Gives what holds it."""
    while column < stack[-1].column:
        item = stack.pop()
        item.end_list(end)
        stack[-1].items.append(Block("item", item.line, end, "", item.children))
    if sign != stack[-1].sign:
        stack[-1].end_list(end)
    return stack[-1]
