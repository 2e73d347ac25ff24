"""The one decoder: a device's bytes as a terminal would show them, line by line.

Nothing that it knows outlasts a line feed. So it can begin after any of them, and the text is the
same however the bytes came.
"""

import re

from scenario.bench.console.text import CUT_ESCAPE, ESCAPE, Piece, Text, without_codes

_WIDTH = 80  # columns; a CR goes back to the start of such a row
_EDITABLE = 5 * _WIDTH  # characters at the end of a line that the cursor can still reach

# Noise before a word is far more likely than the few sequences that are ESC and such a letter.
LONE_ESC = rb"\x1b(?=[A-LNOQ-WYZabd-z]|[^ -~])"
_MOVE = rb"\x1b\[(?P<count>[0-9]{0,4})[0-9;]{0,60}(?P<move>[@-HJKPXdf])"
_RUBBING_OUT = rb"\r(?:%b){0,16} ++(?:%b){0,16}[\r\n]" % (ESCAPE, ESCAPE)
_EDIT = re.compile(
    rb"(?=[\0-\x1b])(?:[\0\a\x08\x0e\x0f]|%b|%b|%b)" % (_MOVE, _RUBBING_OUT, LONE_ESC)
)
_START_OF_AN_EDIT = re.compile(rb"[\0\a\x08\r\x0e\x0f\x1b](?<!\r(?=\n))")
_CODE = re.compile(rb"[\0\a\x08\r\x0e\x0f\x1b]")
_THROUGH_LINE_FEED = re.compile(rb"[^\n]*\n?")
_RETURNS = re.compile(rb"(?:(?:%b){0,16}\r)*" % ESCAPE)
_TOKEN = re.compile(
    rb"(?P<words>[^\0\a\x08\n\r\x0e\x0f\x1b]+)|(?P<feed>\n)|(?P<return>\r)|(?P<back>\x08)"
    rb"|%b|%b|%b|%b" % (_MOVE, LONE_ESC, CUT_ESCAPE, ESCAPE)
)
_CHARACTER = re.compile(rb"[\xc2-\xf4][\x80-\xbf]{1,3}|.", re.DOTALL)


def has_codes(data: bytes) -> bool:
    """Whether some bytes do not read just as they are."""
    return _CODE.search(data) is not None


def has_edits(data: bytes) -> bool:
    """Whether it takes more than `without_codes` to read some bytes."""
    return _START_OF_AN_EDIT.search(data) is not None and _EDIT.search(data) is not None


def decode(data: bytes, place: int = 0, with_erased: bool = False) -> Text:
    """Read bytes that begin a line, at this place in their stream.

    `with_erased` adds a line as it stood each time before some of it was erased or written over.
    """
    return Text(decoded_pieces(data, place, with_erased))


def shown(data: bytes) -> bytes:
    """Give the text of bytes that begin a line."""
    return decode(data).data if has_edits(data) else without_codes(data)


def decoded_pieces(data: bytes, place: int, with_erased: bool) -> list[Piece]:
    """Go through the lines that have edits character by character, and take the others whole."""
    pieces: list[Piece] = []
    done = 0
    while edit := _START_OF_AN_EDIT.search(data, done) and _EDIT.search(data, done):
        start = max(done, data.rfind(b"\n", done, edit.start()) + 1)
        if start > done:
            pieces.append((place + done, data[done:start]))
        done = _end_of(_THROUGH_LINE_FEED, data, start)
        pieces += _EditedLine(with_erased).read(data[start:done], place + start)
        done = _end_of(_RETURNS, data, done)  # they belong to that line feed
    if done < len(data):
        pieces.append((place + done, data[done:]))
    return pieces


def _end_of(pattern: re.Pattern[bytes], data: bytes, start: int) -> int:
    match = pattern.match(data, start)
    return match.end() if match else start


class _EditedLine:
    """The bytes up to one line feed, on a terminal."""

    def __init__(self, with_erased: bool) -> None:
        self._with_erased = with_erased
        self._pieces: list[Piece] = []  # that can no longer change
        self._cells: list[Piece] = []  # one character each
        self._column = self._row_start = 0
        self._returns: list[int] = []  # the places of CRs that are line ends if text follows
        self._blanks: list[Piece] = []  # since those; they rub out if no text follows
        self._saved_to = -1  # the characters up to this place are in an erased line already

    def read(self, data: bytes, start: int) -> list[Piece]:
        for token in _TOKEN.finditer(data):
            place = start + token.start()
            match token.lastgroup:
                case "words":
                    self._write(token[0], place)
                case "return":
                    if self._blanks:
                        self._go_back()
                    self._returns.append(place)
                case "feed":
                    end = self._returns[0] if self._returns and not self._blanks else place
                    if self._blanks:
                        self._go_back()
                        self._column = self._row_start
                    self._end_line([end])
                case "back":
                    self._move(b"D", 1, place)
                case "move":
                    self._move(token["move"], int(token["count"] or 0), place)
        del self._returns[1:]  # they may yet turn out to lead up to an LF
        self._end_line(self._returns if self._has_text() else [])
        self._keep(self._blanks)
        return self._pieces

    def _write(self, words: bytes, place: int) -> None:
        cells = [(place + each.start(), each[0]) for each in _CHARACTER.finditer(words)]
        if self._returns:
            self._blanks += cells
            if not words.strip(b" "):
                return
            cells, self._blanks = self._blanks, []
            if self._has_text():
                self._end_line(self._returns)
            self._cells, self._returns, self._column, self._row_start = [], [], 0, 0
        self._put(cells)

    def _put(self, new: list[Piece]) -> None:
        cells, column, place = self._cells, self._column, new[0][0]
        cells += [(place, b" ")] * (column - len(cells))
        pairs = zip(cells[column : column + len(new)], new, strict=False)
        self._save([old for old, now in pairs if old[1] != now[1]], place)
        cells[column : column + len(new)] = new
        self._column += len(new)
        self._row_start = max(self._row_start, (self._column - 1) // _WIDTH * _WIDTH)
        if (fixed := self._row_start - _EDITABLE) > 0:
            self._keep(cells[:fixed])
            del cells[:fixed]
            self._column, self._row_start = self._column - fixed, _EDITABLE

    def _go_back(self) -> None:
        """Take the CRs for a redraw, and the blanks after them for rubbing out."""
        if self._returns:
            self._column, self._returns = self._row_start, []
        if self._blanks:
            self._put(self._blanks)
            self._blanks = []

    def _move(self, letter: bytes, number: int, place: int) -> None:
        """Move the cursor or erase, as the sequence with this last letter does."""
        self._go_back()
        cells, column, count = self._cells, self._column, min(number or 1, _EDITABLE)
        match letter:
            case b"C":
                column = min(column + count, len(cells) + _EDITABLE)
            case b"D":
                column = max(column - count, 0)
            case b"G":
                column = self._row_start + count - 1
            case b"K" | b"J" if number == 1:
                self._rub_out(self._row_start, column + 1, place)
            case b"K" | b"J":
                self._delete(self._row_start if number else column, len(cells), place)
            case b"X":
                self._rub_out(column, column + count, place)
            case b"P":
                self._delete(column, column + count, place)
            case b"@":
                cells[column:column] = [(place, b" ")] * min(count, 2 * _EDITABLE - len(cells))
            case _:  # to another line
                self._end_line([place] if self._has_text() else [])
                column = 0
        self._column = column
        self._row_start = min(self._row_start, column // _WIDTH * _WIDTH)

    def _delete(self, start: int, stop: int, place: int) -> None:
        self._save(self._cells[start:stop], place)
        del self._cells[start:stop]

    def _rub_out(self, start: int, stop: int, place: int) -> None:
        self._save(lost := self._cells[start:stop], place)
        self._cells[start:stop] = [(place, b" ")] * len(lost)

    def _save(self, lost: list[Piece], place: int) -> None:
        """Keep the line as an erased one, if characters are about to go that none has."""
        if self._with_erased and any(at > self._saved_to and char != b" " for at, char in lost):
            self._keep([*self._cells, (place, b"\n")])
            self._saved_to = place - 1

    def _has_text(self) -> bool:
        return any(char != b" " for _, char in self._cells)

    def _end_line(self, ends: list[int]) -> None:
        """Keep the line, with a line end at each of these places."""
        cells = self._cells
        cursor = 0 if self._returns and not self._has_text() else self._column
        while len(cells) > cursor and cells[-1][1] == b" ":  # these have only rubbed out
            cells.pop()
        self._keep([*cells, *((place, b"\n") for place in ends)])
        self._cells, self._returns, self._column, self._row_start = [], [], 0, 0

    def _keep(self, cells: list[Piece]) -> None:
        """Add cells to the pieces. Those that follow each other in the stream make one."""
        start = 0
        for at, (place, char) in enumerate(cells, 1):
            if at == len(cells) or cells[at][0] != place + len(char):
                self._pieces.append((cells[start][0], b"".join([c for _, c in cells[start:at]])))
                start = at
