"""The one decoder: a device's bytes as a terminal would show them, line by line.

Nothing that it knows outlasts a line feed. So it can begin after any of them, and the text is the
same however the bytes came.
"""

import re
from itertools import accumulate

from scenario.bench.console.text import (
    CUT_ESCAPE,
    ESCAPE,
    STRING_END,
    Segment,
    Text,
    characters,
    size_of,
    without_codes,
)

_WIDTH = 80  # columns; a CR goes back to the start of such a row
_LONGEST_WORD = 40
_EDITABLE = 5 * _WIDTH  # characters at the end of a line that the cursor can still reach

# Noise before a word is far more likely than the few sequences that are ESC and such a letter.
_LONE_ESC = rb"\x1b(?=[A-LNOQ-WYZabd-z]|[^ -~]|[PX](?!%b))" % STRING_END
WHOLE_ESCAPE = re.compile(rb"(?!%b)%b" % (_LONE_ESC, ESCAPE))
_MOVE = rb"\x1b\[(?P<count>[0-9]{0,4})[0-9;]{0,60}(?P<move>[@-HJKPXdf])"
_EDITS = (
    rb"[\0\a\x08\x0e\x0f]",
    _LONE_ESC,
    rb"\x1b\[(?!0?[JK])[0-9;]{0,64}[@-HJKPXdf]",  # to erase from the cursor on is none by itself
    rb"\r(?:%b| ){0,300}?\x1b\[0?[JK]" % ESCAPE,
    rb"\r(?:%b){0,16} ++(?:%b){0,16}[\r\n]" % (ESCAPE, ESCAPE),  # blanks that rub out
)
_EDIT = re.compile(rb"(?=[\0-\x1b])(?:%b)" % b"|".join(_EDITS))
_START_OF_AN_EDIT = re.compile(rb"[\0\a\x08\r\x0e\x0f\x1b](?<!\r(?=\n))")
_CODES = b"\0\a\x08\r\x0e\x0f\x1b"
_THROUGH_LINE_FEED = re.compile(rb"[^\n]*\n?")
_RETURNS = re.compile(rb"(?:(?:%b){0,16}\r)*" % ESCAPE)
_TOKEN = re.compile(
    rb"(?P<words>[^\0\a\x08\n\r\x0e\x0f\x1b]+)|(?P<feed>\n)|(?P<return>\r)|(?P<back>\x08)"
    rb"|%b|%b|%b|%b" % (_MOVE, _LONE_ESC, CUT_ESCAPE, ESCAPE)
)


def has_codes(data: bytes) -> bool:
    """Whether some bytes do not read just as they are."""
    return len(data.translate(None, _CODES)) < len(data)  # far quicker than a pattern


def has_edits(data: bytes) -> bool:
    """Whether it takes more than `without_codes` to read some bytes."""
    return has_codes(data) and _next_edit(data, 0) is not None


def decode(data: bytes, place: int = 0, with_erased: bool = False) -> Text:
    """Read bytes that begin a line, at this place in their stream.

    `with_erased` adds a line as it stood each time before some of it was erased or written over.
    """
    return Text(decoded_segments(data, place, with_erased))


def shown(data: bytes) -> bytes:
    """Give the text of bytes that begin a line."""
    return decode(data).data if has_edits(data) else without_codes(data)


def decoded_segments(data: bytes, place: int, with_erased: bool) -> list[Segment]:
    """Go through the lines that have edits character by character, and take the others whole."""
    segments: list[Segment] = []
    done, editor = 0, _Editor(segments, with_erased)
    while edit := _next_edit(data, done):
        start = max(done, data.rfind(b"\n", done, edit.start()) + 1)
        if start > done:
            segments.append((place + done, data[done:start]))
        done = _end_of(_THROUGH_LINE_FEED, data, start)
        editor.read(data[start:done], place + start)
        done = _end_of(_RETURNS, data, done)  # they belong to that line feed
    if done < len(data):
        segments.append((place + done, data[done:]))
    return segments


def _next_edit(data: bytes, start: int) -> re.Match[bytes] | None:
    first_code = _START_OF_AN_EDIT.search(data, start)  # which is far quicker to find
    return first_code and _EDIT.search(data, first_code.start())


def _end_of(pattern: re.Pattern[bytes], data: bytes, start: int) -> int:
    match = pattern.match(data, start)
    return match.end() if match else start


class _Editor:
    """Applies the edits of one line after another, and adds what is left to some segments."""

    def __init__(self, segments: list[Segment], with_erased: bool) -> None:
        self._segments, self._with_erased = segments, with_erased
        self._line = ""  # as far as it can still change
        self._places: list[int] = []  # of its characters
        self._column = self._row_start = 0
        self._returns: list[int] = []  # the places of CRs that are line ends if text follows
        self._blanks: list[int] = []  # the places of those since; they rub out if no text follows
        self._saved_to = -1  # the characters up to this place are in an erased line already
        self._unsaved_from = self._unsaved_to = 0  # the columns between which the others stand

    def read(self, data: bytes, start: int) -> None:
        """Read the bytes up to one line feed, or up to the end of the stream."""
        for token in _TOKEN.finditer(data):
            place = start + token.start()
            match token.lastgroup:
                case "words":
                    self._write(token[0], place)
                case "return":
                    if self._blanks:
                        self._go_back()
                    self._returns.append(place)
                case "feed" if self._blanks:
                    self._go_back()
                    self._column = self._row_start
                    self._end_line([place])
                case "feed":
                    self._end_line(self._returns[:1] or [place])
                case "back":
                    self._move(b"D", 1, place)
                case "move":
                    self._move(token["move"], int(token["count"] or 0), place)
        if not data.endswith(b"\n"):
            # Several CRs make one line end for now, as they may yet lead up to an LF.
            self._end_line(self._returns[:1] if self._has_text() else [])
            self._keep(" " * len(self._blanks), self._blanks)

    def _write(self, data: bytes, place: int) -> None:
        words = characters(data)
        places = list(range(place, place + len(words)))
        if len(words) < len(data):
            places = list(accumulate(map(size_of, words[:-1]), initial=place))
        if self._returns:
            if not words.strip(" "):
                self._blanks += places
                return
            words, places, self._blanks = " " * len(self._blanks) + words, self._blanks + places, []
            self._end_line(self._returns if self._has_text() else [])
        self._put(words, places)

    def _put(self, words: str, places: list[int]) -> None:
        """Write at the cursor."""
        column, stop = self._column, self._column + len(words)
        if (passed_over := column - len(self._line)) > 0:
            self._replace(column, column, " " * passed_over, places[:1] * passed_over)
        if not words.startswith(self._line[column:stop]):
            self._save(column, stop, places[0])
        self._replace(column, stop, words, places)
        self._column, self._row_start = stop, max(self._row_start, (stop - 1) // _WIDTH * _WIDTH)
        if (fixed := self._row_start - _EDITABLE) > 0:
            self._keep(self._line[:fixed], self._places[:fixed])
            self._replace(0, fixed, "", [])
            self._column, self._row_start = stop - fixed, _EDITABLE

    def _go_back(self) -> None:
        """Take the CRs for a redraw, and the blanks after them for rubbing out."""
        self._column, self._returns = self._row_start, []
        if self._blanks:
            self._put(" " * len(self._blanks), self._blanks)
            self._blanks = []

    def _move(self, letter: bytes, number: int, place: int) -> None:
        """Move the cursor or erase, as the sequence with this last letter does."""
        if self._returns:
            self._go_back()
        column, size, count = self._column, len(self._line), min(number or 1, _EDITABLE)
        match letter:
            case b"D":
                column = max(column - count, 0)
            case b"C":
                column = min(column + count, size + _EDITABLE)
            case b"G":
                column = self._row_start + count - 1
            case b"K" | b"J" if number == 1:
                self._erase(self._row_start, column + 1, place, leaves_blanks=True)
            case b"K" | b"J":
                self._erase(self._row_start if number else column, size, place)
            case b"X":
                self._erase(column, column + count, place, leaves_blanks=True)
            case b"P":
                self._erase(column, column + count, place)
            case b"@":
                count = min(count, 2 * _EDITABLE - size)
                self._replace(column, column, " " * count, [place] * count)
            case _:  # to another line
                self._end_line([place] if self._has_text() else [])
                column = 0
        self._column, self._row_start = column, min(self._row_start, column // _WIDTH * _WIDTH)

    def _erase(self, start: int, stop: int, place: int, leaves_blanks: bool = False) -> None:
        self._save(start, stop, place)
        count = len(self._line[start:stop]) if leaves_blanks else 0
        self._replace(start, stop, " " * count, [place] * count)

    def _replace(self, start: int, stop: int, words: str, places: list[int]) -> None:
        self._line = self._line[:start] + words + self._line[stop:]
        self._places[start:stop] = places
        has_moved_the_rest = len(words) != stop - start
        self._unsaved_from = min(self._unsaved_from, start)
        self._unsaved_to = len(self._line) if has_moved_the_rest else max(self._unsaved_to, stop)

    def _save(self, start: int, stop: int, place: int) -> None:
        """Keep the line as an erased one, if characters are about to go that are in none yet."""
        is_lost = self._with_erased and self._line[start:stop].strip(" ")
        if is_lost and max(self._places[start:stop]) > self._saved_to:
            # What an earlier erased line has is repeated only so far as a word may reach.
            first = max(self._unsaved_from - _LONGEST_WORD, 0)
            last = self._unsaved_to + _LONGEST_WORD
            self._keep(self._line[first:last], self._places[first:last])
            self._segments.append((place, b"\n"))
            self._saved_to, self._unsaved_from, self._unsaved_to = place - 1, len(self._line), 0

    def _has_text(self) -> bool:
        return bool(self._line.strip(" "))

    def _end_line(self, ends: list[int]) -> None:
        """Keep the line, with a line end at each of these places."""
        cursor = 0 if self._returns and not self._has_text() else self._column
        size = max(len(self._line.rstrip(" ")), cursor)  # blanks beyond it have only rubbed out
        self._keep(self._line[:size], self._places[:size])
        self._segments += [(place, b"\n") for place in ends]
        self._line, self._places, self._returns, self._column, self._row_start = "", [], [], 0, 0

    def _keep(self, words: str, places: list[int]) -> None:
        """Add characters to the segments. Those that follow each other in the stream make one."""
        if not words:
            return
        starts = [0]
        if places != list(range(places[0], places[0] + len(places))):
            starts += [at for at in range(1, len(places)) if places[at] != places[at - 1] + 1]
        for start, stop in zip(starts, [*starts[1:], len(words)], strict=True):
            self._segments.append(
                (places[start], words[start:stop].encode(errors="surrogateescape"))
            )
