"""Edits to the lines inside a doxygen comment, which keep its margin."""

import re
from collections.abc import Sequence

from scenario.languages.c.doxygen import CommentLine, ListItem
from scenario.languages.c.editing.patch import Patch
from scenario.languages.c.writing import COLUMNS, wrapped

_OPENING = re.compile(rb"/\*[*!]*")
_MARGIN = re.compile(rb"[ \t]*(?://[/!]+|\*(?!/))?")


class DocPatch(Patch):
    """A patch that knows the lines of comments, which hold no `/*` and no `*/`."""

    def margin(self, line: CommentLine) -> str:
        """Give what a new line beside this one begins with, such as ` *` or `///`."""
        if _OPENING.match(self.data, line.start):
            return self.blank_before(line.start).expandtabs() + " *"
        found = _MARGIN.match(self.data, line.start)
        return found[0].decode().expandtabs().rstrip() if found else ""

    def at(self, line: CommentLine, column: int) -> int:
        """Find the offset of the first word from a column on, or else of the line's end."""
        count = len("".join(line.text[column:].split()))
        source = self.data[line.start : line.end].decode(errors="surrogateescape")
        places = [found.start() for found in re.finditer(r"\S", source)]
        head = source[: places[-count]] if count else source
        return line.start + len(head.encode(errors="surrogateescape"))

    def reword(
        self, lines: Sequence[CommentLine], column: int, text: str, width: int = COLUMNS
    ) -> None:
        """Replace what some lines say from a column of the first on."""
        start, margin = self.at(lines[0], column), self.margin(lines[-1])
        first, *rest = wrapped(text, width, " " * column, margin.ljust(column))
        space = " " * (start == lines[0].end and bool(text))
        self.replace(start, lines[-1].end, [space + first.lstrip(), *rest])

    def insert(self, line: CommentLine, lines: list[str], below: bool) -> None:
        """Put new lines below a line, or above it."""
        at = line.end if below else self._before(line)
        shares_the_opening = not below and at > line.start
        self.replace(at, at, ["", *lines, *[self.margin(line)] * shares_the_opening])

    def remove(self, first: CommentLine, last: CommentLine, lines: Sequence[str] = ()) -> None:
        """Take out some lines, and put any others in their place."""
        self.replace(self._before(first), last.end, ["", *lines])

    def _before(self, line: CommentLine) -> int:
        """Find the end of the line above, or of the `/**` with which this one opens."""
        if opening := _OPENING.match(self.data, line.start):
            return opening.end()
        return max(line.start - 1 - self.data.startswith(b"\r\n", line.start - 2), 0)


def last_line(item: ListItem) -> CommentLine:
    """Find the last line of an item and of all that stands under it."""
    while item.children:
        item = item.children[-1]
    return item.lines[-1]
