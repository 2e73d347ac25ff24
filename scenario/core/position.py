"""Where something is written. Lines and columns count from 1, and a column is a character."""

from codecs import BOM_UTF8
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Self, TypeVar

from msgspec import Struct, structs

if TYPE_CHECKING:
    import typing_extensions

    AnyPath = typing_extensions.TypeVar("AnyPath", Path, str, default=Path)
else:  # a type variable has no default before Python 3.13
    AnyPath = TypeVar("AnyPath", Path, str)


class Range(NamedTuple):
    """A stretch of some text, up to the column after its last character."""

    line: int
    column: int
    end_line: int
    end_column: int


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

    def _replace(self, **changes: Any) -> Self:
        return structs.replace(self, **changes)


NOWHERE: Position[str] = Position("")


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
