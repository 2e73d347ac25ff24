"""Where something is written. Lines and columns count from 1, and a column is a character."""

from codecs import BOM_UTF8
from pathlib import Path
from typing import NamedTuple


class Range(NamedTuple):
    """A stretch of some text, up to the column after its last character."""

    line: int
    column: int
    end_line: int
    end_column: int


class Position(NamedTuple):
    """A range in a file. With a column of 0 it stands for the whole line."""

    path: Path
    line: int = 1
    column: int = 0
    end_line: int = 0
    end_column: int = 0


class Ruler:
    """Turns byte offsets in UTF-8 text into ranges, in linear time if they come in order."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._is_ascii = data.isascii()
        self._last = self._first = (len(BOM_UTF8) * data.startswith(BOM_UTF8), 1, 1)

    def range(self, start: int, end: int) -> Range:
        data = self._data
        points: list[int] = []
        since, line, column = self._last if start >= self._last[0] else self._first
        for offset in (start, end):
            if line_start := data.rfind(b"\n", since, offset) + 1:
                since, line, column = line_start, line + data.count(b"\n", since, line_start), 1
            if self._is_ascii:
                column += offset - since
            else:
                column += len(data[since:offset].decode(errors="replace"))
            since = offset
            points += line, column
        self._last = since, line, column
        return Range(*points)
