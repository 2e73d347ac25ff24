"""Edits to a C file that keep its line ends and its encoding."""

import re

from scenario.languages.edits import spliced


class Patch:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.edits: list[tuple[int, int, bytes]] = []
        self.newline = "\r\n" if b"\r\n" in data else "\n"
        self.is_utf8 = data.decode(errors="ignore").encode() == data

    def replace(self, start: int, end: int, lines: list[str], indent: str = "") -> None:
        """The first line goes on where the span began, and the others follow `indent`."""
        first, *rest = lines
        text = self.newline.join(
            [first, *(indent + line if line else "" for line in rest)]
        ).encode()
        if not self.is_utf8:  # escapes mean the same bytes in a file of any encoding
            text = re.sub(rb"[\x80-\xff]", lambda byte: b"\\%03o" % byte[0][0], text)
        self.edits.append((start, end, text))

    def insert_lines(self, line_start: int, lines: list[str], indent: str = "") -> None:
        self.replace(line_start, line_start, [*(line and indent + line for line in lines), ""])

    def blank_before(self, offset: int) -> str:
        """White space as wide as the start of a line, with its tabs."""
        start = self.data[self.data.rfind(b"\n", 0, offset) + 1 : offset]
        return re.sub(r"[^\t]", " ", start.decode(errors="replace"))

    def indent_at(self, offset: int) -> str:
        start = self.data[self.data.rfind(b"\n", 0, offset) + 1 : offset]
        return start[: len(start) - len(start.lstrip(b" \t"))].decode()

    def applied(self) -> bytes:
        return spliced(self.data, self.edits)
