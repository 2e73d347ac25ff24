"""Where something is written: as offsets, or as lines and columns.

Offsets count from 0. Lines and columns count from 1, and a column is a character.
"""

from bisect import bisect_right
from codecs import BOM_UTF8
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from msgspec import Struct

if TYPE_CHECKING:
    import typing_extensions

    AnyPath = typing_extensions.TypeVar("AnyPath", Path, str, default=Path)
else:  # a type variable has no default before Python 3.13
    AnyPath = TypeVar("AnyPath", Path, str)

Span = tuple[int, int]  # a stretch of a text or of bytes, by offsets; the end is excluded


class Range(Struct, frozen=True, array_like=True):
    """A stretch of some text, up to the column after its last character."""

    line: int
    column: int
    end_line: int
    end_column: int

    def in_file(self, path: Path) -> "Position":
        return Position(path, self.line, self.column, self.end_line, self.end_column)


class Position(Struct, Generic[AnyPath], frozen=True, order=True, omit_defaults=True):
    """A place in a file. With a column of 0 it is the whole line, and with a line of 0 the file.

    The path is a `Path` where the file is to be opened, as in a finding. In what a run records
    it is a `str`, from the root and with `/`.
    """

    path: AnyPath = ""  # type: ignore[assignment]
    line: int = 0
    column: int = 0
    end_line: int = 0
    end_column: int = 0

    def __str__(self) -> str:
        return f"{self.path}:{self.line}" if self.line else str(self.path)


NOWHERE: Position[str] = Position("")


class Ruler:
    """Turns byte offsets in UTF-8 text into ranges, in linear time if they come in order."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._is_ascii = data.isascii()
        # An offset, with its line and column.
        self._first = len(BOM_UTF8) if data.startswith(BOM_UTF8) else 0, 1, 1
        self._last = self._first

    def range(self, start: int, end: int) -> Range:
        data = self._data
        known, line, column = self._last
        if start < known:
            known, line, column = self._first
        points: list[int] = []
        for offset in (start, end):
            line_start = data.rfind(b"\n", known, offset) + 1
            if line_start:
                line += data.count(b"\n", known, line_start)
                known, column = line_start, 1
            if self._is_ascii:
                column += offset - known
            else:
                column += len(data[known:offset].decode(errors="replace"))
            known = offset
            points += line, column
        self._last = known, line, column
        return Range(*points)


def span_at(spans: Sequence[Span], offset: int) -> Span | None:
    """Find the span that holds an offset, among sorted ones that do not overlap."""
    begun = bisect_right(spans, (offset + 1,))
    if not begun:
        return None
    _, end = span = spans[begun - 1]
    return span if offset < end else None


def joined(spans: Iterable[Span], touching: bool = True) -> tuple[Span, ...]:
    """Sort spans, and merge those that overlap, and by default those that only touch."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged:
            last_start, last_end = merged[-1]
            if start < last_end or (touching and start == last_end):
                merged[-1] = last_start, max(end, last_end)
                continue
        merged.append((start, end))
    return tuple(merged)


def within(spans: Iterable[Span], start: int, stop: int) -> tuple[Span, ...]:
    """Give the parts of spans that lie in a range, counted from its start."""
    clipped = ((max(a, start) - start, min(b, stop) - start) for a, b in spans)
    return tuple((a, b) for a, b in clipped if a < b)
