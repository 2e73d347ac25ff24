"""The text of a file that is being edited: its lines, line ends, indents, splices and wrapping.

All but `wrap` works on `str` and on `bytes`. A line ends with LF, CRLF or a lone CR, and with
nothing else. Offsets count from 0, and line numbers from 1.
"""

import re
import textwrap
from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import accumulate
from typing import AnyStr, Generic, NamedTuple

from scenario.core.patterns import regex

# At the start of a line these open a block or a label, in markdown or in doxygen.
_OPENERS = r"[-+*=_#>|<~:]|```|\d+[.)]|[@\\][a-z]{3}|[A-Z][a-zA-Z]+[*_]* ?:"
_ITEM_LOOKALIKES = (
    r"\(?(?:[a-hA-H]|[ivx]+|\d+)[.)] |[\u2022\u25e6\u25aa\u2013\u2014] |[\u200b\u2060\ufeff]"
)
_UNBREAKABLE = regex(rf" (?={_OPENERS}|{_ITEM_LOOKALIKES})|(?<=@[abcep]) |(?<=\\) ")


class Splice(NamedTuple, Generic[AnyStr]):
    """New text for the stretch from `start` up to `end`. If the two are equal, it is inserted."""

    start: int
    end: int
    text: AnyStr


class TextBuffer(Generic[AnyStr]):
    """A text, and where its lines are. It never changes: `spliced` gives a new text."""

    def __init__(self, text: AnyStr) -> None:
        self.text: AnyStr = text

    @cached_property
    def lines(self) -> list[AnyStr]:
        """The lines, each with its line end."""
        return split_lines(self.text)

    @cached_property
    def newline(self) -> AnyStr:
        """The line end that new lines get: that of the first line, or else LF."""
        found = re.search(_like(self.text, r"\r\n?|\n"), self.text)
        return found[0] if found else _like(self.text, "\n")

    @cached_property
    def _starts(self) -> list[int]:
        """The offset of each line, and last that of the text's end."""
        return [0, *accumulate(map(len, self.lines))]

    def line_at(self, offset: int) -> int:
        """Give the number of the line that holds an offset."""
        if offset >= len(self.text) and not _has_line_end(self.text):
            return max(len(self.lines), 1)
        return bisect_right(self._starts, offset)

    def offset_of(self, line: int) -> int:
        """Find where a line starts, by its number. The one after the last is at the text's end."""
        return self._starts[line - 1]

    def line_start(self, offset: int) -> int:
        """Find the start of the line that holds an offset."""
        return self.offset_of(self.line_at(offset))

    def line_end(self, offset: int) -> int:
        """Find the end of the line that holds an offset, before its LF or CR."""
        start = self.line_start(offset)
        return start + len(without_line_end(self.text[start : self.next_line_start(offset)]))

    def next_line_start(self, offset: int) -> int:
        """Find the start of the line below an offset, or else the end of the text."""
        return self._starts[min(self.line_at(offset), len(self.lines))]

    def before(self, offset: int) -> AnyStr:
        """Give what stands before an offset on its line."""
        return self.text[self.line_start(offset) : offset]

    def opens_line(self, offset: int) -> bool:
        """Tell whether only white space stands before an offset on its line."""
        return not self.before(offset).strip()

    def indent_at(self, offset: int) -> AnyStr:
        """Give the indent of the line that holds an offset, as far as that offset."""
        return indent_of(self.before(offset))

    def as_lines(self, lines: Iterable[AnyStr], indent: AnyStr | None = None) -> AnyStr:
        """Join new lines, each with this text's line end. An empty one gets no indent."""
        indented = (indent + line if indent and line else line for line in lines)
        return self.text[:0].join(line + self.newline for line in indented)

    def splice_of_lines(self, first: int, stop: int, text: AnyStr) -> Splice[AnyStr]:
        """Make the splice that replaces the lines from number `first` up to number `stop`."""
        return Splice(self.offset_of(first), self.offset_of(stop), text)

    def spliced(self, splices: Iterable[Splice[AnyStr]]) -> AnyStr:
        """Give the text with some splices made."""
        return spliced(self.text, splices)


def spliced(text: AnyStr, splices: Iterable[Splice[AnyStr]]) -> AnyStr:
    """Make splices whose offsets all refer to the text as it is now.

    Insertions at one place keep their order, and come before a replacement that starts there.
    """
    parts, position = [], 0
    for splice in sorted(splices, key=lambda splice: (splice.start, splice.end)):
        parts += [text[position : splice.start], splice.text]
        position = max(position, splice.end)
    return text[:0].join(parts) + text[position:]


def with_last_line_ended(text: AnyStr, edit: Callable[[AnyStr], AnyStr]) -> AnyStr:
    """Edit a text as if its last line had a line end, so that more lines can follow it."""
    missing = missing_line_end(text)
    return edit(text + missing).removesuffix(missing)


def missing_line_end(text: AnyStr) -> AnyStr:
    """Give the line end that a text's last line lacks, which is empty if it has one."""
    return text[:0] if _has_line_end(text) else TextBuffer(text).newline


def split_lines(text: AnyStr) -> list[AnyStr]:
    """Cut a text into lines, each with its line end."""
    if isinstance(text, bytes):
        return text.splitlines(keepends=True)
    # str.splitlines would also cut at a form feed, at U+2028 and at six more characters.
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)


def indent_of(line: AnyStr) -> AnyStr:
    """Give the spaces and tabs with which a line starts."""
    return line[: len(line) - len(line.lstrip(_like(line, " \t")))]


def without_line_end(line: AnyStr) -> AnyStr:
    return line.rstrip(_like(line, "\r\n"))


def _has_line_end(text: AnyStr) -> bool:
    return text.endswith((_like(text, "\n"), _like(text, "\r")))


def _like(model: AnyStr, text: str) -> AnyStr:
    """Give a text as bytes if the model is bytes."""
    return text.encode() if isinstance(model, bytes) else text


def wrap(text: str, width: int, first: str = "", rest: str | None = None) -> list[str]:
    """Break text into lines, so that no break changes what it means.

    The first line begins with `first`, and the others with `rest`, or else with as many spaces.
    """
    if len(first) + len(text) <= width:
        return [(first + text).rstrip()]
    lines = textwrap.wrap(
        _UNBREAKABLE.sub("\0", text),
        max(width, 20),
        initial_indent=first,
        subsequent_indent=" " * len(first) if rest is None else rest,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [line.replace("\0", " ") for line in lines] or [first.rstrip()]
