"""Edits to a C file that keep its line ends and its encoding."""

import re

from scenario.core.text import Splice, TextBuffer, spliced
from scenario.languages.c.lexer import Code
from scenario.languages.c.writing import harmless

_SPACE_AFTER = re.compile(rb"[^\S\n]*+\n?")
_REST_OF_LINE = re.compile(rb"[^\S\n]*+\n")


def one_line_comment(text: str) -> str:
    """Make a comment that is never wrapped, so that deleting a mark's line leaves good C."""
    return f"/* {harmless(text)} */"


class Patch:
    """Collects edits at offsets of the old file, and applies them together."""

    def __init__(self, code: Code) -> None:
        self.original, self.masked = code.data, code.masked
        self.data = re.sub(rb"\r(?!\n)", b"\n", code.data)  # so that every line ends with LF
        self.edits: list[Splice[bytes]] = []
        self.newline = TextBuffer(code.data).newline.decode()
        self.is_utf8 = self.data.decode(errors="ignore").encode() == self.data

    def replace(self, start: int, end: int, lines: list[str], indent: str = "") -> None:
        """Put lines in place of a span: the first where it began, the others after `indent`."""
        first, *rest = lines
        text = self.newline.join(
            [first, *(indent + line if line else "" for line in rest)]
        ).encode()
        if not self.is_utf8:  # escapes mean the same bytes in a file of any encoding
            text = re.sub(rb"[\x80-\xff]", lambda byte: b"\\%03o" % byte[0][0], text)
        self.edits.append(Splice(start, end, text))

    def insert_lines(self, line_start: int, lines: list[str], indent: str = "") -> None:
        self.replace(line_start, line_start, [*(line and indent + line for line in lines), ""])

    def put_lines(self, start: int, end: int, lines: list[str], indent: str) -> None:
        """Put whole lines in place of a span. What shares a line with it stays above or below."""
        line = self.line_start(start)
        before, after = self.data[line:start].rstrip(), _SPACE_AFTER.match(self.data, end)
        assert after is not None
        indented = (text and indent + text for text in lines)
        last = "" if after[0].endswith(b"\n") else indent
        self.replace(line + len(before), after.end(), [*[""] * bool(before), *indented, last])

    def put_below(self, offset: int, lines: list[str], indent: str) -> None:
        """Put whole lines after a place in the code, and after any comment that ends its line."""
        if rest := _REST_OF_LINE.match(self.masked, offset):
            self.insert_lines(rest.end(), lines, indent)
        else:
            self.put_lines(offset, offset, lines, indent)

    def line_start(self, offset: int) -> int:
        return self.data.rfind(b"\n", 0, offset) + 1

    def opens_line(self, offset: int) -> bool:
        return not self.data[self.line_start(offset) : offset].strip()

    def blank_before(self, offset: int) -> str:
        """White space as wide as the start of a line, with its tabs."""
        start = self.data[self.line_start(offset) : offset]
        return re.sub(r"[^\t]", " ", start.decode(errors="replace"))

    def indent_at(self, offset: int) -> str:
        start = self.data[self.line_start(offset) : offset]
        return start[: len(start) - len(start.lstrip(b" \t"))].decode()

    def applied(self) -> bytes:
        return spliced(self.original, self.edits)
