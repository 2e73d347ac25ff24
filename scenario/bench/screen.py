"""A device's bytes as a person would read them: no escape sequences, and `\\n` for a line end."""

import re
from bisect import bisect_right

ESCAPE = (
    rb"\x1b(?:\[[0-?]{0,64}[ -/]{0,4}[@-~]"  # colours and cursor movements
    rb"|[]PX^_][^\x07\x1b\r\n]{0,512}(?:\x07|\x1b\\)"  # a window's title and other strings
    rb"|[ -/]{0,4}[0-~])"
)
_TOKEN = re.compile(rb"\r\n?|\n|" + ESCAPE)
_NOT_AS_READ = re.compile(rb"[\r\x1b]")  # without these, bytes read as they are
_HALF_AN_ESCAPE = re.compile(
    rb"\x1b(?:\[[0-?]{0,64}[ -/]{0,4}|[]PX^_][^\x07\x1b\r\n]{0,512}\x1b?|[ -/]{0,4})\Z"
)
_HALF_A_CHARACTER = re.compile(
    rb"(?:[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})\Z"
)
_ESC, _LF, _CR = 0x1B, 0x0A, 0x0D


class Screen:
    """Turns `raw` into `text` as it arrives. How the bytes are cut makes no difference.

    A run of line ends makes a line for each LF in it, or for each CR if it has no LF.
    """

    def __init__(self) -> None:
        self.raw = bytearray()
        self.text = bytearray()  # it only ever grows
        self.read = 0  # how much of `raw` is in `text`; the rest is half of something
        self._starts, self._shifts = [0], [0]  # from each start on, `text` lags by that shift
        self._returns = 0  # the CRs in the present run of line ends, while it has no LF
        self._fed = False  # that run has an LF

    @classmethod
    def of(cls, data: bytes) -> "Screen":
        """The screen of a stream that has ended."""
        screen = cls()
        screen.raw += data
        half = _HALF_AN_ESCAPE.search(data, max(0, len(data) - 600))
        hides_text = half and half[0][1:2] in (b"]", b"P", b"X", b"^", b"_")
        screen._read_to(half.start() if half and not hides_text else len(data))
        return screen

    def add(self, chunk: bytes) -> None:
        raw = self.raw
        raw += chunk
        half = None
        if raw.find(_ESC, self.read) >= 0:
            half = _HALF_AN_ESCAPE.search(raw, max(self.read, len(raw) - 600))
        if not half and raw and raw[-1] >= 0x80:
            half = _HALF_A_CHARACTER.search(raw, max(self.read, len(raw) - 3))
        self._read_to(half.start() if half else len(raw))

    def place(self, index: int) -> int:
        """Where in `raw` a byte of `text` came from."""
        return index + self._shifts[bisect_right(self._starts, index) - 1]

    def span(self, start: int, stop: int) -> tuple[int, int]:
        """The bytes of `raw` that a stretch of `text` came from."""
        first = min(self.place(start), len(self.raw))
        return first, self.place(stop - 1) + 1 if stop > start else first

    def _read_to(self, end: int) -> None:
        at = self.read
        if end > at and not (self._returns or _NOT_AS_READ.search(self.raw, max(at - 1, 0), end)):
            self._show(self.raw[at:end], at)
            self._fed, self.read = self.raw[end - 1] == _LF, end
            return
        for token in _TOKEN.finditer(self.raw, at, end):
            start, stop = token.span()
            if start > at:
                self._words(at, start)
            if self.raw[start] != _ESC:
                was_cut = start and self.raw[start - 1 : stop] == b"\r\n"
                self._line_end(start - 1 if was_cut else start, self.raw[stop - 1] == _LF)
            at = stop
        if end > at:
            self._words(at, end)
        self.read = end

    def _words(self, start: int, stop: int) -> None:
        if (more_lines := self._returns - 1) > 0:
            self._show(b"\n" * more_lines, start - more_lines)
        self._returns, self._fed = 0, False
        self._show(self.raw[start:stop], start)

    def _line_end(self, at: int, feeds: bool) -> None:
        if not self._returns and (feeds or not self._fed):
            self._show(b"\n", at)
        self._fed |= feeds
        self._returns = 0 if self._fed else self._returns + 1

    def _show(self, piece: bytes | bytearray, at: int) -> None:
        if (shift := at - len(self.text)) != self._shifts[-1]:
            self._starts.append(len(self.text))
            self._shifts.append(shift)
        self.text += piece


def has_codes(data: bytes) -> bool:
    """Whether some bytes have a CR or an escape, and so do not read just as they are."""
    return _CR in data or _ESC in data


def readable(data: bytes) -> bytes:
    """A whole stream as a person would read it."""
    return bytes(Screen.of(data).text) if has_codes(data) else data


def characters(data: bytes | bytearray) -> str:
    """Decode so that `size_of` gives the bytes back, whatever they are."""
    return data.decode(errors="surrogateescape")


def size_of(text: str) -> int:
    return len(text.encode(errors="surrogateescape"))
